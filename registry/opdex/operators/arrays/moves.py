"""The Python side of the strided copy that casts, flips, transposes, slices, pads and joins."""

from typing import Any

from opdex.runtime import Batch
from opdex.runtime.native import THREADS, CudaKernel, grid_of

_MOVE = CudaKernel("move.cu", "move_all")


def finished(planned: Any) -> Batch:
    """Return the output of a function of csrc/cpu/arrays.cpp, which leaves the launch on the GPU to this one."""
    if isinstance(planned, Batch):
        return planned
    output: Batch = planned[0]
    _inputs, blocks, count, variant, *tables = planned[1:]
    _MOVE(grid_of(blocks, count), THREADS, *tables, count, **variant)
    return output
