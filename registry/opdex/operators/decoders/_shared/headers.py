"""What encoded images say about themselves, before any pixel is decoded."""

import contextlib
import copy
from typing import Any, Self

import numpy as np

from opdex import _native
from opdex.runtime import Batch, SampleError
from opdex.runtime.data.batch import Int64s
from opdex.runtime.data.memory import Array, Mask
from opdex.runtime.kernel import Member, Struct, blame
from opdex.runtime.kernel.structs import Table
from opdex.types import UINT8, ImageType

from ...images._shared.windows import Windows
from .stored import OpenedImage, Stored

MAX_PIXELS = 2**28
MAX_JPEG_SCANS = 500
"""Each scan of a progressive JPEG file passes over the whole image. Encoders write about ten."""

_FIRST_TURNED_ORIENTATION = 5
_USUAL_CHANNELS = 4
# By EXIF orientation: whether the upright image's rows, and its columns, run against the file's.
_IS_FLIPPED = np.array([(0, 0), (0, 0), (0, 1), (1, 1), (1, 0), (0, 0), (0, 1), (1, 1), (1, 0)], bool)


class ImageHeader(Struct):
    """What an image file says about itself."""

    height = Member("The rows, as they are stored.", np.int64)
    width = Member("The columns.", np.int64)
    channels = Member("The values in a pixel.", np.int64)
    orientation = Member("As in EXIF, from 1 to 8.", np.int64)
    scans = Member("How many passes over the image a JPEG file has.", np.int64)
    is_jpeg = Member("It starts as a JPEG file does.", np.bool_)
    is_plain = Member("It has 8 bits and one or three channels, and is baseline or progressive.", np.bool_)
    is_checkable = Member("It has 8 bits and is not lossless, so that every libjpeg-turbo can read it.", np.bool_)
    is_whole = Member("It has a scan, and the marker that ends an image.", np.bool_)


def _jpeg_headers(encoded: Batch) -> Table:
    rows = ImageHeader.table(len(encoded))
    _native.codecs.read_jpeg_headers(encoded, rows)
    return rows


def _extents(rows: Table) -> Int64s:
    return np.array([rows["height"], rows["width"]]).T


class Headers:
    """The headers of a batch. opdex reads those of plain JPEG files itself, and their codecs the others."""

    def __init__(self, encoded: Batch, adjust_orientation: bool, keeps_depth: bool = False) -> None:
        self.encoded = encoded
        self._rows = rows = _jpeg_headers(encoded)
        self.is_plain: Mask = rows["is_plain"]
        self.is_checkable: Mask = rows["is_checkable"]
        """The JPEG files that libjpeg-turbo can look through for damage, whichever codec decodes them."""
        self._keeps_depth = keeps_depth
        self._opened: dict[int, OpenedImage] = {}
        """Each sample that is not a plain JPEG file."""
        self.stored: dict[int, Stored] = {}
        causes: dict[int, BaseException] = {}
        for sample in np.flatnonzero(~self.is_plain).tolist():
            try:
                self._open(sample)
            except ValueError as error:
                causes[sample] = error
        if causes:
            raise SampleError(causes)
        self.stored_extents: Int64s = _extents(rows)
        self.orientations: Int64s = rows["orientation"] if adjust_orientation else np.ones(len(rows), np.int64)
        self.is_turned = self.orientations >= _FIRST_TURNED_ORIENTATION
        self.extents: Int64s = self._swapped_where_turned(self.stored_extents)
        """The height and width of each image once it is upright."""
        self.factors: Int64s | int = 1
        """How many times smaller than its file each image is decoded."""

    def shrunk(self, factors: Int64s) -> tuple[Self, Int64s]:
        """Return the headers of smaller images, and how far each one's upright corner lies outside the full image.

        The last row and column of a file stand for fewer pixels than the others, and a flip makes them the first.
        """
        small = copy.copy(self)
        small.factors, small.stored_extents = factors, -(-self.stored_extents // factors[:, None])
        small.extents = self._swapped_where_turned(small.stored_extents)
        return small, (small.extents * factors[:, None] - self.extents) * _IS_FLIPPED[self.orientations]

    def by_depth(self) -> dict[np.dtype[Any], Mask]:
        """Mark the samples of each element type that the files have."""
        marks = {UINT8: np.ones(len(self._rows), bool)}
        for sample, held in self.stored.items():
            if held.dtype != UINT8:
                marks[UINT8][sample] = False
                marks.setdefault(held.dtype, np.zeros(len(self._rows), bool))[sample] = True
        return {dtype: mask for dtype, mask in marks.items() if mask.any()}

    def as_stored(self, windows: Windows) -> Windows:
        """Return where windows of the upright images lie in the files."""
        flipped = np.where(
            _IS_FLIPPED[self.orientations], self.extents - windows.starts - windows.sizes, windows.starts
        )
        return Windows(self._swapped_where_turned(flipped), self._swapped_where_turned(windows.sizes))

    def in_stored_order(self, upright: Array, sample: int) -> Array:
        """Return a view of an upright image, whose rows and columns are the file's."""
        rows, columns = _IS_FLIPPED[self.orientations[sample]]
        view = upright[:: -1 if rows else 1, :: -1 if columns else 1]
        return view.swapaxes(0, 1) if self.is_turned[sample] else view

    def _swapped_where_turned(self, pairs: Int64s) -> Int64s:
        return np.where(self.is_turned[:, None], pairs[:, ::-1], pairs)

    def channels(self, space: ImageType) -> Any:
        return self._rows["channels"] if space is ImageType.ANY_DATA else 1 if space is ImageType.GRAY else 3

    def refuse_undecodable(self, max_pixels: int) -> None:
        rows, (heights, widths) = self._rows, self.extents.T
        # In floats, because a header may claim anything.
        pixels = heights * widths.astype(np.float64)
        blame(
            pixels > max_pixels,
            lambda at: (
                f"its header claims {widths[at]} x {heights[at]} pixels, which is over the limit of {max_pixels:,}. "
                "If the file is to be trusted, raise 'max_pixels'."
            ),
        )
        blame(
            pixels * rows["channels"] > _USUAL_CHANNELS * float(max_pixels),
            lambda at: (
                f"its header claims {widths[at]} x {heights[at]} pixels of {rows['channels'][at]} channels, which is "
                f"over the limit of {max_pixels:,} pixels of {_USUAL_CHANNELS}. To read it, raise 'max_pixels'."
            ),
        )
        blame(pixels == 0, lambda at: f"its header claims {widths[at]} x {heights[at]} pixels.")
        blame(rows["is_jpeg"] > rows["is_whole"], lambda _: "the JPEG data has no end marker. The file is truncated.")
        blame(
            rows["scans"] > MAX_JPEG_SCANS,
            lambda at: f"the JPEG data has {rows['scans'][at]} scans, which is over the limit of {MAX_JPEG_SCANS}.",
        )

    def take_opened(self, sample: int) -> OpenedImage:
        """Hand over a sample that is not a plain JPEG file, so that its memory is freed as soon as it is copied."""
        return self._opened.pop(sample, None) or _opened(self.encoded.at(sample).tobytes(), self._keeps_depth)

    def _open(self, sample: int) -> None:
        row = self._rows[sample]
        image = self._opened[sample] = _opened(self.encoded.at(sample).tobytes(), self._keeps_depth)
        row["width"], row["height"] = (min(extent, 2**62) for extent in image.size)
        self.stored[sample] = image.stored
        row["channels"], row["orientation"] = image.stored.channels, image.orientation


def stored_extents_and_turns(encoded: Batch, may_be_other: Mask) -> tuple[Int64s, Mask]:
    """Return each file's stored height and width, and whether it has a quarter turn. What is no image has zeros.

    Formats other than JPEG are slow to look at, so that is done only where `may_be_other` says.
    """
    rows = _jpeg_headers(encoded)
    for sample in (may_be_other > rows["is_jpeg"]).nonzero()[0].tolist():
        with contextlib.suppress(ValueError, OverflowError):
            image = _opened(encoded.at(sample).tobytes(), False)
            rows[sample]["width"], rows[sample]["height"], rows[sample]["orientation"] = *image.size, image.orientation
    return _extents(rows), rows["orientation"] >= _FIRST_TURNED_ORIENTATION


def _opened(content: bytes, keeps_depth: bool) -> OpenedImage:
    # Only now, so that reading the operators' declarations loads no codec.
    from .image_codecs import opened

    return opened(content, keeps_depth)
