"""What the operators share that make samples of one value."""

from collections.abc import Sequence

from opdex import types
from opdex.operators._shared.shapes import shapes_of
from opdex.runtime import kernel
from opdex.runtime.data.attributes import NO_LAYOUT
from opdex.runtime.kernel import Plan
from opdex.schema import Input, Operator, arg


class OfShape(Operator):
    shape: Sequence[int] | None = arg(
        "Extents of the output. Left out, each sample is one number.",
        default=None,
        unit="elements",
        range=(0, None),
        tensor=True,
    )
    layout: str | None = arg("Letters of the output's axes.", default=None)


class OfShapeAndType(OfShape):
    dtype: types.DType = arg("Element type of the output.", default=types.INT32)


class Like(Operator):
    data_like = Input("Gives the output its shape, layout and element type. Its values are not read.", shape="...")


class LikeWithType(Like):
    dtype: types.DType | None = arg("Element type of the output, in place of the input's.", default=None)


def filled(op: OfShape, value: Plan) -> Plan:
    shapes = shapes_of(op.context)
    layout = kernel.checked_layout(op.layout or "", shapes.shape[1]) or NO_LAYOUT
    return kernel.broadcast(value, shapes).with_layout(layout)


def filled_like(like: Plan, value: Plan) -> Plan:
    return kernel.broadcast(value, like.shapes).with_layout(like.layout)
