"""Lists of files in CSV or TSV, as a spreadsheet or pandas saves them. They have a row for each file."""

import csv
import io
import itertools
import mimetypes
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from opdex.runtime.io.storage import Location, folder_of, open_file, prefix_of, storage_of
from opdex.schema.errors import did_you_mean

from .listing import NUMBER, Labels, blaming, label_array, listed_path, listed_paths

DELIMITERS = "\t;,|"

_MOST_ROWS_SEARCHED = 50
# No URL, since one in a caption must not be asked for.
_FILE_NAME = re.compile(r"(?!.*://).{1,250}\.[A-Za-z0-9]{2,5}")
_TRUTHS = {"true": "1", "false": "0"}
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+(?:[eE][-+]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
# Also what a spreadsheet shows for one, such as "1 234,5", "12%" or "$5".
_LIKE_A_NUMBER = re.compile(r"NaN|nan|[-+($€£ ]*[.,]?[0-9][0-9.,' \u00a0\u202f]*(?:[eE][-+]?[0-9]+)?[-%)$€£ \u00a0]*")


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table:
    """The column that names a file first has the paths, and the delimiter is the one that sets it apart.

    The nearest row above the files that names their column is the header. Other rows there are titles or units.
    """

    def __init__(self, path: Location, root: Location | None) -> None:
        self._path = path
        self._folder = folder_of(path) if root is None else prefix_of(root)
        try:
            with io.TextIOWrapper(open_file(path), encoding="utf-8-sig", newline="") as file:
                self._lines = file.readlines()
        except UnicodeDecodeError as error:
            raise ValueError(f'{path} is not UTF-8 text ({error.reason}). Save it as "CSV UTF-8".') from None
        first_line, delimiter, self._path_column = self._first_file()
        self._may_have_decimal_commas = delimiter != ","
        """Where commas separate, "1,2" in quotes is as likely to be two labels."""
        rows = self._all_rows(delimiter)
        # A missing file at the top is a row like the others, and must not pass for the header.
        suffixes = {self._suffix(row) for row in rows if row.line >= first_line} - {""}
        first = next(at for at, row in enumerate(rows) if row.line >= first_line or self._is_like(row, suffixes))
        fewest = min(2, len(rows[first].cells))
        above = [row.cells for row in rows[:first] if row.cell(self._path_column) and len(row.cells) >= fewest]
        self._header = above[-1] if above else []
        # Where lists were joined, each has its header.
        self._rows = [row for row in rows[first:] if row.cells != self._header]
        self._width = len(self._header) or max(len(row.cells) for row in self._rows)
        for row in self._rows:
            if len(row.cells) > self._width:
                count = f"it has {len(row.cells)} cells, but the header has {self._width}"
                raise self._error(row, f"{count}. Put double quotes around text with {delimiter!r} in it.")
            if not row.cell(self._path_column):
                raise self._error(row, "it names no file.")
        self.paths = listed_paths(self._folder, [row.cells[self._path_column] for row in self._rows])

    def column(self, name: int | str, texts: Sequence[int | str] = ()) -> Labels:
        """Return a column of numbers with an axis of one, or else of text. Those in `texts` are always text."""
        number = self._number_of(name)
        cells = [row.cell(number) for row in self._rows]
        values = [_TRUTHS.get(cell.lower(), cell).replace("\u2212", "-") for cell in cells]
        numbers = sum(bool(_LIKE_A_NUMBER.fullmatch(value)) for value in values)
        if number in map(self._number_of, texts) or 2 * numbers <= sum(map(bool, cells)):
            return np.array(cells, object)
        commas = list(filter(_DECIMAL_COMMA.fullmatch, values))
        if commas and self._may_have_decimal_commas and not all(map(_MAYBE_THOUSANDS.fullmatch, commas)):
            values = [value.replace(",", ".") if "." not in value else f"{value}?" for value in values]
        for row, cell, value in zip(self._rows, cells, values, strict=True):
            if not NUMBER.fullmatch(value) and value.lower() != "nan":
                shown = repr(cell) if cell else "empty"
                raise self._error(
                    row,
                    f"column {self._name_of(number)!r} holds numbers, but this cell is {shown}."
                    " Write a plain number such as 1234.5 or NaN, or name the column in 'text_columns'.",
                )
        with blaming(f"{self._path}, column {self._name_of(number)!r}"):
            return label_array(values)[:, None]

    def labels(self, texts: Sequence[int | str] = ()) -> Labels:
        """Return all that stands beside the paths: some numbers, or one text. With nothing there, labels count up."""
        # pandas writes its index first, in a column without a name.
        first = int(self._header[:1] == [""])
        numbers = [number for number in range(first, self._width) if number != self._path_column]
        columns = [self.column(number, texts) for number in numbers]
        if len(columns) > 1 and any(column.dtype == object for column in columns):
            names = list(map(self._name_of, numbers))
            raise ValueError(f"{self._path} has the columns {names} beside its paths. Choose some with 'columns'.")
        return np.hstack(columns) if columns else np.arange(len(self.paths), dtype=np.int32)[:, None]

    def _first_file(self) -> tuple[int, str, int]:
        """Return the line, the delimiter and the column of the first cell that names a file."""
        # A column of addresses that the files once came from must not be taken for them, nor be asked for.
        own = storage_of(self._folder)
        for line, delimiter, column, path in sorted(self._first_cells(), key=lambda one: storage_of(one[3]) is not own):
            if is_file(path):
                return line, delimiter, column
        raise ValueError(
            f"{self._path}: no cell in its first {_MOST_ROWS_SEARCHED} lines names a file that is there. Relative "
            f"paths start at {self._folder or './'}: give 'file_root' if that is wrong."
        )

    def _first_cells(self) -> Iterator[tuple[int, str, int, str]]:
        """Yield the line, the delimiter, the column and the path that each cell at the top may stand for."""
        for number, line in enumerate(self._lines[:_MOST_ROWS_SEARCHED], 1):
            start = line[: csv.field_size_limit()]
            splits = {one: next(csv.reader([start], delimiter=one, skipinitialspace=True)) for one in DELIMITERS}
            for delimiter in sorted(splits, key=lambda one: -len(splits[one])):
                for column, cell in enumerate(_stripped(splits[delimiter])):
                    if cell:
                        yield number, delimiter, column, listed_path(self._folder, cell)

    def _all_rows(self, delimiter: str) -> list[_Row]:
        try:
            return list(self._parsed(delimiter, csv.QUOTE_MINIMAL))
        except ValueError:
            if delimiter not in "\t|":
                raise
            return list(self._parsed(delimiter, csv.QUOTE_NONE))  # Programs write these without quoting.

    def _parsed(self, delimiter: str, quoting: int) -> Iterator[_Row]:
        reader = csv.reader(self._lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)  # type: ignore[arg-type]
        line = 1
        try:
            for cells in reader:
                if reader.line_num > line and any(self._holds_rows(cell, delimiter) for cell in cells):
                    raise csv.Error("they enclose the rows of other files")
                if cells := _stripped(cells):
                    yield _Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            fault = "a cell is too long, or its" if "limit" in str(error) else "its"
            raise self._error(_Row(line, []), f"{fault} double quotes do not match ({error}).") from None

    def _holds_rows(self, cell: str, delimiter: str) -> bool:
        """Tell whether a stray double quote has joined some lines into this cell."""
        lines = cell.splitlines()
        pieces = [piece.strip() for line in lines if delimiter in line for piece in line.split(delimiter)]
        names = filter(_FILE_NAME.fullmatch, pieces)
        return len(lines) > 1 and any(is_file(listed_path(self._folder, name)) for name in names)

    def _is_like(self, row: _Row, suffixes: set[str]) -> bool:
        """Tell whether a row seems to name a file: one of those that the other rows name, or any image or sound."""
        kind = mimetypes.types_map.get(self._suffix(row), "")
        return self._suffix(row) in suffixes or kind.startswith(("image/", "audio/"))

    def _suffix(self, row: _Row) -> str:
        return os.path.splitext(row.cell(self._path_column))[1].lower()

    def _name_of(self, number: int) -> int | str:
        return self._header[number] if self._header else number

    def _number_of(self, name: int | str) -> int:
        if isinstance(name, int):
            if not -self._width <= name < self._width:
                raise ValueError(f"{self._path} has {self._width} columns, so there is no column {name}.")
            return name % self._width
        found = [number for number, heading in enumerate(self._header) if heading == name] or [
            number for number, heading in enumerate(self._header) if heading.casefold() == name.casefold()
        ]
        if len(found) != 1:
            known = f"Its header is {self._header}." if self._header else "It has no header: count columns from 0."
            hint = "" if found else did_you_mean(name, self._header)
            raise ValueError(f"{self._path} has {len(found) or 'no'} columns named {name!r}. {known}{hint}")
        return found[0]

    def _error(self, row: _Row, problem: str) -> ValueError:
        return ValueError(f"{self._path}, line {row.line}: {problem}")


def is_file(path: str) -> bool:
    storage = storage_of(path)
    return storage.exists(path) and not storage.is_folder(path)


def _stripped(cells: list[str]) -> list[str]:
    """Return the cells without the spaces around each, and without the empty ones at the end."""
    stripped = [cell.lstrip("\ufeff").strip() for cell in reversed(cells)]
    return list(itertools.dropwhile(lambda cell: not cell, stripped))[::-1]
