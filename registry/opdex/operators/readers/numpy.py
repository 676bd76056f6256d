"""`readers.numpy` and `decoders.numpy`: arrays from `.npy` files."""

from pathlib import Path
from typing import Any

import numpy as np

from opdex.runtime import Dataset
from opdex.schema import Alias, Deprecated, Output, Reader, arg

from . import listing


class Numpy(
    Reader,
    name="readers.numpy",
    since="0.1",
    aliases=[Alias("numpy_reader", Deprecated("0.1"), class_name="NumpyReader")],
):
    """Read arrays from ``.npy`` files.

    >>> reader = dynamic.readers.Numpy(file_root="arrays")
    >>> (first,) = next(reader.next_epoch())
    >>> first.shape
    (3, 4)
    """

    file_root: Path | None = arg(
        "Folder to search for files or, with `files` or `file_list`, the folder that relative paths start at.",
        default=None,
    )
    file_list: Path | None = arg("UTF-8 text file with one path on each line.", default=None)
    files: list[str | Path] | None = arg("Paths of the files to read.", default=None)
    file_filter: str = arg("Glob pattern that a file's name must match when `file_root` is searched.", default="*.npy")
    array = Output("The array, with the file's dtype, in native byte order and C layout.", shape="...")


class _Arrays(Dataset):
    def __init__(self, paths: list[str]) -> None:
        self._paths = paths

    def __len__(self) -> int:
        return len(self._paths)

    def load(self, op: Any, index: int) -> Any:
        return np.load(self._paths[index])

    def source(self, index: int) -> str:
        return self._paths[index]


@Numpy.kernel("cpu", "gpu")
def open_arrays(op: Numpy) -> Dataset:
    listing.chosen_source(op.file_root, op.file_list, op.files)
    if op.files is not None:
        return _Arrays(listing.under(op.file_root, op.files))
    if op.file_list is not None:
        return _Arrays([line.path for line in listing.read_list_file(op.file_list, op.file_root)])
    assert op.file_root is not None
    return _Arrays(listing.list_folder(op.file_root, [op.file_filter]))
