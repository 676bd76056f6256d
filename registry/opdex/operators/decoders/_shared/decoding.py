"""Decoding a window of each image of a batch, with the best codec for each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import numpy.typing as npt

from opdex import _native, types
from opdex.runtime import Batch, kernel
from opdex.runtime.data.batch import Int64s
from opdex.runtime.data.memory import Mask
from opdex.runtime.kernel import Member, Plan, PythonKernel, Source, Struct, Work
from opdex.runtime.kernel.pixels import copy_pixels, store_pixels
from opdex.runtime.kernel.roles import BatchDependence
from opdex.runtime.kernel.shrinking import Shrunk, covering_cells, shrunk
from opdex.schema import Alias, arg

from ..._old_names import old_name
from ..._shared.dtypes import white_of
from ...images._shared.axes import PIXEL_TYPES
from ...images._shared.windows import Windows
from . import gpu_codec
from .headers import MAX_PIXELS, Headers

DECODED_TYPES = ("dtype", *PIXEL_TYPES, "uint32", "int64", "uint64", "float64")
# ITU-R BT.601 with headroom, for values from 0 to 1.
_RGB_TO_YCBCR = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]) / 255
_YCBCR_OFFSETS = np.array([1 / 16, 0.5, 0.5])


def older_names(suffix: str) -> list[Alias]:
    camel = suffix.title().replace("_", "")
    return [
        old_name(f"image_decoder{suffix}", class_name=f"ImageDecoder{camel}"),
        old_name(f"experimental.decoders.image{suffix}"),
    ]


class Decoding(BatchDependence, title="Decoding"):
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
        choices=PIXEL_TYPES,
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
    shrink_for_resize: bool = arg(
        """Decode a JPEG file at a half, a quarter or an eighth of its size, where that is enough for a resize after it.

        This is much faster for large photographs, and changes the resized values by a few levels. Shapes stay as they
        are. It works on the CPU, in a pipeline where the resize alone reads the image, with at most crops, flips and
        transpositions between the two. Otherwise, and for other formats, it changes nothing.
        """,
        default=False,
        since="0.2",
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

    @classmethod
    def batch_dependence(cls, values: Mapping[str, Any]) -> str:
        if values["output_type"] is not types.ANY_DATA or values["dtype"] is not None:
            return ""
        return "with ANY_DATA, its dtype is the widest that the files of the batch have. Give it 'dtype'."


def checked_headers(op: Decoding, encoded: Batch) -> Headers:
    keeps_depth = op.output_type is types.ANY_DATA if op.dtype is None else op.dtype != types.UINT8
    headers = Headers(encoded, op.adjust_orientation, keeps_depth)
    headers.refuse_undecodable(op.max_pixels)
    return headers


class JpegWindow(Struct):
    """What to decode of a JPEG file, as the file stores it, and where in the result's sample its pixels go."""

    top = Member("The first row.", np.int64)
    left = Member("The first column.", np.int64)
    height = Member("The number of rows. With none, the file is only checked for damage.", np.int64)
    width = Member("The number of columns.", np.int64)
    factor = Member("How many times smaller the image is decoded. The window is one of that image.", np.int64)
    offset = Member("The byte of the sample at which the first pixel goes.", np.int64)
    row_stride = Member("The bytes from there to the next row's.", np.int64)
    pixel_stride = Member("The bytes from there to the next column's.", np.int64)
    is_chosen = Member("Without this, the sample is left alone.", np.bool_)


@dataclass(frozen=True, eq=False)
class Decode(Plan):
    """A window of each upright image, of this plan's shapes."""

    op: Decoding
    headers: Headers
    starts: Int64s


def decoded(op: Decoding, headers: Headers, windows: Windows) -> Plan:
    shapes = np.empty((len(windows.sizes), 3), np.int64)
    shapes[:, :2], shapes[:, 2] = windows.sizes, headers.channels(op.output_type)
    dtype = _result_type(op, list(headers.by_depth()))
    return kernel.fallible(op.context, Decode(shapes, dtype, "HWC", op, headers, windows.starts))


@kernel.narrow.register
def _narrow(plan: Decode, starts: Int64s, shapes: Int64s) -> Plan | None:
    if (shapes[:, 2] != plan.shapes[:, 2]).any() or not shapes.all():
        return None
    return replace(plan, shapes=shapes, starts=plan.starts + starts[:, :2])


@shrunk.register
def _shrunk(plan: Decode, limits: npt.NDArray[np.float64]) -> Shrunk | None:
    if not plan.op.shrink_for_resize or plan.op.context.device != "cpu":
        return None
    limit = limits[:, :2].min(axis=1) * plan.headers.is_plain
    # libjpeg-turbo has other scales too, but no vector code for them.
    factor = np.select([limit >= 8, limit >= 4, limit >= 2], [8, 4, 2], 1)
    headers, corners = plan.headers.shrunk(factor)
    shapes, factors, offsets = plan.shapes.copy(), np.ones_like(plan.shapes), np.zeros_like(plan.shapes)
    factors[:, :2] = factor[:, None]
    starts, shapes[:, :2], offsets[:, :2] = covering_cells(plan.starts + corners, shapes[:, :2], factors[:, :2])
    return Shrunk(replace(plan, shapes=shapes, headers=headers, starts=starts), factors, offsets)


@kernel.lower.register
def _lower(plan: Decode) -> Work:
    windows = Windows(plan.starts, plan.shapes[:, :2])
    return Work(PythonKernel(decode_into), (plan.op, plan.headers, windows), blamed=plan.op.context)


def decode_into(result: Batch, op: Decoding, headers: Headers, windows: Windows) -> None:
    stored, depths, keeps_colors = headers.as_stored(windows), headers.by_depth(), op.output_type is not types.YCbCr
    if list(depths) == [result.dtype] and keeps_colors:
        _at_own_depth(op, headers, stored, depths[result.dtype], result)
        return
    for depth, chosen in depths.items():
        part = Batch.empty(result.shapes * chosen[:, None], depth, result.device)
        _at_own_depth(op, headers, stored, chosen, part)
        if keeps_colors and (depth == result.dtype or (op.output_type is types.ANY_DATA and op.dtype is None)):
            # Not through a kernel, which computes in float32.
            for sample in np.flatnonzero(chosen).tolist():
                result.at(sample)[...] = part.at(sample)
        else:
            _convert(op, headers, part, result)


def _result_type(op: Decoding, depths: list[np.dtype[Any]]) -> np.dtype[Any]:
    if op.dtype is not None or op.output_type is not types.ANY_DATA:
        return types.UINT8 if op.dtype is None else op.dtype
    return np.result_type(*depths)


def _at_own_depth(op: Decoding, headers: Headers, stored: Windows, chosen: Mask, result: Batch) -> None:
    """Decode the chosen samples, whose files have the element type of `result`."""
    if result.device == "cpu":
        _on_cpu(op, headers, stored, chosen, result)
        return
    if result.dtype == np.uint8 and gpu_codec.is_installed():
        # The GPU's decoder notices no damage, so the CPU looks for it.
        _decode_jpegs(op, headers, stored, np.zeros_like(chosen), result)
        chosen = chosen & ~gpu_codec.decode_into(op, headers, stored, result)
    if chosen.any():
        rest = Batch.empty(result.shapes * chosen[:, None], result.dtype, "cpu", "HWC")
        _on_cpu(op, headers, stored, chosen, rest)
        copy_pixels(Source.of(rest, 0), rest.gpu(), result)


def _on_cpu(op: Decoding, headers: Headers, stored: Windows, chosen: Mask, result: Batch) -> None:
    if (chosen & headers.is_checkable).any():
        _decode_jpegs(op, headers, stored, chosen & headers.is_plain, result)
        chosen = chosen & ~headers.is_plain
    if chosen.any():
        op.context.map(lambda sample: _decode_opened(op, headers, stored, sample, result) if chosen[sample] else None)


def _decode_jpegs(op: Decoding, headers: Headers, stored: Windows, chosen: Mask, result: Batch) -> None:
    """Decode the chosen samples, and refuse any JPEG file that is damaged."""
    (top, left), (height, width), (_, columns, channels) = stored.starts.T, stored.sizes.T * chosen, result.shapes.T
    table = JpegWindow.table(
        len(chosen),
        top=top,
        left=left,
        height=height,
        width=width,
        factor=headers.factors,
        is_chosen=headers.is_checkable,
    )
    table["row_stride"], table["pixel_stride"] = columns * channels, channels
    for sample in np.flatnonzero(chosen & (headers.orientations > 1)).tolist():
        upright, row = result.at(sample), table[sample]
        view = headers.in_stored_order(upright, sample)
        row["offset"] = view.ctypes.data - upright.ctypes.data
        row["row_stride"], row["pixel_stride"] = view.strides[:2]
    is_bgr = op.output_type is types.BGR
    _native.codecs.decode_jpeg(headers.encoded, result, table, is_bgr, op.use_fast_idct, op.context.threads)


def _decode_opened(op: Decoding, headers: Headers, stored: Windows, sample: int, result: Batch) -> None:
    image = headers.take_opened(sample)
    pixels = image.pixels(op.output_type)
    if pixels.shape[:2] != tuple(headers.stored_extents[sample]):
        raise ValueError(f"the {image.format} header gives two different sizes.")
    window = pixels[stored.slices(sample)]
    headers.in_stored_order(result.at(sample), sample)[...] = (
        window[..., ::-1] if op.output_type is types.BGR else window
    )


def _convert(op: Decoding, headers: Headers, part: Batch, result: Batch) -> None:
    """Bring pixels to the scale of the output's type, and from RGB to YCbCr."""
    white = white_of(result.dtype)
    gain = white / white_of(part.dtype)
    if part.dtype.name not in PIXEL_TYPES:
        part = Batch.from_samples([sample.astype(np.float32) for sample in part.samples])
    pixels = Source.of(part, 0).with_layout("HWC")
    if op.output_type is types.YCbCr:
        plan = kernel.mix_colors(pixels, np.column_stack([_RGB_TO_YCBCR * gain, _YCBCR_OFFSETS * white]), result.dtype)
    else:
        gains = np.full((len(part), 1), gain)
        if op.output_type is types.ANY_DATA:
            gains[[sample for sample, held in headers.stored.items() if held.is_palette]] = 1
        # Adding a negative zero changes no value, not even a zero's sign.
        plan = kernel.normalize_channels(pixels, 0, gains, -0.0, result.dtype)
    store_pixels(plan, part, result, op.context.threads)
