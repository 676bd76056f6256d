"""The data set of `readers.webdataset`: for each sample, the member that goes to each output."""

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from opdex.runtime import Batch, Context
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.archives import ArchiveDataset
from opdex.runtime.io.files import Files
from opdex.runtime.io.spans import ANY_VERSION, Span
from opdex.runtime.io.storage import Version, map_paths, version_of
from opdex.runtime.kernel.structs import Table

from ..._shared.unread import BYTE, read_outputs
from .compressed import Unpacked
from .listing import blaming
from .tar_format import BLOCK
from .tar_index_file import Index, read_index
from .tar_samples import Member, Members, scan_tar

if TYPE_CHECKING:
    from ..webdataset import Webdataset

_MOST_EXTENSIONS_SHOWN = 20


class Archives(ArchiveDataset):
    def __init__(self, op: "Webdataset", archives: Sequence[str], index_paths: Sequence[str]) -> None:
        self._wishes = [_wish(ext, op.case_sensitive_extensions) for ext in op.ext]
        self._op, self._archives = op, archives
        self._dtypes = op.dtypes or [BYTE] * len(op.ext)
        self._unpacked = Unpacked()
        self._keys: list[str] = []
        self._indexes: list[Index | None] = []
        self._first_lack = ""
        counts, paths, versions, originals, taken = [], [], [], [], []
        opened = map_paths(self._open, archives, index_paths or itertools.repeat(""))
        for path, (members, version, is_unpacked, index) in zip(archives, opened, strict=True):
            keys, *columns = self._samples(path, members)
            self._keys += keys
            taken.append(columns)
            paths.append(self._unpacked.path if is_unpacked else path)
            versions.append(ANY_VERSION if is_unpacked else version)
            originals.append(version)
            self._indexes.append(index)
            counts.append(len(keys))
        if self._first_lack and not self._keys:
            raise ValueError(f"no sample has a member for every output. For example, {self._first_lack}")
        self._extensions, offsets, sizes = (np.concatenate(column, axis=1) for column in zip(*taken, strict=True))
        self._spans = Span.table(offsets.shape, file=np.arange(len(counts)).repeat(counts), offset=offsets, size=sizes)
        """Both have a row for each output. Where a sample has no member, they hold "" and an empty span."""
        self._is_unchecked = np.repeat([index is not None for index in self._indexes], counts)
        read = [self._spans, _headers_of(self._spans, self._is_unchecked)] if index_paths else [self._spans]
        super().__init__(
            Files(paths, versions), np.concatenate(read, dtype=Span.numpy_dtype), Files(archives, originals)
        )

    def _open(self, path: str, index_path: str) -> tuple[Members, Version, bool, Index | None]:
        """Return an archive's members, its version, whether it was unpacked, and its index."""
        with blaming(path):
            version = version_of(path)
            if indexed := index_path and read_index(index_path, path, version[0]):
                return indexed[0], version, False, indexed[1]
            members, is_unpacked = scan_tar(path, version, self._unpacked, self._is_wanted)
            return members, version, is_unpacked, None

    def _is_wanted(self, extension: str) -> bool:
        return any(wish(extension) for wish in self._wishes)

    def _samples(self, path: str, members: Members) -> tuple[list[str], npt.NDArray[Any], Int64s, Int64s]:
        """Return the keys of the samples to read, and the extension, the offset and the size for each output."""
        keys, chosen = members.keys, np.array(list(map(members.chosen, self._wishes)))
        has_member, behavior = chosen >= 0, self._op.missing_component_behavior
        if behavior != "empty" and not has_member.all():
            is_whole = np.logical_and.reduce(has_member)
            lack = self._lack(members, has_member, int(is_whole.argmin()))
            if behavior == "error":
                advice = 'Change \'ext\', or set missing_component_behavior to "skip" or "empty".'
                raise ValueError(f"{path}: {lack} {advice}")
            self._first_lack = self._first_lack or lack
            keys = list(itertools.compress(keys, is_whole))
            chosen, has_member = chosen[:, is_whole], has_member[:, is_whole]
        extensions = np.array(["", *members.extensions], object)[(members.extension_numbers[chosen] + 1) * has_member]
        return keys, extensions, members.offsets[chosen] * has_member, members.sizes[chosen] * has_member

    def _lack(self, members: Members, has_member: npt.NDArray[np.bool_], sample: int) -> str:
        lacking = self._op.ext[has_member[:, sample].argmin()]
        numbers = list(dict.fromkeys(members.extension_numbers[members.samples == sample].tolist()))
        present = ", ".join(repr(members.extensions[number]) for number in numbers[:_MOST_EXTENSIONS_SHOWN])
        return f"sample {members.keys[sample]!r} has no member with the extension {lacking!r}. It has {present}."

    def __len__(self) -> int:
        return len(self._keys)

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        files, spans = self.files_for(indices), self._spans.take(indices, axis=1)
        if self._op.index_paths and self._is_unchecked[indices].any():
            for output, row in enumerate(spans):
                self._check_headers(op.context, files, output, indices, row)
            self._is_unchecked[indices] = False
        return tuple(read_outputs(op.context, files, spans, self._dtypes))

    def _check_headers(self, context: Context, files: Files, output: int, indices: Int64s, spans: Table) -> None:
        """Hold the members that came from an index against the archive. A later change to it is noticed anyway."""
        blocks = _headers_of(spans, self._is_unchecked[indices])
        is_due = blocks["size"] > 0
        headers, rows, numbers = files.read(blocks, context.threads).samples, spans.tolist(), indices.tolist()

        def check(sample: int) -> None:
            number, (archive, offset, size) = numbers[sample], rows[sample]
            if is_due[sample] and (index := self._indexes[archive]):
                member = Member(self._keys[number], self._extensions[output, number], offset, size)
                index.check(self._files.full_path(archive), member, headers[sample].tobytes())

        context.map(check, parallel=False)

    def source_info(self, index: int) -> str:
        archive, offset, _ = self._spans[0, index].tolist()
        return f"{self._op.paths[archive]}:{offset}:{self._keys[index]}.{self._extensions[0, index]}"

    def source(self, index: int) -> str:
        return f"{self._archives[self._spans[0, index]['file']]}:{self._keys[index]}"


def _wish(ext: str, is_case_sensitive: bool) -> Callable[[str], bool]:
    """Return what tells whether an output takes an extension."""
    fold = str if is_case_sensitive else str.casefold
    choices = {fold(one.strip().removeprefix(".")) for one in ext.split(";")}
    return lambda extension: fold(extension) in choices


def _headers_of(spans: Table, is_wanted: npt.NDArray[np.bool_]) -> Table:
    """Return the block in front of each member of the wanted samples, and empty spans for the others."""
    sizes = BLOCK * (is_wanted & (spans["offset"] > 0))
    return Span.table(spans.shape, file=spans["file"], offset=spans["offset"] - sizes, size=sizes)
