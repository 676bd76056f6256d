"""For operators on flat images, which treat all frames and channels alike."""

import numpy as np

from opdex.runtime import kernel
from opdex.runtime.data.memory import Float64s
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.argument_rows import Frames


def planes_of(images: Plan) -> Plan:
    """Return the same memory as planes, height, width and channels. Axes ahead of the height count as planes."""
    shapes, at = images.shapes, images.layout.index("H")
    columns = [shapes[:, :at].prod(axis=1), shapes[:, at : at + 2], shapes[:, at + 2 :].prod(axis=1)]
    return kernel.reshape(images, np.column_stack(columns), "FHWC")


def width_and_height(name: str, frames: Frames) -> Float64s:
    """Return the rows of an argument that gives the width first, in the order of the axes."""
    rows = frames.column(name)
    if rows.shape[1] not in (1, 2):
        raise ValueError(f"argument {name!r} must have 1 value, or 2 for width and height, not {rows.shape[1]}.")
    return rows[:, [-1, 0]]
