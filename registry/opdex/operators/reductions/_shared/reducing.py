"""The arguments that say which elements are combined, and the ways to combine them."""

from collections.abc import Sequence

import numpy as np

from opdex import types
from opdex.operators._shared.dtypes import REAL, check_real
from opdex.runtime import kernel
from opdex.runtime.data.memory import Float64s
from opdex.runtime.kernel import Function, Plan
from opdex.schema import Input, Operator, arg


class Reducing(Operator):
    data = Input("The numbers to combine.", dtype=REAL)
    axes: Sequence[int] | None = arg(
        "The axes to combine along by number, where -1 is the last. Left out, they are all; an empty list is none.",
        default=None,
    )
    axis_names: str | None = arg(
        "The axes to combine along by their letters in the layout, in place of `axes`.", default=None, excludes="axes"
    )
    keep_dims: bool = arg("Keep those axes, with extent 1.", default=False)


class Averaging(Reducing):
    dtype: types.DType | None = arg(
        "Element type of the output, converted as by `cast`. Left out, floats keep theirs, and others give float32.",
        default=None,
    )


class Deviating(Reducing):
    mean = Input(
        "What the deviations are measured from: the result of `reductions.mean` along the same axes, or one number.",
        dtype=REAL,
    )
    ddof: int = arg(
        "The sum of N squares is divided by N - `ddof`. With 1, the variance of a sample is unbiased.",
        default=0,
        range=(0, None),
    )


def _axes_of(op: Reducing, data: Plan) -> list[int]:
    is_none = op.axes == () or op.axis_names == ""
    return [] if is_none else kernel.chosen_axes(op.axes, op.axis_names, data.layout, data.ndim)


def reduced(op: Reducing, function: Function, data: Plan) -> Plan:
    """Return the combined elements, with 64 bits."""
    return kernel.reduce(function, data, _axes_of(op, data), keep_axes=op.keep_dims)


def _counts(op: Reducing, data: Plan) -> Float64s:
    """Return how many elements go into each result."""
    counts: Float64s = np.multiply.reduce(data.shapes.take(_axes_of(op, data), axis=1), 1, np.float64)
    return counts


def mean_of(op: Reducing, data: Plan) -> Plan:
    # A sum of 64-bit integers could overflow.
    terms = kernel.cast(data, types.FLOAT64) if data.dtype.itemsize == 8 else data
    return reduced(op, Function.add, terms) / kernel.per_sample(_counts(op, data))


def mean_square_of(op: Reducing, data: Plan) -> Plan:
    return mean_of(op, _squared(data))


def variance_of(op: Deviating, data: Plan, mean: Plan) -> Plan:
    shapes = data.shapes.copy()
    shapes[:, _axes_of(op, data)] = 1
    counts, wanted = np.multiply.reduce(mean.shapes, 1), np.multiply.reduce(shapes, 1)
    kernel.blame(
        (counts != wanted) & (counts != 1),
        lambda at: f"`mean` has {counts[at]} values, but these axes of shape {data.shape[at]} leave {wanted[at]}.",
    )
    centers = kernel.reshape(mean, np.where(counts[:, None] == 1, 1, shapes))
    total = reduced(op, Function.add, _squared(kernel.cast(data, types.FLOAT64) - centers))
    divisors = _counts(op, data) - op.ddof
    variances, is_short = total / kernel.per_sample(divisors), divisors <= 0
    return kernel.where(kernel.per_sample(is_short), 0.0, variances) if kernel.any_of(is_short) else variances


def _squared(data: Plan) -> Plan:
    wide = kernel.cast(data, types.FLOAT64)
    return wide * wide


def as_output(result: Plan, data: Plan, dtype: types.DType | None = None) -> Plan:
    """Return a result in `dtype`, or else in the type of `data` if that is a float, or else as float32."""
    if dtype is None:
        dtype = data.dtype if data.dtype.kind == "f" else types.FLOAT
    check_real(dtype)
    return kernel.cast(result, dtype)
