"""Telling what an input or output is from its record, layout, dtype and values."""

import dataclasses
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageOps

from opdex.schema import InputRecord, OutputRecord
from opdex.schema.shapes import ANY_AXES, readings

from .figures import Kind

Array = npt.NDArray[Any]

# What is smaller than these is better read as numbers, which the example prints.
MIN_SIDE = 8
MIN_WAVE_LENGTH = 256
MAX_MASK_LABELS = 32

_BOX_WORD = re.compile(r"(?<![a-z])b?box(es)?\b", re.IGNORECASE)


class Value(NamedTuple):
    """One sample of an input or output."""

    field: InputRecord | OutputRecord
    array: Array
    layout: str


@dataclasses.dataclass(frozen=True, eq=False)
class Sight:
    """A value in the form that its kind is drawn from.

    That is frames, rows, columns and channels for all that has pixels; frequencies and times for a spectrogram; times
    and channels for a waveform; and for boxes a row of left, top, right and bottom apiece.
    """

    kind: Kind
    value: Value
    data: Array
    file_format: str = ""
    """Set if the value is the bytes of an image file."""


def recognized(value: Value, arguments: Mapping[str, Any], inputs: Sequence[Sight] = ()) -> Sight | None:
    """Return what a value shows, or None. An output whose record says little is taken to be like its `inputs`."""
    array = value.array
    if array.dtype.kind not in "buifc" or not array.ndim:
        return None
    if array.dtype.kind in "fc":
        array = np.nan_to_num(
            (np.abs(array) if array.dtype.kind == "c" else array).astype(np.float32), posinf=0, neginf=0
        )
    if array.dtype == np.uint8 and array.ndim == 1:
        return _file(value)
    if _are_boxes(value):
        return Sight("boxes", value, _corners(array, value.field, arguments))
    if axes := _pixel_axes(value, inputs):
        return _pixels(value, array, axes)
    follows_sound = any(each.kind in ("waveform", "spectrogram") for each in inputs)
    if array.ndim == 2 and min(array.shape) >= MIN_SIDE and (value.layout in ("ft", "tf") or follows_sound):
        return Sight("spectrogram", value, array.T if value.layout == "tf" else array)
    return _waveform(value, array, follows_sound)


def _names_its_axes(value: Value) -> bool:
    return bool(value.field.shape) and ANY_AXES not in str(value.field.shape)


def _file(value: Value) -> Sight | None:
    try:
        with Image.open(io.BytesIO(value.array.tobytes()), formats=("JPEG", "PNG", "WEBP", "BMP", "GIF")) as image:
            pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
            return Sight("image", value, pixels[None], image.format or "")
    except Exception:  # Bytes that are no sound image fail in many ways, and are then just bytes.
        return None


def _are_boxes(value: Value) -> bool:
    is_table = value.array.shape[1:] == (4,) and value.array.dtype.kind != "b" and _names_its_axes(value)
    return is_table and bool(_BOX_WORD.search(f"{value.field.name} {value.field.doc}"))


def _corners(boxes: Array, field: InputRecord | OutputRecord, arguments: Mapping[str, Any]) -> Array:
    """Put boxes in the order left, top, right, bottom. The arguments tell their form, or else the doc or the values."""
    layout = arguments.get("bbox_layout")
    if not (isinstance(layout, str) and sorted(layout) in (sorted("xyXY"), sorted("xyWH"))):
        has_ends = arguments.get("ltrb")
        if not isinstance(has_ends, bool):
            has_ends = not re.search(r"\b(top|y)\W+w(idth)?\b", field.doc) and (boxes[:, 2:] >= boxes[:, :2]).all()
        layout = "xyXY" if has_ends else "xyWH"
    starts, others = (
        boxes[:, [layout.index(axis) for axis in pair]] for pair in ("xy", "XY" if "X" in layout else "WH")
    )
    return np.hstack((starts, others if "X" in layout else others.astype(float) + starts)).astype(float)


def _pixel_axes(value: Value, inputs: Sequence[Sight]) -> Sequence[str]:
    """Return a name for each axis of a value that has rows and columns, and nothing for any other."""
    array = value.array
    declared = (
        [symbol.rstrip("'") for symbol in each] for each in readings(value.field.shape or "", array.ndim, value.layout)
    )
    for axes in (list(value.layout), *declared):
        if len(axes) == array.ndim and axes.count("H") == axes.count("W") == 1:
            return axes
    has_known_size = any(each.data.shape[1:3] == array.shape[:2] for each in inputs if each.data.ndim == 4)
    is_color = array.dtype == np.uint8 and array.shape[2:] == (3,)
    return "HWC"[: array.ndim] if not value.layout and array.ndim <= 3 and (has_known_size or is_color) else ()


def _pixels(value: Value, array: Array, axes: Sequence[str]) -> Sight | None:
    rows, columns = axes.index("H"), axes.index("W")
    others = [axis for axis in range(array.ndim) if axis not in (rows, columns)]
    channels = [axis for axis in others if axes[axis] == "C" or (axis > columns and axes[axis] not in ("F", "D"))]
    frames = [axis for axis in others if axis not in channels]
    if not array.size or min(array.shape[rows], array.shape[columns]) < MIN_SIDE:
        return None
    count = int(np.prod([array.shape[axis] for axis in frames]))
    data = array.transpose(*frames, rows, columns, *channels).reshape(
        count, array.shape[rows], array.shape[columns], -1
    )
    if data.shape[3] == 2 and data.dtype.kind == "f":
        return Sight("flow", value, data)
    return Sight("mask" if _is_mask(data) else "frames" if count > 1 else "image", value, data)


def _is_mask(data: Array) -> bool:
    if data.shape[3] != 1 or data.dtype.kind == "f":
        return False
    # Bytes are gray levels unless they are all so dark that the picture would be black.
    return bool(data.max() < MAX_MASK_LABELS if data.dtype == np.uint8 else len(np.unique(data)) <= MAX_MASK_LABELS)


def _waveform(value: Value, array: Array, follows_sound: bool) -> Sight | None:
    if array.ndim > 2 or not array.size or not (_names_its_axes(value) or follows_sound or "t" in value.layout):
        return None
    data = array.reshape(len(array), -1)
    data = data.T if data.shape[1] > len(data) else data
    is_sound = len(data) >= MIN_WAVE_LENGTH and data.shape[1] < MIN_SIDE and data.min() < 0 < data.max()
    return Sight("waveform", value, data) if is_sound else None
