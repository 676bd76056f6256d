"""`experimental.readers.fits`: the images of FITS files."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from opdex import types
from opdex.runtime import Batch, Dataset, require
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.files import Files
from opdex.runtime.io.spans import whole_files
from opdex.schema import Output, Reader, arg

from ...decoders._shared.headers import MAX_PIXELS
from ...readers._shared.listed_files import (
    files_argument,
    filter_argument,
    list_argument,
    root_argument,
    unlabelled_files,
)


class Fits(Reader, name="experimental.readers.fits", since="0.2"):
    """Read images from files of the Flexible Image Transport System (FITS), which astronomers use.

    The values are those that Astropy gives: scaled as the header says, and with tiles decompressed. Checksums are
    checked where a file has them. It needs the ``fits`` extra.

    >>> image, mask = dynamic.experimental.readers.Fits(file_root="records", hdu_indices=[2, 1])()
    >>> image.tolist(), mask.dtype
    ([[0.0, 0.5, 1.0], [1.5, 2.0, 2.5]], dtype('uint16'))
    """

    file_root: Path | None = root_argument()
    file_list: Path | None = list_argument()
    files: list[str | Path] | None = files_argument()
    file_filter: str = filter_argument("*.fits")
    hdu_indices: list[int] = arg(
        "The header-data unit (HDU) for each output. The primary one is 1, and the first extension is 2.",
        default=[2],
        range=(1, None),
    )
    dtypes: list[types.DType] | None = arg(
        "The element type that each output must have. Left out, it is the one that the files have.", default=None
    )
    image = Output("The HDU's array, in native byte order.", shape="...", per="hdu_indices")


class _Images(Dataset):
    parallel = has_stamps = True

    def __init__(self, paths: list[str]) -> None:
        self._files, self._fits = Files(paths), require("astropy.io.fits", "fits")

    def __len__(self) -> int:
        return len(self._files.paths)

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        contents = self._files.read(whole_files(indices), op.context.threads)
        rows = op.context.map(lambda sample: self._images(op, contents.at(sample).tobytes()))
        return tuple(Batch.from_samples(column) for column in zip(*rows, strict=True))

    def _images(self, op: Fits, content: bytes) -> list[npt.NDArray[Any]]:
        if not content.startswith(b"SIMPLE"):
            raise ValueError("it is not a FITS file. If it is compressed as a whole, decompress it first.")
        # A compressed image has the checksums of the table that holds it.
        with (
            self._fits.open(io.BytesIO(content), disable_image_compression=True) as stored,
            self._fits.open(io.BytesIO(content)) as units,
        ):
            for number in op.hdu_indices:
                _check_unit(stored, number, len(content))
            images = [_image(units[number - 1], number) for number in op.hdu_indices]
        for number, image, dtype in zip(op.hdu_indices, images, op.dtypes or (), strict=False):
            if image.dtype != dtype:
                raise ValueError(f"HDU {number} holds {image.dtype}, but 'dtypes' says {dtype}.")
        return images

    def stamps(self, indices: Int64s, threads: int) -> list[object]:
        return self._files.stamps(indices, threads)

    def source(self, index: int) -> str:
        return self._files.paths[index]


def _check_unit(units: Any, number: int, size: int) -> None:
    try:
        unit = units[number - 1]
    except IndexError:
        raise ValueError(
            f"its last HDU is number {len(units)}, but 'hdu_indices' has {number}. They count from 1. If that is "
            "right, the file is truncated or damaged."
        ) from None
    if (end := unit.fileinfo()["datLoc"] + unit.size) > size:
        raise ValueError(f"it has {size} bytes, but HDU {number} ends at byte {end}. The file is truncated.")
    if 0 in (unit.verify_datasum(), unit.verify_checksum()):
        raise ValueError(f"HDU {number} does not match its checksum. The file is damaged.")


def _image(unit: Any, number: int) -> npt.NDArray[Any]:
    if not unit.is_image or not unit.shape:
        raise ValueError(f"HDU {number} holds no image. Choose another with 'hdu_indices', which counts from 1.")
    if hasattr(unit, "compression_type") and np.prod(unit.shape, dtype=float) > MAX_PIXELS:
        raise ValueError(f"HDU {number} unpacks to shape {unit.shape}, over the limit of {MAX_PIXELS:,} pixels.")
    return np.array(unit.data, unit.data.dtype.newbyteorder("="), order="C")


@Fits.kernel("cpu", "gpu")
def open_images(op: Fits) -> Dataset:
    if op.dtypes and len(op.dtypes) != len(op.hdu_indices):
        raise ValueError(f"'dtypes' has {len(op.dtypes)} items, but 'hdu_indices' has {len(op.hdu_indices)}.")
    return _Images(unlabelled_files(op))
