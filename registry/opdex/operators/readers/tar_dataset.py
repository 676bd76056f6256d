"""The data set of `readers.webdataset`: for each sample, the member that goes to each output."""

import array
import functools
import itertools
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from opdex.runtime import Batch, Context
from opdex.runtime.batch import Int64s

from . import tar_index
from .spans import UNKNOWN, SpanDataset, blaming, read_spans

if TYPE_CHECKING:
    from .webdataset import Webdataset

_MOST_EXTENSIONS_SHOWN = 20
_NO_MEMBER = (0, 0)


class Archives(SpanDataset):
    def __init__(self, op: "Webdataset") -> None:
        fold = str if op.case_sensitive_extensions else str.casefold
        choices = [{fold(one.strip().removeprefix(".")) for one in ext.split(";")} for ext in op.ext]
        self._outputs_for = functools.cache(
            lambda extension: [output for output, each in enumerate(choices) if fold(extension) in each]
        )
        self._op = op
        self._dtypes = op.dtypes or [np.dtype(np.uint8)] * len(op.ext)
        self._unpacked = tar_index.Unpacked()
        self._keys: list[str] = []
        self._first_lack = ""
        self.paths: list[str] = []
        spans, counts, sizes = array.array("q"), [], []
        for path, index_path in itertools.zip_longest(map(Path, op.paths), op.index_paths or ()):
            before = len(self._keys)
            with blaming(path):
                size = os.path.getsize(path)
                if index_path is None:
                    samples, is_unpacked = tar_index.scan_tar(path, self._unpacked, self._outputs_for)
                else:
                    samples, is_unpacked = tar_index.read_index(Path(index_path), path), False
                for sample in samples:
                    self._add(sample, spans)
            self.paths.append(self._unpacked.path if is_unpacked else str(path))
            sizes.append(UNKNOWN if is_unpacked else size)
            counts.append(len(self._keys) - before)
        if self._first_lack and not self._keys:
            raise ValueError(f"no sample has a member for every output. For example, {self._first_lack}")
        self._archives = np.arange(len(counts)).repeat(counts)
        self._file_sizes = np.array(sizes, np.int64)
        self._spans = np.frombuffer(spans, np.int64).reshape(-1, len(op.ext), 2)

    def _add(self, sample: tar_index.Sample, spans: "array.array[int]") -> None:
        chosen: dict[int, tar_index.Span] = {}
        for extension, span in sample.members.items():
            for output in self._outputs_for(extension):
                chosen.setdefault(output, span)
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
            spans.extend(chosen.get(output, _NO_MEMBER))

    def __len__(self) -> int:
        return len(self._keys)

    def locate(self, output: int, indices: Int64s) -> Int64s:
        rows = np.empty((len(indices), 4), np.int64)
        rows[:, 0] = archives = self._archives[indices]
        rows[:, 1:3] = self._spans[indices, output]
        rows[:, 3] = self._file_sizes[archives]
        return rows

    def is_plain_bytes(self, output: int) -> bool:
        return bool(self._dtypes[output] == np.uint8)

    def read(self, context: Context, output: int, indices: Int64s) -> Batch:
        return read_spans(context, self.paths, self.locate(output, indices), self._dtypes[output])

    def source(self, index: int) -> str:
        return f"{self._op.paths[self._archives[index]]}:{self._keys[index]}"
