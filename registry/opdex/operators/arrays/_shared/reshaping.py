"""The ways to ask for another shape, which `reshape` and `reinterpret` share."""

from collections.abc import Sequence

import numpy as np

from opdex.operators._shared.dtypes import INTEGERS
from opdex.operators._shared.shapes import rows_of
from opdex.runtime import Batch, kernel
from opdex.runtime.data.attributes import NO_LAYOUT
from opdex.runtime.data.batch import Int64s
from opdex.runtime.kernel import Lists, Plan
from opdex.schema import Input, Operator, arg


class Reshaping(Operator):
    data = Input("The samples to view anew.")
    extents = Input("The new shape, in place of the argument `shape`.", dtype=INTEGERS, optional=True, on_cpu=True)
    shape: Sequence[int] | None = arg(
        "The new extents.", default=None, unit="elements", tensor=True, excludes="extents"
    )
    rel_shape: Sequence[float] | None = arg(
        "The new extents as multiples of the old ones, or of those that `src_dims` picks.",
        default=None,
        tensor=True,
        excludes=["shape", "extents"],
    )
    src_dims: Sequence[int] | None = arg(
        "For each new axis, the old one whose extent it takes, or -1 for an extent of 1. The elements keep their "
        "order: to reorder them, use `transpose`.",
        default=None,
        range=(-1, None),
        tensor=True,
    )
    layout: str | None = arg(
        "Letters of the new axes. Left out, the layout stays if the number of axes does.", default=None
    )


def reshaped(op: Reshaping, data: Plan, elements: Plan, asked: Int64s) -> Plan:
    """Return the elements of the input `data`, or those that its bytes make, in the shapes that were asked for."""
    is_open = asked < 0
    if (is_twice := is_open.sum(axis=1) > 1).any():
        raise ValueError(f"only one extent can be negative, but the shape is {tuple(asked[is_twice][0].tolist())}.")
    volumes, known = elements.shapes.prod(axis=1), np.where(is_open, 1.0, asked).prod(axis=1)
    shapes = np.where(is_open, (volumes // np.maximum(known, 1) * (known > 0)).astype(np.int64)[:, None], asked)
    kernel.blame(
        shapes.prod(axis=1, dtype=np.float64) != volumes,
        lambda at: (
            f"shape {data.shape[at]} cannot become {tuple(asked[at % len(asked)].tolist())}: that must hold "
            f"{volumes[at]} elements of {elements.dtype}."
        ),
    )
    kept = data.layout if shapes.shape[1] == data.ndim else ""
    layout = kept if op.layout is None else kernel.checked_layout(op.layout, shapes.shape[1])
    return kernel.reshape(elements, shapes, layout or NO_LAYOUT)


def asked_shapes(op: Reshaping, data: Plan, extents: Batch | None) -> Int64s:
    """Return a row for each sample or one for all, in which an extent may be negative."""
    if extents is not None:
        return rows_of(Lists.of_batch(extents, np.int64))
    if op.shape is not None:
        return rows_of(kernel.lists_of(op.context, "shape"))
    asked = data.shapes
    if op.src_dims is not None:
        axes = rows_of(kernel.lists_of(op.context, "src_dims"))
        if (last := int(axes.max(initial=-1))) >= 0:
            kernel.checked_axis(last, data.ndim)
        asked = np.insert(asked, data.ndim, 1, axis=1)[np.arange(len(asked))[:, None], axes]
    if op.rel_shape is None:
        return asked
    factors = rows_of(kernel.lists_of(op.context, "rel_shape"))
    count, known = factors.shape[1], asked.shape[1]
    if op.src_dims is not None and count != known:
        raise ValueError(f"`rel_shape` has {count} items, but `src_dims` has {known}.")
    if not (factors[:, known:] < 0).all():
        raise ValueError(
            f"`rel_shape` has {count} items, but the input has {known} dimensions. Add axes with `src_dims`."
        )
    scaled = np.zeros((len(asked), count))
    with np.errstate(all="ignore"):
        scaled[:, :known] = np.nan_to_num(factors[:, :known] * asked[:, :count] + 0.5).clip(0, 2**62)
    return np.where(factors < 0, -1, scaled).astype(np.int64)
