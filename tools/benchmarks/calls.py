"""What it costs to get started, and to call an operator on almost no data."""

import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .harness import BATCH_SIZE, THREADS, Contest, Work, benchmark
from .pipelines import beside_dali


@benchmark("import fn and look up an operator", target=2)
def importing(scratch: Path) -> Iterator[Contest]:
    def process(package: str) -> object:
        return subprocess.run([sys.executable, "-c", f"from {package} import fn; fn.resize"], check=True)

    yield Contest(lambda: process("opdex"), {"DALI": lambda: process("nvidia.dali")}, items=1, prefetched=0)


@benchmark("dynamic flip of a tiny tensor", target=10)
def tiny_call(scratch: Path) -> Iterator[Contest]:
    import nvidia.dali.experimental.dynamic as dali

    from opdex import dynamic

    pixels = np.zeros((4, 4, 3), np.uint8)
    ours, theirs = dynamic.tensor(pixels, layout="HWC"), dali.tensor(pixels, layout="HWC")
    peers = {"DALI": lambda: dali.flip(theirs, horizontal=1).evaluate()}
    yield Contest(lambda: dynamic.flip(ours, horizontal=1), peers, items=1, prefetched=0)


@benchmark("ops pipeline of a tiny flip")
def classes(scratch: Path) -> Iterator[Contest]:
    batch = np.zeros((BATCH_SIZE, 4, 4, 3), np.uint8)
    yield beside_dali(lambda library: library.ops.Flip()(library.ops.ExternalSource(lambda: batch, layout="HWC")()))


@benchmark("index each of 256 tiny images in its own place")
def indexing(scratch: Path) -> Iterator[Contest]:
    batch = np.zeros((256, 12, 12, 3), np.uint8)

    def build(library: Any) -> Any:
        top = library.fn.random.uniform(range=[0, 4], dtype=library.types.INT32)
        return library.fn.external_source(lambda: batch, layout="HWC")[top : top + 8, 2:-2, ::-1]

    yield beside_dali(build, len(batch))


@benchmark("dynamic resize of a batch of photos")
def large_call(scratch: Path) -> Iterator[Contest]:
    def resizing(dynamic: Any) -> Work:
        dynamic.set_num_threads(THREADS)
        pixels = np.random.default_rng(0).integers(0, 256, (BATCH_SIZE, 375, 500, 3), np.uint8)
        batch = dynamic.batch(list(pixels), layout="HWC")
        return lambda: dynamic.resize(batch, size=[224, 224]).evaluate()

    ours, theirs = map(import_module, ("opdex.dynamic", "nvidia.dali.experimental.dynamic"))
    yield Contest(resizing(ours), {"DALI": resizing(theirs)}, prefetched=0)
