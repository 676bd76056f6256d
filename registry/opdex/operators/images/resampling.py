"""Separable filtering, which both resizes and blurs."""

from typing import Any

import numpy as np
import numpy.typing as npt

from opdex.runtime import Batch, Context
from opdex.runtime.batch import Int64s

from .axes import Frames, Unit, pixel_type, shapes_with
from .kernels import AXIS, NO_AFFINE, Axes, Jobs
from .normalizing import Finish
from .windows import Windows


def unchanged(extents: Int64s) -> Axes:
    """Return the mapping that copies."""
    axes = np.zeros(extents.shape, AXIS)
    axes["step"], axes["extent"], axes["count"] = 1, extents, extents
    return axes


def restricted(axes: Axes, windows: Windows, mirror: npt.NDArray[Any]) -> Axes:
    """Return the mapping for a window of the output, which is read from right to left where `mirror` is set."""
    axes = axes.copy()
    axes["first"], axes["count"] = windows
    axes["is_reversed"][:, -1] = mirror
    return axes


def needed(axes: Axes) -> Windows:
    """Return the part of each input that a mapping reads."""
    edges = axes["start"] + axes["step"] * np.array([axes["first"], axes["first"] + axes["count"]])
    reach = axes["radius"] + 1
    starts = np.clip(edges.min(axis=0) - reach, 0, axes["extent"] - 1).astype(np.int64)
    ends = np.clip(np.ceil(edges.max(axis=0) + reach), 1, axes["extent"]).astype(np.int64)
    return Windows(starts, ends - starts)


def resampled(
    context: Context,
    images: Batch,
    axes: Axes,
    dtype: np.dtype[Any] | None,
    finish: Finish | None = None,
    frames: Frames | None = None,
) -> Batch:
    """Filter a batch along its spatial axes, into `dtype`. With `finish`, normalize that result, which is
    uint8 or float32, without storing it.
    """
    dtype = pixel_type(dtype, images.dtype)
    # On a GPU each output pixel is filtered on its own, which is slower than two passes if the filter is wide.
    is_wide = images.device == "gpu" and axes["is_reflected"].any()
    for axis in range(axes.shape[1] - (1 if is_wide else 2)):
        first, rest = unchanged(axes["extent"]), axes.copy()
        first[:, axis], rest[:, axis] = axes[:, axis], unchanged(axes["count"][:, axis])
        images, axes = _pass(context, images, first, axis, np.dtype(np.float32), None, frames), rest
    return _pass(context, images, axes, axes.shape[1] - 2, dtype, finish, frames)


def _pass(
    context: Context,
    images: Batch,
    axes: Axes,
    axis: int,
    dtype: np.dtype[Any],
    finish: Finish | None,
    frames: Frames | None,
) -> Batch:
    """Filter along the width, and along `axis`: the height or the depth."""
    shapes = shapes_with(images, frames.gathered(np.maximum, axes["count"]) if frames else axes["count"])
    result = finish.empty(images, shapes) if finish else Batch.empty(shapes, dtype, images.device, images.layout)
    jobs = Jobs.between(context, images, result, frames.unit if frames else Unit.SAMPLE)
    if axis == axes.shape[1] - 3:
        jobs.plan.swap_depth_and_height()
    pair = axes if axes.shape[1] == 2 else axes.take([axis, -1], axis=1)
    return jobs.resample(pair, finish.affine if finish else NO_AFFINE, finish is not None and dtype == np.uint8)
