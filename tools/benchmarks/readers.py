"""Reading files, arrays, tars and record files, and opening very large data sets."""

import functools
import importlib
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image

import opdex
from tools.samples import records

from .harness import BATCH_SIZE, THREADS, Contest, benchmark, report

SAMPLES = 256
OPEN_FILES = 1024
LISTED_FILES = 1_000_000
OPENED_SAMPLES = 20_000

Graph = Callable[..., Any]
"""Takes `fn` and `types` of either library, and DALI's hints for the reader."""
_DALI_HINTS = {"DALI": {}, "DALI without mmap": {"dont_use_mmap": True}}


def pipeline_of(library: Any, graph: Graph, **hints: Any) -> Any:
    define = library.pipeline_def(lambda: tuple(graph(library.fn, library.types, **hints)))
    return define(batch_size=BATCH_SIZE, num_threads=THREADS, device_id=None)


def contest(graph: Graph, dali_graph: Graph | None = None) -> Contest:
    from nvidia import dali

    peers = {name: pipeline_of(dali, dali_graph or graph, **hints).run for name, hints in _DALI_HINTS.items()}
    return Contest(pipeline_of(opdex, graph).run, peers)


def half_megabyte_arrays(order: Any) -> Iterator[Any]:
    rng = np.random.default_rng(0)
    return (rng.random(rng.integers(330, 400, 2), np.float32).copy(order) for _ in range(SAMPLES // 2))


def blobs(low: int, high: int) -> Iterator[bytes]:
    rng = np.random.default_rng(0)
    return (rng.bytes(int(size)) for size in rng.integers(low, high, SAMPLES))


def save_all(folder: Path, arrays: Iterator[Any]) -> list[str]:
    for number, array in enumerate(arrays):
        np.save(folder / f"{number}.npy", array)
    return sorted(map(str, folder.glob("*.npy")))


@benchmark("readers.numpy, 4 to 8 KB files", target=2)
def small_arrays(scratch: Path) -> Iterator[Contest]:
    files = save_all(scratch, (np.frombuffer(blob, np.uint8) for _ in range(8) for blob in blobs(4096, 8192)))
    yield contest(lambda fn, types, **hints: [fn.readers.numpy(files=files, **hints)])


@benchmark("readers.numpy, 0.5 MB Fortran arrays cast to float16", target=3)
def fortran_arrays(scratch: Path) -> Iterator[Contest]:
    files = save_all(scratch, half_megabyte_arrays("F"))
    yield contest(lambda fn, types, **hints: [fn.cast(fn.readers.numpy(files=files, **hints), dtype=types.FLOAT16)])


@benchmark("readers.file and decoders.numpy, 0.5 MB Fortran arrays to float16", target=3)
def decoded_fortran_arrays(scratch: Path) -> Iterator[Contest]:
    files = save_all(scratch, half_megabyte_arrays("F"))
    yield contest(
        lambda fn, types: [fn.decoders.numpy(fn.readers.file(files=files)[0], dtype=types.FLOAT16)],
        # DALI's decoder needs a CUDA driver for Fortran order.
        lambda fn, types, **hints: [fn.cast(fn.readers.numpy(files=files, **hints), dtype=types.FLOAT16)],
    )


@benchmark("readers.webdataset and decoders.numpy, 0.5 MB", target=2)
def arrays_from_tar(scratch: Path) -> Iterator[Contest]:
    members = ((f"{key}.npy", records.npy_bytes(array)) for key, array in enumerate(half_megabyte_arrays("C")))
    paths = [str(records.write_tar(scratch / "arrays.tar", members))]
    yield contest(
        lambda fn, types, **hints: [fn.decoders.numpy(fn.readers.webdataset(paths=paths, ext=["npy"], **hints))]
    )


@benchmark("readers.numpy, a quarter of 0.5 MB arrays")
def regions(scratch: Path) -> Iterator[Contest]:
    region = {"files": save_all(scratch, half_megabyte_arrays("C")), "rel_roi_start": [0.5, 0.5]}
    yield contest(lambda fn, types, **hints: [fn.readers.numpy(**region, **hints)])


def ragged_fortran_arrays() -> tuple[list[Any], Any]:
    """Return 256 arrays, and a batch of their files' bytes."""
    rng = np.random.default_rng(0)
    arrays = [rng.integers(-999, 999, rng.integers(300, 600, 2), np.int16).copy("F") for _ in range(256)]
    return arrays, opdex.dynamic.batch([records.npy_bytes(array) for array in arrays])


def _cupy() -> Any:
    return importlib.import_module("cupy")


def gpu_contest(ours: Callable[[], object], with_cupy: Callable[[], object]) -> Contest:
    synchronize = _cupy().cuda.Device().synchronize
    peers = {"CuPy": lambda: (with_cupy(), synchronize())}
    return Contest(lambda: (ours(), synchronize()), peers, items=256, prefetched=0)


@benchmark("ragged Fortran int16 to C float32, on the device", target=4, gpu=True)
def decoding_on_the_device(scratch: Path) -> Iterator[Contest]:
    """All of the mixed decoder's work but the upload."""
    arrays, encoded = ragged_fortran_arrays()
    on_device = [_cupy().asarray(array) for array in arrays]
    uploaded = encoded.gpu()
    with mock.patch.object(opdex.Batch, "gpu", lambda batch: uploaded):
        yield gpu_contest(
            lambda: opdex.dynamic.decoders.numpy(encoded, dtype=np.float32, device="mixed"),
            lambda: [array.astype(np.float32, order="C") for array in on_device],
        )


@benchmark("decoders.numpy, mixed, with the upload", gpu=True)
def decoding_from_the_host(scratch: Path) -> Iterator[Contest]:
    arrays, encoded = ragged_fortran_arrays()
    yield gpu_contest(
        lambda: opdex.dynamic.decoders.numpy(encoded, dtype=np.float32, device="mixed"),
        lambda: [_cupy().asarray(array).astype(np.float32, order="C") for array in arrays],
    )


def _register_byte_readers(size: str, low: int, high: int) -> None:
    @benchmark(f"readers.file, {size}")
    def files(scratch: Path) -> Iterator[Contest]:
        paths = save_all(scratch, (np.frombuffer(blob, np.uint8) for blob in blobs(low, high)))
        yield contest(lambda fn, types, **hints: fn.readers.file(files=paths, **hints))

    @benchmark(f"readers.webdataset, {size}")
    def webdataset(scratch: Path) -> Iterator[Contest]:
        pairs = (((f"{key}.jpg", blob), (f"{key}.cls", b"1")) for key, blob in enumerate(blobs(low, high)))
        paths = [str(records.write_tar(scratch / "images.tar", (member for pair in pairs for member in pair)))]
        yield contest(lambda fn, types, **hints: fn.readers.webdataset(paths=paths, ext=["jpg", "cls"], **hints))

    @benchmark(f"readers.caffe, {size}")
    def caffe(scratch: Path) -> Iterator[Contest]:
        path = records.write_lmdb(scratch / "db", (records.datum(data=blob, label=1) for blob in blobs(low, high)))
        yield contest(lambda fn, types, **hints: fn.readers.caffe(path=[str(path)], **hints))

    @benchmark(f"readers.mxnet, {size}")
    def mxnet(scratch: Path) -> Iterator[Contest]:
        path = records.write_recordio(scratch / "a.rec", [records.image_record(blob, 1) for blob in blobs(low, high)])
        arguments = {"path": [str(path)], "index_path": [str(path.with_suffix(".idx"))]}
        yield contest(lambda fn, types, **hints: fn.readers.mxnet(**arguments, **hints))


_register_byte_readers("2 to 4 KB", 2_000, 4_000)
_register_byte_readers("50 to 170 KB", 50_000, 170_000)


def opening_contest(samples: int, graph: Graph, dali_graph: Graph | None = None) -> Contest:
    """Time a new pipeline up to its first batch."""
    from nvidia import dali

    def first_batch(library: Any, chosen: Graph, **hints: Any) -> None:
        pipeline_of(library, chosen, **hints).run()

    theirs = functools.partial(first_batch, dali, dali_graph or graph)
    peers = {name: functools.partial(theirs, **hints) for name, hints in _DALI_HINTS.items()}
    return Contest(functools.partial(first_batch, opdex, graph), peers, items=samples, prefetched=0)


def write_list(folder: Path, count: int) -> str:
    for number in range(4096):
        (folder / f"{number:012}.jpg").write_bytes(b"jpeg")
    (folder / "list.txt").write_text("".join(f"{line % 4096:012}.jpg {line % 1000}\n" for line in range(count)))
    return str(folder / "list.txt")


def write_image_tar(path: Path, samples: int, size: int) -> str:
    members = (
        (f"{key:08}.{name}", data) for key in range(samples) for name, data in [("cls", b"1"), ("jpg", bytes(size))]
    )
    return str(records.write_tar(path, members))


@benchmark("opening a list of a million files")
def opening_a_list(scratch: Path) -> Iterator[Contest]:
    path = write_list(scratch, LISTED_FILES)
    yield opening_contest(LISTED_FILES, lambda fn, types, **hints: fn.readers.file(file_list=path, **hints))


@benchmark("opening class folders")
def opening_folders(scratch: Path) -> Iterator[Contest]:
    for number in range(OPENED_SAMPLES):
        (folder := scratch / f"n{number % 100:08}").mkdir(exist_ok=True)
        (folder / f"{folder.name}_{number}.JPEG").write_bytes(b"jpeg")
    yield opening_contest(OPENED_SAMPLES, lambda fn, types, **hints: fn.readers.file(file_root=str(scratch), **hints))


def _register_tar_opening(name: str, archives: int, samples: int, size: int) -> None:
    @benchmark(f"opening {name}, without an index")
    def opening_tars(scratch: Path) -> Iterator[Contest]:
        paths = [write_image_tar(scratch / "0.tar", samples, size)]
        paths += [str(shutil.copy(paths[0], scratch / f"{number}.tar")) for number in range(1, archives)]
        yield opening_contest(
            archives * samples,
            lambda fn, types, **hints: fn.readers.webdataset(paths=paths, ext=["jpg", "cls"], **hints),
        )


_register_tar_opening("tars of 1 KB images", 10, OPENED_SAMPLES // 10, 1000)
_register_tar_opening("tars of 110 KB images", 4, 1000, 110_000)
_register_tar_opening("tars of 25 samples", 400, 25, 1000)


def _register_tfrecord_opening(name: str, has_index: bool) -> None:
    @benchmark(f"opening TFRecord {name}")
    def opening_tfrecords(scratch: Path) -> Iterator[Contest]:
        record = records.tfrecord(records.example(image=[bytes(10_000)]))
        path = str(records.write_tfrecords(scratch / "a.tfrecord", [record] * OPENED_SAMPLES))

        def graph(module: str, has_index: bool, fn: Any, types: Any, **hints: Any) -> Any:
            tfrecord = importlib.import_module(f"{module}.tfrecord")
            features = {"image": tfrecord.FixedLenFeature((), tfrecord.string, "")}
            index = {"index_path": [f"{path}.idx"]} if has_index else {}
            return fn.readers.tfrecord(path=[path], features=features, **index, **hints).values()

        # DALI cannot do without one.
        theirs = functools.partial(graph, "nvidia.dali", True)
        yield opening_contest(OPENED_SAMPLES, functools.partial(graph, "opdex", has_index), theirs)


_register_tfrecord_opening("with an index", True)
_register_tfrecord_opening("without an index", False)


@benchmark("opening RecordIO")
def opening_recordio(scratch: Path) -> Iterator[Contest]:
    path = records.write_recordio(scratch / "a.rec", [records.image_record(bytes(1000), 1)] * OPENED_SAMPLES)
    arguments = {"path": [str(path)], "index_path": [str(path.with_suffix(".idx"))]}
    yield opening_contest(OPENED_SAMPLES, lambda fn, types, **hints: fn.readers.mxnet(**arguments, **hints))


@benchmark("opening LMDB")
def opening_lmdb(scratch: Path) -> Iterator[Contest]:
    path = records.write_lmdb(scratch / "db", [records.datum(data=bytes(3000), label=1)] * OPENED_SAMPLES)
    yield opening_contest(OPENED_SAMPLES, lambda fn, types, **hints: fn.readers.caffe(path=[str(path)], **hints))


@benchmark("opening COCO annotations")
def opening_coco(scratch: Path) -> Iterator[Contest]:
    rng, count = np.random.default_rng(0), OPENED_SAMPLES // 4
    Image.new("RGB", (640, 480)).save(scratch / "a.jpg")
    images = [{"id": image, "file_name": "a.jpg", "width": 640, "height": 480} for image in range(count)]
    objects = [
        {
            "id": number,
            "image_id": number % count,
            "category_id": 1,
            "iscrowd": 0,
            "bbox": row[:4],
            "segmentation": [row],
        }
        for number, row in enumerate(rng.uniform(1, 200, (7 * count, 48)).round(2).tolist())
    ]
    (scratch / "a.json").write_text(json.dumps({"images": images, "annotations": objects, "categories": [{"id": 1}]}))
    arguments = {"file_root": str(scratch), "annotations_file": str(scratch / "a.json")}
    yield opening_contest(count, lambda fn, types, **hints: fn.readers.coco(**arguments, **hints))


_OPENING = f"""
import glob, resource, sys, time
from opdex import dynamic

def megabytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024

resource.setrlimit(resource.RLIMIT_NOFILE, ({OPEN_FILES}, {OPEN_FILES}))
start, before = time.process_time(), megabytes()
next(eval(sys.argv[1]).next_epoch(2048))
print(f"{{time.process_time() - start:.2f}} s and {{megabytes() - before:.0f}} MB")
"""


def cost_of_opening(reader: str) -> str:
    """Return the CPU time and the peak memory up to a first, shuffled batch, in a fresh process."""
    call = f"dynamic.readers.{reader}, random_shuffle=True)"
    return subprocess.check_output([sys.executable, "-c", _OPENING, call], text=True).strip()


@report("opening a list of a million files")
def many_files(scratch: Path) -> str:
    return "; ".join(
        f"{count:,}: " + cost_of_opening(f"File(file_list={write_list(scratch, count)!r}")
        for count in (250_000, 500_000, 1_000_000)
    )


@report("opening 2,000 tars of 25 samples")
def many_tars(scratch: Path) -> str:
    members = [(f"{key}.{extension}", b"data") for key in range(25) for extension in ("jpg", "cls")]
    content = records.write_tar(scratch / "0.tar", members).read_bytes()
    for number in range(2000):
        (scratch / f"{number}.tar").write_bytes(content)
    reader = f"Webdataset(paths=glob.glob({str(scratch / '*.tar')!r})[:%d], ext=['jpg', 'cls']"
    return "; ".join(f"{count:,}: {cost_of_opening(reader % count)}" for count in (500, 1000, 2000))
