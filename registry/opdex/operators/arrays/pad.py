from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opdex.runtime import kernel
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.roles import BatchDependence
from opdex.schema import Input, Operator, Output, arg

from ._shared.regions import MAX_COORDINATE


class Pad(Operator, BatchDependence, name="pad", since="0.1"):
    """Extend samples at the end of their axes, by default to the largest in the batch.

    >>> dynamic.pad(dynamic.batch([[1, 2, 3], [4]]), fill_value=-1).tolist()
    [[1, 2, 3], [4, -1, -1]]
    >>> dynamic.pad([1, 2, 3], align=4).tolist()
    [1, 2, 3, 0]

    An image made square:

    >>> image = dynamic.decoders.image(np.fromfile("images/mountains/1.jpg", np.uint8))
    >>> dynamic.pad(image, axis_names="HW", shape=[300, 300], fill_value=128).shape
    (300, 300, 3)
    """

    data = Input("The samples to extend.", shape="...")
    fill_value: float = arg("Value of the new elements.", default=0.0, tensor=True)
    axes: Sequence[int] | None = arg(
        "The padded axes by number, where -1 is the last. Left out, all are padded.", default=None, tensor=True
    )
    axis_names: str | None = arg(
        "The padded axes by their letters in the layout, in place of `axes`.", default=None, excludes="axes"
    )
    shape: Sequence[int] | None = arg(
        "Least extent of each padded axis, or one for all, where -1 or 0 is the largest in the batch. Nothing is ever "
        "cut off.",
        default=None,
        unit="elements",
        tensor=True,
    )
    align: Sequence[int] | None = arg(
        "Round each padded extent up to a multiple of this: one number for all, or one for each.",
        default=None,
        unit="elements",
        range=(1, None),
        tensor=True,
    )
    padded = Output("Each sample, followed by the new elements.", dtype="data", shape="...'")

    @classmethod
    def batch_dependence(cls, values: Mapping[str, Any]) -> str:
        if isinstance(shape := values["shape"], tuple) and min(shape, default=0) > 0:
            return ""
        return "it may pad to the largest sample of the batch. Give 'shape' a fixed extent for each padded axis."


@Pad.plan()
def pad(op: Pad, data: Plan) -> Plan:
    axes = kernel.axis_lists(op.context, "axes", op.axis_names, data.layout, data.ndim)
    shape, align = kernel.lists_of(op.context, "shape"), kernel.lists_of(op.context, "align")
    for name, lists in (("shape", shape), ("align", align)):
        if wrong := axes.mismatch(lists, 0, 1):
            raise ValueError(f"`{name}` has {wrong[0]} items, but {wrong[1]} axes are padded.")
    asked, multiples = axes.spread(shape), np.maximum(axes.spread(align), 1)
    reach = np.maximum(np.maximum(asked, multiples), data.shapes)
    kernel.blame(reach > MAX_COORDINATE, lambda sample: f"an extent of {reach[sample].max()} is out of reach.")
    least = np.maximum(data.shapes, np.where(asked > 0, asked, data.shapes.max(axis=0)))
    shapes = np.where(axes.is_chosen, -(-least // multiples) * multiples, data.shapes)
    return kernel.window(data, 0 * shapes, shapes, kernel.Outside(fills=op.context.column("fill_value")[:, None]))
