"""The primitive that takes each pixel from some point of the input: where a matrix or two maps of coordinates say."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from ..data.batch import Int64s
from .checks import any_of, blame
from .images import (
    ImageKernel,
    ImagePlan,
    Matrix,
    channel_counts,
    checked_pixel_type,
    count_rows,
    spatial_axes,
    spatial_extents,
)
from .launch import Work, lower
from .move import ZEROS, Border, Outside
from .plan import FLOAT32, DType, Plan, cast
from .resampling import Filter
from .structs import Member, Struct, Table

_WARP, _REMAP = ImageKernel("warp"), ImageKernel("remap")


class Sampling(Struct):
    """How a warp finds the value at a point."""

    filter = Member("Nearest, linear, or for flat images cubic.", Filter)
    border = Member("What lies outside the input.", Border)
    is_projective = Member("The third row of each matrix gives what x and y are divided by.", np.bool_)


@dataclass(frozen=True, eq=False)
class Warp(ImagePlan):
    """The source's values at one point for each of this plan's pixels."""

    kernel: ImageKernel
    points: tuple[Table] | tuple[Plan, Plan]
    """A table of `Matrix`, or the plans of x and y."""
    sampling: Table
    fills: npt.NDArray[np.uint8]
    """The bytes of a value for each channel, in the source's type."""


def warp(
    images: Plan,
    maps: npt.ArrayLike,
    sizes: npt.ArrayLike,
    filter: Filter = Filter.linear,
    outside: Outside = ZEROS,
    *,
    dtype: DType | None = None,
    by_frame: bool = False,
) -> Plan:
    """Return images of `sizes` pixels, whose pixel at (x, y) is the input's at ``map @ (x, y, 1)``.

    (0, 0) is the top left corner of the first pixel. A map is 2 by 3, or 3 by 3 for a perspective, or 3 by 4 for
    volumes. There is one for all samples, or for each sample or frame. `outside` has one row of fill values.
    """
    matrices, given = Matrix.table(count_rows(images, by_frame)), np.asarray(maps)
    rows, count = given.shape[-2], len(spatial_axes(images.layout))
    with np.errstate(over="ignore"):
        matrices["at"][:, :rows, :count], matrices["at"][:, :rows, 3] = given[..., :count], given[..., count]
    plan = _sampled(images, sizes, _WARP, (matrices,), filter, outside, dtype)
    plan.sampling["is_projective"] = rows > count
    return plan.replace(by_frame=by_frame)


def remap(
    images: Plan,
    xs: Plan,
    ys: Plan,
    filter: Filter = Filter.linear,
    outside: Outside = ZEROS,
    *,
    dtype: DType | None = None,
) -> Plan:
    """Return flat images whose pixel [i, j] is the input's at the point (``xs[i, j]``, ``ys[i, j]``).

    The maps have the output's height and width, perhaps after an axis of frames. All else is as for `warp`.
    """
    layout = images.layout
    if "D" in layout or xs.ndim != ys.ndim or xs.ndim not in ((2, 3) if "F" in layout else (2,)):
        raise ValueError(f"maps of {xs.ndim} and {ys.ndim} axes do not fit images with the layout {layout!r}.")
    blame(xs.shapes != ys.shapes, lambda at: f"the map of x has shape {xs.shape[at]}, but that of y {ys.shape[at]}.")
    if xs.ndim == 3:
        given, counts = xs.shapes[:, 0], images.shapes[:, layout.index("F")]
        blame(given != counts, lambda at: f"there are maps for {given[at]} frames, but the sequence has {counts[at]}.")
    return _sampled(images, xs.shapes[:, -2:], _REMAP, (cast(xs, FLOAT32), cast(ys, FLOAT32)), filter, outside, dtype)


def _sampled(
    images: Plan,
    sizes: npt.ArrayLike,
    kernel: ImageKernel,
    points: tuple[Table] | tuple[Plan, Plan],
    filter: Filter,
    outside: Outside,
    dtype: DType | None,
) -> Warp:
    dtype, layout, shapes = checked_pixel_type(images, dtype), str(images.layout), images.shapes.copy()
    axes = spatial_axes(layout)
    shapes[:, axes] = sizes
    if filter > (Filter.cubic if len(axes) == 2 else Filter.linear):
        raise ValueError(f"the filter {filter.name!r} cannot warp images with the layout {layout!r}.")
    if outside.border is not Border.constant and any_of(images.shapes == 0):
        is_lacking = ~spatial_extents(images).all(axis=1) & shapes.all(axis=1)
        blame(is_lacking, lambda _: "an empty image has no border to repeat. Give 'fill_value'.")
    sampling = Sampling.table(filter=filter, border=outside.border)
    fills = _fills(outside.fills[0], channel_counts(images), images.dtype).view(np.uint8)
    return Warp(shapes, dtype, layout, images, layout, "DHW"[-len(axes) :], False, kernel, points, sampling, fills)


def _fills(values: npt.NDArray[np.float64], channels: Int64s, dtype: DType) -> npt.NDArray[Any]:
    """Return a value for each channel, converted as by `cast`."""
    if (count := len(values)) != 1:
        blame(channels != count, lambda at: f"there are {count} fill values, but {channels[at]} channels.")
    return _converted(np.asarray(values, np.float64).tobytes(), dtype, max(int(channels.max()), 1))


@functools.lru_cache(maxsize=64)
def _converted(floats: bytes, dtype: DType, count: int) -> npt.NDArray[Any]:
    values = np.frombuffer(floats)
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        values = np.where(np.isnan(values), 0, values + np.copysign(0.5, values)).clip(limits.min, limits.max)
    with np.errstate(over="ignore"):
        return np.resize(values.astype(dtype), count)


@lower.register
def _lower(plan: Warp) -> Work:
    # Its vector code reads neighboring pixels as one piece, which a mirrored view would swap.
    return plan.work(plan.kernel, *plan.points, plan.sampling, plan.fills, reads_views=False)
