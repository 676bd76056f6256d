"""Decoding through Pillow: every format but plain JPEG, and that too where opdex was built without libjpeg-turbo."""

import importlib
import io
import re
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from opdex.types import ImageType

# Only these are tried, so that no file reaches a plugin that starts another program, as EPS's does.
_FORMATS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "WEBP": "WebP",
    "GIF": "Gif",
    "BMP": "Bmp",
    "TIFF": "Tiff",
    "PPM": "Ppm",
    "JPEG2000": "Jpeg2K",
    "AVIF": "Avif",
}
_DEEP_COLOR = re.compile(r"(?P<channels>RGB[AX]?|CMYK|LA);16(?P<order>[BLN])")
_GRAY_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)


class Stored(NamedTuple):
    """How a file holds its pixels."""

    channels: int
    dtype: np.dtype[Any]
    is_palette: bool


def opened(data: npt.NDArray[np.uint8]) -> Any:
    """Return a Pillow image of which only the header is read.

    `Image.open` would apply Pillow's own limit on pixels, which is global to the process, in place of ours.
    """
    from PIL import Image

    content = data.tobytes()
    for name, plugin in _FORMATS.items():
        if name not in Image.OPEN:
            importlib.import_module(f"PIL.{plugin}ImagePlugin")
        factory, accepts = Image.OPEN[name]
        if accepts and accepts(content[:16]) is True:
            try:
                return factory(io.BytesIO(content), "")
            except Exception as error:
                raise ValueError(f"the {name} header is damaged or cut short ({error}).") from error
    if not content:
        raise ValueError("the file is empty.")
    raise ValueError(f"this is no image in a known format ({', '.join(_FORMATS)}). It starts with {content[:24]!r}.")


def stored(image: Any) -> Stored:
    if deep := _DEEP_COLOR.fullmatch(_raw_mode(image)):
        return Stored(len(deep["channels"].rstrip("X")), np.dtype(np.uint16), False)
    if image.mode == "I":
        dtype = "uint16" if image.format == "PPM" else "int16" if "16" in _raw_mode(image) else "int32"
    else:
        dtype = "uint16" if image.mode.startswith("I;16") else "float32" if image.mode == "F" else "uint8"
    return Stored(len(image.getbands()), np.dtype(dtype), image.mode in ("P", "PA"))


def pixels(image: Any, data: npt.NDArray[np.uint8], space: ImageType) -> npt.NDArray[Any]:
    """Return the pixels in stored order and at their stored depth: gray, RGB, or with `ANY_DATA` as they are."""
    held = stored(image)
    try:
        if held.dtype == np.uint8:
            return np.atleast_3d(_converted(image, space))
        values = _deep_color(image, data) if held.channels > 1 else np.atleast_3d(image).astype(held.dtype, copy=False)
    except (OSError, SyntaxError, EOFError) as error:
        raise ValueError(f"the {image.format} data is damaged or cut short ({error}).") from error
    if space is ImageType.ANY_DATA:
        return values
    if image.mode == "CMYK":
        values = ((65535 - values[..., :3]) * (1 - values[..., 3:] / np.float32(65535))).round().astype(np.uint16)
    if held.channels < 3:
        return values[..., :1]
    return (
        (values[..., :3] @ _GRAY_WEIGHTS)[..., None].round().astype(held.dtype)
        if space is ImageType.GRAY
        else values[..., :3]
    )


def _converted(image: Any, space: ImageType) -> Any:
    if space is ImageType.ANY_DATA:
        mode = "L" if image.mode == "1" else image.mode
    else:
        mode = "L" if space is ImageType.GRAY else "RGB"
        # Alpha is dropped anyway, and Pillow warns when that happens to a palette's.
        image.info.pop("transparency", None)
        if mode == "L" and image.format in ("JPEG", "MPO"):
            image.draft("L", None)
    image.load()
    return image if image.mode == mode else image.convert(mode)


def _raw_mode(image: Any) -> str:
    arguments = image.tile[0].args if image.tile else None
    first = arguments[0] if isinstance(arguments, tuple) and arguments else arguments
    return first if isinstance(first, str) else ""


def _read_as(image: Any, raw_mode: str) -> npt.NDArray[np.uint8]:
    image.tile = [
        tile._replace(args=(raw_mode, *tile.args[1:]) if isinstance(tile.args, tuple) else raw_mode)
        for tile in image.tile
    ]
    return np.asarray(image)


def _deep_color(image: Any, data: npt.NDArray[np.uint8]) -> npt.NDArray[Any]:
    """Pillow keeps only the high byte of 16-bit color. Told the opposite byte order, it keeps the low one."""
    channels, order = _raw_mode(image).split(";16")
    if channels == "LA":
        return _read_as(image, "RGBA").view(">u2").astype(np.uint16)
    is_big_endian = order == "B" or (order == "N" and not np.little_endian)
    low = _read_as(opened(data), f"{channels};16{'L' if is_big_endian else 'B'}")
    return np.asarray(image).astype(np.uint16) << 8 | low
