from collections.abc import Sequence

from opdex.runtime import kernel
from opdex.runtime.kernel import Plan
from opdex.schema import Input, Operator, Output, arg


class Transpose(Operator, name="transpose", since="0.1"):
    """Put the axes in another order.

    >>> planes = dynamic.transpose(dynamic.tensor(np.zeros((4, 6, 3)), layout="HWC"), perm=[2, 0, 1])
    >>> print(planes.shape, planes.layout)
    (3, 4, 6) CHW
    """

    data = Input("The samples to reorder.")
    perm: Sequence[int] | None = arg(
        "For each axis of the output, the axis of the input that it is. Left out, the order is reversed.", default=None
    )
    transpose_layout: bool = arg("Reorder the letters of the layout too. Otherwise it is kept as it is.", default=True)
    output_layout: str | None = arg("Layout of the output, whatever the input has.", default=None)
    transposed = Output("The same elements, contiguous in the new order.", dtype="data", shape="...")


@Transpose.plan()
def transpose(op: Transpose, data: Plan) -> Plan:
    order = kernel.chosen_axes(op.perm or range(data.ndim)[::-1], None, "", data.ndim)
    if len(order) != data.ndim:
        raise ValueError(f"`perm` has {len(order)} items, but the input has {data.ndim} dimensions.")
    transposed = kernel.transpose(data, order)
    if op.output_layout is not None:
        return transposed.with_layout(kernel.checked_layout(op.output_layout, data.ndim))
    return transposed if op.transpose_layout else transposed.with_layout(data.layout)
