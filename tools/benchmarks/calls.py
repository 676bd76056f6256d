"""What it costs to get started, and to call an operator on almost no data."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .harness import Contest, benchmark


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
