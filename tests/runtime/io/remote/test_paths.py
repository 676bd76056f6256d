"""A URL reads as the same files do on a disk."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest

from opdex import dynamic, fn, tfrecord
from opdex.examples import SAMPLES
from opdex.runtime import OperatorError
from tests.operators.readers.reading import contents, first_batch, write_files
from tests.operators.readers.test_changing_files import write_all
from tests.runtime.io.remote.stores import SCHEMES, root_of, tars, write_shards
from tests.support import require

readers = dynamic.readers
NAMING = {
    "list": lambda root: readers.File(file_list=f"{root}/list.txt"),
    "names": lambda root: readers.File(file_root=root, files=["./a.jpg"]),
    "array": lambda root: readers.Numpy(files=[f"{root}/a.npy"]),
    "tar": lambda root: readers.Webdataset(paths=[f"{root}/a.tar"], ext=["txt"]),
    "recordio": lambda root: readers.MXNet(path=[f"{root}/a.rec"]),
    "lmdb": lambda root: readers.Caffe(path=[f"{root}/db/"]),
    "coco": lambda root: readers.COCO(annotations_file=f"{root}/coco.json"),
}
LISTING = {
    "folder": lambda root: readers.File(file_root=root),
    "pathlib": lambda root: readers.Numpy(file_root=Path(root)),
    "glob": lambda root: readers.Webdataset(paths=[f"{root}/*.tar"], ext=["txt"]),
    "lmdb folder": lambda root: readers.Caffe(path=[f"{root}/db"]),
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_reader_takes_urls(scheme, proxy, tmp_path):
    write_all(tmp_path / "data", b"mine")
    made = NAMING if scheme == "http" else NAMING | LISTING
    found = {name: contents(make(root_of(scheme, proxy)))[0][0] for name, make in made.items()}
    assert found == dict.fromkeys(made, b"mine")


def test_tables_records_and_videos_read_as_local_ones(proxy, data):
    pa, pq = require("pyarrow"), require("pyarrow.parquet")
    pq.write_table(pa.table({"x": range(40)}), data / "a.parquet", row_group_size=3)
    np.savez(data / "a.npz", x=np.arange(5))
    shutil.copy(SAMPLES / "records/notes.tfrecord", data)
    (data / "packed.tfrecord.gz").write_bytes(gzip.compress((data / "notes.tfrecord").read_bytes()))
    shutil.copy(min(SAMPLES.rglob("*.mp4")), data / "a.mp4")
    features = {"text": tfrecord.FixedLenFeature((), tfrecord.string)}

    def read(root):
        records = readers.TFRecord(path=[root], features=features)
        return [
            contents(readers.Parquet(paths=[root], columns=["x"], shuffle_memory=0, random_shuffle=True, seed=1)),
            contents(readers.Npz(file_root=root, keys=["x"])),
            [record["text"].tolist() for record in records.next_epoch()],
            contents(dynamic.experimental.readers.Video(filenames=[f"{root}/a.mp4"], sequence_length=2)),
        ]

    assert read("s3://data") == read(str(data))


@pytest.mark.parametrize("scheme", ["s3", "gs", "az"])
def test_a_listing_of_several_pages_is_complete(scheme, proxy, data):
    write_files(data, *(f"{kind}/{name}.jpg" for kind in "abcde" for name in ("1", "2 #?%20", "é+", "deep/3", "4")))
    assert contents(readers.File(file_root=f"{scheme}://data")) == contents(readers.File(file_root=data))


def test_a_real_bucket_is_listed_whole_and_its_folder_marks_are_no_files(bucket, data):
    write_files(data, *(f"train/{kind}/{name}.jpg" for kind in "abc" for name in ("1", "2 #?%20", "é+")))
    bucket.upload(data)
    bucket.put("train/", b"")
    bucket.put("train/a/", b"")
    remote = readers.File(file_root=f"{bucket.url}/train", file_filters=["*"])
    assert contents(remote) == contents(readers.File(file_root=data / "train"))
    assert any("continuation-token" in request.query for request in bucket.proxy.requests)


def test_one_list_mixes_storages(proxy, data):
    write_files(data, "a", "b", "c")
    (data / "empty").touch()
    paths = [f"{proxy.url}/data/a", str(data / "b"), "gs://data/c", "s3://data/empty"]
    expected = [b"a", b"b", b"c", b""]
    assert [row[0] for row in contents(readers.File(files=paths))] == expected
    assert [sample.tobytes() for sample in dynamic.io.file.read(dynamic.batch(paths)).samples] == expected


def test_plain_and_compressed_tars_are_named_by_a_range(proxy, data):
    rows = write_shards(data, 3, 4)
    (data / "1.tar").write_bytes(gzip.compress((data / "1.tar").read_bytes()))
    for _ in ("indexed", "from the cache"):
        assert contents(tars(f"{proxy.url}/data/{{0..2}}.tar")) == rows


@pytest.mark.parametrize("scheme", ["s3", "http"])
def test_a_crop_fetches_only_its_rows(scheme, proxy, data):
    array = np.arange(1 << 20, dtype=np.int32).reshape(1024, 1024)
    np.save(data / "a.npy", array)
    url = f"{root_of(scheme, proxy)}/a.npy"

    def graph():
        return fn.slice(fn.decoders.numpy(fn.io.file.read(url)), start=[1000, 5], shape=[24, 1019], axes=[0, 1])

    assert first_batch(graph, 1, exec_async=False)[0].tolist() == [array[1000:, 5:].tolist()]
    ((crop,),) = readers.Numpy(files=[url], roi_start=[500, 3], roi_shape=[2, 2]).next_epoch()
    assert crop.tolist() == array[500:502, 3:5].tolist()
    assert sum(proxy.sent) < array.nbytes / 4
    assert contents(readers.Numpy(files=[url])) == [(array.tobytes(),)]


@pytest.mark.parametrize(
    ("root", "message"),
    [("s3://data/none", "No such file.*s3://data/none"), ("{web}/data", "folders cannot be listed")],
)
def test_a_folder_that_cannot_be_listed_is_named(root, message, proxy, data):
    with pytest.raises(OperatorError, match=message):
        contents(readers.File(file_root=root.format(web=proxy.url)))


def test_a_relative_name_means_on_a_web_server_what_it_means_on_a_disk(proxy, data):
    names = ["what?.jpg", "100%.jpg", "a%20b.jpg", "a b.jpg", "#1?x=2.jpg"]
    write_files(data, *names)
    (data / "list.txt").write_text("".join(f"{name} 0\n" for name in names))
    root, local = root_of("http", proxy), contents(readers.File(file_list=data / "list.txt"))
    assert contents(readers.File(file_list=f"{root}/list.txt")) == local
    assert contents(readers.File(file_root=root, files=names, labels=[0] * len(names))) == local
