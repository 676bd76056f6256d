"""The primitive that combines the pixels around each pixel: their weighted sum, minimum, maximum or median.

A window after it changes only what it computes. It then asks its source for no more pixels than it reads.
"""

import enum
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from ..data.batch import Int64s
from .checks import any_of, blame
from .images import ImageKernel, ImagePlan, checked_pixel_type, narrowed_source, spatial_axes
from .launch import Work, lower
from .move import Border, Move, narrow, window
from .plan import FLOAT32, DType, Plan, Source, cast, constant
from .structs import Member, Struct, Table

MAX_NEIGHBORS = 2**16

_FILTER = ImageKernel("filter", "primitives/images/filter.cu")
_ZERO = constant(0, FLOAT32)


class Combination(enum.IntEnum):
    """What is made of the pixels in a neighborhood."""

    weighted_sum = 0
    minimum = 1
    maximum = 2
    median = 3


class Neighborhood(Struct):
    """The box of input pixels that makes each output pixel of one sample or frame."""

    size = Member("Its depth, height and width.", np.int32, (3,))
    start = Member("Where it begins in the input for the first output pixel.", np.int64, (3,))
    border = Member("What lies outside the input.", Border)
    combination = Member("What is made of it.", Combination)
    sample = Member("The sample of the weights and of the fill values.", np.int64)
    frame = Member("Their frame, if they have several.", np.int64)


@dataclass(frozen=True, eq=False)
class Filtered(ImagePlan):
    """A `Combination` of the source's pixels in the `Neighborhood` of each."""

    neighborhoods: Table
    weights: Plan
    fills: Plan


def correlate(
    images: Plan,
    weights: Plan,
    anchors: npt.ArrayLike = -1,
    border: Border = Border.reflect_101,
    fills: Plan = _ZERO,
    dtype: DType | None = None,
    *,
    by_frame: bool = False,
) -> Plan:
    """Return the weighted sum of the pixels around each, computed in float32.

    `weights` has the images' spatial axes, and `fills` is the number that a constant border holds. With `by_frame`,
    both may start with an axis of frames. `anchors` are the indices of the weight that lies on the pixel itself, with
    -1 for the middle: a row for each sample or frame, or what broadcasts to that.
    """
    sizes = weights.shapes[:, -len(spatial_axes(images.layout)) :]
    if by_frame and len(sizes) > 1:
        sizes = sizes.repeat(images.shapes[:, images.layout.index("F")], axis=0)
    plan = _filtered(images, Combination.weighted_sum, sizes, anchors, border, dtype, by_frame)
    return plan.replace(weights=cast(weights, FLOAT32), fills=cast(fills, FLOAT32))


def rank_filter(
    images: Plan,
    combination: Combination,
    sizes: npt.ArrayLike,
    anchors: npt.ArrayLike = -1,
    border: Border = Border.edge,
    *,
    by_frame: bool = False,
) -> Plan:
    """Return the minimum, maximum or median of a box of `sizes` pixels around each. `anchors` are as in `correlate`."""
    if combination is Combination.weighted_sum or border is Border.constant:
        raise ValueError("weights and a constant border need `correlate`.")
    return _filtered(images, combination, sizes, anchors, border, None, by_frame)


def _filtered(
    images: Plan,
    combination: Combination,
    sizes: npt.ArrayLike,
    anchors: npt.ArrayLike,
    border: Border,
    dtype: DType | None,
    by_frame: bool,
) -> Filtered:
    dtype, layout = checked_pixel_type(images, dtype), str(images.layout)
    count = len(spatial_axes(layout))
    frames = images.shapes[:, layout.index("F")] if by_frame else np.ones(len(images.shapes), np.int64)
    samples = np.arange(len(frames)).repeat(frames)
    boxes, given = (np.broadcast_to(one, (len(samples), count)).astype(np.int64) for one in (sizes, anchors))

    def refuse(is_faulty: Any, cause: str) -> None:
        if any_of(is_faulty):
            row_of = {int(samples[row]): row for row in np.flatnonzero(is_faulty)}
            marks = np.isin(np.arange(len(frames)), list(row_of))
            blame(marks, lambda at: cause.format(box=boxes[row_of[at]].tolist(), anchor=given[row_of[at]].tolist()))

    areas = boxes.clip(0).prod(axis=1, dtype=np.float64)
    refuse((areas < 1) | (areas > MAX_NEIGHBORS), f"a filter must cover 1 to {MAX_NEIGHBORS:,} pixels, not {{box}}.")
    refuse(((given < -1) | (given >= boxes)).any(axis=1), "the anchor {anchor} lies outside a filter of {box} pixels.")
    table = Neighborhood.table(len(samples), size=1, border=border, combination=combination, sample=samples)
    table["frame"] = np.arange(len(samples)) - (frames.cumsum() - frames)[samples]
    table["size"][:, -count:], table["start"][:, -count:] = boxes, -np.where(given < 0, boxes // 2, given)
    return Filtered(images.shapes, dtype, layout, images, layout, "DHW"[-count:], by_frame, table, _ZERO, _ZERO)


def _shifted(plan: Filtered, distances: Int64s) -> Filtered:
    table = plan.neighborhoods.copy()
    table["start"][:, -len(plan.along) :] += distances
    return plan.replace(neighborhoods=table)


@narrow.register
def _narrow(plan: Filtered, starts: Int64s, shapes: Int64s) -> Plan | None:
    part = narrowed_source(plan, starts, shapes)
    return part if part is None or plan.by_frame else _shifted(part, starts.take(plan.columns, axis=1))


def _reading_least(plan: Filtered) -> Filtered:
    """Return the plan with its source cut to the pixels that it reads, and those that a border mirrors."""
    sizes, first = (plan.neighborhoods[name][:, -len(plan.along) :] for name in ("size", "start"))
    starts, ends = np.zeros_like(plan.shapes), plan.source.shapes.copy()
    last = first + plan.shapes[:, plan.columns] + sizes - 1
    # What sticks out at one end is mirrored, and may so reach beyond the other.
    low, high = np.minimum(first, 2 * ends[:, plan.columns] - last - 1), np.maximum(last, 1 - first)
    starts[:, plan.columns], ends[:, plan.columns] = (one.clip(0, ends[:, plan.columns]) for one in (low, high))
    return _shifted(plan, -starts[:, plan.columns]).replace(source=window(plan.source, starts, ends - starts))


@lower.register
def _lower(plan: Filtered) -> Work:
    if not (plan.by_frame or isinstance(plan.source, Source) or any_of(plan.neighborhoods["border"] == Border.wrap)):
        plan = _reading_least(plan)
    # The CPU converts each row as one run of memory, which a mirrored view is not.
    is_mirrored = isinstance(plan.source, Move) and any_of(plan.source.is_reversed)
    return plan.work(_FILTER, plan.neighborhoods, plan.weights, plan.fills, reads_views=not is_mirrored)
