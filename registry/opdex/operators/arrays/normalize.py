import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opdex import types
from opdex.runtime import kernel
from opdex.runtime.data.batch import Batch, Int64s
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
    given = {name: _given(op, name) for name in ("mean", "stddev") if getattr(op, name) is not None}
    extents = {name: _aligned_shapes(batch, data.ndim) for name, batch in given.items()}
    kept = _statistics_shapes(op, data, extents)
    for name, batch in given.items():
        if batch.ndim:
            _check_fit(name, batch, extents[name], kept)
    rows = {name: Lists.of_batch(batch, np.float64).items for name, batch in given.items()}
    real = float_for(data.dtype, op.dtype)
    if len(given) == 2:
        means, deviations = rows.values()
        deviations = np.sqrt(deviations**2 + op.epsilon) if op.epsilon else deviations
        factors = np.divide(op.scale, deviations, out=np.zeros_like(deviations), where=deviations != 0)
        mean, factor = (
            kernel.per_sample(means, real, extents["mean"]),
            kernel.per_sample(factors, real, extents["stddev"]),
        )
        return kernel.cast((kernel.cast(data, real) - mean) * factor + op.shift, op.dtype)
    tables = {name: _spread(rows[name], extents[name], kept[:1] if op.batch else kept) for name in given}
    means, deviations = (tables.get(name, np.zeros(0)) for name in ("mean", "stddev"))
    settings = {"epsilon": op.epsilon, "scale": op.scale, "shift": op.shift, "is_pooled": op.batch}
    settings |= {"has_mean": "mean" in given, "has_deviation": "stddev" in given}
    return Native(
        data.shapes, op.dtype, data.layout, normalizing(data, kept, means, deviations, real, op.ddof, **settings)
    )


def _given(op: Normalize, name: str) -> Batch:
    """Return a given statistic for each sample, or one for all."""
    value = getattr(op, name)
    return value if isinstance(value, Batch) else Batch.from_array(np.array([value], np.float64))


def _aligned_shapes(batch: Batch, ndim: int) -> Int64s:
    """Shapes line up at their ends, as in NumPy."""
    return np.concatenate([np.ones((len(batch), ndim), np.int64), batch.shapes], axis=1)[:, batch.ndim :].copy()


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


def _check_fit(name: str, batch: Batch, extents: Int64s, kept: Int64s) -> None:
    # One number fits, however many axes it has.
    has_more_axes = batch.ndim > kept.shape[1] and (batch.shapes != 1).any(axis=1)
    kernel.blame(
        ((extents != 1) & (extents != kept)).any(axis=1) | has_more_axes,
        lambda sample: (
            f"`{name}` has shape {batch.shape[sample % len(batch)]}, which does not broadcast to "
            f"{tuple(kept[sample].tolist())}, the shape with the reduced axes at 1."
        ),
    )


def _spread(rows: Float64s, extents: Int64s, kept: Int64s) -> Float64s:
    """Return the table of a given statistic: an entry for each place on the kept axes of each sample."""
    rows, counts = np.broadcast_to(rows, (len(kept), rows.shape[1])), kept.prod(axis=1)
    if not kernel.any_of(extents != 1):
        return rows.repeat(counts)
    if not kernel.any_of(extents != kept):
        return np.extract(np.arange(rows.shape[1]) < counts[:, None], rows)
    samples = zip(rows, np.broadcast_to(extents, kept.shape).tolist(), kept.tolist(), strict=True)
    return np.concatenate([np.broadcast_to(row[: math.prod(own)].reshape(own), to) for row, own, to in samples], None)
