"""Painting COCO's polygons and run-length masks. Both are runs of pixels down the columns of an image."""

import itertools
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from .coco_file import RunLengths

Int64s = npt.NDArray[np.int64]

MAX_MASK_PIXELS = 2**28

# COCO defines a polygon's pixels by tracing its outline on a grid that is five times finer.
_FINE = 5


def painted(
    height: int, width: int, objects: Sequence[tuple[int, list[list[float]] | RunLengths]]
) -> npt.NDArray[np.int32]:
    """Return the highest label at each pixel, for objects given as a label and a segmentation."""
    if height * width > MAX_MASK_PIXELS:
        raise ValueError(f"its mask of {width} by {height} is over the limit of {MAX_MASK_PIXELS:,} pixels.")
    columns = np.zeros(height * width, np.int32)
    for label, shape in sorted(objects, key=lambda pair: pair[0]):
        if isinstance(shape, RunLengths):
            outlines = [_run_boundaries(shape, height, width)]
        else:
            outlines = [_polygon_boundaries(polygon, height, width) for polygon in shape]
        for boundaries in outlines:
            for start, end in boundaries[: len(boundaries) // 2 * 2].reshape(-1, 2).tolist():
                columns[start:end] = label
    return np.ascontiguousarray(columns.reshape(width, height).T)[..., None]


def _polygon_boundaries(polygon: list[float], height: int, width: int) -> Int64s:
    """Return the places where a walk down the columns enters or leaves the polygon."""
    corners = np.trunc(np.array(polygon + polygon[:2]).reshape(-1, 2) * _FINE + 0.5)
    (x0, y0), (x1, y1) = corners[:-1].T, corners[1:].T
    is_flat = abs(x1 - x0) >= abs(y1 - y0)
    is_reversed = np.where(is_flat, x0 > x1, y0 > y1)
    x0, y0, x1, y1 = np.where(is_reversed, (x1, y1, x0, y0), (x0, y0, x1, y1))

    # An edge crosses the middle of column c where it passes from fine column 5c + 2 to 5c + 3.
    firsts, ends = np.ceil((np.sort((x0, x1), axis=0) - 2) / _FINE).clip(0, width).astype(np.int64)
    counts = ends - firsts
    edge = np.arange(len(counts)).repeat(counts)
    column = np.arange(len(edge)) + (firsts - counts.cumsum() + counts)[edge]
    run, rise, top = (x1 - x0)[edge], (y1 - y0)[edge], y0[edge]
    across = _FINE * column + 2 - x0[edge]
    on_flat = np.trunc(top + rise / run * (across + (rise < 0)) + 0.5)
    # Whether the nearest fine row is already past the middle is decided with the rounding that tracing has.
    down = np.rint((across + 0.5) * rise / run)
    is_right = np.trunc(x0[edge] + run / np.maximum(rise, 1) * down + 0.5) > _FINE * column + 2
    on_steep = top + down - (is_right == (run > 0))
    row = np.ceil((np.where(is_flat[edge], on_flat, on_steep) - 2) / _FINE).clip(0, height).astype(np.int64)
    return np.sort(column * height + row)


def _run_boundaries(mask: RunLengths, height: int, width: int) -> Int64s:
    counts = _unpacked(mask.counts) if isinstance(mask.counts, str) else mask.counts
    if mask.size != (height, width):
        raise ValueError(f"it is {width} by {height}, but one of its masks is {mask.size[1]} by {mask.size[0]}.")
    if sum(counts) != height * width or min(counts) < 0:
        raise ValueError(f"the runs of one of its masks add up to {sum(counts)} pixels, not to {height * width}.")
    return np.array(list(itertools.accumulate(counts)), np.int64)


def _unpacked(text: str) -> list[int]:
    """Return the counts of a packed mask: signed numbers, five bits to a letter, each relative to its last but one."""
    counts: list[int] = []
    value = shift = 0
    for letter in text:
        code = ord(letter) - 48
        if not 0 <= code < 64 or shift > 60:
            raise ValueError(f"the runs of one of its masks are malformed at {letter!r}.")
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            value -= (code & 16) << (shift - 4)
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
