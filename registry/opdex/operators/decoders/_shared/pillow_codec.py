"""Decoding through Pillow: every format that has no codec of its own here."""

import importlib
import io
from typing import Any

import numpy as np
from PIL import Image, ImageFile

from opdex import _native
from opdex.types import UINT8, ImageType

from .stored import Pixels, Stored, in_space, refusing_damage

# Only these are tried, so that no file reaches a plugin that starts another program, as EPS's does.
_FORMATS = {
    "JPEG": "Jpeg",
    "WEBP": "WebP",
    "GIF": "Gif",
    "BMP": "Bmp",
    "TIFF": "Tiff",
    "PPM": "Ppm",
    "JPEG2000": "Jpeg2K",
    "AVIF": "Avif",
}
START_OF_JPEG2000, _START_OF_TILE, _END_OF_JPEG2000 = b"\xff\x4f\xff\x51", b"\xff\x90", b"\xff\xd9"


class _Content(io.BytesIO):
    """Many programs set Pillow's LOAD_TRUNCATED_IMAGES, which would fill in the rest of our images too."""

    is_decoding = False

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = super().read(size)
        # At the end of a file, some versions of Pillow ask for 0 bytes though pixels are missing.
        if self.is_decoding and not chunk and self.tell() >= len(self.getvalue()):
            raise EOFError("the file ends too soon")
        return chunk


class PillowImage:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._file = _Content(content)
        self._image = image = _opened(self._file)
        self.format: str = image.format
        self.size: tuple[int, int] = image.size
        dtype = "uint16" if image.mode.startswith("I") else "float32" if image.mode == "F" else "uint8"
        self.stored = Stored(len(image.getbands()), np.dtype(dtype), image.mode in ("P", "PA"))
        exif = image.info.get("exif")
        self.orientation: int = _native.codecs.exif_orientation(exif) if isinstance(exif, bytes) else 1

    def pixels(self, space: ImageType) -> Pixels:
        self._file.is_decoding = any(tile.codec_name == "raw" for tile in self._image.tile)
        with refusing_damage(self.format):
            if self.format == "JPEG2000":
                _check_jpeg2000(self._content)
            elif self.format == "GIF":
                self._check_gif()
            if self.stored.dtype == UINT8:
                return np.atleast_3d(_converted(self._image, space))
            return in_space(np.atleast_3d(self._image).astype(self.stored.dtype, copy=False), space)

    def _check_gif(self) -> None:
        """With LOAD_TRUNCATED_IMAGES, `load` keeps quiet about its decoder's errors, but `frombytes` does not."""
        if ImageFile.LOAD_TRUNCATED_IMAGES:
            for _, (left, top, right, bottom), offset, arguments in self._image.tile:
                Image.frombytes("P", (right - left, bottom - top), self._content[offset:], "gif", *arguments)


def _check_jpeg2000(content: bytes) -> None:
    """Follow the stated sizes of the headers and tiles, which must lead to the end marker."""
    at = content.index(START_OF_JPEG2000) + 2
    while (marker := content[at : at + 2]) != _END_OF_JPEG2000:
        if not marker.startswith(b"\xff"):
            raise ValueError(f"it has no marker at byte {at}")
        if marker != _START_OF_TILE:
            at += 2 + int.from_bytes(content[at + 2 : at + 4])
        elif size := int.from_bytes(content[at + 6 : at + 10]):
            at += size
        # A size of 0 means that the tile goes on until the end marker.
        elif (at := content.find(_END_OF_JPEG2000, at)) < 0:
            raise EOFError("it has no end marker")


def _opened(file: io.BytesIO) -> Any:
    """Return a Pillow image of which only the header is read.

    `Image.open` would apply Pillow's own limit on pixels, which is global to the process, in place of ours.
    """
    start = file.getvalue()[:24]
    for name, plugin in _FORMATS.items():
        if name not in Image.OPEN:
            importlib.import_module(f"PIL.{plugin}ImagePlugin")
        factory, accepts = Image.OPEN[name]
        if accepts and accepts(start[:16]) is True:
            with refusing_damage(name, "header"):
                return factory(file, "")
    if not start:
        raise ValueError("the file is empty.")
    raise ValueError(f"this is no image in a known format (PNG, {', '.join(_FORMATS)}). It starts with {start!r}.")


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
    if image.mode == "LAB" and mode == "L":
        image = image.convert("RGB")
    return image if image.mode == mode else image.convert(mode)
