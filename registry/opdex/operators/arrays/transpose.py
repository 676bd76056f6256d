from collections.abc import Sequence

from opdex import _native
from opdex.runtime import Batch
from opdex.schema import Input, Operator, Output, arg

from .moves import finished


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


@Transpose.kernel("cpu", "gpu", batch=True)
def transpose(op: Transpose, data: Batch) -> Batch:
    return finished(_native.arrays.transpose(op, data))
