from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opdex import types
from opdex.runtime import kernel
from opdex.runtime.data.batch import Int64s
from opdex.runtime.data.memory import Float64s
from opdex.runtime.kernel import Lists, Native, Plan
from opdex.runtime.kernel.roles import BatchDependence
from opdex.schema import Input, Operator, Output, arg

from .._shared.dtypes import REAL, check_real, float_for
from ._shared.statistics import normalizing


class Normalize(Operator, BatchDependence, name="normalize", since="0.1"):
    """Subtract the mean, and divide by the standard deviation.

    The result is ``scale * (data - mean) / stddev + shift``, or `shift` where the deviation is 0. What is not given
    is computed over the reduced axes. Without `axes` and `axis_names`, those are all axes along which neither `mean`
    nor `stddev` varies.

    >>> dynamic.normalize([[1, 10], [3, 30]], axes=[0]).tolist()
    [[-1.0, -1.0], [1.0, 1.0]]
    >>> dynamic.normalize([0, 255], mean=127.5, stddev=255).tolist()
    [-0.5, 0.5]
    """

    data = Input("The values to normalize.", dtype=REAL, shape="...")
    axes: Sequence[int] | None = arg("The reduced axes by number, where -1 is the last.", default=None)
    axis_names: str | None = arg(
        "The reduced axes by their letters in the layout, in place of `axes`.", default=None, excludes="axes"
    )
    mean: float | np.ndarray | None = arg(
        "What to subtract: a number, or an array that broadcasts to the sample.", default=None, tensor=True
    )
    stddev: float | np.ndarray | None = arg(
        "What to divide by: a number, or an array that broadcasts to the sample.", default=None, tensor=True
    )
    batch: bool = arg(
        "Compute over all samples together. They may then differ only on the reduced axes.", default=False
    )
    ddof: int = arg(
        "Divide the sum of squares by this much less than the number of elements. 1 gives the unbiased variance.",
        default=0,
        range=(0, None),
    )
    epsilon: float = arg(
        "Added to the variance, so that small ones do not blow noise up.", default=0.0, range=(0, None)
    )
    scale: float = arg("Standard deviation of the output.", default=1.0)
    shift: float = arg("Mean of the output.", default=0.0)
    dtype: types.DType = arg("Element type of the output, converted as by `cast`.", default=types.FLOAT)
    normalized = Output("The shifted and scaled values.", dtype="dtype", shape="...")

    @classmethod
    def batch_dependence(cls, values: Mapping[str, Any]) -> str:
        is_computed = values["mean"] is None or values["stddev"] is None
        return "with 'batch', its statistics are those of the whole batch." if values["batch"] and is_computed else ""


@Normalize.plan()
def normalize(op: Normalize, data: Plan) -> Plan:
    check_real(op.dtype)
    if op.batch and op.context.varying:
        raise ValueError("with `batch`, `mean` and `stddev` cannot differ from sample to sample.")
    given = {name: _arrays(op, name) for name in ("mean", "stddev") if getattr(op, name) is not None}
    extents = {name: _aligned_shapes(arrays, data.ndim) for name, arrays in given.items()}
    kept = _statistics_shapes(op, data, extents)
    for name, arrays in given.items():
        if any(array.ndim for array in arrays):
            _check_fit(name, arrays, extents[name], kept)
    real = float_for(data.dtype, op.dtype)
    if len(given) == 2:
        means, deviations = (Lists.of([array.ravel() for array in given[name]], np.float64).items for name in given)
        deviations = np.sqrt(deviations**2 + op.epsilon) if op.epsilon else deviations
        factors = np.divide(op.scale, deviations, out=np.zeros_like(deviations), where=deviations != 0)
        mean, factor = (
            kernel.per_sample(means, real, extents["mean"]),
            kernel.per_sample(factors, real, extents["stddev"]),
        )
        return kernel.cast((kernel.cast(data, real) - mean) * factor + op.shift, op.dtype)
    means, deviations = (_spread(given.get(name), kept[:1] if op.batch else kept) for name in ("mean", "stddev"))
    settings = {"epsilon": op.epsilon, "scale": op.scale, "shift": op.shift, "is_pooled": op.batch}
    settings |= {"has_mean": "mean" in given, "has_deviation": "stddev" in given}
    return Native(
        data.shapes, op.dtype, data.layout, normalizing(data, kept, means, deviations, real, op.ddof, **settings)
    )


def _arrays(op: Normalize, name: str) -> list[Float64s]:
    """Return a given statistic for each sample, or one for all."""
    values = op.context.per_sample(name) if name in op.context.varying else [getattr(op, name)]
    arrays = (np.asarray(value, np.float64) for value in values)
    return [array.reshape(()) if array.size == 1 else array for array in arrays]


def _aligned_shapes(arrays: list[Float64s], ndim: int) -> Int64s:
    """Shapes line up at their ends, as in NumPy."""
    return np.array([((1,) * ndim + array.shape)[array.ndim :] for array in arrays], np.int64)


def _statistics_shapes(op: Normalize, data: Plan, given: dict[str, Int64s]) -> Int64s:
    """Return the samples' shapes with the reduced axes at 1."""
    axes = kernel.chosen_axes(op.axes, op.axis_names, data.layout, data.ndim)
    if op.axes is None and op.axis_names is None:
        axes = [axis for axis in axes if not any(kernel.any_of(shapes[:, axis] != 1) for shapes in given.values())]
    kept = data.shapes.copy()
    kept[:, axes] = 1
    if op.batch:
        kernel.blame(
            kept != kept[0],
            lambda sample: (
                "with `batch`, samples may differ only on the reduced axes, but it has shape "
                f"{data.shape[sample]} and the first has {data.shape[0]}."
            ),
        )
    return kept


def _check_fit(name: str, arrays: list[Float64s], extents: Int64s, kept: Int64s) -> None:
    has_more_axes = np.array([array.ndim > kept.shape[1] for array in arrays])
    kernel.blame(
        ((extents != 1) & (extents != kept)).any(axis=1) | has_more_axes,
        lambda sample: (
            f"`{name}` has shape {arrays[sample % len(arrays)].shape}, which does not broadcast to "
            f"{tuple(kept[sample].tolist())}, the shape with the reduced axes at 1."
        ),
    )


def _spread(arrays: list[Float64s] | None, kept: Int64s) -> Float64s:
    """Return the table of a statistic: an entry for each place on the kept axes of each sample, if it is given."""
    if arrays is None:
        return np.zeros(0)
    if all(array.ndim == 0 for array in arrays):
        return np.broadcast_to(np.array(arrays), len(kept)).repeat(kept.prod(axis=1))
    return np.concatenate([np.broadcast_to(arrays[at % len(arrays)], shape).ravel() for at, shape in enumerate(kept)])
