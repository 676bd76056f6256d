"""Decoding a window of each image of a batch, with the best codec for each."""

from typing import Any

import numpy as np
import numpy.typing as npt

from opdex import _native, types
from opdex.runtime import Batch
from opdex.runtime.batch import Int64s
from opdex.runtime.memory import Array, Place
from opdex.schema import Group, arg

from . import gpu_codec, pillow_codec
from .axes import pixel_type
from .headers import MAX_PIXELS, Headers
from .windows import Windows

# By EXIF orientation: whether the upright image's rows, and its columns, run against the file's.
_IS_FLIPPED = np.array([(0, 0), (0, 0), (0, 1), (1, 1), (1, 0), (0, 0), (0, 1), (1, 1), (1, 0)], bool)
# ITU-R BT.601 with headroom, for values from 0 to 1.
_RGB_TO_YCBCR = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]).T / 255
_YCBCR_OFFSETS = np.array([1 / 16, 0.5, 0.5])


class Decoding(Group, title="Decoding"):
    output_type: types.ImageType = arg(
        """The output's channels.

        - ``RGB`` or ``BGR``: three, whatever the file has. Alpha is dropped.
        - ``GRAY``: one.
        - ``YCbCr``: luma and two color differences, as in the television standard BT.601.
        - ``ANY_DATA``: those of the file, with their values and depth. A palette image gives its indices.
        """,
        default=types.RGB,
    )
    dtype: types.DType | None = arg(
        "The output's element type. Values are scaled to its range, which is 0 to 1 for floats; a palette's indices "
        "are not. Left out, it is uint8, or with ``ANY_DATA`` the widest type that the files of the batch have.",
        default=None,
    )
    adjust_orientation: bool = arg(
        "Turn the image upright, as the orientation in its EXIF (camera) data says.", default=True
    )
    max_pixels: int = arg(
        "Refuse a file whose header claims a larger area, before any memory is spent on it.",
        default=MAX_PIXELS,
        unit="pixels",
        range=(1, None),
    )
    use_fast_idct: bool = arg(
        "Let libjpeg-turbo use its less exact inverse cosine transform. On current processors it gains little.",
        default=False,
    )
    jpeg_fancy_upsampling: bool = arg(
        "On the GPU, interpolate a JPEG file's color samples as the CPU does. Otherwise they are repeated, which is "
        "faster.",
        default=False,
    )


def checked_headers(op: Decoding, encoded: Batch) -> Headers:
    headers = Headers(encoded, op.adjust_orientation)
    headers.refuse_undecodable(op.max_pixels)
    return headers


def has_libjpeg() -> bool:
    return hasattr(_native.jpeg, "decode")


def decoded(op: Decoding, headers: Headers, windows: Windows) -> Batch:
    """Return a window of each upright image, on the operator's device."""
    dtype = _result_type(op, headers)
    shapes = np.empty((len(windows.sizes), 3), np.int64)
    shapes[:, :2], shapes[:, 2] = windows.sizes, headers.channels(op.output_type)
    flipped = np.where(
        _IS_FLIPPED[headers.orientations], headers.extents - windows.starts - windows.sizes, windows.starts
    )
    stored = Windows(headers.swapped_where_turned(flipped), headers.swapped_where_turned(windows.sizes))
    is_bytes = dtype == np.uint8 and op.output_type is not types.YCbCr
    left = np.ones(len(shapes), bool)

    place: Place = "gpu" if op.context.device == "gpu" and is_bytes and gpu_codec.is_installed() else "cpu"
    result = Batch.empty(shapes, dtype, place, "HWC")
    if place == "gpu":
        left = ~gpu_codec.decode_into(op, headers, stored, result, _in_stored_order)
    jpegs = result if is_bytes and place == "cpu" else None
    if has_libjpeg() and (is_native := left & headers.is_plain).any():
        jpegs = jpegs or Batch.empty(shapes * is_native[:, None], np.uint8)
        _decode_jpegs(op, headers, stored, is_native, jpegs)
        left &= ~is_native if jpegs is result else left
    else:
        is_native = np.zeros_like(left)

    def finish(at: int) -> npt.NDArray[Any] | None:
        if not left[at]:
            return None
        target: npt.NDArray[Any] = result.at(at) if place == "cpu" else np.empty(shapes[at], dtype)
        if jpegs is not None and is_native[at]:
            target[...] = _converted(jpegs.at(at), op)
        else:
            pixels = _pillow_window(op, headers, stored, at)
            _in_stored_order(target, headers, at)[...] = pixels
        return target

    if left.any():
        for at, pixels in enumerate(op.context.map(finish)):
            if place == "gpu" and pixels is not None:
                result.at(at).set(pixels)
    return result.gpu() if op.context.device == "gpu" else result


def _result_type(op: Decoding, headers: Headers) -> np.dtype[Any]:
    if op.dtype is not None or op.output_type is not types.ANY_DATA:
        return pixel_type(op.dtype, types.UINT8)
    widest = np.result_type(np.uint8, *{pillow_codec.stored(image).dtype for image in headers.opened.values()})
    return types.FLOAT if widest.kind == "f" else widest


def _in_stored_order(upright: Array, headers: Headers, place: int) -> Array:
    """Return a view of an upright image, whose rows and columns are the file's."""
    rows, columns = _IS_FLIPPED[headers.orientations[place]]
    view = upright[:: -1 if rows else 1, :: -1 if columns else 1]
    return view.swapaxes(0, 1) if headers.is_turned[place] else view


def _decode_jpegs(
    op: Decoding, headers: Headers, stored: Windows, chosen: npt.NDArray[np.bool_], result: Batch
) -> None:
    # The columns of Window in csrc/cpu/jpeg.cpp.
    table: Int64s = np.zeros((len(chosen), 7), np.int64)
    table[:, :2], table[:, 2:4] = stored.starts, stored.sizes * chosen[:, None]
    table[:, 5], table[:, 6] = result.shapes[:, 1] * result.shapes[:, 2], result.shapes[:, 2]
    for place in np.flatnonzero(chosen & (headers.orientations > 1)).tolist():
        upright = result.at(place)
        view = _in_stored_order(upright, headers, place)
        table[place, 4:] = view.ctypes.data - upright.ctypes.data, *view.strides[:2]
    is_bgr = op.output_type is types.BGR
    _native.jpeg.decode(headers.encoded, result, table, is_bgr, op.use_fast_idct, op.context.threads)


def _pillow_window(op: Decoding, headers: Headers, stored: Windows, place: int) -> npt.NDArray[Any]:
    data = headers.encoded.at(place)
    # Taken out, so that each image's memory is freed as soon as it is copied.
    image = headers.opened.pop(place, None) or pillow_codec.opened(data)
    is_indices = op.output_type is types.ANY_DATA and pillow_codec.stored(image).is_palette
    pixels = pillow_codec.pixels(image, data, op.output_type)
    if pixels.shape[:2] != tuple(headers.stored_extents[place]):
        raise ValueError(f"the {image.format} header gives two different sizes.")
    (top, left), (height, width) = stored.starts[place], stored.sizes[place]
    window = pixels[top : top + height, left : left + width]
    return window if is_indices else _converted(window[..., ::-1] if op.output_type is types.BGR else window, op)


def _converted(pixels: npt.NDArray[Any], op: Decoding) -> npt.NDArray[Any]:
    """Return pixels on the scale of the output's type. Gray ones may keep their single channel."""
    if op.dtype is None and op.output_type is types.ANY_DATA:
        return pixels
    dtype = op.dtype or types.UINT8
    if pixels.dtype == dtype and op.output_type is not types.YCbCr:
        return pixels
    work = np.float64 if dtype == np.int32 else np.float32
    shares = np.multiply(pixels, 1 / _white(pixels.dtype), dtype=work)
    if op.output_type is types.YCbCr:
        shares = np.broadcast_to(shares, (*pixels.shape[:2], 3)) @ _RGB_TO_YCBCR.astype(work) + _YCBCR_OFFSETS.astype(
            work
        )
    if dtype.kind == "f":
        return shares
    values: npt.NDArray[Any] = np.rint(np.nan_to_num(shares * _white(dtype))).clip(np.iinfo(dtype).min, _white(dtype))
    return values


def _white(dtype: np.dtype[Any]) -> int:
    return 1 if dtype.kind == "f" else np.iinfo(dtype).max
