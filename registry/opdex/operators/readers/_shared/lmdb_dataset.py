"""The values of LMDB databases as a data set, in the order of their keys."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from opdex import _native
from opdex.runtime import Batch
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.archives import ArchiveDataset
from opdex.runtime.io.files import Files
from opdex.runtime.io.kept_index import kept_index
from opdex.runtime.io.spans import Span
from opdex.runtime.io.storage import is_folder, open_file, prefix_of, read_at, version_of

from .listing import blaming


class Databases(ArchiveDataset):
    def __init__(self, paths: Sequence[str | Path], parse: Callable[[Any, Batch], Sequence[Batch]]) -> None:
        """`parse` gets the operator and a batch of values, and returns the outputs."""
        if not paths:
            raise ValueError("'path' is empty.")
        self._parse = parse
        names = [prefix_of(path) + "data.mdb" if is_folder(path) else path for path in map(str, paths)]
        versions = list(map(version_of, names))
        self._keys: list[str] = []
        """For each file, its keys in one piece, with a character for each byte."""
        tables = []
        for path, version in zip(names, versions, strict=True):
            with blaming(path):
                keys, rows = kept_index("lmdb-2", path, version, functools.partial(_index, path, version[0]))
            self._keys.append(keys)
            tables.append(np.asarray(rows, np.int64).reshape(-1, 4))
        rows, files = np.concatenate(tables), np.arange(len(names)).repeat(list(map(len, tables)))
        self._key_ranges = rows[:, :2].copy()
        self._spans = Span.table(len(files), file=files, offset=rows[:, 2], size=rows[:, 3])
        super().__init__(Files(names, versions), self._spans)

    def __len__(self) -> int:
        return len(self._spans)

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        records = self.files_for(indices).read(self._spans.take(indices), op.context.threads)
        return tuple(self._parse(op, records))

    def source(self, index: int) -> str:
        file, (start, stop) = self._spans[index]["file"], self._key_ranges[index].tolist()
        return f"{self._files.paths[file]}:{repr(self._keys[file][start:stop].encode('latin-1'))[2:-1]}"


def _index(path: str, size: int) -> tuple[str, Int64s]:
    with open_file(path) as file:
        keys, rows = _native.formats.lmdb_index(read_at(file), size)
    return keys.decode("latin-1"), rows
