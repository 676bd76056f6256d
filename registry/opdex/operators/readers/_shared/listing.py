"""Which files a reader reads, and their labels: from a folder, a list file or a list of names."""

import contextlib
import fnmatch
import itertools
import re
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.storage import (
    Folder,
    Location,
    folder_of,
    is_folder,
    map_paths,
    path_under,
    prefix_of,
    storage_of,
    under,
)

from .text_files import SPACE, text_columns

Labels = npt.NDArray[Any]

# What operating systems and file servers leave in folders, besides the names that start with a dot.
LITTER = frozenset(
    ["__MACOSX", "Thumbs.db", "desktop.ini", "lost+found", "@eaDir", "$RECYCLE.BIN", "System Volume Information"]
)
_chained = itertools.chain.from_iterable
_UNDECODED_BYTE = re.compile(r"[\udc80-\udcff]")
_WILDCARD = re.compile(r"[*?[]")
# As in shard-{000..127}.tar.
_NUMBER_RANGE = re.compile(r"\{([0-9]{1,6})\.\.([0-9]{1,6})\}")
NUMBER = re.compile(r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+")


class LabelledFiles(NamedTuple):
    paths: list[str]
    labels: Labels
    """One for each path."""
    classes: tuple[str, ...] = ()
    """The folder that each label stands for, where the labels come from folders."""


def without_litter(names: Iterable[str]) -> list[str]:
    """Leave out the files and folders that are hidden or are an operating system's own."""
    return [name for name in names if name[0] != "." and name not in LITTER]


def check_source(file_root: object, file_list: object, files: object, files_name: str = "files") -> None:
    if files is None and file_list is None and file_root is None:
        raise ValueError(f"say which files to read, with 'file_root', 'file_list' or {files_name!r}.")


@contextlib.contextmanager
def blaming(path: str) -> Iterator[None]:
    """Put a file's name in front of what goes wrong with it."""
    try:
        yield
    except (ValueError, OSError) as error:
        if getattr(error, "filename", None):
            raise
        raise ValueError(f"{path}: {error}") from error


def listed_path(prefix: str, name: str) -> str:
    """Return the path for a name out of a file. If that was written on Windows, its backslashes separate folders."""
    path = path_under(prefix, name)
    return path.replace("\\", "/") if "\\" in name and not storage_of(path).exists(path) else path


def listed_paths(prefix: str, names: Sequence[str]) -> list[str]:
    return [listed_path(prefix, name) for name in names] if "\\" in "".join(names) else under(prefix, names)


def list_folder(root: Location, file_filters: Sequence[str], *, case_sensitive: bool = False) -> list[str]:
    """Return the matching files at any depth: a folder's own files in order, then those of its subfolders."""
    paths = list(_chained(_walk(prefix_of(root), _matcher(file_filters, case_sensitive))))
    if not paths:
        raise _nothing_matches(root, file_filters)
    return paths


def expand(paths: Sequence[Location], file_filters: Sequence[str]) -> list[str]:
    """Return the files that some paths stand for. Each is a file, a glob pattern, a range or a folder to search."""
    named = [match for path in map(str, paths) for match in _named_by(path)]
    found = map_paths(lambda path: list_folder(path, file_filters) if is_folder(path) else [path], named)
    return [file for files in found for file in files]


def _named_by(path: str) -> list[str]:
    numbers = _NUMBER_RANGE.search(path)
    if not (numbers or _WILDCARD.search(path)) or storage_of(path).exists(path):
        return [path]
    if numbers:
        before, after, width = path[: numbers.start()], path[numbers.end() :], len(numbers[1])
        counted = range(int(numbers[1]), int(numbers[2]) + 1)
        matches = [match for number in counted for match in _named_by(f"{before}{number:0{width}}{after}")]
    else:
        matches = sorted(set(_glob(path)))
    if not matches:
        raise ValueError(f"nothing matches {path}.")
    return matches


def _glob(pattern: str) -> Iterator[str]:
    """Yield the paths that match. `**` stands for any number of folders."""
    wildcard = _WILDCARD.search(pattern)
    prefix = folder_of(pattern[: wildcard.start() if wildcard else None])
    yield from _matches_in(prefix, pattern[len(prefix) :].rstrip("/").split("/"))


def _matches_in(prefix: str, parts: list[str], above: tuple[Hashable, ...] = ()) -> Iterator[str]:
    name, *rest = parts
    matches, folder = _matcher([name], case_sensitive=True), _scan(prefix, bool)
    if folder.identity in above:  # A link back up the tree.
        return
    if not rest:
        yield from (prefix + one for one in filter(matches, folder.files + folder.folders))
        return
    if name == "**":
        yield from _matches_in(prefix, rest)
    for one in filter(matches, folder.folders):
        yield from _matches_in(f"{prefix}{one}/", parts if name == "**" else rest, (*above, folder.identity))


def list_classes(
    root: Location,
    file_filters: Sequence[str],
    dir_filters: Sequence[str] | None = None,
    *,
    case_sensitive: bool = False,
) -> LabelledFiles:
    """Return the matching files, each labelled with the rank of its top folder. In a flat folder the label is 0."""
    matches = _matcher(file_filters, case_sensitive)
    prefix = prefix_of(root)
    identity, beside, classes, _ = _scan(prefix, matches, has_classes=True)
    if dir_filters:
        beside, classes = [], list(filter(_matcher(dir_filters, case_sensitive), classes))
    groups = list(
        map_paths(
            lambda one: list(_chained(_walk(one, matches, (identity,)))), [f"{prefix}{name}/" for name in classes]
        )
    )
    paths = list(_chained(groups))
    if beside and paths:
        raise ValueError(
            f"{paths[0]} is in a class folder, but {prefix}{beside[0]} lies beside the class folders and has no "
            "label. Move it into one, or leave it out with a filter."
        )
    if beside:
        return LabelledFiles([prefix + name for name in beside], np.zeros(len(beside), np.int32))
    if not paths:
        raise _nothing_matches(root, file_filters, dir_filters)
    labels = np.arange(len(classes), dtype=np.int32).repeat([len(group) for group in groups])
    return LabelledFiles(paths, labels, tuple(classes))


def read_list_file(
    path: Location, root: Location | None, columns: Sequence[str] = (), optional: int = 0
) -> tuple[list[str], list[list[str]]]:
    """Return the paths of a list file, and for each of `columns` the number after each path.

    A line may leave out the last `optional` numbers, which are then empty. Relative paths start at `root` or, without
    one, at the list's own folder.
    """
    needed, number = len(columns) - optional, rf'(?:{NUMBER.pattern}|"{NUMBER.pattern}")(?!\S)'
    # A path takes as few words as it can, so that it leaves all numbers.
    pattern = rf"(\S++(?:{SPACE}++\S++)*?)" + needed * rf"{SPACE}++({number})" + optional * rf"{SPACE}*+({number}|)"
    fault = (
        f"does not end in a {' and a '.join(columns[:needed])}. "
        "Write the path, then a space or a tab, then a number such as 3 or -0.5."
    )
    prefix = folder_of(path) if root is None else prefix_of(root)
    paths, numbers = list[str](), [list[str]() for _ in columns]
    for names, *cells in text_columns(path, pattern, fault):
        paths += (listed := listed_paths(prefix, _unquoted(names)))
        if not "".join(names).isascii():
            _refuse_another_encoding(path, listed)
        for column, more in zip(numbers, cells, strict=True):
            column += map(sys.intern, _unquoted(more))  # Equal labels then share their memory.
    return paths, numbers


def listed_labels(path: Location, numbers: Sequence[str]) -> Labels:
    # Most lists have few labels, and many files for each.
    places = {number: place for place, number in enumerate(dict.fromkeys(numbers))}
    with blaming(str(path)):
        return label_array(list(places))[np.fromiter(map(places.__getitem__, numbers), np.intp, len(numbers))]


def label_array(values: Sequence[float | str]) -> Labels:
    """Return labels in the first of int32, int64, float32 and float64 that keeps each one as it was written."""
    if all(isinstance(value, int) or (isinstance(value, str) and value.lstrip("+-").isdigit()) for value in values):
        try:
            whole = np.fromiter(map(int, values), np.int64, len(values))
        except (OverflowError, ValueError):  # Python refuses to read thousands of digits.
            largest = max(map(str, values), key=lambda value: abs(float(value)))
            raise ValueError(f"the label {largest:.40} does not fit in 64 bits.") from None
        return whole.astype(np.int32) if (whole.astype(np.int32) == whole).all() else whole
    exact = np.array(values, np.float64)
    if np.isinf(exact).any():
        raise ValueError(f"the label {values[int(np.isinf(exact).argmax())]!s:.40} does not fit in 64 bits.")
    distinct = np.unique(exact[~np.isnan(exact)])
    with np.errstate(over="ignore"):
        narrow = distinct.astype(np.float32)
    is_kept = (narrow == distinct) | (narrow.astype(str).astype(np.float64) == distinct)
    return exact.astype(np.float32) if is_kept.all() else exact


def _refuse_another_encoding(list_path: Location, paths: Sequence[str]) -> None:
    """Bytes that are not UTF-8 are right only where the files' own names have them."""
    if (odd := next(filter(_UNDECODED_BYTE.search, paths), None)) and not storage_of(odd).exists(odd):
        shown = _UNDECODED_BYTE.sub("?", odd)
        raise ValueError(f"{list_path} is not UTF-8 text, and names {shown}, which does not exist. Save it as UTF-8.")


def _unquoted(cells: list[str]) -> list[str]:
    """Undo the quotes of a spreadsheet, or of "Copy as path" on Windows."""
    if '"' not in "".join(cells):
        return cells
    return [cell[1:-1].replace('""', '"') if cell[:1] == cell[-1:] == '"' else cell for cell in cells]


def _matcher(patterns: Sequence[str], case_sensitive: bool) -> Callable[[str], object]:
    if not patterns:
        raise ValueError('the list of file filters is empty. To read every file, give ["*"].')
    return re.compile("|".join(map(fnmatch.translate, patterns)), 0 if case_sensitive else re.IGNORECASE).match


def _scan(prefix: str, matches: Callable[[str], object], has_classes: bool = False) -> Folder:
    """Return the names of a folder's matching files and of its subfolders, in order."""
    identity, files, folders, dangling = storage_of(prefix).list(prefix)
    # A link may stand for a folder on a disk that is not mounted. Walking it is an error.
    folders += [name for name in dangling if not matches(name) and (has_classes or "." not in name)]
    return Folder(
        identity, sorted(without_litter(filter(matches, files + dangling))), sorted(without_litter(folders)), []
    )


def _walk(prefix: str, matches: Callable[[str], object], above: tuple[Hashable, ...] = ()) -> Iterator[list[str]]:
    """Yield the matching files of each folder."""
    folder = _scan(prefix, matches)
    if folder.identity in above:  # A link back up the tree.
        return
    yield [prefix + name for name in folder.files]
    for name in folder.folders:
        yield from _walk(f"{prefix}{name}/", matches, (*above, folder.identity))


def _nothing_matches(
    root: Location, file_filters: Sequence[str], dir_filters: Sequence[str] | None = None
) -> ValueError:
    folders = f" in a folder that matches {', '.join(dir_filters)}" if dir_filters else ""
    example = next(_chained(_walk(prefix_of(root), bool)), None)
    found = f"It has files such as {example}. Change the filter." if example else "It has no files."
    return ValueError(f"no file under {root}{folders} matches {', '.join(file_filters)}. {found}")


def label_stamps(labels: Labels, indices: Int64s) -> list[object]:
    """Return some samples' labels for `Dataset.stamps`. Their dtype follows from those of all samples."""
    return [(labels.dtype.str, label) for label in labels[indices].tolist()]
