"""The samples of a tar archive, and where their members lie: from its headers."""

import functools
import itertools
import os
import posixpath
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from opdex import _native
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.kept_index import kept_index
from opdex.runtime.io.storage import Version, open_file, read_at

from .compressed import OPENERS, PIECE_BYTES, SIGNS_OF_DAMAGE, Unpacked
from .listing import LITTER
from .tar_format import BLOCK, FILE, HARD_LINK, NO_STOP, SYMBOLIC_LINK, DamageError, Entries, entries_of, parts_of


class Member(NamedTuple):
    key: str
    extension: str
    offset: int
    size: int


class Members(NamedTuple):
    """The files that belong to samples, in the archive's order. Those that share a key need not be adjacent."""

    keys: list[str]
    """That of each sample."""
    extensions: list[str]
    """Each once."""
    entries: Int64s
    """For each member: which of the given files it is, the numbers of its sample and its extension, and its span."""
    samples: Int64s
    extension_numbers: Int64s
    offsets: Int64s
    sizes: Int64s

    @classmethod
    def among(cls, names: list[str], offsets: Int64s, sizes: Int64s) -> "Members":
        keys, extensions, rows = _native.formats.split_member_names(names, LITTER)
        entries, samples, numbers = rows.T
        return cls(keys, extensions, entries, samples, numbers, offsets[entries], sizes[entries])

    def last(self) -> Member | None:
        if not self.keys:
            return None
        key, extension = self.keys[self.samples[-1]], self.extensions[self.extension_numbers[-1]]
        return Member(key, extension, int(self.offsets[-1]), int(self.sizes[-1]))

    def chosen(self, is_wanted: Callable[[str], bool]) -> Int64s:
        """Return each sample's first member with a wanted extension, or -1. Of one that comes again, the last copy."""
        numbers = self.extension_numbers
        wanted = np.fromiter(map(is_wanted, self.extensions), bool)[numbers].nonzero()[0]
        samples = self.samples[wanted]
        firsts, lasts = np.full(len(self.keys), len(numbers)), np.full(len(self.keys), -1)
        np.minimum.at(firsts, samples, wanted)
        np.maximum.at(lasts, samples, np.where(numbers[wanted] == numbers[firsts[samples]], wanted, -1))
        return lasts


def scan_tar(path: str, version: Version, unpacked: Unpacked, is_wanted: Callable[[str], bool]) -> tuple[Members, bool]:
    """Return an archive's members, and whether their spans are in `unpacked` rather than in the archive."""
    # Spans in `unpacked` hold for this process only, so for a compressed archive the kept index is None.
    kept = kept_index("tar-2", path, version, lambda: _listed(path, None))
    listed = kept or _listed(path, unpacked)
    assert listed is not None
    (names, targets, *columns), counts = listed
    entries = Entries(names, targets, *(np.asarray(column, np.int64) for column in columns))
    files, sources = _files(entries, counts, is_wanted)
    names = list(map(names.__getitem__, files.tolist()))
    members = Members.among(names, entries.offsets[sources], entries.sizes[sources])
    if len(counts) > 1:
        members = _told_apart(members, np.arange(len(counts)).repeat(counts)[files[members.entries]])
    return members, kept is None


def _listed(path: str, unpacked: Unpacked | None) -> tuple[Entries, list[int]] | None:
    """Return the entries, and how many each archive has that the file joins. Or None, if it needs `unpacked`."""
    is_header = _native.formats.is_tar_header
    with open_file(path) as file:
        try:
            stream, head = file, read_at(file)(0, BLOCK)
            if not is_header(head) and head[:2] in OPENERS:
                if unpacked is None:
                    return None
                file.seek(0)
                stream = OPENERS[head[:2]](file)
                head = stream.read(BLOCK)
            if not is_header(head) and head != bytes(BLOCK):
                raise ValueError("it is not a tar archive, either plain or compressed with gzip, bzip2 or xz.")
            copy = functools.partial(_unpack, stream, unpacked) if unpacked else None
            entries = entries_of(read_at(stream), copy=copy)
            parts = parts_of(entries, stream.seek(0, os.SEEK_END), None if unpacked else read_at(file))
        except SIGNS_OF_DAMAGE as error:
            raise DamageError(error) from None
    return entries, [len(part.names) for part in parts]


def _unpack(stream: BinaryIO, unpacked: Unpacked, name: str, offset: int, size: int) -> int:
    """Copy a file's data, and return its offset in the copy."""
    stream.seek(offset)
    pieces = (stream.read(min(size - done, PIECE_BYTES)) for done in range(0, size, PIECE_BYTES))
    return unpacked.add(name, pieces, size)[0]


def members_from(path: str, start: int, stop: int = NO_STOP) -> Members:
    """Return the members of an archive that is not compressed, as far as `entries_of` goes. Links are left out."""
    with open_file(path) as file:
        entries = entries_of(read_at(file), start, stop)
    is_file = entries.kinds == FILE
    return Members.among(
        list(itertools.compress(entries.names, is_file)), entries.offsets[is_file], entries.sizes[is_file]
    )


def _files(entries: Entries, counts: list[int], is_wanted: Callable[[str], bool]) -> tuple[Int64s, Int64s]:
    """Return the entries that stand for files, and those that hold their data."""
    files = (entries.kinds == FILE).nonzero()[0]
    if len(files) == len(entries.names) or not np.isin(entries.kinds, (HARD_LINK, SYMBOLIC_LINK)).any():
        return files, files
    archives = itertools.starmap(range, itertools.pairwise(itertools.accumulate(counts, initial=0)))
    pairs = [pair for archive in archives for pair in _following_links(entries, archive, is_wanted)]
    files, sources = np.array(pairs, np.int64).reshape(-1, 2).T
    return files, sources


def _following_links(entries: Entries, archive: range, is_wanted: Callable[[str], bool]) -> Iterator[tuple[int, int]]:
    sources: dict[str, int] = {}
    pending: dict[str, tuple[int, str]] = {}
    for at, kind in zip(archive, entries.kinds[archive].tolist(), strict=True):
        name = entries.names[at].removeprefix("./")
        if kind == FILE:
            sources[name] = at
        elif kind in (HARD_LINK, SYMBOLIC_LINK):
            folder = posixpath.dirname(name) if kind == SYMBOLIC_LINK else ""
            target = posixpath.normpath(posixpath.join(folder, entries.targets[at]))
            if target not in sources:
                pending[name] = at, target
                continue
            sources[name] = sources[target]
        else:
            continue
        pending.pop(name, None)
        yield at, sources[name]
    for name, (at, target) in pending.items():
        if target in sources:
            yield at, sources[target]
        elif any(map(is_wanted, Members.among([name], entries.offsets, entries.sizes).extensions)):
            raise ValueError(f"{name} is a link to {target}, which is not in the archive. Pack it with --dereference.")


def _told_apart(members: Members, archives: Int64s) -> Members:
    """Joined archives may each count their keys from 0, so a key that comes with all its members again is new."""
    pairs = list(zip(archives.tolist(), members.samples.tolist(), strict=True))
    extensions_of: dict[tuple[int, int], set[int]] = {}
    for pair, extension in zip(pairs, members.extension_numbers.tolist(), strict=True):
        extensions_of.setdefault(pair, set()).add(extension)
    keys, samples, latest = list[str](), {}, dict[int, tuple[int, set[int]]]()
    for (archive, key), own in extensions_of.items():
        sample, earlier = latest.get(key, (0, set()))
        if not earlier or not (own < earlier or own.isdisjoint(earlier)):
            sample, earlier = len(keys), set()
            keys.append(members.keys[key])
        samples[archive, key], latest[key] = sample, (sample, earlier | own)
    return members._replace(keys=keys, samples=np.array([samples[pair] for pair in pairs], np.int64))
