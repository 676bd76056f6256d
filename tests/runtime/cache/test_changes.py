"""A cache never gives what a changed file, argument or installation no longer would."""

import gzip
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from opdex import OperatorError, fn, tfrecord
from opdex.runtime.cache import code_version
from opdex.runtime.execution import caching
from tests.runtime.cache.epochs import SAMPLES, STEPS, built, read, small, steps, uncached, usual
from tests.support import require
from tools.samples import media, records
from tools.servers import Proxy, serving


def rewrite(path, content):
    """Leave a file's size and time as they were."""
    before = os.stat(path)
    assert len(content) == before.st_size
    Path(path).write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_file_that_changes_between_epochs_is_the_only_one_read_again(folder, ran):
    def graph(cache):
        files, labels = read()
        return cache(files + 1), labels

    pipeline = built(graph, folder=folder)
    for _ in range(3):
        steps(pipeline)
        rewrite("photos/a/2.jpg", Path("photos/a/2.jpg").read_bytes()[::-1])
        expected = steps(uncached(graph))
        ran.clear()
        assert steps(pipeline, 2 * STEPS) == expected * 2
        assert ran["readers.file"] == 1


def test_a_file_that_is_gone_is_the_usual_error(folder):
    steps(pipeline := built(usual, folder=folder))
    os.remove("photos/a/0.jpg")
    with pytest.raises(OperatorError, match=r"readers.file: photos/a/0.jpg: cannot open"):
        pipeline.run()


def listed(value):
    Path("list.txt").write_text(f"photos/a/0.jpg {value}\nphotos/b/1.jpg 5\n")
    return lambda: fn.readers.file(file_list="list.txt")


def relisted(value):
    Path("list.txt").write_text(f"photos/a/{2 * value}.jpg 0\n")
    return lambda: fn.readers.file(file_list="list.txt")


def widened(value):
    Path("list.txt").write_text(f"photos/a/0.jpg 1\nphotos/b/1.jpg {value / 2:g}\n")
    return lambda: fn.readers.file(file_list="list.txt")


def tar(value, mode="w"):
    records.write_tar(Path("a.tar"), [("0.txt", b"same"), ("0.cls", bytes([value]))], mode)
    return lambda: fn.readers.webdataset(paths=["a.tar"], ext=["txt", "cls"])


def compressed_tar(value):
    return tar(value, "w:gz")


def lmdb(value):
    require("lmdb")
    shutil.rmtree("db", ignore_errors=True)
    records.write_lmdb(Path("db"), [records.datum(data=bytes([value]), label=1)])
    return lambda: fn.readers.caffe(path=["db"])


def recordio(value):
    records.write_recordio(Path("a.rec"), [records.image_record(bytes([value]), 1)])
    return lambda: fn.readers.mxnet(path=["a.rec"])


def examples(value, pack=bytes):
    Path("a.tfrecord").write_bytes(pack(records.tfrecord(records.example(x=[value]))))
    features = {"x": tfrecord.FixedLenFeature([1], tfrecord.int64, 0)}
    return lambda: list(fn.readers.tfrecord(path=["a.tfrecord"], features=features).values())


def compressed_examples(value):
    return examples(value, gzip.compress)


def coco(value):
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [value, 1, 4, 4]}
    image = {"id": 1, "file_name": "photos/a/0.jpg", "width": 40, "height": 20}
    Path("coco.json").write_text(json.dumps({"images": [image], "annotations": [box], "categories": [{"id": 1}]}))
    return lambda: fn.readers.coco(annotations_file="coco.json")


def parquet(value):
    table = require("pyarrow").table({"image": [{"bytes": bytes([value]), "path": "a.jpg"}], "label": [1]})
    require("pyarrow.parquet").write_table(table, "a.parquet")
    return lambda: fn.readers.parquet(paths=["a.parquet"], columns=["image", "label"])


def arrays(value):
    np.save("a.npy", [value])
    return lambda: [fn.readers.numpy(files=["a.npy"])]


def zipped_arrays(value):
    np.savez("a.npz", x=[1], y=[value])
    return lambda: fn.readers.npz(files=["a.npz"], keys=["x", "y"])


def fits(value):
    require("astropy")
    Path("a.fits").unlink(missing_ok=True)
    records.write_fits(Path("a.fits"), None, np.full((2, 2), value, np.int16))
    return lambda: [fn.experimental.readers.fits(files=["a.fits"])]


def later_frame(value):
    Path("frames").mkdir(exist_ok=True)
    for name in ("0.png", "1.png")[value - 1 :]:
        Image.new("RGB", (2, 2), value).save(f"frames/{name}")
    return lambda: [fn.readers.sequence(file_root="frames", sequence_length=2)]


def transcript(value):
    if value == 1:
        require("soundfile").write("a.wav", np.zeros(8), 8000)
    Path("manifest.json").write_text(json.dumps({"audio_filepath": "a.wav", "text": str(value)}))
    return lambda: fn.readers.nemo_asr(manifest_filepaths=["manifest.json"])


def clip(value):
    require("av")
    if value == 1:
        media.write_video(Path("a.mp4"), [np.full((16, 16, 3), 50 * at, np.uint8) for at in range(4)])
    Path("clips.txt").write_text(f"a.mp4 0 {value} {value + 2}\n")
    return lambda: fn.readers.video(file_list="clips.txt", sequence_length=2, file_list_frame_num=True, device="cpu")


WRITERS = [listed, relisted, widened, tar, compressed_tar, lmdb, recordio, examples, compressed_examples, coco, parquet]
WRITERS += [arrays, zipped_arrays, fits, later_frame, transcript, clip]


@pytest.mark.parametrize("write", WRITERS)
def test_a_later_run_reads_nothing_unless_the_data_has_changed(write, ran):
    def graph(cache):
        first, *others = reader()
        return cache(first), *others

    reader = write(1)
    before = steps(built(graph, folder="kept"), 1)
    ran.clear()
    assert steps(built(graph, folder="kept"), 1) == before == steps(uncached(graph), 1)
    assert sum(count for name, count in ran.items() if "readers." in name) == 4
    write(2)
    assert steps(built(graph, folder="kept"), 1) == steps(uncached(graph), 1) != before


def test_an_archive_that_changes_during_a_run_is_the_usual_error():
    reader = tar(1)
    steps(pipeline := built(lambda cache: cache(reader()[0])))
    tar(2)
    with pytest.raises(OperatorError, match="has changed while it was being read"):
        pipeline.run()


def test_a_table_that_names_other_files_needs_a_key():
    kind = require("pyarrow").struct([("bytes", "binary"), ("path", "string")])
    column = require("pyarrow").array([{"bytes": None, "path": "photos/a/0.jpg"}], kind)
    require("pyarrow.parquet").write_table(require("pyarrow").table({"image": column}), "a.parquet")
    with pytest.raises(OperatorError, match="key="):
        built(lambda cache: cache(fn.readers.parquet(paths=["a.parquet"], columns=["image"])))


def flipped_if(image, label, wanted):
    if label[0] == wanted:
        image = fn.flip(image)
    return image


def flipped_unless(image, label):
    if label[0] == 0:
        pass
    else:
        image = fn.flip(image)
    return image


VARIANTS = [
    lambda image, label: image,
    lambda image, label: image + 1,
    lambda image, label: image + 1.0,
    lambda image, label: image - 1,
    lambda image, label: 1 - image,
    lambda image, label: image[1:],
    lambda image, label: image[:1],
    lambda image, label: image[label[0]],
    lambda image, label: image[0, 0, 0] + np.arange(2000),
    lambda image, label: image[0, 0, 0] + np.where(np.arange(2000) == 1000, 0, np.arange(2000)),
    lambda image, label: fn.rotate(image, angle=30),
    lambda image, label: fn.rotate(image, angle=30.5),
    lambda image, label: fn.rotate(image, angle=30, interp_type=0),
    lambda image, label: fn.flip(image, horizontal=label[0]),
    lambda image, label: fn.flip(image, vertical=label[0]),
    lambda image, label: flipped_if(image, label, 0),
    lambda image, label: flipped_if(image, label, 1),
    flipped_unless,
]


def test_graphs_that_differ_in_any_way_share_no_entry():
    for variant in VARIANTS:

        def graph(cache, variant=variant):
            files, labels = read()
            return cache(variant(small(files), labels))

        assert steps(built(graph, folder="kept"), 2) == steps(uncached(graph), 2)


def test_shards_orders_and_what_follows_the_cache_share_its_entries(ran):
    steps(built(usual, folder="kept"))
    ran.clear()
    steps(built(lambda cache: usual(cache, random_shuffle=True, num_shards=2, name="train"), folder="kept"))
    steps(built(lambda cache: [fn.flip(one) if at == 0 else one for at, one in enumerate(usual(cache))], folder="kept"))
    assert ran["readers.file"] == 0


def test_another_key_computes_anew_and_one_key_keeps_caches_apart():
    def graph(cache):
        labels = read()[1]
        return cache([fn.python_function(labels, function=lambda one, by=by: one + by) for by in (first, 10)])

    for first in (1, 2):
        assert steps(built(graph, folder="kept", key=str(first))) == steps(uncached(graph))


def test_another_installation_computes_anew(monkeypatch, ran):
    steps(built(usual, folder="kept"))
    monkeypatch.setattr(caching, "code_version", lambda: "another")
    steps(built(usual, folder="kept"))
    assert ran["resize"] == 2 * SAMPLES


def test_an_installation_is_known_by_its_versions_and_its_files(monkeypatch, tmp_path):
    monkeypatch.setattr(code_version, "_PACKAGE", tmp_path)
    version = code_version.code_version.__wrapped__
    found = {version()}
    (tmp_path / "kernels.so").write_text("new")
    found.add(version())
    for changed in ("opdex", "pillow"):
        monkeypatch.setattr("importlib.metadata.version", lambda name, changed=changed: str(name == changed))
        found.add(version())
    assert len(found) == 4


@pytest.fixture
def server(tmp_path, monkeypatch):
    require("urllib3")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Proxy(serving(tmp_path)) as proxy:
        yield proxy


def from_urls(server, query=""):
    def graph(cache):
        files, labels = fn.readers.file(
            files=[f"{server.url}/{path}{query}" for path in sorted(Path().glob("photos/*/*"))]
        )
        return cache(files + 1), labels

    return graph


def test_remote_files_are_checked_but_not_fetched_again(server):
    expected = steps(first := built(from_urls(server, "?sig=one"), folder="kept"))
    first.close()
    server.requests.clear()
    assert steps(built(from_urls(server, "?sig=two"), folder="kept"), 2 * STEPS) == expected * 2
    ranges = [request.headers.get("range") for request in server.requests if request.query == "sig=two"]
    assert ranges == ["bytes=0-0"] * (2 * SAMPLES)


def test_a_remote_file_that_changes_after_it_was_fetched_ahead_is_fetched_again(server, folder):
    steps(pipeline := built(from_urls(server), folder=folder), 2 * STEPS)
    Path("photos/a/0.jpg").write_bytes(b"other")
    assert steps(pipeline, 2 * STEPS) == steps(uncached(from_urls(server)), 2 * STEPS)


def test_files_of_a_server_that_tells_no_versions_are_not_kept(server, ran):
    def unmarked(request, answer=server.backend):
        response = answer(request)
        return response._replace(headers={name: text for name, text in response.headers.items() if "range" in name})

    server.backend = unmarked
    steps(built(from_urls(server)), 2 * STEPS)
    assert ran["readers.file"] == 2 * SAMPLES


def test_a_decoder_that_shrinks_shares_no_entry_with_one_that_cannot():
    def graph(cache):
        image = fn.decoders.image(read()[0], shrink_for_resize=True)
        return cache(fn.resize(image, size=[2, 2])), *[image][:shared]

    found = []
    for shared in (0, 1):  # noqa: B007
        found += steps(built(graph, folder="kept"), 1)
        assert found[-1:] == steps(uncached(graph), 1)
    assert found[0][0] != found[1][0]
