"""What the readers of whole files share: the arguments that say which files, and the labels beside them."""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from opdex.runtime import Batch, Context, Dataset
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.files import FILES_AHEAD, Files
from opdex.runtime.io.reading import joined_stamps
from opdex.runtime.io.storage import under
from opdex.schema import Group, arg

from . import listing
from .row_values import Collator
from .table_list import DELIMITERS, Table, is_file


def root_argument() -> Any:
    return arg(
        "Folder to search for files at any depth or, with `files` or `file_list`, the folder that relative paths "
        "start at.",
        default=None,
    )


def list_argument() -> Any:
    return arg(
        "UTF-8 text file with one path on each line, or a CSV or TSV file with a column of paths. Without "
        "`file_root`, they start at the list's own folder.",
        default=None,
    )


def files_argument() -> Any:
    return arg("Paths of the files to read.", default=None, excludes="file_list")


def filter_argument(default: str) -> Any:
    doc = "Glob pattern that a file's name must match, in upper or lower case, when `file_root` is searched."
    return arg(doc, default=default)


class TableColumns(Group, title="Columns of a CSV or TSV list"):
    columns: list[int | str] | None = arg(
        "The column of `file_list` for each label, by its name in the header or its position from 0. Left out, there "
        "is one label: all the numbers beside the path, or the one text.",
        default=None,
        needs="file_list",
        since="0.2",
    )
    text_columns: list[int | str] = arg(
        "Columns that are text although they look like numbers, such as the digits in a picture.",
        default=[],
        needs="file_list",
        since="0.2",
    )


class Listed(NamedTuple):
    paths: list[str]
    labels: Sequence[listing.Labels] = ()
    """For each output, a row of numbers or a text for each path."""
    classes: tuple[str, ...] = ()


def unlabelled_files(op: Any) -> list[str]:
    """Return a reader's `files`, those of its `file_list`, or else those in `file_root` that match `file_filter`."""
    listing.check_source(op.file_root, op.file_list, op.files)
    if op.files is not None:
        return under(op.file_root, op.files)
    if op.file_list is not None:
        return _read_list(op.file_list, op.file_root, None).paths
    return listing.list_folder(op.file_root, [op.file_filter])


def labelled_files(
    op: Any,
    labels: Sequence[float] | None,
    file_filters: Sequence[str],
    dir_filters: Sequence[str] | None = None,
    *,
    case_sensitive: bool = False,
) -> Listed:
    """Return a reader's `files` with these labels, those of its `file_list`, or else those in its class folders."""
    listing.check_source(op.file_root, op.file_list, op.files)
    if op.files is not None:
        labels = range(len(op.files)) if labels is None else labels
        if len(labels) != len(op.files):
            raise ValueError(f"'files' has {len(op.files)} paths, but 'labels' has {len(labels)} labels.")
        return Listed(under(op.file_root, op.files), [listing.label_array(labels)[:, None]])
    if op.file_list is not None:
        return _read_list(op.file_list, op.file_root, op)
    found = listing.list_classes(op.file_root, file_filters, dir_filters, case_sensitive=case_sensitive)
    return Listed(found.paths, [found.labels[:, None]], found.classes)


def _read_list(path: Path, root: Path | None, labelled: TableColumns | None) -> Listed:
    """Return the files of a list, with their labels if `labelled` says how to read those."""
    if not (labelled and labelled.columns):
        if not os.fspath(path).lower().endswith((".csv", ".tsv")):
            return _plain_list(path, root, bool(labelled))
        # A plain list may have such a name too.
        with contextlib.suppress(ValueError):
            plain = _plain_list(path, root, bool(labelled))
            if _is_plain(plain):
                return plain
    table = Table(path, root)
    if labelled is None:
        return Listed(table.paths)
    texts = labelled.text_columns
    return Listed(table.paths, [table.column(name, texts) for name in labelled.columns or ()] or [table.labels(texts)])


def _plain_list(path: Path, root: Path | None, has_labels: bool) -> Listed:
    paths, columns = listing.read_list_file(path, root, ["label"] * has_labels)
    return Listed(paths, [listing.listed_labels(path, column)[:, None] for column in columns])


def _is_plain(listed: Listed) -> bool:
    """Tell whether the paths are what they seem, and not a header or the cells of a row."""
    doubtful = next(filter(re.compile(f"[{DELIMITERS}]").search, listed.paths), None)
    # Where each line ends in a label, the first is no header.
    first = None if listed.labels or not listed.paths else listed.paths[0]
    return all(map(is_file, filter(None, (doubtful, first))))


class ListedFiles(Dataset):
    """A sample is a file. Its labels are the outputs after the first."""

    parallel = has_stamps = True

    def __init__(self, listed: Listed) -> None:
        self.files = Files(listed.paths)
        self.samples_ahead = FILES_AHEAD * self.files.is_remote
        self._listed = listed

    def read_ahead(self, indices: Int64s) -> None:
        self.files.expect(indices)

    def __len__(self) -> int:
        return len(self._listed.paths)

    def labels_of(self, context: Context, indices: Int64s) -> list[Batch]:
        return [Collator().of_rows(context, labels.take(indices, axis=0)) for labels in self._listed.labels]

    def stamps(self, indices: Int64s, threads: int) -> Sequence[object]:
        labels = [listing.label_stamps(labels, indices) for labels in self._listed.labels]
        return joined_stamps(self.files.stamps(indices, threads), *labels)

    def whole_output(self, output: int) -> listing.Labels | None:
        return self._listed.labels[output - 1] if output and self._listed.labels else None

    def source(self, index: int) -> str:
        return self._listed.paths[index]

    def meta(self) -> Mapping[str, Any]:
        return {"classes": list(self._listed.classes)} if self._listed.classes else {}
