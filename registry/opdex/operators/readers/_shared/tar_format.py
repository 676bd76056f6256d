"""The entries of a tar archive, whose headers csrc/formats/tar.h parses, and what the zeros between them mean."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opdex import _native
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.storage import ReadAt

BLOCK = 512
NAME_FIELD, SIZE_FIELD = slice(0, 100), slice(124, 136)
FILE, HARD_LINK, SYMBOLIC_LINK, _SPARSE = b"012S"
NO_STOP = 1 << 62

_END_MARK, _RECORD, _LARGEST_RECORD = 2 * BLOCK, 20 * BLOCK, 8192 * BLOCK
# Writers fill an archive up to a multiple of one of these: nothing, tar's own record, or one chosen with `tar -b`.
_USUAL_RECORDS = [
    BLOCK * blocks for blocks in (1, 20, 126, *range(100, 1001, 100), *(2**power for power in range(6, 14)))
]
_DISK_BLOCK = 4096
_COMPARED_ENTRIES = 8
_FEWEST_COUNTED = 3
_NUMBERED = re.compile(r"((?:.*/)?[^./]*?)([0-9]{1,18})\.[^/]*")


class DamageError(ValueError):
    def __init__(self, sign: object) -> None:
        super().__init__(f"the archive is truncated or damaged: {sign}.")


class Entries(NamedTuple):
    """An item for each entry. Its data has an offset and a size, and with its headers it has a start and an end."""

    names: list[str]
    targets: list[str]
    """What a link points to."""
    kinds: Int64s
    offsets: Int64s
    sizes: Int64s
    starts: Int64s
    ends: Int64s


def entries_of(
    read: ReadAt, start: int = 0, stop: int = NO_STOP, copy: Callable[[str, int, int], int] | None = None
) -> Entries:
    """Return the entries from `start` to the file's end, or to the first whose data starts at or after `stop`.

    `copy` gets each file's name, offset and size before anything later is read, and returns its new offset.
    """
    names, targets, rows = _native.formats.tar_index(read, start, stop, copy)
    entries = Entries(names, targets, *rows.T)
    if names and entries.kinds[-1] == _SPARSE:
        raise ValueError(f"{names[-1]} is stored as a sparse file. Pack the archive again without --sparse.")
    return entries


class Part(NamedTuple):
    """One of the archives that `cat` may have joined: entries up to `end`, and then zeros up to `stop`."""

    start: int
    end: int
    stop: int
    names: list[str]
    ends: Int64s


def parts_of(entries: Entries, size: int, read: ReadAt | None) -> list[Part]:
    """Return the archives in `size` bytes, and refuse zeros that seem to stand for lost entries.

    `read` is for looking back at the data, which a compressed stream cannot do cheaply.
    """
    parts, start, end, first = [], 0, 0, 0
    is_after_zeros = entries.starts > np.append(0, entries.ends)[:-1]
    for after in [*is_after_zeros.nonzero()[0].tolist(), len(entries.names)]:
        end = int(entries.ends[after - 1]) if after else 0
        stop = int(entries.starts[after]) if after < len(entries.names) else size
        parts.append(Part(start, end, stop, entries.names[first:after], entries.ends[first:after]))
        start, first = stop, after
    if size < end + BLOCK:
        raise DamageError("it breaks off without the zero blocks that end a tar")
    record = min(math.gcd(*(part.stop - part.start for part in parts)), _LARGEST_RECORD)
    share_a_record = all(_END_MARK <= part.stop - part.end < _END_MARK + record for part in parts)
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        if not _is_intact(part, following, share_a_record, read):
            raise DamageError(
                f"bytes {part.end} to {part.stop} are all zero, where members seem to be missing. "
                "If none are, pack it again"
            )
    return parts


def _is_intact(part: Part, following: Part | None, share_a_record: bool, read: ReadAt | None) -> bool:
    """Tell whether a part's zeros are padding. Lost blocks can be the very same bytes, so this goes by signs."""
    if following is None and part.stop - part.end <= _END_MARK + _RECORD:
        return True
    is_usual = part.stop - part.start in _usual_sizes(part.end - part.start)
    if not (is_usual or share_a_record):
        return False
    # Disks and downloads lose whole blocks, and an unfinished download has the size of an ordinary archive.
    may_be_lost = part.stop % _DISK_BLOCK == 0 if following else (part.stop - part.start) % _RECORD == 0
    if following and (skips := _counting_skips(part, following.names[0])) is not None:
        return not skips or (is_usual and not may_be_lost)
    if part.end % _DISK_BLOCK == 0:
        return not may_be_lost or (is_usual and following is None)
    return not (may_be_lost and read and _is_last_entry_zeroed(part, read))


def _usual_sizes(size: int) -> list[int]:
    """Return the sizes that writers give an archive whose entries take up `size` bytes."""
    filled = {record: -(-(size + _END_MARK) // record) * record for record in _USUAL_RECORDS}
    # `tar -A` copies an archive with its zeros, and then fills up once more.
    return [*filled.values(), filled[_RECORD] + _RECORD]


def _is_last_entry_zeroed(part: Part, read: ReadAt) -> bool:
    """Tell whether the zeros start inside the last entry, on the edge of a disk block, and those before end in none."""

    def is_zero(start: int, end: int) -> bool:
        return not any(read(start, end - start))

    others = part.ends[-_COMPARED_ENTRIES:-1].tolist()
    is_odd = bool(others) and not any(is_zero(end - BLOCK, end) for end in others)
    return is_odd and is_zero(part.end - part.end % _DISK_BLOCK, part.end)


def _counting_skips(part: Part, following: str) -> bool | None:
    """Tell whether keys that count up skip numbers that would fit into a part's zeros. Other keys give None."""
    if not part.names:
        return True
    last, after = _NUMBERED.fullmatch(part.names[-1]), _NUMBERED.fullmatch(following)
    if not last or not after:
        return None
    before = map(_NUMBERED.fullmatch, part.names)
    numbers, number = {int(found[2]) for found in before if found and found[1] == last[1]}, int(after[2])
    if after[1] == last[1] and number - int(last[2]) in (0, 1):
        return False
    if len(numbers) < _FEWEST_COUNTED or numbers != set(range(int(last[2]) + 1)[-len(numbers) :]):
        return None
    return min(numbers) < number <= max(numbers) + 1 + (part.stop - part.end) // BLOCK
