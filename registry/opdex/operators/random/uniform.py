from collections.abc import Sequence

import numpy as np

from opdex import types
from opdex.operators._old_names import old_name
from opdex.runtime import kernel
from opdex.runtime.kernel import Plan
from opdex.schema import Output, arg

from ._shared.distribution import Distribution, drawn


class Uniform(Distribution, name="random.uniform", since="0.1", aliases=[old_name("uniform")]):
    """Draw numbers that are spread evenly over a range, or over a list of values.

    >>> angles = np.asarray(dynamic.random.uniform(range=[-10, 10], shape=[100]))
    >>> bool(((-10 <= angles) & (angles < 10)).all())
    True
    >>> dynamic.random.uniform(values=[2, 4, 8], dtype=types.INT32).item() in (2, 4, 8)
    True
    """

    range: Sequence[float] = arg(
        "Lower and upper end. The upper is excluded, unless rounding to an integer type or float16 reaches it: for "
        "integers that are all equally likely, use `values`.",
        default=(-1.0, 1.0),
        tensor=True,
    )
    values: Sequence[float] | None = arg(
        "The numbers to pick from, in place of `range`.", default=None, tensor=True, excludes="range"
    )
    dtype: types.DType = arg("Element type of the output, converted as by `cast`.", default=types.FLOAT)
    numbers = Output("Independent draws.", dtype="dtype", shape="...")


@Uniform.plan()
def uniform(op: Uniform, shape_like: Plan | None = None) -> Plan:
    ends, counts = kernel.lists_of(op.context, "range")
    if kernel.any_of(counts != 2):
        raise ValueError(f"`range` takes two numbers, the lower and the upper end, but has {counts[counts != 2][0]}.")
    size = op.context.size
    low, high = ends.repeat(size // len(ends), axis=0).T
    kernel.blame(
        np.isinf(low) | np.isinf(high) | ~(low <= high),
        lambda sample: f"`range` must be finite and rise, but goes from {low[sample]:g} to {high[sample]:g}.",
    )
    if op.values is not None:
        lengths = kernel.lists_of(op.context, "values").lengths
        kernel.blame(lengths.repeat(size // len(lengths)) == 0, lambda _: "`values` is empty.")
    return drawn(op, "uniform", op.dtype, shape_like)
