"""The array and random operators beside DALI on the CPU, and beside CuPy on the GPU."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import opdex
from opdex import dynamic

from . import readers
from .harness import BATCH_SIZE, Contest, benchmark
from .images import GPU_BATCH_SIZE, beside_dali

Call = Callable[[Any, Any, Any], Any]
"""Takes `fn`, `types` and the samples."""

CALLS: dict[str, tuple[str, Call]] = {
    "cast to float32": ("uint8", lambda fn, types, x: fn.cast(x, dtype=types.FLOAT)),
    "cast to uint8": ("float32", lambda fn, types, x: fn.cast(x, dtype=types.UINT8)),
    "flip": ("uint8", lambda fn, types, x: fn.flip(x)),
    "flip vertically": ("float32", lambda fn, types, x: fn.flip(x, horizontal=0, vertical=1)),
    "transpose to planes": ("uint8", lambda fn, types, x: fn.transpose(x, perm=[2, 0, 1])),
    "transpose H and W": ("float32", lambda fn, types, x: fn.transpose(x, perm=[1, 0, 2])),
    "reshape": ("uint8", lambda fn, types, x: fn.reshape(x, shape=[-1, 3])),
    "slice": ("uint8", lambda fn, types, x: fn.slice(x, rel_start=[0.1, 0.1], rel_shape=[0.7, 0.7])),
    "pad": ("uint8", lambda fn, types, x: fn.pad(x)),
    "cat": ("uint8", lambda fn, types, x: fn.cat(x, x, axis=1)),
    "stack last": ("uint8", lambda fn, types, x: fn.stack(x, x, axis=3)),
    "one_hot": ("uint8", lambda fn, types, x: fn.one_hot(x, num_classes=4, dtype=types.UINT8)),
    "normalize channels": ("uint8", lambda fn, types, x: fn.normalize(x, axes=[0, 1])),
    "normalize all": ("float32", lambda fn, types, x: fn.normalize(x)),
    "normalize pixels": ("float32", lambda fn, types, x: fn.normalize(x, axes=[2])),
    "normalize, given": ("uint8", lambda fn, types, x: fn.normalize(x, mean=128.0, stddev=64.0)),
    "brightness_contrast": ("uint8", lambda fn, types, x: fn.brightness_contrast(x, brightness=1.2, contrast=0.8)),
    "erase": ("uint8", lambda fn, types, x: fn.erase(x, anchor=[0.2, 0.2], shape=[0.4, 0.4], normalized=True)),
    "reductions.sum": ("uint8", lambda fn, types, x: fn.reductions.sum(x, axes=[0, 1])),
    "arithmetic": ("uint8", lambda fn, types, x: (x - 128.0) * 0.5 + 1.0),
    "random.uniform": ("uint8", lambda fn, types, x: fn.random.uniform(x)),
    "random.normal": ("uint8", lambda fn, types, x: fn.random.normal(x)),
    "random.coin_flip": ("uint8", lambda fn, types, x: fn.random.coin_flip(x)),
}


def images(count: int, side: int, dtype: str) -> list[Any]:
    rng = np.random.default_rng(0)
    return [
        rng.integers(4, size=(*rng.integers(side // 2, side, 2), 3), dtype=np.uint8).astype(dtype) for _ in range(count)
    ]


def on_cpu(dtype: str, call: Call, side: int, scratch: Path) -> Iterator[Contest]:
    samples = images(BATCH_SIZE, side, dtype)

    def build(library: Any) -> Any:
        source = library.fn.external_source(lambda: samples, layout="HWC", no_copy=True)
        return call(library.fn, library.types, source)

    yield beside_dali(build)


def on_gpu(dtype: str, call: Call, scratch: Path) -> Iterator[Contest]:
    """The peer is a plain copy of as many bytes as the operator reads and writes."""
    import cupy

    from opdex import types

    batch = dynamic.batch(images(GPU_BATCH_SIZE, 600, dtype), layout="HWC").gpu()
    moved = sum(one.shapes.prod(axis=1).sum() * one.dtype.itemsize for one in (batch, call(dynamic, types, batch)))
    size, wait = int(moved) // 2, cupy.cuda.Device().synchronize
    source, target = cupy.cuda.alloc(size), cupy.cuda.alloc(size)
    peers = {"a copy": lambda: (target.copy_from_device_async(source, size), wait())}
    yield Contest(lambda: (call(dynamic, types, batch), wait()), peers, GPU_BATCH_SIZE, prefetched=0)


for _name, _case in CALLS.items():
    benchmark(f"arrays: {_name}, large")(functools.partial(on_cpu, *_case, 400))
    benchmark(f"arrays: {_name}, small")(functools.partial(on_cpu, *_case, 16))
    benchmark(f"arrays: {_name}", target=0, gpu=True)(functools.partial(on_gpu, *_case))


def beside_numpy(dtype: str, mean: Any, deviation: Any, scratch: Path) -> Iterator[Contest]:
    pixels = np.random.default_rng(0).integers(256, size=(BATCH_SIZE, 224, 224, 3)).astype(dtype)
    with opdex.Pipeline(BATCH_SIZE, num_threads=1) as pipe:
        pipe.set_outputs((opdex.fn.external_source(lambda: pixels, no_copy=True) / 255 - mean) / deviation)
    yield Contest(pipe.run, {"NumPy": lambda: (pixels / np.float32(255) - mean) / deviation})


for _name, _statistics in {
    "for each channel": ([0.48, 0.46, 0.41], [0.23, 0.22, 0.23]),
    "scalars": (0.5, 0.25),
}.items():
    benchmark(f"arrays: (x / 255 - m) / s on one thread, {_name}", target=2)(
        functools.partial(beside_numpy, "uint8", *np.array(_statistics, np.float32))
    )
benchmark("arrays: (x / 255 - m) / s on one thread, float32", target=2)(
    functools.partial(beside_numpy, "float32", np.float32(0.5), np.float32(0.25))
)


def fortran_arrays(shape: tuple[int, ...], dtype: str, scratch: Path) -> Iterator[Contest]:
    rng = np.random.default_rng(0)
    files = readers.save_all(scratch, (rng.integers(999, size=shape).astype(dtype, "F") for _ in range(2 * BATCH_SIZE)))
    yield readers.contest(
        lambda fn, types, **hints: [fn.cast(fn.readers.numpy(files=files, **hints), dtype=types.FLOAT16)]
    )


for _shape, _dtype in {
    (200, 190, 3): "float32",
    (3, 201, 187): "float32",
    (3, 9001, 3): "float32",
    (51, 49, 47): "float64",
    (2, 61, 59, 33): "int16",
    (33, 61, 59, 2): "uint8",
    (30011, 5): "float32",
}.items():
    benchmark(f"arrays: Fortran {_dtype} {_shape} to float16", target=3)(
        functools.partial(fortran_arrays, _shape, _dtype)
    )


@benchmark("arrays: flip of tiny ragged images", gpu=True)
def tiny_images(scratch: Path) -> Iterator[Contest]:
    import cupy

    batch, wait = dynamic.batch(images(GPU_BATCH_SIZE, 16, "uint8"), layout="HWC").gpu(), cupy.cuda.Device().synchronize
    samples = batch.samples
    peers = {"CuPy": lambda: ([sample[:, ::-1].copy() for sample in samples], wait())}
    yield Contest(lambda: (dynamic.flip(batch), wait()), peers, GPU_BATCH_SIZE, prefetched=0)
