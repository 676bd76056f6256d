"""The data set of `readers.parquet`, whose blocks are the row groups."""

import contextlib
import hashlib
import re
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import numpy.typing as npt

from opdex.runtime import Batch, Context, require
from opdex.runtime.call.eager import get_num_threads
from opdex.runtime.data.batch import Int64s
from opdex.runtime.device.threads import parallel_map
from opdex.runtime.io.files import Files
from opdex.runtime.io.reading import joined_stamps
from opdex.runtime.io.storage import Version, folder_of, is_folder, map_paths, open_file, prefix_of, under, version_of
from opdex.runtime.sampling.once import computed_once
from opdex.runtime.urls import is_url
from opdex.schema.errors import did_you_mean

from . import listing
from .arrow_columns import Column, Form, common_form, is_file_type, pa, to_column
from .block_dataset import BlockDataset, BlockRows

if TYPE_CHECKING:
    from ..parquet import Parquet

pq = require("pyarrow.parquet", "parquet")

_FILTERS = ["*.parquet", "*.parq", "*.pq"]
_PARTITION = re.compile(r"([^/=]+)=([^/]*)(?=/)")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_INDEX_BYTES = 16
"""What a `Column` adds to each row."""


class _Location(NamedTuple):
    """Where a file has one of the reader's columns."""

    root: str
    steps: list[str]
    stored: str
    """It and those whose names start with it are the stored columns to read."""
    has_paths: bool = False
    """A row without bytes may name a file."""


class _Group(NamedTuple):
    """One output of a row group."""

    column: Column
    paths: Column | None = None


class _File:
    def __init__(self, path: str, partitions: dict[str, int | str | None], names: Sequence[str]) -> None:
        self.path = path
        self.partitions = partitions
        self._names = names
        with _blaming(path):
            self.version: Version = version_of(path)
            with open_file(path) as file:
                opened = pq.ParquetFile(file)
            self.metadata, self._schema = opened.metadata, opened.schema_arrow
            self._locations = list(map(self._locate, names))

    def _locate(self, name: str) -> _Location:
        known = [*self._schema.names, *self.partitions]
        # A column's own name may have dots.
        root = max((one for one in known if f"{name}.".startswith(f"{one}.")), key=len, default=None)
        if root is None:
            raise ValueError(f"there is no column {name!r}. It has {known}.{did_you_mean(name, known)}")
        steps = name[len(root) :].split(".")[1:]
        kind, depth = self._schema.field(root).type if root in self._schema.names else pa.null(), 0
        while not is_file_type(kind) and depth < len(steps) and pa.types.is_struct(kind):
            if kind.get_field_index(steps[depth]) < 0:
                break
            kind, depth = kind.field(steps[depth]).type, depth + 1
        has_paths = is_file_type(kind) and steps[depth:] in ([], ["bytes"])
        stored = ".".join([root, *steps[:depth]])
        return _Location(root, steps[:depth] if has_paths else steps, stored, has_paths)

    def may_name_files(self) -> bool:
        """Tell whether a row may have the path of another file in place of bytes."""
        schema, wanted = self.metadata.schema, {f"{one.stored}.bytes" for one in self._locations if one.has_paths}
        leaves = [leaf for leaf in range(len(schema)) if schema.column(leaf).path in wanted]
        groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        found = [group.column(leaf).statistics for group in groups for leaf in leaves]
        return len(leaves) < len(wanted) or any(one is None or one.null_count != 0 for one in found)

    def group_bytes(self) -> int:
        """Return about how much memory the columns of all row groups take."""
        schema, starts = self.metadata.schema, tuple(f"{one.stored}." for one in self._locations)
        leaves = [leaf for leaf in range(len(schema)) if f"{schema.column(leaf).path}.".startswith(starts)]
        groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        chunks = [group.column(leaf) for group in groups for leaf in leaves]
        # Numbers that are stored as runs or as indices into a dictionary take more once they are read.
        unpacked = sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for chunk in chunks)
        return int(unpacked + _INDEX_BYTES * len(self._locations) * self.metadata.num_rows)

    def without_rows(self) -> list[_Group]:
        with _blaming(self.path):
            table = pa.Table.from_arrays([pa.nulls(0, one.type) for one in self._schema], self._schema.names)
            return self._outputs(table, None, dict.fromkeys(range(len(self._names)), Form()))

    def read(self, group: int, full_path: str, fill_value: float | None, forms: Mapping[int, Form]) -> list[_Group]:
        """`forms` has the outputs to read."""
        with _blaming(self.path), open_file(full_path) as file:
            opened = pq.ParquetFile(file, metadata=self.metadata, pre_buffer=False, page_checksum_verification=True)
            locations = [self._locations[output] for output in forms]
            stored = {one.stored for one in locations if one.root in self._schema.names}
            try:
                table = opened.read_row_group(group, sorted(stored), use_threads=False)
            finally:
                if version_of(full_path) != self.version:
                    raise ValueError("the file has changed since the reader opened it.")
            return self._outputs(table, fill_value, forms)

    def _outputs(self, table: Any, fill_value: float | None, forms: Mapping[int, Form]) -> list[_Group]:
        groups = []
        for output, form in forms.items():
            root, steps, _, has_paths = self._locations[output]
            if root in self._schema.names:
                array = _whole(table.column(root))
            else:
                array = pa.repeat(self.partitions[root], table.num_rows)
            with listing.blaming(f"column {self._names[output]!r}"):
                column = to_column(array, steps, fill_value, form)
            is_elsewhere = has_paths and column.has_null.any()
            groups.append(_Group(column, to_column(array, [*steps, "path"], None, Form()) if is_elsewhere else None))
        return groups


def _whole(chunked: Any) -> Any:
    if chunked.num_chunks == 1:
        return chunked.chunk(0)
    # Arrow cuts a column wherever its bytes would outgrow offsets of 32 bits.
    return chunked.cast(_with_large_offsets(chunked.type)).combine_chunks()


def _with_large_offsets(kind: Any) -> Any:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_large_offsets(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.large_list(_with_large_offsets(kind.value_type))
    return {pa.binary(): pa.large_binary(), pa.string(): pa.large_string()}.get(kind, kind)


@contextlib.contextmanager
def _blaming(path: str) -> Iterator[None]:
    with listing.blaming(path):
        try:
            yield
        except pa.ArrowException as error:
            raise ValueError(str(error)) from error


def _files_of(paths: Sequence[str]) -> list[str]:
    """Return the files that some paths stand for, without those that would repeat rows."""
    files = listing.expand(paths, _FILTERS)
    for folder in sorted(set(paths).difference(files)):
        if is_folder(f"{prefix_of(folder)}_delta_log"):
            raise ValueError(
                f"{folder} is a Delta table, whose files also hold rows that were replaced or deleted. Give the "
                "current files, as deltalake.DeltaTable(path).file_uris() lists them."
            )
    # Spark leaves the attempts of failed tasks there.
    is_asked_for = any("_temporary" in path for path in paths)
    return [file for file in files if is_asked_for or "/_temporary/" not in file]


def _partitions_of(paths: Sequence[str]) -> list[dict[str, int | str | None]]:
    """Return the columns that folders such as `year=2024/` stand for. Each is all integers, or else text."""
    found = [{name: urllib.parse.unquote(value) for name, value in _PARTITION.findall(path)} for path in paths]
    pairs = {pair for each in found for pair in each.items() if pair[1] != _NULL_PARTITION}
    texts = {name for name, value in pairs if not re.fullmatch("-?[0-9]{1,18}", value)}
    values = {(name, value): value if name in texts else int(value) for name, value in pairs}
    return [{name: values.get((name, value)) for name, value in each.items()} for each in found]


class RowGroups(BlockDataset[list[_Group]]):
    def __init__(self, op: "Parquet") -> None:
        paths = _files_of(list(map(str, op.paths)))
        partitions = _partitions_of(paths)
        self._op = op
        self._files = (
            list(map_paths(_File, paths, partitions, [op.columns] * len(paths)))
            if any(map(is_url, paths))
            else parallel_map(lambda at: _File(paths[at], partitions[at], op.columns), len(paths), get_num_threads())
        )
        self._paths = Files(paths, [file.version for file in self._files])
        groups = [
            (number, group, rows)
            for number, file in enumerate(self._files)
            for group in range(file.metadata.num_row_groups)
            if (rows := file.metadata.row_group(group).num_rows)
        ]
        if not groups:
            raise ValueError("the data set has no samples.")
        self._file_of, self._group_of, sizes = zip(*groups, strict=True)
        self._first_rows = np.cumsum([0, *(file.metadata.num_rows for file in self._files)])
        self._forms = self._common_forms([file for file in self._files if file.metadata.num_rows])
        super().__init__(
            sizes, sum(file.group_bytes() for file in self._files), op.shuffle_memory, self._paths.is_remote
        )

    def _common_forms(self, files: Sequence[_File]) -> dict[int, Form]:
        forms, empty = {}, {file.path: file.without_rows() for file in files}
        for output, name in enumerate(self._op.columns):
            with listing.blaming(f"column {name!r}"):
                forms[output] = common_form({path: groups[output].column for path, groups in empty.items()})
        return forms

    def load_block(self, number: int, forms: Mapping[int, Form] | None = None) -> list[_Group]:
        file: int = self._file_of[number]
        path = self._paths.full_path(file)
        return self._files[file].read(self._group_of[number], path, self._op.fill_value, forms or self._forms)

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        parts = self.rows_of(op.context, indices)
        return tuple(self._output(op.context, indices, parts, output) for output in self._forms)

    def _output(self, context: Context, indices: Int64s, parts: list[BlockRows[list[_Group]]], output: int) -> Batch:
        columns, dtype = [part.block[output].column for part in parts], self._forms[output].dtype
        shapes = np.empty((len(indices), columns[0].shapes.shape[1]), np.int64)
        odd: dict[int, tuple[_Group, int]] = {}
        for column, (block, rows, samples) in zip(columns, parts, strict=True):
            shapes[samples] = column.shapes[rows]
            for at in np.flatnonzero(column.has_null[rows] | column.is_ragged[rows]).tolist():
                odd[int(samples[at])] = block[output], int(rows[at])
        # A row group of empty lists does not tell their other extents.
        shapes[:, 1:] += (shapes[:, :1] == 0) * (shapes[:, 1:] == 0) * shapes[:, 1:].max(axis=0)
        elsewhere = self._odd_rows(context, indices, output, odd) if odd else {}
        for sample, contents in elsewhere.items():
            shapes[sample] = contents.shape
        batch = Batch.empty(shapes, dtype, layout=columns[0].layout)
        for column, (_, rows, samples) in zip(columns, parts, strict=True):
            if not batch.ndim:
                batch.as_array()[samples] = column.values[rows]
                continue
            rooms = batch.samples
            for sample, start in zip(samples.tolist(), column.starts[rows].tolist(), strict=True):
                room = rooms[sample].reshape(-1)
                room[:] = elsewhere[sample] if sample in elsewhere else column.values[start : start + room.size]
        return batch

    def _odd_rows(
        self, context: Context, indices: Int64s, output: int, odd: dict[int, tuple[_Group, int]]
    ) -> dict[int, npt.NDArray[Any]]:
        """Return the files that rows name in place of bytes. Refuse the other rows that are no array."""
        name = self._op.columns[output]

        def contents(sample: int) -> npt.NDArray[Any] | None:
            if sample not in odd:
                return None
            (column, paths), row = odd[sample]
            if paths and not paths.has_null[row]:
                folder = folder_of(self._paths.full_path(self._file_of[self.block_of(indices[sample])]))
                with open_file(under(folder, [paths.row(row).tobytes().decode()])[0]) as file:
                    return np.frombuffer(file.read(), np.uint8)
            if column.is_ragged[row]:
                raise ValueError(f"the lists in column {name!r} differ in length, so they are not one array.")
            if self._op.fill_value is None:
                raise ValueError(f"column {name!r} has a null. To read it all the same, give 'fill_value'.")
            return None

        return {sample: found for sample, found in enumerate(context.map(contents)) if found is not None}

    @property
    def has_stamps(self) -> bool:  # type: ignore[override]
        return not any(file.may_name_files() for file in self._files)

    def stamps(self, indices: Int64s, threads: int) -> Sequence[object]:
        files = self._first_rows.searchsorted(indices, side="right") - 1
        rows = (indices - self._first_rows[files]).tolist()
        return joined_stamps(self._paths.stamps(files, threads), rows, [self._shared_stamp] * len(indices))

    @computed_once
    def _shared_stamp(self) -> str:
        """All files together decide the dtypes, and whether a partition's value is a number."""
        return hashlib.sha256(repr((self._forms, [file.partitions for file in self._files])).encode()).hexdigest()

    def whole_output(self, output: int) -> npt.NDArray[Any]:
        labels = []
        for number in range(len(self._file_of)):
            ((column, _),) = self.load_block(number, {output: self._forms[output]})
            if column.is_ragged.any() or (column.has_null.any() and self._op.fill_value is None):
                raise ValueError(f"column {self._op.columns[output]!r} has rows without a class. Give 'fill_value'.")
            rows = map(column.row, range(len(column.starts)))
            labels.append(np.fromiter(rows, object) if column.shapes.shape[1] else column.values)
        return np.concatenate(labels)

    def source(self, index: int) -> str:
        file = self._file_of[self.block_of(index)]
        return f"{self._files[file].path}:{index - self._first_rows[file]}"
