"""Arrays that are still in their files. A move over them reads only the bytes that it takes, in one pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opdex import _native
from opdex.runtime import Batch, Context, SampleError, kernel
from opdex.runtime.data.batch import Int64s
from opdex.runtime.data.memory import Array
from opdex.runtime.io.files import Files
from opdex.runtime.io.remote.ranges import PartlyFetched
from opdex.runtime.io.spans import HeldSpans, held
from opdex.runtime.kernel import Member, Move, NativeKernel, Plan, Source, Struct, Work, move
from opdex.runtime.kernel.cuda import CudaKernel
from opdex.runtime.kernel.plan import Deferred, DType
from opdex.runtime.kernel.structs import Table

BYTE = np.dtype(np.uint8)
_LARGEST_ELEMENT = np.dtype(np.complex128).itemsize
_AS_STORED = (move.Stretch.table(0), move.Padding.table(fill_axis=-1), np.zeros((1, 0)))


class StoredArray(Struct):
    """Where the elements of an array lie, and how they are stored."""

    span = Member("The number of the span that holds them.", np.int64)
    offset = Member("The byte of the span at which the first one starts.", np.int64)
    dtype = Member("Their type.", np.dtype)
    is_swapped = Member("Their bytes are not in the machine's order.", np.bool_)


class Unread(Deferred):
    """A batch of arrays in spans. `strides` are in bytes, and a failed read is blamed on the operator of `reader`."""

    is_converted = False
    """The arrays may be stored in other types than the batch has."""
    is_whole = False
    """Each sample is all the bytes of the span with its number."""

    def __init__(
        self, reader: Context, spans: HeldSpans, arrays: Table, shapes: Int64s, strides: Int64s, dtype: DType
    ) -> None:
        nothing = np.empty(0, dtype)
        super().__init__(len(shapes), shapes.shape[1], nothing)
        self.buffer = nothing
        self.reader, self.spans, self.arrays, self._shapes, self.strides = reader, spans, arrays, shapes, strides

    @classmethod
    def of_spans(cls, reader: Context, files: Files, spans: Table, dtype: DType = BYTE) -> "Unread":
        """Return each span's bytes as the elements of a sample."""
        contents = files.hold(spans, reader.threads)
        shapes = sizes = contents.sizes()[:, None]
        if dtype.itemsize > 1:
            shapes, rests = divmod(sizes, dtype.itemsize)
            kernel.blame(rests > 0, lambda at: f"its {sizes[at, 0]} bytes are not a whole number of {dtype} elements.")
        arrays = StoredArray.table(len(sizes), span=np.arange(len(sizes)), dtype=kernel.dtype_code(dtype))
        batch = cls(reader, contents, arrays, shapes, np.full(shapes.shape, dtype.itemsize), dtype)
        batch.is_whole = True
        return batch

    def plan(self, source: Source) -> Plan:
        return Read(source.shapes, source.dtype, source.layout, source, self.is_converted)

    def box(self, starts: Int64s, shapes: Int64s) -> "Unread":
        """Return a box that lies inside each sample."""
        arrays = self.arrays.copy()
        arrays["offset"] += np.add.reduce(starts * self.strides, 1)
        return self._with(arrays, np.ascontiguousarray(shapes), self.strides)

    def take(self, samples: Sequence[int]) -> "Unread":
        batch = self._with(self.arrays.take(samples), self.shapes.take(samples, 0), self.strides.take(samples, 0))
        batch.origin = self.origin and self.origin.take(samples)
        return batch

    def fetched(self) -> "Unread":
        """Return the arrays in spans that a native kernel can read. Remote ones are fetched, gaps and all."""
        if not isinstance(self.spans, PartlyFetched):
            return self
        starts, arrays = self.arrays["offset"], self.arrays.copy()
        last = np.add.reduce((self.shapes - 1) * self.strides, 1)
        stops = np.where(self.shapes.all(axis=1), starts + last + _LARGEST_ELEMENT, starts)
        arrays["span"], arrays["offset"] = np.arange(len(arrays)), 0
        batch = self._with(arrays, self.shapes, self.strides)
        batch.spans = held(self.spans.read_ranges(self.arrays["span"], starts, stops))
        return batch

    def _with(self, arrays: Table, shapes: Int64s, strides: Int64s) -> "Unread":
        batch = Unread(self.reader, self.spans, arrays, shapes, strides, self.dtype)
        batch.device, batch._layout, batch.is_converted = self.device, self._layout, self.is_converted
        return batch

    @property
    def samples(self) -> list[Array]:
        return self.loaded().samples

    def loaded(self) -> Batch:
        batch: Batch = _native.formats.empty(self.shapes, self.dtype, self.device == "gpu")
        _READ.launch(self.reader.threads, batch, (self, None, *_AS_STORED), {})
        batch.origin = self.origin
        return batch

    def as_output(self, context: Context, output: int = 0) -> Batch:
        """Return the arrays, read now unless the next operator will read them."""
        return self if output in context.deferred else self.loaded()


@dataclass(frozen=True, eq=False)
class Read(Plan):
    """The arrays of an `Unread` input or, with `starts`, a box of this plan's shapes in each."""

    source: Source
    is_converted: bool
    starts: Int64s | None = None


@kernel.narrow.register
def _narrow(plan: Read, starts: Int64s, shapes: Int64s) -> Plan:
    return replace(plan, shapes=shapes, starts=starts if plan.starts is None else plan.starts + starts)


@kernel.cast.register
def _cast(plan: Read, dtype: DType) -> Plan:
    return plan if dtype == plan.dtype else kernel.cast(move.whole(plan), dtype)


@kernel.lower.register
def _lower(plan: Read) -> Work:
    return _work(plan, _AS_STORED)


@move.lower_move.register
def _lower_move(source: Read, plan: Move) -> Work:
    work = move.lower_move.dispatch(Plan)(source, plan)
    # A value that is converted twice may round in another way than if it is converted once.
    return work if source.is_converted and plan.dtype != source.dtype else _work(source, work.parameters[1:])


def _work(plan: Read, moving: Sequence[Any]) -> Work:
    return Work(_READ, (plan.source, None if plan.starts is None else (plan.starts, plan.shapes), *moving))


class _Reading(NativeKernel):
    """Takes an `Unread` batch, a box in it or None, and the parameters of a move."""

    def launch(self, threads: int, output: Batch, parameters: Sequence[Any], variant: Mapping[str, Any]) -> None:
        batch, box, *moving = parameters
        batch = batch if box is None else batch.box(*box)
        try:
            near = batch.fetched()
            super().launch(threads, output, (near.spans, near.arrays, near.shapes, near.strides, *moving), variant)
        except SampleError as error:
            failure = batch.reader.failure(error)
            failure.origin = batch.origin or failure.origin
            raise failure from None


_READ = _Reading(
    "opdex._native.formats:load_arrays",
    CudaKernel("primitives/move/move.cu", "move_all"),
    prepare="opdex._native.formats:prepare_arrays",
)


def read_output(context: Context, output: int, files: Files, spans: Table, dtype: DType = BYTE) -> Batch:
    """Return an operator's output that is the contents of spans."""
    if dtype == BYTE and output not in context.deferred:
        return files.read(spans, context.threads)
    return Unread.of_spans(context, files, spans, dtype).as_output(context, output)


def read_outputs(context: Context, files: Files, spans: Table, dtypes: Sequence[DType]) -> Sequence[Batch]:
    """Return all of an operator's outputs, given a row of spans for each. Plain bytes are read in one pass."""
    if not context.deferred and dtypes.count(BYTE) == len(dtypes):
        return files.read_rows(spans, context.threads)
    return [read_output(context, output, files, spans[output], dtype) for output, dtype in enumerate(dtypes)]
