"""The primitives that work pixel by pixel: normalizing channels and mixing colors."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from ..data.batch import Batch, Int64s
from ..data.memory import Mask
from .checks import any_of
from .images import (
    ImageKernel,
    ImagePlan,
    Matrix,
    channel_counts,
    checked_pixel_type,
    count_rows,
    flipped_source,
    narrowed_source,
)
from .launch import Native, Work, lower
from .move import ZEROS, Border, Outside, Stretch, flip, narrow, transpose, window
from .plan import FLOAT32, DType, Plan
from .structs import Member, Struct, Table


class Affine(Struct):
    """How one channel is normalized: ``(value - mean) * gain + shift``."""

    mean = Member("What is subtracted first.", np.float32)
    gain = Member("The factor.", np.float32)
    shift = Member("What is added last.", np.float32)


NO_AFFINE = Affine.table((0, 0))


_CONVERT = ImageKernel("convert_pixels")
_MIX_COLORS = ImageKernel("mix_colors")


@dataclass(frozen=True, eq=False)
class Normalizing(ImagePlan):
    """A plan that can normalize each channel as it stores it, and store its axes in any order."""

    affine: Table
    """An `Affine` for each channel, in a row for each sample or one for all. It is empty if values stay as they are."""

    @property
    def affine_parameters(self) -> tuple[Table, int]:
        """The table, and the step from one sample's row to the next one's, or -1 if there are none."""
        return self.affine, -1 if not self.affine.size else self.affine.shape[1] if len(self.affine) > 1 else 0


@dataclass(frozen=True, eq=False)
class ColorMix(ImagePlan):
    """The three channels of each pixel, through a `Matrix`."""

    matrices: Table


def normalize_channels(
    images: Plan, mean: npt.ArrayLike, gain: npt.ArrayLike, shift: npt.ArrayLike = 0, dtype: DType = FLOAT32
) -> Plan:
    """Return ``(images - mean) * gain + shift``, computed in float32.

    Each has a value for each channel or one for all, in a row for each sample or one for all.
    """
    checked_pixel_type(images, dtype)
    mean, gain, shift = np.asarray(mean), np.asarray(gain), np.asarray(shift)
    rows = len(images.shapes) if any(one.ndim > 1 and len(one) > 1 for one in (mean, gain, shift)) else 1
    affine = Affine.table((rows, channel_counts(images).max()), mean=mean, gain=gain, shift=shift)
    return with_affine(images, affine, dtype)


@functools.singledispatch
def with_affine(images: Plan, affine: Table, dtype: DType) -> Plan:
    """Return a pass that normalizes. A primitive that can do so as it stores registers its own way here."""
    return Normalizing(images.shapes, dtype, images.layout, images, str(images.layout), "", False, affine)


def mix_colors(images: Plan, matrices: npt.ArrayLike, dtype: DType | None = None, *, by_frame: bool = False) -> Plan:
    """Return ``matrix @ (red, green, blue, 1)`` for each pixel, with a matrix for each sample or for all.

    It has three rows, or one for an output of one channel.
    """
    dtype, layout = checked_pixel_type(images, dtype), str(images.layout)
    if not layout.endswith("C") or ((images.shapes[:, -1] != 3) & images.shapes.all(axis=1)).any():
        raise ValueError("colors can be mixed only in images whose last axis has 3 channels.")
    table, shapes = Matrix.table(count_rows(images, by_frame), at=matrices), images.shapes.copy()
    if np.shape(matrices)[-2] == 1:
        shapes[:, -1] = np.minimum(shapes[:, -1], 1)
    return ColorMix(shapes, dtype, layout, images, layout, "", by_frame, table)


@lower.register
def _lower_normalizing(plan: Normalizing) -> Work:
    return plan.work(_CONVERT, *plan.affine_parameters, is_uniform=len(plan.affine) <= 1)


@lower.register
def _lower_color_mix(plan: ColorMix) -> Work:
    return plan.work(_MIX_COLORS, plan.matrices)


def store_pixels(plan: Plan, source: Batch, output: Batch, threads: int) -> None:
    """Run a plan of one pass over `source` into a batch that exists. Samples that are empty in `source` are left."""
    work = lower(plan)
    work.kernel.launch(threads, output, (source, *work.parameters[1:]), work.variant)


def copy_pixels(view: Plan, source: Batch, output: Batch) -> None:
    """As `store_pixels` for a window of a batch on the GPU, where any real type is copied exactly."""
    store_pixels(with_affine(view, NO_AFFINE, view.dtype), source, output, 1)


narrow.register(Normalizing, narrowed_source)
narrow.register(ColorMix, narrowed_source)


@flip.register(Normalizing)
@flip.register(ColorMix)
def _flip_pixels(plan: ImagePlan, is_reversed: Mask) -> Plan:
    flipped = flipped_source(plan, is_reversed)
    return flip.dispatch(Plan)(plan, is_reversed) if flipped is None else flipped


@window.register
def _pad_while_storing(
    plan: Normalizing, starts: Int64s, shapes: Int64s, outside: Outside = ZEROS, dtype: DType | None = None
) -> Plan:
    """Padding of one value needs no pass: the output is filled beforehand, and the pixels go to their place in it."""
    is_padded = any_of(shapes > plan.shapes) and (starts <= 0).all() and (starts + shapes >= plan.shapes).all()
    fill = _only_fill(plan, starts, shapes, outside) if is_padded and (dtype is None or dtype == plan.dtype) else None
    if fill is None:
        return window.dispatch(Plan)(plan, starts, shapes, outside, dtype)
    work = lower(plan)
    source, arrangement, stretches, *parameters = work.parameters
    if starts.any():
        stretches = stretches if stretches.size else Stretch.table(starts.shape, extent=source.shapes)
        stretches["target_start"] = -plan.in_source_order(starts)
    parameters = [source, arrangement, stretches, *parameters]
    return Native(shapes, plan.dtype, plan.layout, work._replace(parameters=tuple(parameters), initial=fill))


def _only_fill(plan: Normalizing, starts: Int64s, shapes: Int64s, outside: Outside) -> Any:
    """Return the value of all padding, or None if it has several or the kernel cannot leave room for it."""
    axis = plan.order.find("C")
    adds_only_channels = not starts.any() and ((shapes == plan.shapes) | (np.arange(plan.ndim) == axis)).all()
    if outside.border is not Border.constant or (plan.along and not adds_only_channels):
        return None
    fills = outside.fills
    if adds_only_channels and outside.fill_axis == axis:
        fills = fills[:, plan.shapes[:, axis].min() :]
    limits = np.finfo(plan.dtype) if plan.dtype.kind == "f" else np.iinfo(plan.dtype)
    is_one_value = fills.size and float(limits.min) <= fills.min() == fills.max() <= float(limits.max)
    return plan.dtype.type(fills.min()) if is_one_value else None


@transpose.register
def _store_transposed(plan: Normalizing, order: Sequence[int]) -> Plan:
    layout, letters = ("".join(old[axis] for axis in order) if old else "" for old in (plan.layout, plan.order))
    return plan.replace(shapes=plan.shapes.take(order, axis=1), layout=layout, order=letters)
