"""Which box of each sample a set of slicing arguments means."""

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from opdex.runtime import Context
from opdex.runtime.data.batch import Int64s
from opdex.runtime.kernel import AxisLists, Plan, along, blame, constant, lists_of

from ..._shared.dtypes import rounded

MAX_COORDINATE = 10**12
"""No array is this long, and sums and products with strides of such numbers still fit."""

Corners = npt.NDArray[np.float64]
"""A row for each sample or one for all, with a coordinate for each axis."""


class BoxArguments(NamedTuple):
    """The names of an operator's arguments that give a box, each with an item for each sliced axis or for all."""

    start: str
    rel_start: str
    end: str
    rel_end: str
    shape: str
    rel_shape: str

    def corners(self, context: Context, axes: AxisLists, shapes: Int64s) -> tuple[Corners, Corners]:
        """Return where the box starts and ends. Fractions count as float32, so that ties fall as they do in DALI."""
        given: dict[str, Any] = {}
        for role, name in zip(self._fields, self, strict=True):
            if context.values[name] is not None:
                lists = lists_of(context, name)
                if wrong := axes.mismatch(lists, 1):
                    raise ValueError(f"the region needs a number for each of its {wrong[1]} axes, but has {wrong[0]}.")
                given[role] = axes.spread(lists)

        def elements(role: str) -> Any:
            if role in given:
                return given[role].astype(np.float64)
            if f"rel_{role}" in given:
                return (given[f"rel_{role}"].astype(np.float32) * shapes.astype(np.float32)).astype(np.float64)
            return None

        with np.errstate(all="ignore"):
            first, last, size = elements("start"), elements("end"), elements("shape")
            first = np.zeros(shapes.shape) if first is None else first
            if "rel_start" in given and "rel_shape" in given:
                fractions = (given[role].astype(np.float32).astype(np.float64) for role in ("rel_start", "rel_shape"))
                last = sum(fractions) * shapes
            elif last is None:
                last = shapes.astype(np.float64) if size is None else first + size
        return first, last


def region(first: Corners, last: Corners, axes: AxisLists, shapes: Int64s, policy: str) -> tuple[Int64s, Int64s]:
    """Return the starts and the shapes of boxes, rounded to whole elements and held against the samples' shapes."""
    corners = np.empty((2, *shapes.shape))
    is_chosen = axes.is_chosen
    corners[0], corners[1] = np.where(is_chosen, first, 0), np.where(is_chosen, last, shapes)

    def refuse(is_wrong: Any, shown: Any, problem: str) -> None:
        def cause(sample: int) -> str:
            axis = int(is_wrong[sample].argmax())
            start, end = shown[:, sample, axis].tolist()
            return problem.format(start=start, end=end, axis=axis, shape=tuple(shapes[sample].tolist()))

        blame(is_wrong, cause)

    is_near = np.abs(corners) < MAX_COORDINATE
    refuse(~(is_near[0] & is_near[1]), corners, "the region from {start:g} to {end:g} is out of reach.")
    refuse(corners[1] < corners[0], corners, "the region ends at {end:g}, before its start at {start:g}.")
    whole = rounded(corners)
    if policy == "error":
        refuse(
            (whole[0] < 0) | (whole[1] > shapes),
            whole,
            "the region from {start} to {end} on axis {axis} is outside the shape {shape}. To allow that, set "
            'out_of_bounds_policy to "pad" or "trim_to_shape".',
        )
    elif policy == "trim_to_shape":
        whole = np.minimum(np.maximum(whole, 0), shapes)
    return whole[0], whole[1] - whole[0]


def inside_any(like: Plan, axes: Sequence[int], first: npt.NDArray[Any], last: npt.NDArray[Any]) -> Plan:
    """Return a mask of the elements that lie in some box. The corners have a row for each sample, box and axis."""
    indices = np.arange(like.shapes.take(axes, axis=1).max(), dtype=np.float64)
    masks = []
    # Eight boxes share a byte for each index of an axis. An element is in a box whose bit all of its indices have.
    for group in range(0, first.shape[1], 8):
        low, high = (corner[:, group : group + 8, :, None] for corner in (first, last))
        flags = np.packbits((low <= indices) & (indices < high), axis=1)[:, 0]
        masks.append(functools.reduce(operator.and_, [along(like, axis, flags[:, at]) for at, axis in enumerate(axes)]))
    return functools.reduce(operator.or_, masks) if masks else constant(False)
