"""The primitive that filters images axis by axis, which both resizes and blurs.

A window, a flip, a transposition or `normalize_channels` after it changes only what it computes and how it stores
that. It then asks its source for no more pixels than it reads.
"""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from ..data.batch import Int64s
from ..data.memory import Mask
from ..device import gpu
from .checks import any_of, blame
from .cuda import CudaKernel
from .images import ImageKernel, checked_pixel_type, flipped_source, narrowed_source, spatial_extents
from .launch import Work, lower
from .move import flip, narrow, window
from .pixels import NO_AFFINE, Normalizing, with_affine
from .plan import FLOAT32, DType, Plan, Source
from .shrinking import has_padding, shrunk
from .structs import Member, Struct, Table

_FIND_TAPS = CudaKernel("primitives/images/images.cu", "find_taps")
_TAPS_PER_BLOCK = 128


class Filter(enum.IntEnum):
    """How input pixels are weighed. The values are those of `types.InterpType`."""

    nearest = 0
    linear = 1
    cubic = 2
    lanczos3 = 3
    triangular = 4
    gaussian = 5


_RADII = np.array([{Filter.nearest: 0, Filter.cubic: 2, Filter.lanczos3: 3}.get(one, 1) for one in sorted(Filter)])


class Axis(Struct):
    """Which input pixels make the output's, along one axis of an image."""

    start = Member("The center of output pixel i is at ``start + (i + 0.5) * step`` in the input.", np.float64)
    step = Member("The distance between two output pixels. It is negative where the axis is flipped.", np.float64)
    radius = Member("How far the filter reaches, in input pixels.", np.float64)
    width = Member("The filter's unit of length, in input pixels.", np.float64)
    extent = Member("How many pixels the input has. Memory may hold only a part of them.", np.int64)
    held_from = Member("The first input pixel that is in memory.", np.int64)
    first = Member("The first output pixel to compute.", np.int64)
    count = Member("How many to compute.", np.int64)
    filter = Member("The filter.", Filter)
    is_reversed = Member("They are stored backwards.", np.bool_)
    is_reflected = Member("Outside the input, pixels are mirrored. Otherwise the last is repeated.", np.bool_)


@dataclass(frozen=True, eq=False)
class Resample(Normalizing):
    """The source, filtered along the height or the depth and then along the width."""

    axes: Table
    """Two of `Axis` in each row."""
    through_uint8: bool = False
    """Values are rounded to uint8 before they are normalized."""


class _ResampleKernel(ImageKernel):
    """On the GPU, a launch of its own works out the weights first."""

    def launch_prepared(self, prepared: Sequence[Any], variant: Mapping[str, Any]) -> None:
        *jobs, (axes, *parameters) = prepared
        length = int(axes["count"].max(initial=0))
        room = int(np.minimum(2 * axes["radius"] + 2, axes["extent"]).max(initial=1))
        spans = gpu.cupy().empty(axes.size * length, np.int64)
        weights = gpu.cupy().empty(axes.size * length * room, np.float32)
        blocks = axes.size * -(-length // _TAPS_PER_BLOCK)
        _FIND_TAPS(blocks, _TAPS_PER_BLOCK, axes, spans, weights, length, room, **variant, kTogether=1)
        super().launch_prepared((*jobs, (spans, weights, length, room, *parameters)), variant)


_RESAMPLE = _ResampleKernel("resample")


def resample(
    images: Plan,
    starts: npt.ArrayLike,
    spans: npt.ArrayLike,
    sizes: npt.ArrayLike,
    filters: npt.ArrayLike = Filter.linear,
    *,
    antialias: bool = True,
    dtype: DType | None = None,
) -> Plan:
    """Return a region of each image, scaled to `sizes` pixels. A negative span flips its axis.

    The four arrays have a column for each spatial axis and a row for each sample, or broadcast to that.
    """
    dtype, extents = checked_pixel_type(images, dtype), spatial_extents(images)
    axes = Axis.table(extents.shape, start=starts, filter=filters, extent=extents, count=sizes)
    if any_of(extents == 0):
        blame(
            ~extents.all(axis=1) & axes["count"].all(axis=1),
            lambda at: f"an empty image of {tuple(extents[at].tolist())} pixels cannot be resized.",
        )
    axes["step"] = steps = np.divide(spans, np.maximum(axes["count"], 1))
    axes["width"] = widths = np.maximum(np.abs(steps), 1) if antialias else 1
    axes["radius"] = _RADII[axes["filter"]] * widths
    return _filtered(images, axes, dtype, False)


def gaussian_filter(
    images: Plan, sigmas: npt.ArrayLike, radii: npt.ArrayLike, dtype: DType | None = None, *, by_frame: bool = False
) -> Plan:
    """Return images that are smoothed with windows of ``2 * radius + 1`` pixels, and mirrored at their borders.

    The arrays have a column for each spatial axis and a row for each sample or frame, or broadcast to that.
    """
    dtype, extents = checked_pixel_type(images, dtype), spatial_extents(images)
    axes = _unchanged(extents.repeat(images.shapes[:, images.layout.index("F")], axis=0) if by_frame else extents)
    axes["filter"], axes["is_reflected"] = Filter.gaussian, True
    # The filter is exp(-4 x^2), for x in widths.
    axes["radius"], axes["width"] = np.add(radii, 0.5), np.maximum(sigmas, 1e-3) * np.sqrt(8)
    return _filtered(images, axes, dtype, by_frame)


def _unchanged(extents: Int64s) -> Table:
    return Axis.table(extents.shape, step=1, extent=extents, count=extents)


def _filtered(images: Plan, axes: Table, dtype: DType, by_frame: bool) -> Resample:
    is_sound = np.isfinite(axes["start"] + axes["step"] + axes["width"]) & (axes["radius"] >= 0) & (axes["count"] >= 0)
    blame(~is_sound, lambda _: "a region must be finite, and neither a size nor a radius may be negative.")
    if axes.shape[1] == 3:
        images, axes = _down_only(images, "DW", axes, by_frame), axes.take([1, 2], axis=1)
    return _pass(images, "HW", axes, dtype, by_frame)


def _down_only(images: Plan, along: str, axes: Table, by_frame: bool) -> Resample:
    """Return a pass into float32 that filters along the first of the axes, and leaves the last as it is."""
    pair = _unchanged(axes["extent"].take([0, -1], axis=1))
    pair[:, 0] = axes[:, 0]
    return _pass(images, along, pair, FLOAT32, by_frame)


def _pass(images: Plan, along: str, axes: Table, dtype: DType, by_frame: bool) -> Resample:
    shapes, layout = images.shapes.copy(), str(images.layout)
    if not by_frame:
        shapes[:, [layout.index(letter) for letter in along]] = axes["count"]
    return Resample(shapes, dtype, layout, images, layout, along, by_frame, NO_AFFINE, axes)


@narrow.register
def _narrow(plan: Resample, starts: Int64s, shapes: Int64s) -> Plan | None:
    part = narrowed_source(plan, starts, shapes)
    if part is None or plan.by_frame:
        return part
    axes, first, count = plan.axes.copy(), starts.take(plan.columns, axis=1), shapes.take(plan.columns, axis=1)
    axes["first"] += np.where(axes["is_reversed"], axes["count"] - first - count, first)
    axes["count"] = count
    return part.replace(axes=axes)


@flip.register
def _flip(plan: Resample, is_reversed: Mask) -> Plan:
    flipped = None if plan.by_frame else flipped_source(plan, is_reversed)
    if flipped is None:
        return flip.dispatch(Plan)(plan, is_reversed)
    axes = plan.axes.copy()
    axes["is_reversed"] ^= is_reversed.take(plan.columns, axis=1)
    return flipped.replace(axes=axes)


@with_affine.register
def _normalize_while_storing(plan: Resample, affine: Table, dtype: DType) -> Plan:
    if plan.affine.size or plan.by_frame or plan.layout != plan.order or plan.dtype not in (np.uint8, FLOAT32):
        return with_affine.dispatch(Plan)(plan, affine, dtype)
    return plan.replace(dtype=dtype, affine=affine, through_uint8=plan.dtype == np.uint8)


def _from_shrunk_source(plan: Resample) -> Resample:
    """Return the plan on a source that has done a part of the shrinking, if it offers to."""
    columns = [plan.source.layout.index(letter) for letter in plan.along]
    limits = np.ones(plan.source.shapes.shape)
    limits[:, columns] = np.abs(plan.axes["step"])
    limits[has_padding(plan.source)] = 1
    if (part := shrunk(plan.source, limits)) is None:
        return plan
    axes, factors = plan.axes.copy(), part.factors[:, columns]
    axes["start"] = (axes["start"] + part.offsets[:, columns]) / factors
    axes["step"] /= factors
    axes["extent"] = part.plan.shapes[:, columns]
    # Without antialiasing, the filter stays one pixel wide.
    narrowing = np.clip(axes["width"], 1, factors)
    axes["width"] /= narrowing
    axes["radius"] /= narrowing
    return plan.replace(source=part.plan, axes=axes)


def _reading_least(plan: Resample) -> Resample:
    """Return the plan with its source cut to the pixels that it reads."""
    axes = plan.axes.copy()
    step, extents, reach = axes["step"], axes["extent"], axes["radius"] + 1
    near = axes["start"] + step * axes["first"]
    far = near + step * axes["count"]
    axes["held_from"] = np.maximum(np.minimum(np.minimum(near, far) - reach, extents - 1), 0)
    ends = np.minimum(np.maximum(np.ceil(np.maximum(near, far) + reach), 1), extents)
    starts, shapes = np.zeros(plan.shapes.shape, np.int64), plan.source.shapes.copy()
    for axis, letter in enumerate(plan.along):
        column = plan.source.layout.index(letter)
        starts[:, column], shapes[:, column] = axes["held_from"][:, axis], ends[:, axis]
    shapes -= starts
    return plan.replace(source=window(plan.source, starts, shapes), axes=axes)


@lower.register
def _lower(plan: Resample) -> Work:
    least = plan if plan.by_frame or isinstance(plan.source, Source) else _reading_least(_from_shrunk_source(plan))
    work = least.work(_RESAMPLE, least.axes, *plan.affine_parameters, int(plan.through_uint8))
    is_blur = any_of(plan.axes["is_reflected"]) and plan.axes["is_reflected"].all()
    return work._replace(on_gpu=lambda: _lower_by_axis(plan)) if is_blur else work


def _lower_by_axis(plan: Resample) -> Work:
    """On a GPU each output pixel is filtered on its own, which for a blur is slower than a pass for each axis."""
    across = plan.axes.copy()
    across[:, 0] = _unchanged(across["count"][:, 0])
    down = _down_only(plan.source, plan.along, plan.axes, plan.by_frame)
    return lower(plan.replace(source=down, axes=across))
