import math
from collections.abc import Sequence

import numpy as np

from opdex import types
from opdex.runtime import kernel
from opdex.runtime.kernel import Plan
from opdex.schema import Operator, Output, arg

from .._shared.shapes import shapes_of


class Constant(Operator, name="constant", since="0.2"):
    """Make the same array for every sample, from a flat list. ``types.Constant`` does that for any array.

    >>> dynamic.constant(idata=[1, 2, 3, 4], shape=[2, 2], layout="HW").tolist()
    [[1, 2], [3, 4]]
    >>> dynamic.constant(fdata=0.5, shape=[3]).tolist()
    [0.5, 0.5, 0.5]
    """

    fdata: Sequence[float] | None = arg("The elements as floats, row by row, or one for all.", default=None)
    idata: Sequence[int] | None = arg("The elements as integers, in place of `fdata`.", default=None, excludes="fdata")
    shape: Sequence[int] | None = arg(
        "Extents of the output. Left out, it has one axis.", default=None, unit="elements", range=(0, None)
    )
    dtype: types.DType | None = arg(
        "Element type of the output, converted as by `cast`. Left out, `fdata` gives float32 and `idata` int32.",
        default=None,
    )
    layout: str = arg("Letters of the output's axes.", default="")
    array = Output("The given elements, in every sample.", shape="...")


@Constant.plan()
def constant(op: Constant) -> Plan:
    if op.fdata is None and op.idata is None:
        raise ValueError("give either `fdata` or `idata`.")
    name, natural = ("fdata", types.FLOAT) if op.idata is None else ("idata", types.INT32)
    (values,) = kernel.lists_of(op.context, name).items
    shape = values.shape if op.shape is None else op.shape
    if values.size not in (1, math.prod(shape)):
        raise ValueError(f"`{name}` has {values.size} elements, but shape {shape} needs {math.prod(shape)}, or one.")
    array = kernel.constant(values.reshape(() if values.size == 1 else shape))
    array = kernel.cast(array, natural if op.dtype is None else op.dtype)
    shapes = np.array([shape], np.int64) if op.shape is None else shapes_of(op.context)
    return kernel.broadcast(array, shapes).with_layout(kernel.checked_layout(op.layout, len(shape)))
