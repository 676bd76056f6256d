"""Readers know a path only through its storage."""

import io
import os

import numpy as np
import pytest

from opdex import dynamic, fn
from opdex.runtime import Batch, SampleError
from opdex.runtime.io import storage
from opdex.runtime.io.files import Files
from opdex.runtime.io.spans import Span
from tests.operators.readers.reading import contents, first_batch
from tests.operators.readers.test_changing_files import write_all


class Memory(storage.Storage):
    """Has a copy of a folder's files under mem://data."""

    def __init__(self, folder):
        paths = [path for path in folder.rglob("*") if path.is_file()]
        self.files = {f"mem:/data/{path.relative_to(folder)}": path.read_bytes() for path in paths}
        self.reads = 0

    def content(self, path):
        return self.files[os.path.normpath(path)]

    def exists(self, path):
        return os.path.normpath(path) in self.files

    def is_folder(self, path):
        return not self.exists(path)

    def list(self, folder):
        prefix = os.path.normpath(folder) + "/"
        below = {name.removeprefix(prefix).partition("/")[:2] for name in self.files if name.startswith(prefix)}
        return storage.Folder(prefix, *([name for name, rest in below if rest == mark] for mark in ("", "/")), [])

    def version(self, path):
        return len(self.content(path)), 0, 0, 0

    def open(self, path):
        return io.BytesIO(self.content(path))

    def read(self, files, spans, threads):
        self.reads += 1
        parts = [
            self.content(files.paths[file])[at:][: None if size < 0 else size] for file, at, size in spans.tolist()
        ]
        batch = Batch.empty([[len(part)] for part in parts], np.uint8)
        for sample, part in zip(batch.samples, parts, strict=True):
            sample.data[:] = part
        return batch


@pytest.fixture
def memory(tmp_path, monkeypatch):
    write_all(tmp_path / "data", b"mine")
    monkeypatch.setitem(storage.STORAGES, "mem", Memory(tmp_path / "data"))
    return storage.STORAGES["mem"]


@pytest.mark.parametrize(
    ("reader", "arguments"),
    [
        ("File", {"file_root": "mem://data"}),
        ("File", {"file_list": "mem://data/list.txt"}),
        ("File", {"file_root": "elsewhere", "files": ["mem://data/a.jpg"]}),
        ("Numpy", {"file_root": "mem://data"}),
        ("Webdataset", {"paths": ["mem://data/a.tar"], "ext": ["txt"]}),
        ("MXNet", {"path": ["mem://data/a.rec"]}),
        ("Caffe", {"path": ["mem://data/db"]}),
        ("COCO", {"annotations_file": "mem://data/coco.json"}),
    ],
)
def test_every_reader_reads_from_another_storage(memory, reader, arguments):
    assert contents(getattr(dynamic.readers, reader)(**arguments))[0][0] == b"mine"


def test_a_batch_is_one_call_to_the_storage(memory):
    def graph():
        return fn.slice(fn.decoders.numpy(fn.io.file.read("mem://data/a.npy")), start=[1], shape=[2], axes=[0])

    assert first_batch(graph, 5, exec_async=False)[0].tolist() == [list(b"in")] * 5
    assert memory.reads == 1


@pytest.mark.parametrize("largest", [3, 3000, 30_000])
def test_spans_get_their_own_bytes_however_they_touch_or_overlap(tmp_path, largest):
    rng = np.random.default_rng(largest)
    stored = [rng.bytes(600_000) for _ in range(2)]
    for number, content in enumerate(stored):
        (tmp_path / str(number)).write_bytes(content)
    files = Files([str(tmp_path / name) for name in "01"])
    columns = {"file": 2, "offset": 570_000, "size": largest}
    spans = Span.table((3, 300), **{name: rng.integers(0, stop, (3, 300)) for name, stop in columns.items()})
    for row, batch in zip(spans.tolist(), files.read_rows(spans, 2), strict=True):
        assert list(map(bytes, batch.samples)) == [stored[file][at : at + size] for file, at, size in row]


def test_a_file_that_is_gone_fails_only_its_own_samples(tmp_path):
    (tmp_path / "a").write_bytes(bytes(99))
    spans = Span.table((2, 4), file=[0, 1, 0, 1], offset=np.arange(8).reshape(2, 4), size=1)
    with pytest.raises(SampleError) as caught:
        Files([str(tmp_path / name) for name in "ab"]).read_rows(spans, 2)
    assert sorted(caught.value.causes) == [1, 3]
