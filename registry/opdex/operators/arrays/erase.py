from collections.abc import Sequence

import numpy as np

from opdex.runtime import kernel
from opdex.runtime.kernel import Plan, any_of
from opdex.schema import Input, Operator, Output, arg

from .._shared.dtypes import REAL
from ._shared.regions import inside_any

_EACH = "a number for each of the axes, one box after the other"


class Erase(Operator, name="erase", since="0.2"):
    """Fill boxes with a constant.

    A box covers the whole of each axis that is not named. Without `axes` and `axis_names`, all but ``C`` are named.

    >>> image = dynamic.decoders.image(np.fromfile("images/boats/1.jpg", np.uint8))
    >>> dynamic.erase(image, anchor=[0.2, 0.3], shape=[0.4, 0.3], normalized=True, fill_value=[0, 90, 200]).ndim
    3
    >>> dynamic.erase([1, 2, 3, 4, 5], anchor=[0, 3], shape=[1, 9], axes=[0]).tolist()
    [0, 2, 3, 0, 0]
    """

    data = Input("The samples to erase from.", dtype=REAL, shape="...")
    anchor: Sequence[float] = arg(f"Where the boxes start: {_EACH}. They may stick out.", default=(), tensor=True)
    shape: Sequence[float] = arg(f"How long the boxes are: {_EACH}.", default=(), tensor=True)
    axes: Sequence[int] | None = arg("The axes of a box by number, where -1 is the last.", default=None)
    axis_names: str | None = arg("The axes of a box by their letters. It wins over `axes`.", default=None)
    fill_value: Sequence[float] = arg(
        "What to fill with: one value, or one for each channel.", default=(0.0,), tensor=True
    )
    centered_anchor: bool = arg("`anchor` gives the middle of each box.", default=False)
    normalized_anchor: bool = arg("`anchor` is in fractions of the sample's extents.", default=False)
    normalized_shape: bool = arg("`shape` is in fractions of the sample's extents.", default=False)
    normalized: bool = arg(
        "Both `anchor` and `shape` are fractions.", default=False, excludes=["normalized_anchor", "normalized_shape"]
    )
    erased = Output("The samples with their boxes filled.", dtype="data", shape="...")


@Erase.plan()
def erase(op: Erase, data: Plan) -> Plan:
    axes = kernel.chosen_axes(None if op.axis_names else op.axes, op.axis_names, data.layout, data.ndim)
    if not (op.axes or op.axis_names) and "C" in data.layout:
        axes.remove(data.layout.index("C"))
    (anchors, count), (sizes, other_count) = (kernel.lists_of(op.context, name) for name in ("anchor", "shape"))
    if any_of(count != other_count) or not axes or any_of(count % len(axes)):
        raise ValueError(f"`anchor` and `shape` must both have {len(axes)} numbers for each box, one for each axis.")
    if any_of(np.isnan(anchors)) or any_of(np.isnan(sizes)):
        raise ValueError("`anchor` and `shape` must be numbers, not NaN.")
    extents = data.shapes.take(axes, axis=1)[:, None].astype(np.float32)
    anchors, sizes = (one.astype(np.float32).reshape(len(one), -1, len(axes)) for one in (anchors, sizes))
    anchors = anchors * extents if op.normalized or op.normalized_anchor else anchors
    sizes = sizes * extents if op.normalized or op.normalized_shape else sizes
    anchors = anchors - sizes / 2 if op.centered_anchor else anchors
    is_erased = inside_any(data, axes, np.trunc(anchors), np.trunc(anchors + sizes))
    return kernel.where(is_erased, kernel.fill_of(op.context, "fill_value", data), data)
