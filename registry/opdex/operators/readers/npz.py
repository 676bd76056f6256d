"""`readers.npz`: arrays from `.npz` files."""

import io
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from opdex.runtime import Batch, Dataset
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.spans import held, whole_files
from opdex.runtime.io.storage import open_file
from opdex.schema import Output, Reader, arg
from opdex.schema.errors import did_you_mean

from .._shared.npy import arrays_in
from ._shared.listed_files import (
    Listed,
    ListedFiles,
    files_argument,
    filter_argument,
    list_argument,
    root_argument,
    unlabelled_files,
)


class Npz(Reader, name="readers.npz", since="0.2"):
    """Read some arrays from each of many ``.npz`` files, as ``np.savez`` and ``np.savez_compressed`` write them.

    Each file is one sample. The arrays are those that `readers.numpy` takes, and nothing is ever unpickled. For one
    file that holds all samples, use `readers.dataset` with ``dataset=np.load(path)``.

    >>> image, label = dynamic.readers.Npz(file_root="records/pairs", keys=["image", "label"])()
    >>> image.shape, label.tolist()
    ((3, 4), 0)
    """

    keys: list[str] = arg('The name of each output\'s array. Those that were saved without one are ``"arr_0"`` and on.')
    file_root: Path | None = root_argument()
    file_list: Path | None = list_argument()
    files: list[str | Path] | None = files_argument()
    file_filter: str = filter_argument("*.npz")
    array = Output("One array, with its stored dtype, in native byte order and C layout.", shape="...", per="keys")


class _Archives(ListedFiles):
    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        context, files = op.context, self.files
        # A remote file is fetched whole and ahead of time, since each look into it would be a wait.
        fetched = files.read(whole_files(indices), context.threads).samples if files.is_remote else None

        def opened(sample: int) -> BinaryIO:
            return io.BytesIO(fetched[sample]) if fetched else open_file(files.full_path(indices[sample]))

        members = context.map(lambda sample: _members(opened(sample), op.keys))
        return tuple(arrays_in(context, held(Batch.from_samples(each))).loaded() for each in zip(*members, strict=True))


def _members(file: BinaryIO, keys: list[str]) -> list[Any]:
    """Return the bytes of some members. The others are not read."""
    try:
        with file, zipfile.ZipFile(file) as archive:
            names = {name.removesuffix(".npy"): name for name in archive.namelist()}
            for key in keys:
                if key not in names:
                    raise ValueError(f"it has no array {key!r}, but {list(names)}.{did_you_mean(key, names)}")
            return [np.frombuffer(archive.read(names[key]), np.uint8) for key in keys]
    except RuntimeError as error:  # A password, or a way of packing that NumPy never writes.
        raise ValueError(f"it cannot be unpacked ({error}).") from None
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OverflowError, UnicodeError) as error:
        raise ValueError(f"it is damaged, cut short or no .npz file ({error}).") from error


@Npz.kernel("cpu")
def open_archives(op: Npz) -> Dataset:
    return _Archives(Listed(unlabelled_files(op)))
