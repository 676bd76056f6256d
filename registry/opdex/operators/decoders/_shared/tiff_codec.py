"""Decoding TIFF through tifffile, which knows every layout, byte order and element type."""

import io
import struct
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from opdex.types import UINT8, ImageType

from ..._shared.dtypes import white_of
from .pillow_codec import PillowImage
from .stored import Pixels, Stored, in_space, refusing_damage, stretched

# tifffile leaves these colors as they are stored, and Pillow turns them into RGB.
_OTHER_COLORS = (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB)
# The tags that change the pixels. A broken one of the others, such as a date or a color profile, does no harm.
_PIXEL_TAGS = {
    *("ImageWidth", "ImageLength", "TileWidth", "TileLength", "RowsPerStrip", "PlanarConfiguration", "Orientation"),
    *("BitsPerSample", "SamplesPerPixel", "SampleFormat", "ExtraSamples", "FillOrder"),
    *("Compression", "Predictor", "JPEGTables", "PhotometricInterpretation", "ColorMap"),
    *("YCbCrCoefficients", "YCbCrSubSampling", "ReferenceBlackWhite"),
}


class TiffImage:
    format = "TIFF"

    def __init__(self, content: bytes) -> None:
        self._content = content
        with refusing_damage(self.format, "header"):
            self._file = tifffile.TiffFile(io.BytesIO(content), name="image")
            # A thumbnail may come first.
            pages: Any = self._file.pages
            page = self._page = next((page for page in pages if not page.keyframe.is_reduced), pages.first)
            self._refuse_missing_tags()
            if page.is_reduced:
                self._refuse_missing_pages()
            height, width, channels = int(page.imagelength), int(page.imagewidth), int(page.samplesperpixel)
            # Unless it is told otherwise, tifffile writes each row of an image with 2, or over 4, channels as a page.
            shape = self._file.shaped_metadata[0]["shape"] if self._file.shaped_metadata else ()
            self._has_rows_as_pages = len(shape) == 3 and shape[1:] == [height, width] and width < min(shape[:2])
            if self._has_rows_as_pages:
                height, width, channels = map(int, shape)
            orientation = int(page.tags.valueof("Orientation", 1))
        if page.dtype is None or page.dtype.kind not in "buif":
            raise ValueError(f"its TIFF samples have {page.bitspersample} bits of {page.dtype or 'an unknown type'}.")
        if not 0 < channels < 2**16:
            raise ValueError(f"its header claims {channels} channels.")
        self.size = width, height
        self.orientation = orientation if 1 <= orientation <= 8 else 1
        dtype = UINT8 if page.dtype.kind == "b" else np.dtype(page.dtype.name)
        self.stored = Stored(channels, dtype, page.photometric == PHOTOMETRIC.PALETTE)

    def pixels(self, space: ImageType) -> Pixels:
        page, (channels, dtype, is_palette) = self._page, self.stored
        self._refuse_missing_strips()
        is_rare = page.photometric in _OTHER_COLORS or page.compression not in tifffile.TIFF.DECOMPRESSORS
        if is_rare and dtype == UINT8:
            return self._for_pillow().pixels(space)
        values = self._values()
        if space is ImageType.ANY_DATA:
            # Black and white are 0 and 255, as in the other formats.
            return stretched(values, 1) if page.bitspersample == 1 and not is_palette else values
        if is_palette:
            with refusing_damage(self.format):
                colors = page.colormap.T[values[..., 0]]
            # Its entries have 16 bits, but some programs write 8.
            colors = colors if page.colormap.max() > 255 else colors * 257
            return in_space((colors >> 8 * (dtype == UINT8)).astype(dtype), space)
        if dtype.kind == "u" and isinstance(page.bitspersample, int):
            values = stretched(values, 2**page.bitspersample - 1)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            values = white_of(dtype) - values
        if page.photometric in _OTHER_COLORS:
            raise ValueError(f"its colors are {page.photometric.name} of over 8 bits. Only ANY_DATA reads those.")
        # Three channels count as red, green and blue even if they are tagged as gray, as GDAL tags deep ones.
        return in_space(values, space, page.photometric == PHOTOMETRIC.SEPARATED and channels > 3)

    def _refuse_missing_tags(self) -> None:
        """tifffile skips a tag that it cannot read, and would decode with the tag's default."""
        page, layout = self._page, self._file.tiff
        (count,) = struct.unpack_from(layout.tagnoformat, self._content, page.offset)
        if count == len(page.tags):
            return
        for index in range(count):
            at = page.offset + layout.tagnosize + index * layout.tagsize
            code, _ = struct.unpack_from(layout.tagformat1, self._content, at)
            if code not in page.tags and (name := tifffile.TIFF.TAGS.get(code, None)) in _PIXEL_TAGS:
                raise ValueError(f"its {name} tag cannot be read")

    def _refuse_missing_pages(self) -> None:
        """tifffile ends the list of pages at a broken link, which would leave a thumbnail in place of the image."""
        link_at = self._file.pages.next_page_offset
        if link_at is None or any(self._content[link_at : link_at + self._file.tiff.offsetsize]):
            raise ValueError("the page after its thumbnail cannot be read")

    def _refuse_missing_strips(self) -> None:
        """tifffile would take them for black."""
        page, size = self._page, len(self._content)
        with refusing_damage(self.format, "header"):
            ends = [offset + count for offset, count in zip(page.dataoffsets, page.databytecounts, strict=True)]
            if len(ends) < np.prod(page.chunked):
                raise ValueError(f"it lists {len(ends)} of its {np.prod(page.chunked)} strips or tiles")
        if max(ends, default=0) > size:
            raise ValueError(f"it holds {size} bytes, but its pixels need {max(ends)}. The file is truncated.")

    def _values(self) -> Pixels:
        """Return the samples as they are stored."""
        page, (width, height) = self._page, self.size
        with refusing_damage(self.format):
            if self._has_rows_as_pages:
                values = self._file.asarray(maxworkers=1)
            else:
                # Planes, depth, rows, columns and the channels of each plane.
                values = np.moveaxis(page.asarray(squeeze=False, maxworkers=1)[:, 0], 0, 2)
            return values.reshape(height, width, self.stored.channels).astype(self.stored.dtype, copy=False)

    def _for_pillow(self) -> PillowImage:
        """Return the image without its orientation, which Pillow would apply."""
        content = io.BytesIO(self._content)
        with refusing_damage(self.format, "header"), tifffile.TiffFile(content, name="image") as file:
            if tag := file.pages.first.tags.get("Orientation"):
                tag.overwrite(1)
        return PillowImage(content.getvalue())
