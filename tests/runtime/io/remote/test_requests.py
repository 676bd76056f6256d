"""How many requests reading takes, and how many are in flight."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from opdex import dynamic, fn, pipeline_def
from opdex.examples import SAMPLES
from opdex.tfrecord import FixedLenFeature, string
from tests.operators.readers.reading import contents, write_files
from tests.operators.readers.test_webdataset import write_index
from tests.runtime.io.remote.stores import tars, text_of, write_shards
from tests.support import require
from tools.samples.records import example, image_record, tfrecord, write_recordio, write_tar, write_tfrecords


def meeting(count):
    """Return a proxy's `fault` that holds the first requests back until `count` have come, and its barrier."""
    barrier, arrivals = threading.Barrier(count, timeout=200), iter(range(1, count + 1))

    def wait(request):
        if next(arrivals, None):
            barrier.wait()

    return wait, barrier


def test_a_shuffled_epoch_over_tars_fetches_each_block_once(proxy, data, small_blocks):
    rows = write_shards(data, 4, 200)
    reader = tars("s3://data/*.tar", random_shuffle=True, seed=1)
    reader.get_metadata()
    del proxy.requests[:], proxy.sent[:]
    shuffled = contents(reader)
    assert shuffled != rows == sorted(shuffled, key=lambda row: int(row[1]))
    assert len(proxy.requests) < len(rows) / 8
    assert sum(proxy.sent) < sum(path.stat().st_size for path in data.iterdir())


def test_a_shuffled_epoch_over_records_is_read_in_blocks(proxy, data, small_blocks):
    write_recordio(data / "a.rec", [image_record(text_of(number), number) for number in range(400)])
    rows = contents(dynamic.readers.MXNet(path=["s3://data/a.rec"], random_shuffle=True))
    assert sorted(row[0] for row in rows) == list(map(text_of, range(400)))
    assert len(proxy.requests) < 30


@pytest.mark.parametrize("indexed", [False, True])
def test_a_shuffled_epoch_over_tfrecords_is_read_in_blocks(indexed, proxy, data, small_blocks):
    records = [tfrecord(example(text=[text_of(number)])) for number in range(200)]
    index_path = [f"s3://data/{write_tfrecords(data / 'a.tfrecord', records).name}.idx"]
    features = {"text": FixedLenFeature((), string)}
    reader = dynamic.readers.TFRecord(
        path="s3://data/a.tfrecord", index_path=index_path if indexed else None, features=features, random_shuffle=True
    )
    assert sorted(bytes(row["text"].tolist()) for row in reader.next_epoch()) == list(map(text_of, range(200)))
    assert len(proxy.requests) < 25


def test_the_headers_that_an_index_file_is_held_against_come_with_the_blocks(proxy, data, small_blocks):
    rows = write_shards(data, 1, 200)
    index = Path(write_index(data / "0.tar")).name
    assert contents(tars("s3://data/0.tar", index_paths=[f"s3://data/{index}"])) == rows
    assert len(proxy.requests) < 35


def test_reading_ahead_is_bounded(proxy, data, small_blocks):
    write_shards(data, 1, 1000)
    reader = tars("s3://data/0.tar", random_shuffle=True)
    reader.get_metadata()
    dataset, fetched = reader._invocation.dataset, []
    fetch, dataset._fetch = dataset._fetch, lambda block: fetched.append(block) or fetch(block)
    samples = reader.next_epoch()
    next(samples)
    assert 1 < len(fetched) <= 8
    list(samples)
    assert len(fetched) > 50 and sum(block in dataset._blocks for block in fetched) <= 12


def test_an_index_takes_few_requests_and_is_kept_for_the_objects_version(proxy, data):
    rows = write_shards(data, 1, 100, size=70_000)
    assert tars("s3://data/0.tar").get_metadata()["epoch_size"] == len(rows)
    assert len(proxy.requests) < 12
    del proxy.sent[:]
    tars("s3://data/0.tar").get_metadata()
    assert sum(proxy.sent) < 1000
    write_tar(data / "0.tar", [("7.txt", b"new"), ("7.cls", b"7")])
    assert contents(tars("s3://data/0.tar")) == [(b"new", b"7")]


def test_processes_that_start_together_index_once(proxy, data):
    write_shards(data, 1, 10)
    code = "from opdex import dynamic; dynamic.readers.Webdataset(paths='s3://data/0.tar', ext='txt').get_metadata()"
    # Neither goes on to the index before both have come that far.
    proxy.fault, _ = meeting(2)
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert sum("range" in request.headers for request in proxy.requests) == 1


@pytest.mark.parametrize("damage", ["cut", "no folder"])
def test_a_cache_that_is_damaged_or_cannot_be_written_does_no_harm(damage, proxy, data, tmp_path):
    rows = write_shards(data, 1, 5)
    if damage == "cut":
        contents(tars("s3://data/0.tar"))
        for path in (tmp_path / "cache/opdex/indexes").iterdir():
            path.write_bytes(path.read_bytes()[:-5])
    else:
        (tmp_path / "cache").touch()
    assert contents(tars("s3://data/0.tar")) == rows


def test_one_thread_has_many_requests_in_flight(proxy, data):
    names = [f"{number}.jpg" for number in range(24)]
    write_files(data, *names)
    proxy.fault, together = meeting(len(names))
    graph = pipeline_def(lambda: fn.readers.file(file_root="s3://data", files=names)[0])
    assert graph(batch_size=2, num_threads=1, exec_async=False).run()[0].at(1).tobytes() == b"1.jpg"
    assert not together.broken


@pytest.mark.parametrize("kind", ["video", "sound"])
def test_parts_of_files_are_asked_for_at_once_on_one_thread(kind, proxy, data):
    require("av" if kind == "video" else "soundfile")
    source = min(SAMPLES.rglob("*.mp4" if kind == "video" else "*.wav"))
    names = [shutil.copy(source, data / f"{number}{source.suffix}").name for number in range(4)]
    (data / "a.json").write_text("".join(f'{{"audio_filepath": "{name}", "offset": 0.001}}\n' for name in names))

    @pipeline_def(batch_size=4, num_threads=1, exec_async=False)
    def graph():
        if kind == "sound":
            return fn.readers.nemo_asr(manifest_filepaths=["s3://data/a.json"], read_sample_rate=False)
        paths = [f"s3://data/{name}" for name in names]
        return fn.experimental.readers.video(filenames=paths, sequence_length=1, step=1000)

    (pipeline := graph()).build()
    proxy.fault, barrier = meeting(4)
    assert len(pipeline.run()[0]) == 4 and not barrier.broken
