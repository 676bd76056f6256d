"""`readers.file`: the bytes of whole files."""

from pathlib import Path
from typing import Any

from opdex.operators._old_names import old_name
from opdex.runtime import Batch, Dataset
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.spans import whole_files
from opdex.runtime.io.storage import prefix_of
from opdex.schema import Output, Reader, arg

from .._shared.unread import read_output
from ._shared.listed_files import Listed, ListedFiles, TableColumns, files_argument, labelled_files, root_argument

_IMAGES = "jpg jpeg jpe jfif mpo png apng bmp gif webp avif tif tiff pnm ppm pgm pbm pfm jp2 j2k j2c jpc jpf jpx"
IMAGE_FILTERS = [f"*.{extension}" for extension in _IMAGES.split()]
_AUDIO = "wav wave rf64 w64 flac ogg oga opus mp3 mp2 m4a aac wma mka aif aiff aifc au snd caf sph nist voc"


class File(
    Reader, TableColumns, name="readers.file", since="0.1", aliases=[old_name("file_reader", class_name="FileReader")]
):
    """Read whole files, each with a label.

    The files come from `files`, from `file_list`, or else from the folder `file_root`. There, each subfolder is a
    class, numbered from 0 in the order of the names, and holds its files at any depth. The files of a folder
    without class folders all get label 0. Hidden files and folders, such as ``.DS_Store``, are skipped.
    ``reader_meta`` has the class folders' names under ``"classes"``.

    >>> reader = dynamic.readers.File(file_root="notes", file_filters=["*.txt"])
    >>> for contents, label in reader.next_epoch():
    ...     print(bytes(contents.tolist()), label.tolist())
    b'meow' [0]
    b'purr' [0]
    b'woof' [1]
    >>> reader.get_metadata()["classes"]
    ['cats', 'dogs']

    A list file gives any labels:

    >>> reader = dynamic.readers.File(file_list="notes/loudness.lst")
    >>> [label.tolist() for _, label in reader.next_epoch()]
    [[0.5], [-1.25], [3.0]]

    A CSV or TSV file may have several labels or a caption for each file:

    >>> _, legs, caption = dynamic.readers.File(file_list="notes/animals.csv", columns=["legs", "caption"])()
    >>> legs.tolist(), bytes(caption.tolist())
    ([4], b'A cat calls, twice')
    """

    axes = {"B": "bytes in this file", "L": "numbers or bytes of text in the label"}

    file_root: Path | None = root_argument()
    file_list: Path | None = arg(
        "UTF-8 text file with a path and a label on each line, separated by spaces or a tab. Paths may contain "
        "spaces. Without `file_root`, they start at the list's own folder. A file named ``*.csv`` or ``*.tsv``, or "
        "one that is read with `columns`, may be a table as a spreadsheet saves it.",
        default=None,
    )
    files: list[str | Path] | None = files_argument()
    labels: list[int | float] | None = arg(
        "The label of each of `files`. Left out, a file's label is its position in the list.",
        default=None,
        needs="files",
    )
    file_filters: list[str] = arg(
        "Glob patterns, one of which a file's name must match when `file_root` is searched.",
        default=[f"*.{extension}" for extension in f"{_IMAGES} {_AUDIO}".split()],
    )
    dir_filters: list[str] | None = arg(
        "Glob patterns, one of which a class folder's name must match. Only those folders are read and numbered.",
        default=None,
    )
    case_sensitive_filter: bool = arg(
        "Tell upper case from lower case in `file_filters` and `dir_filters`.", default=False
    )
    contents = Output("The file's bytes, not decoded.", dtype="uint8", shape="B")
    label = Output(
        "The file's label, or one of its `columns`. Whole numbers are int32 and others are float32, unless a label in "
        "the data set needs 64 bits to stay as it was written. Text is its UTF-8 bytes.",
        dtype="int32 | int64 | float32 | float64 | uint8",
        shape="1 | L",
        per="columns",
    )


class _Contents(ListedFiles):
    def __init__(self, listed: Listed, root: str) -> None:
        super().__init__(listed)
        self._root = root

    def source_info(self, index: int) -> str:
        return self.source(index).removeprefix(self._root)

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        return read_output(op.context, 0, self.files, whole_files(indices)), *self.labels_of(op.context, indices)


@File.kernel("cpu")
def open_files(op: File) -> Dataset:
    found = labelled_files(op, op.labels, op.file_filters, op.dir_filters, case_sensitive=op.case_sensitive_filter)
    return _Contents(found, prefix_of(op.file_root))
