"""The lines of list files, manifests and indexes."""

import io
import re
from collections.abc import Iterator

import numpy as np

from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.storage import Location, open_file
from opdex.runtime.urls import without_secrets

SPACE = r"[^\S\n]"
"""Any white space within a line."""
# Where lists were joined, each has its byte-order mark.
_MARK = "\ufeff"
_BLOCK_SIZE = 1 << 18


def text_lines(path: Location) -> Iterator[tuple[int, str]]:
    """Yield the number and the stripped text of each line that is not blank."""
    for first, block in _blocks(path):
        yield from _lines(first, block)


def text_columns(path: Location, pattern: str, fault: str) -> Iterator[list[list[str]]]:
    """Yield for each group of a pattern its text in every line that is not blank, for some thousand lines at a time.

    The pattern takes no line break. A line that it does not match is an error, which `fault` words.
    """
    line = re.compile(rf"^{_MARK}*+{SPACE}*+{pattern}{SPACE}*+$", re.MULTILINE)
    for first, block in _blocks(path):
        # One call for many lines. It gives what lies before each match, and then the match's groups.
        parts, step = line.split(block), line.groups + 1
        if "".join(parts[::step]).strip():
            for number, text in _lines(first, block):
                if not re.fullmatch(pattern, text):
                    raise ValueError(f"{path}, line {number}: {without_secrets(text)[:200]!r} {fault}")
        yield [parts[group::step] for group in range(1, step)]


def integer_columns(path: Location, pattern: str, fault: str) -> Int64s:
    """Return all `text_columns` of a pattern whose groups are digits."""
    blocks = [np.array(columns, np.int64) for columns in text_columns(path, pattern, fault)]
    return np.hstack([np.empty((re.compile(pattern).groups, 0), np.int64), *blocks])


def _lines(first: int, block: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(block.split("\n"), first):
        if text := line.lstrip(_MARK).strip():
            yield number, text


def _blocks(path: Location) -> Iterator[tuple[int, str]]:
    """Yield runs of whole lines, each with the number of its first. So a large file that is no text fails early."""
    with io.TextIOWrapper(open_file(path), encoding="utf-8", errors="surrogateescape") as file:
        first = 1
        while block := file.read(_BLOCK_SIZE) + file.readline():
            if (zero := block.find("\0")) >= 0:
                number = first + block.count("\n", 0, zero)
                raise ValueError(f"{path} is not UTF-8 text: line {number} holds a zero byte. Save it as UTF-8.")
            yield first, block
            first += block.count("\n")
