from typing import Any, Literal

import numpy as np

from opdex import types
from opdex.runtime import kernel
from opdex.runtime.kernel import Filter, Plan
from opdex.runtime.kernel.argument_rows import per_axis
from opdex.runtime.kernel.plan import FLOAT32
from opdex.schema import Input, Operator, Output, arg

from .._old_names import old_name
from .._shared.dtypes import rounded
from ._shared.axes import MAX_EXTENT, PIXEL_TYPES, pixel_type_argument
from ._shared.resizing import Filtering, Fitting, Region, chosen_filters, fitted_region

_ROUNDINGS: dict[str, Any] = {"round": rounded, "truncate": np.trunc, "ceil": np.ceil}


class TensorResize(
    Operator, Fitting, Filtering, name="tensor_resize", since="0.2", aliases=[old_name("experimental.tensor_resize")]
):
    """Scale an array of any layout along any of its axes.

    Give either `sizes` or `scales`. These and the other lists have a value for each of the chosen axes, or one for all.

    >>> dynamic.tensor_resize([0.0, 4.0], scales=2).tolist()
    [0.0, 1.0, 3.0, 4.0]
    >>> spectrogram = dynamic.tensor(np.zeros((80, 300), np.float32), layout="ft")
    >>> dynamic.tensor_resize(spectrogram, sizes=128, axis_names="t").shape
    (80, 128)
    """

    data = Input("What to scale.", dtype=PIXEL_TYPES, shape="...")
    sizes: list[float] | None = arg(
        "The output's extents. `mode` fills in a 0, and a negative value flips that axis.",
        default=None,
        unit="elements",
        range=(-MAX_EXTENT, MAX_EXTENT),
        tensor=True,
    )
    scales: list[float] | None = arg(
        "What the input's extents are multiplied by, to give `sizes`.",
        default=None,
        range=(-MAX_EXTENT, MAX_EXTENT),
        tensor=True,
        excludes="sizes",
    )
    axes: list[int] | None = arg("The axes to scale by number, where -1 is the last. Left out, all.", default=None)
    axis_names: str | None = arg(
        "The axes to scale by their letters in the layout, in place of `axes`.", default=None, excludes="axes"
    )
    size_rounding: Literal["round", "truncate", "ceil"] = arg(
        "How an extent becomes a whole number: the nearest one, the next lower, or the next higher.", default="round"
    )
    alignment: list[float] = arg(
        "Which point stays in place where `subpixel_scale` trims or extends an axis: 0 is its start, and 1 its end.",
        default=[0.5],
        unit="fractions",
        range=(0, 1),
        tensor=True,
    )
    dtype: types.DType | None = pixel_type_argument()
    resized = Output("The scaled arrays.", dtype="dtype | data", shape="...'")


@TensorResize.plan()
def tensor_resize(op: TensorResize, data: Plan) -> Plan:
    if op.sizes is None and op.scales is None:
        raise ValueError("give one of the arguments 'sizes' and 'scales'.")
    if not data.ndim:
        raise ValueError("a single number has no axis to scale.")
    axes = kernel.chosen_axes(op.axes, op.axis_names, data.layout, data.ndim)
    extents = data.shapes[:, axes]
    wanted = per_axis(op.context, "scales" if op.sizes is None else "sizes", len(axes))
    if op.sizes is None:
        wanted = wanted.astype(np.float32) * extents.astype(np.float32)
    alignment = per_axis(op.context, "alignment", len(axes))
    region = Region(np.zeros(data.shapes.shape), data.shapes.astype(np.float64), data.shapes.copy())
    fitted = fitted_region(op, extents, wanted, op.mode, _ROUNDINGS[op.size_rounding], alignment)
    for whole, part in zip(region, fitted, strict=True):
        whole[:, axes] = part
    is_changed = (region.starts != 0) | (region.spans != data.shapes) | (region.sizes != data.shapes)
    filters = np.where(is_changed, chosen_filters(op, region.spans, region.sizes), Filter.nearest)
    result, dtype = data, data.dtype if op.dtype is None else op.dtype
    runs = _runs(np.flatnonzero(is_changed.any(axis=0)).tolist())
    for run in runs:
        parts = [each[:, run] for each in (*region, filters)]
        result = _resampled(result, run, parts, op.antialias, dtype if run is runs[-1] else FLOAT32)
    return kernel.cast(result, dtype).with_layout(data.layout)


def _runs(axes: list[int]) -> list[list[int]]:
    """Group axes into runs of up to three neighbors, which are scaled as an image's or a volume's are."""
    runs: list[list[int]] = []
    for axis in axes:
        if runs and runs[-1][-1] == axis - 1 and len(runs[-1]) < 3:
            runs[-1].append(axis)
        else:
            runs.append([axis])
    return runs


def _resampled(data: Plan, run: list[int], parts: list[np.ndarray], antialias: bool, dtype: types.DType) -> Plan:
    """The axes before the run count as frames, and those after it as channels. Before a single one, they are rows."""
    shapes = data.shapes.copy()
    before, after = (each.prod(axis=1, keepdims=True) for each in (shapes[:, : run[0]], shapes[:, run[-1] + 1 :]))
    images = kernel.reshape(data, np.hstack([before, shapes[:, run], after]), ("HWC", "FHWC", "FDHWC")[len(run) - 1])
    shapes[:, run] = parts[2]
    if len(run) == 1:
        rows = (0 * before, before, before, np.full_like(before, Filter.nearest))
        parts = [np.hstack(pair) for pair in zip(rows, parts, strict=True)]
    return kernel.reshape(kernel.resample(images, *parts, antialias=antialias, dtype=dtype), shapes)
