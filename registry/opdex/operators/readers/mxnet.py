"""`readers.mxnet`: images and labels from MXNet's RecordIO files."""

import itertools
import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from opdex import _native
from opdex.operators._old_names import old_name
from opdex.runtime import Batch, Context, Dataset, SampleError
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.archives import ArchiveDataset
from opdex.runtime.io.files import Files
from opdex.runtime.io.reading import joined_stamps
from opdex.runtime.io.spans import Span
from opdex.runtime.io.storage import map_paths, open_file, read_at, version_of
from opdex.runtime.kernel import any_of
from opdex.runtime.kernel.structs import Table
from opdex.schema import Output, Reader, arg

from ._shared.text_files import SPACE, integer_columns, text_lines

_INDEX_LINE = rf"\S++{SPACE}++([0-9]{{1,18}}+)"


class MXNet(
    Reader,
    name="readers.mxnet",
    since="0.1",
    aliases=[old_name("mxnet_reader", class_name="MXNetReader")],
):
    """Read images and labels from MXNet's RecordIO files, as ``im2rec`` writes them.

    The records that the index lists are read, in the order that they have in the files.

    >>> reader = dynamic.readers.MXNet(path=["records/notes.rec"], index_path=["records/notes.idx"])
    >>> [(bytes(data.tolist()), label.tolist()) for data, label in reader.next_epoch()]
    [(b'meow', [0.0]), (b'purr', [1.0]), (b'woof', [2.0])]
    """

    axes = {"B": "bytes in this image", "L": "labels of this record"}

    path: list[str | Path] = arg("Paths of the ``.rec`` files.")
    index_path: list[str | Path] | None = arg(
        "Text files with a key and a byte offset on each line: one for each of `path`, or a single one whose offsets "
        "run through all of them in turn. Left out, each file's index has its name with the suffix ``.idx``.",
        default=None,
    )
    image = Output("The record's data, usually an encoded image.", dtype="uint8", shape="B")
    label = Output("The record's labels, usually one.", dtype="float32", shape="L")


class _Records(ArchiveDataset):
    """Offsets count through all files in turn, since a large file may have been cut into several at any byte."""

    def __init__(self, paths: Sequence[str | Path], index_paths: Sequence[str | Path]) -> None:
        versions = list(map_paths(version_of, list(map(str, paths))))
        self._files = Files(list(map(str, paths)), versions)
        self._ends = self._files.versions["size"].cumsum()
        self._beginnings = self._ends - self._files.versions["size"]
        ends = self._ends[-len(index_paths) :].tolist()
        indexed = zip(index_paths, [0, *ends], ends, strict=False)
        offsets = [start + _offsets(path, end - start) for path, start, end in indexed]
        starts = np.concatenate(offsets)
        stops = np.concatenate([np.append(each, end)[1:] for each, end in zip(offsets, ends, strict=True)])
        for index_path, listed, start, end in zip(index_paths, offsets, [0, *ends], ends, strict=False):
            # An index that leaves out records here and there is a selection, which MXNet allows.
            if (
                (after := self._after(listed[-1])) < end
                and self._after(after) > after
                and self._has_no_gap(start, listed)
            ):
                raise ValueError(
                    f"{index_path} lists {len(listed)} records, but more follow them in the record file. It was made "
                    "before those were added, or is truncated. Make it again."
                )
        self._first_parts, self._sizes = self._spans(starts, stops), stops - starts
        super().__init__(self._files, self._first_parts)

    def _after(self, offset: int) -> int:
        """Return where the record at an offset ends, or the offset if none starts there."""
        end: int = _native.formats.recordio_end(self._read_at, offset)
        return end

    def _read_at(self, offset: int, count: int) -> bytes:
        found = b""
        while len(found) < count and (at := offset + len(found)) < self._ends[-1]:
            ((file, start, size),) = self._spans(np.array([at]), np.array([offset + count])).tolist()
            with open_file(self._files.paths[file]) as records:
                found += read_at(records)(start, size).ljust(size)
        return found

    def _has_no_gap(self, start: int, listed: Int64s) -> bool:
        """Tell whether records follow each other from `start`, by a sample of them."""
        pairs = list(itertools.pairwise(listed.tolist()))
        return listed[0] == start and all(self._after(one) == two for one, two in pairs[:: len(pairs) // 1000 + 1])

    def __len__(self) -> int:
        return len(self._sizes)

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        spans, sizes, files = self._first_parts.take(indices), self._sizes[indices], self.files_for(indices)
        if any_of(spans["size"] < sizes):
            starts = self._beginnings[spans["file"]] + spans["offset"]
            records = self._joined(op.context, files, starts, starts + sizes)
        else:
            records = files.read(spans, op.context.threads)
        return tuple(_native.formats.parse_image_records(records))

    def stamps(self, indices: Int64s, threads: int) -> Sequence[object]:
        # A record may run on into the next files.
        files = self._files.stamps(np.arange(len(self._ends)), threads)
        spans, sizes = self._first_parts[indices], self._sizes[indices]
        lasts = self._ends.searchsorted(self._beginnings[spans["file"]] + spans["offset"] + sizes)
        touched = [files[first : last + 1] for first, last in zip(spans["file"].tolist(), lasts.tolist(), strict=True)]
        return joined_stamps([None if None in each else each for each in touched], spans.tolist(), sizes.tolist())

    def _spans(self, starts: Int64s, stops: Int64s) -> Table:
        """Return the part of each range that lies in the file where it starts."""
        files = self._ends.searchsorted(starts, "right")
        offsets, sizes = starts - self._beginnings[files], np.minimum(stops, self._ends[files]) - starts
        return Span.table(len(files), file=files, offset=offsets, size=sizes)

    def _joined(self, context: Context, files: Files, starts: Int64s, stops: Int64s) -> Batch:
        """Return records of which some run on into the next file."""
        ends = self._ends
        cuts = [np.union1d(pair, ends[(pair[0] < ends) & (ends < pair[1])]) for pair in zip(starts, stops, strict=True)]
        spans = self._spans(np.concatenate([each[:-1] for each in cuts]), np.concatenate([each[1:] for each in cuts]))
        try:
            pieces = files.read(spans, context.threads)
        except SampleError as error:
            owners = [sample for sample, each in enumerate(cuts) for _ in each[1:]]
            raise SampleError({owners[piece]: cause for piece, cause in error.causes.items()}) from None
        sizes = stops - starts
        return Batch.from_buffer(np.concatenate(pieces.samples), sizes[:, None], sizes.cumsum() - sizes)

    def source(self, index: int) -> str:
        file, offset, _ = self._first_parts[index].tolist()
        return f"{self._files.paths[file]}:{offset}"


def _offsets(index_path: str | Path, size: int) -> Int64s:
    (offsets,) = integer_columns(index_path, _INDEX_LINE, "is not a key and a byte offset.")
    if not len(offsets):
        raise ValueError(f"{index_path} lists no records.")
    if offsets[last := int(offsets.argmax())] >= size:
        number, _ = next(itertools.islice(text_lines(index_path), last, None))
        raise ValueError(
            f"{index_path}, line {number}: a record starts at byte {offsets[last]}, but there are only {size}. "
            "The record file is truncated, or the index belongs to another."
        )
    ordered: Int64s = np.sort(offsets)
    return ordered[np.diff(ordered, prepend=-1) > 0]


@MXNet.kernel("cpu")
def open_records(op: MXNet) -> Dataset:
    if not op.path:
        raise ValueError("'path' is empty.")
    index_paths = op.index_path or [posixpath.splitext(path)[0] + ".idx" for path in op.path]
    if len(index_paths) not in (1, len(op.path)):
        raise ValueError(f"'index_path' has {len(index_paths)} items. Give one, or one for each of 'path'.")
    return _Records(op.path, index_paths)
