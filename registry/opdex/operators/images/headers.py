"""What encoded images say about themselves, before any pixel is decoded."""

from typing import Any

import numpy as np
import numpy.typing as npt

from opdex import _native
from opdex.runtime import Batch, SampleError
from opdex.runtime.batch import Int64s
from opdex.types import ImageType

from . import pillow_codec
from .axes import blame

MAX_PIXELS = 2**28
MAX_JPEG_SCANS = 500
"""Each scan of a progressive JPEG file passes over the whole image. Encoders write about ten."""

_HEADER = np.dtype(
    [
        (name, "i8")
        for name in ("is_jpeg", "height", "width", "channels", "orientation", "is_plain", "scans", "is_whole")
    ]
)
_FIRST_TURNED_ORIENTATION = 5


class Headers:
    """The headers of a batch. opdex reads those of plain JPEG files itself, and Pillow the others."""

    def __init__(self, encoded: Batch, adjust_orientation: bool) -> None:
        self.encoded = encoded
        table = _native.jpeg.read_headers(encoded)
        self._rows = rows = table.view(_HEADER)[:, 0]
        self.opened: dict[int, Any] = {}
        """Pillow's image for each sample that is not a plain JPEG file."""
        causes: dict[int, BaseException] = {}
        for place in np.flatnonzero(rows["is_plain"] == 0).tolist():
            try:
                self._open(place)
            except ValueError as error:
                causes[place] = error
        if causes:
            raise SampleError(causes)
        self.stored_extents: Int64s = table[:, 1:3]
        self.orientations: Int64s = rows["orientation"] if adjust_orientation else np.ones(len(rows), np.int64)
        self.is_turned = self.orientations >= _FIRST_TURNED_ORIENTATION
        self.extents: Int64s = self.swapped_where_turned(self.stored_extents)
        """The height and width of each image once it is upright."""

    @property
    def is_plain(self) -> npt.NDArray[np.bool_]:
        is_plain: npt.NDArray[np.bool_] = self._rows["is_plain"] != 0
        return is_plain

    def swapped_where_turned(self, pairs: Int64s) -> Int64s:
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
        blame(pixels == 0, lambda at: f"its header claims {widths[at]} x {heights[at]} pixels.")
        blame(rows["is_jpeg"] > rows["is_whole"], lambda _: "the JPEG data has no end marker. The file is truncated.")
        blame(
            rows["scans"] > MAX_JPEG_SCANS,
            lambda at: f"the JPEG data has {rows['scans'][at]} scans, which is over the limit of {MAX_JPEG_SCANS}.",
        )

    def _open(self, place: int) -> None:
        row = self._rows[place]
        image = self.opened[place] = pillow_codec.opened(self.encoded.at(place))
        row["width"], row["height"] = (min(extent, 2**62) for extent in image.size)
        row["channels"] = pillow_codec.stored(image).channels
        # Pillow turns a TIFF image upright by itself.
        if not row["is_jpeg"] and image.format != "TIFF" and isinstance(exif := image.info.get("exif"), bytes):
            row["orientation"] = _native.jpeg.exif_orientation(exif)
