"""What `equalize` and `clahe` share: a table of new levels for each tile of each channel."""

import numpy as np

from opdex import types
from opdex.runtime.kernel import CppKernel, Native, Plan, Work, blame

MAX_PIXELS = 2**31
_LEVELS = 256
_FIND_LEVELS = CppKernel("ops/histograms.cpp", "find_levels", per_block=_LEVELS)


def level_tables(planes: Plan, rows: int = 1, columns: int = 1, clip_limit: float | None = None) -> Plan:
    """Return tables with the axes planes, channels, rows and columns of tiles, and levels.

    With a `clip_limit` they are those of `clahe`, and otherwise those of `equalize`.
    """
    count, heights, widths, channels = planes.shapes.T
    blame((heights + rows) * (widths + columns) >= MAX_PIXELS, lambda _: "an image must have fewer than 2**31 pixels.")
    shapes = np.array([(0, 0, rows, columns, _LEVELS)]).repeat(len(count), axis=0)
    shapes[:, 0], shapes[:, 1] = count * (heights * widths > 0), channels
    return Native(shapes, types.UINT8, "", Work(_FIND_LEVELS, (planes, -1.0 if clip_limit is None else clip_limit)))
