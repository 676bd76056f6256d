"""The data set of `readers.webdataset`: for each sample, the member that goes to each output."""

import array
import functools
import itertools
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from opdex.runtime import Batch, Context
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.archives import ArchiveDataset
from opdex.runtime.io.storage import ANY_VERSION, Files, Span, Version, map_paths, version_of
from opdex.runtime.kernel.structs import Table

from ..._shared.unread import BYTE, read_output
from .compressed import Unpacked
from .listing import blaming
from .tar_format import BLOCK
from .tar_index_file import Index, read_index
from .tar_samples import Member, Sample, scan_tar

if TYPE_CHECKING:
    from ..webdataset import Webdataset

_MOST_EXTENSIONS_SHOWN = 20
_NO_MEMBER = (0, 0)


class Archives(ArchiveDataset):
    def __init__(self, op: "Webdataset", archives: Sequence[str], index_paths: Sequence[str]) -> None:
        fold = str if op.case_sensitive_extensions else str.casefold
        choices = [{fold(one.strip().removeprefix(".")) for one in ext.split(";")} for ext in op.ext]
        self._outputs_for = functools.cache(
            lambda extension: [output for output, each in enumerate(choices) if fold(extension) in each]
        )
        self._op, self._archives = op, archives
        self._dtypes = op.dtypes or [BYTE] * len(op.ext)
        self._unpacked = Unpacked()
        self._keys: list[str] = []
        self._extensions: list[str] = []
        """That of each output of each sample, or "" where it has no member."""
        self._indexes: list[Index | None] = []
        self._first_lack = ""
        spans, counts, paths, versions, originals = array.array("q"), [], [], [], []
        opened = map_paths(self._open, archives, index_paths or itertools.repeat(""))
        for path, (samples, version, is_unpacked, index) in zip(archives, opened, strict=True):
            before = len(self._keys)
            with blaming(path):
                for sample in samples:
                    self._add(sample, spans)
            paths.append(self._unpacked.path if is_unpacked else path)
            versions.append(ANY_VERSION if is_unpacked else version)
            originals.append(version)
            self._indexes.append(index)
            counts.append(len(self._keys) - before)
        if self._first_lack and not self._keys:
            raise ValueError(f"no sample has a member for every output. For example, {self._first_lack}")
        offsets, sizes = np.frombuffer(spans, np.int64).reshape(-1, len(op.ext), 2).T
        self._spans = Span.table(offsets.shape, file=np.arange(len(counts)).repeat(counts), offset=offsets, size=sizes)
        """A row for each output."""
        self._is_unchecked = np.repeat([index is not None for index in self._indexes], counts)
        read = [self._spans, _headers_of(self._spans, self._is_unchecked)] if index_paths else [self._spans]
        super().__init__(
            Files(paths, versions), np.concatenate(read, dtype=Span.numpy_dtype), Files(archives, originals)
        )

    def _open(self, path: str, index_path: str) -> tuple[list[Sample], Version, bool, Index | None]:
        """Return an archive's samples, its version, whether it was unpacked, and its index."""
        with blaming(path):
            version = version_of(path)
            if indexed := index_path and read_index(index_path, path, version[0]):
                return indexed[0], version, False, indexed[1]
            samples, is_unpacked = scan_tar(path, version, self._unpacked, self._outputs_for)
            return samples, version, is_unpacked, None

    def _add(self, sample: Sample, spans: "array.array[int]") -> None:
        chosen: dict[int, str] = {}
        for extension in sample.members:
            for output in self._outputs_for(extension):
                chosen.setdefault(output, extension)
        outputs, behavior = range(len(self._dtypes)), self._op.missing_component_behavior
        if len(chosen) < len(outputs) and behavior != "empty":
            lacking = next(self._op.ext[output] for output in outputs if output not in chosen)
            present = ", ".join(map(repr, list(sample.members)[:_MOST_EXTENSIONS_SHOWN]))
            lack = f"sample {sample.key!r} has no member with the extension {lacking!r}. It has {present}."
            if behavior == "error":
                raise ValueError(f'{lack} Change \'ext\', or set missing_component_behavior to "skip" or "empty".')
            self._first_lack = self._first_lack or lack
            return
        self._keys.append(sample.key)
        for output in outputs:
            self._extensions.append(extension := sys.intern(chosen.get(output, "")))
            spans.extend(sample.members.get(extension, _NO_MEMBER))

    def __len__(self) -> int:
        return len(self._keys)

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        files, spans = self.files_for(indices), self._spans.take(indices, axis=1)
        if self._op.index_paths and self._is_unchecked[indices].any():
            for output, row in enumerate(spans):
                self._check_headers(op.context, files, output, indices, row)
            self._is_unchecked[indices] = False
        return tuple(
            read_output(op.context, output, files, spans[output], dtype) for output, dtype in enumerate(self._dtypes)
        )

    def _check_headers(self, context: Context, files: Files, output: int, indices: Int64s, spans: Table) -> None:
        """Hold the members that came from an index against the archive. A later change to it is noticed anyway."""
        blocks = _headers_of(spans, self._is_unchecked[indices])
        is_due = blocks["size"] > 0
        headers, rows, numbers = files.read(blocks, context.threads).samples, spans.tolist(), indices.tolist()

        def check(sample: int) -> None:
            number, (archive, offset, size) = numbers[sample], rows[sample]
            if is_due[sample] and (index := self._indexes[archive]):
                member = Member(
                    self._keys[number], self._extensions[number * len(self._dtypes) + output], (offset, size)
                )
                index.check(self._files.full_path(archive), member, headers[sample].tobytes())

        context.map(check, parallel=False)

    def source_info(self, index: int) -> str:
        archive, offset, _ = self._spans[0, index].tolist()
        return f"{self._op.paths[archive]}:{offset}:{self._keys[index]}.{self._extensions[index * len(self._dtypes)]}"

    def source(self, index: int) -> str:
        return f"{self._archives[self._spans[0, index]['file']]}:{self._keys[index]}"


def _headers_of(spans: Table, is_wanted: npt.NDArray[np.bool_]) -> Table:
    """Return the block in front of each member of the wanted samples, and empty spans for the others."""
    sizes = BLOCK * (is_wanted & (spans["offset"] > 0))
    return Span.table(spans.shape, file=spans["file"], offset=spans["offset"] - sizes, size=sizes)
