"""Index files of tar archives, as DALI's ``wds2idx`` writes them, and holding them against their archive."""

import contextlib
import itertools
import os
import re
from typing import NamedTuple

import numpy as np

from opdex.runtime.data.batch import Int64s

from .tar_format import BLOCK, NAME_FIELD, SIZE_FIELD
from .tar_samples import Member, Members, members_from
from .text_files import text_lines

_HEAD = re.compile(r"v1\.(?P<minor>[12]) +(?P<samples>[0-9]{1,18})")
# An extension, an offset, a size and a name, or else the rest of the line.
# A name without an extension stands in for one.
_ENTRY = {
    "1": re.compile(r"(\S+) +([0-9]{1,18}) +([0-9]{1,18})()(?: +|$)|.+"),
    "2": re.compile(r"(.+?) +([0-9]{1,18}) +([0-9]{1,18}) +((?:.*?\.)??\1)(?: +|$)|.+"),
}
# How `tar --list` shows the bytes of a name that it takes to be unprintable.
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|\\)")


class Index(NamedTuple):
    """What it takes to check the members that an index lists."""

    path: str
    has_names: bool
    """Version 1.1 has only extensions, and its keys are made up."""
    borders: Int64s
    """Where the archive starts and where each listed file ends, in order. Headers start there."""

    def check(self, archive: str, member: Member, header: bytes = b"") -> None:
        """Refuse a member that is not where the index says, since another's bytes would be read for it.

        `header` is the block in front of it, which settles all but long names and unusual writers.
        """
        name, offset, size = f"{member.key}.{member.extension}", member.offset, member.size
        written = header[NAME_FIELD].rstrip(b"\0").removeprefix(b"./")
        if written == os.fsencode(name) and header[SIZE_FIELD].rstrip(b"\0 ") == b"%011o" % size:
            return
        with contextlib.suppress(ValueError):
            found = members_from(archive, int(self.borders[self.borders.searchsorted(offset) - 1]), offset).last()
            if found and (found if self.has_names else found._replace(key=member.key)) == member:
                return
        raise _bad_index(self.path, f"does not match the archive, which has no {name} of {size} bytes at byte {offset}")


def read_index(index_path: str, path: str, size: int) -> tuple[Members, Index] | None:
    """Return the members that an index lists, once it is known to reach the end of the archive's `size` bytes.

    Return nothing where the headers must be read after all. If a name comes twice, only they tell a corrected copy from
    an archive that was joined on. And for a long name in the GNU format, ``wds2idx`` writes the offset of the name.
    """
    lines = text_lines(index_path)
    head = _HEAD.fullmatch(next(lines, (0, ""))[1])
    if head is None:
        raise _bad_index(index_path, "does not start with a version and a count, such as 'v1.2 100'")
    rows = [_entries(index_path, head["minor"], *line) for line in lines]
    if len(rows) != int(head["samples"]):
        raise _bad_index(index_path, f"announces {head['samples']} samples, but lists {len(rows)}")
    has_names = head["minor"] == "2"
    names = [_unescaped(one[3] if has_names else f"{key}.{one[0]}") for key, row in enumerate(rows) for one in row]
    offsets, sizes = (np.array([int(one[column]) for row in rows for one in row], np.int64) for column in (1, 2))
    if ((offsets < BLOCK) | (offsets + sizes > size)).any():
        raise _bad_index(index_path, "does not match the archive, which is another one, or is truncated or compressed")
    index = Index(index_path, has_names, -(-np.sort(np.append(0, offsets + sizes)) // BLOCK) * BLOCK)
    is_long = np.array([len(os.fsencode(name)) > NAME_FIELD.stop for name in names], bool)
    if long_one := Members.among(list(itertools.compress(names, is_long)), offsets[is_long], sizes[is_long]).last():
        try:
            index.check(path, long_one)
        except ValueError:
            return None
    members = Members.among(names, offsets, sizes)
    if last := members.last():
        index.check(path, last)
    if (added := members_from(path, int(index.borders[-1]))).keys:
        name = f"{added.keys[0]}.{added.extensions[0]}"
        raise _bad_index(index_path, f"ends before {name}, which was added to the archive later")
    named = members.samples * len(members.extensions) + members.extension_numbers
    return (members, index) if np.diff(np.sort(named)).all() else None


def _entries(index_path: str, minor: str, number: int, line: str) -> list[tuple[str, str, str, str]]:
    entries = _ENTRY[minor].findall(line)
    if not entries[-1][1]:
        raise _bad_index(index_path, f"has something other than extensions, offsets and sizes on line {number}")
    return entries


def _unescaped(name: str) -> str:
    if "\\" not in name:
        return name
    return os.fsdecode(
        _ESCAPE.sub(lambda one: bytes([int(one[1], 8)]) if one[1].isdigit() else one[1], os.fsencode(name))
    )


def _bad_index(index_path: str, fault: str) -> ValueError:
    return ValueError(f"its index {index_path} {fault}. Make it again, or leave out 'index_paths'.")
