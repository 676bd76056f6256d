"""Holding inputs against their declared dtypes and shapes, and naming the axes of outputs."""

import functools
from typing import NamedTuple

import numpy as np

from opdex.schema import ArgumentRecord, InputRecord
from opdex.schema.shapes import KNOWN_AXES, readings
from opdex.schema.values import parts_of
from opdex.schema.wording import dtype_text, shape_text

from ..data.batch import Batch, Int64s
from ..data.memory import Mask
from ..kernel.checks import blame
from ..kernel.plan import Plan

MAX_EMPTY_SPAN = 2**28
"""The product of an empty sample's other extents. It takes no memory, but plans and kernels still walk those axes."""


class _Fit(NamedTuple):
    layout: str
    fixed_extents: list[list[tuple[int, int]]]
    """For each reading, the axes that it fixes and their extents. It is empty if some reading fixes none."""


def _known_layout(symbols: tuple[str, ...]) -> str:
    axes = [symbol.rstrip("'") for symbol in symbols]
    return "".join(axes) if all(axis in KNOWN_AXES for axis in axes) else ""


@functools.lru_cache(maxsize=4096)
def _fit(shape: str, ndim: int, layout: str) -> _Fit | None:
    found = list(readings(shape, ndim, layout))
    if not found:
        return None
    fixed = [[(axis, int(text)) for axis, text in enumerate(one) if text.isdigit()] for one in found]
    return _Fit(layout or _known_layout(found[0]), fixed if all(fixed) else [])


@functools.lru_cache(maxsize=256)
def _dtypes(names: tuple[str, ...]) -> frozenset[np.dtype[np.generic]]:
    return frozenset(map(np.dtype, names))


def check_input(declared: InputRecord, batch: Batch | Plan) -> str:
    """Refuse a batch that is not what the input declares. Return its layout, or the one that the shape implies."""
    if declared.dtypes and batch.dtype not in _dtypes(declared.dtypes):
        raise TypeError(f"input {declared.name!r} must be {dtype_text(declared)}, not {batch.dtype}. Cast it first.")
    layout = batch.layout if isinstance(batch, Plan) else batch._layout
    if declared.shape is None:
        return layout
    fit = _fit(declared.shape, batch.ndim, layout)
    if fit is None:
        raise ValueError(_mismatch(declared, batch.shape[0], f" and layout {layout!r}" if layout else ""))
    if fit.fixed_extents:
        differs = functools.reduce(np.logical_and, [_differs(batch.shapes, fixed) for fixed in fit.fixed_extents])
        blame(differs, lambda sample: _mismatch(declared, batch.shape[sample]))
    return fit.layout


def _differs(shapes: Int64s, fixed: list[tuple[int, int]]) -> Mask:
    differs: Mask = functools.reduce(np.logical_or, [shapes[:, axis] != extent for axis, extent in fixed])
    return differs


def check_empty_samples(declared: InputRecord, batch: Batch | Plan) -> None:
    shapes = batch.shapes
    if np.count_nonzero(shapes) < shapes.size:
        blame(
            ~shapes.all(axis=1) & (shapes.clip(1).prod(axis=1, dtype=np.float64) > MAX_EMPTY_SPAN),
            lambda at: (
                f"input {declared.name!r} is empty, with shape {batch.shape[at]}. Its other extents may multiply to "
                f"at most {MAX_EMPTY_SPAN:,}."
            ),
        )


def check_frames(declared: ArgumentRecord, batch: Batch) -> None:
    """Refuse values for each frame, where an argument would take them for a list. An array may have any layout."""
    is_unwanted = batch._layout[:1] == "F" and not declared.per_frame
    if is_unwanted and all(part.kind != "object" for part in parts_of(declared.type)):
        raise ValueError(f"argument {declared.name!r} may differ from sample to sample, but not from frame to frame.")


def _mismatch(declared: InputRecord, shape: tuple[int, ...], layout: str = "") -> str:
    return f"input {declared.name!r} must have shape {shape_text(declared.shape)}, but has shape {shape}{layout}."


@functools.lru_cache(maxsize=4096)
def output_layout(shape: str | None, ndim: int, input_shape: str | None, input_ndim: int, input_layout: str) -> str:
    """Return the layout that an output's declared shape gives it, or that it keeps from the first input."""
    kept = input_layout if ndim == input_ndim else ""
    if shape is None:
        return kept if input_shape is None else ""
    symbols = next(readings(shape, ndim, kept), None)
    if symbols is None:
        return _known_layout(next(readings(shape, ndim), ("",)))
    before = next(readings("..." if input_shape is None else input_shape, ndim, kept), ())
    same_axes = [symbol.rstrip("'") for symbol in symbols] == [symbol.rstrip("'") for symbol in before]
    return _known_layout(symbols) or (kept if same_axes else "")
