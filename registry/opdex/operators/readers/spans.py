"""Reading a batch of byte ranges from files, in one native call.

A span is a row of four numbers: a position in a list of paths, an offset, a size, and the size that the file must
still have, which may be `UNKNOWN`. A row with only the position stands for the whole file, whatever its size.
"""

import abc
import contextlib
import copy
import os
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from opdex import _native
from opdex.runtime import Batch, Context, Dataset
from opdex.runtime.batch import Int64s

UNKNOWN = -1

_BYTE = np.dtype(np.uint8)


def whole_files(positions: Int64s) -> Int64s:
    """Return the spans that cover some files of a list."""
    return np.ascontiguousarray(positions, np.int64)[:, None]


def read_spans(context: Context, paths: Sequence[str], spans: Int64s, dtype: np.dtype[Any] = _BYTE) -> Batch:
    """Return each span's bytes as a sample, in host memory."""
    batch: Batch = _native.readers.read_spans(paths, spans, dtype, context.threads)
    return batch


def read_files(context: Context, paths: Sequence[str]) -> Batch:
    """Return each file's bytes as a sample, in host memory."""
    return read_spans(context, paths, whole_files(np.arange(len(paths))))


@contextlib.contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put a file's name in front of what goes wrong with it."""
    try:
        yield
    except (ValueError, OSError) as error:
        if getattr(error, "filename", None):
            raise
        raise ValueError(f"{os.fspath(path)}: {error}") from error


class SpanDataset(Dataset):
    """A data set with outputs that are spans of `paths`, which a decoder may read by itself to save a copy."""

    paths: list[str]
    _unread: frozenset[int] = frozenset()

    @abc.abstractmethod
    def locate(self, output: int, indices: Int64s) -> Int64s:
        """Return the spans of one output."""

    def is_plain_bytes(self, output: int) -> bool:
        """Tell whether an output is its spans' bytes and nothing else."""
        return True

    def read(self, context: Context, output: int, indices: Int64s) -> Batch:
        return read_spans(context, self.paths, self.locate(output, indices))

    def leaving_unread(self, output: int) -> Self:
        """Return the data set with one output holding the bytes of its spans' rows, for `unread_spans`."""
        twin = copy.copy(self)
        twin._unread = self._unread | {output}
        return twin

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        return tuple(
            Batch.from_array(self.locate(output, indices).view(np.uint8))
            if output in self._unread
            else self.read(op.context, output, indices)
            for output in range(len(op.context.outputs))
        )


def unread_spans(batch: Batch) -> Int64s:
    """Return the spans in an output that was left unread."""
    spans: Int64s = batch.as_array().view(np.int64)
    return spans
