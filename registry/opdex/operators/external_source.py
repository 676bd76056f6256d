"""Feeding a pipeline from the user's own code."""

import inspect
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from opdex.runtime.batch import Batch
from opdex.runtime.conversion import to_batch, to_tensor
from opdex.runtime.epochs import Step
from opdex.runtime.feeding import ExternalOperator, Feed
from opdex.runtime.interchange import is_array
from opdex.runtime.threads import parallel_map
from opdex.schema import Output, arg
from opdex.types import BatchInfo, DType, SampleInfo


class ExternalSource(ExternalOperator, name="external_source", since="0.1", apis=["fn", "ops"]):
    """Feed a pipeline from a Python callable or iterable.

    A sample is a NumPy, CuPy or torch array, Python numbers, or text, which becomes its bytes. A batch is a list
    of samples, or an array whose first axis is the batch. The source ends an epoch by raising ``StopIteration`` or
    by running out. The samples that it gave before that make a short last batch.

    >>> @opdex.pipeline_def(batch_size=3)
    ... def squares():
    ...     return fn.external_source(lambda sample_info: sample_info.idx_in_epoch**2, batch=False)
    >>> squares().run()[0].tolist()
    [0, 1, 4]

    An iterable of batches, with two outputs:

    >>> @opdex.pipeline_def(batch_size=2)
    ... def labelled():
    ...     return fn.external_source([([[1, 2], [3]], [7, 8])], num_outputs=2)
    >>> [output.tolist() for output in labelled().run()]
    [[[1, 2], [3]], [7, 8]]
    """

    source: Any = arg(
        """A callable, an iterable or a generator function.

        A callable with a parameter gets a ``types.SampleInfo`` for each sample, or the step's number for each
        batch. Such a source can be resumed anywhere. An iterable or a generator function starts anew with each
        epoch. Left out, the data comes from ``Pipeline.feed_input``.
        """,
        default=None,
        positional=True,
    )
    num_outputs: int | None = arg(
        "The source gives this many samples or batches at a time, in a tuple, and the operator returns a tuple too.",
        default=None,
        range=(1, None),
        positional=True,
    )
    batch: bool | None = arg(
        "The source gives whole batches, not single samples. Left out, it does, unless `parallel` is set or the "
        "callable's parameter is named ``sample_info``.",
        default=None,
    )
    batch_info: bool = arg("A per-batch callable gets a ``types.BatchInfo``, not the step's number.", default=False)
    cycle: Literal["no", "quiet", "raise", True, False] = arg(
        'With ``"quiet"`` or ``True``, an iterable that runs out starts again at once. Otherwise that ends the epoch.',
        default="no",
    )
    layout: list[str] | None = arg("The names of a sample's axes, for all outputs or for each.", default=None)
    dtype: list[DType] | None = arg(
        "The element type that the data must have, for all outputs or for each. Python numbers are converted to it.",
        default=None,
    )
    ndim: list[int] | None = arg(
        "The number of axes that a sample must have, for all outputs or for each.", default=None, range=(0, None)
    )
    no_copy: bool = arg(
        "Use the source's memory as it is. The source must then never write to it again.", default=False
    )
    parallel: bool = arg(
        "Call a per-sample callable on the pipeline's threads, several samples at once. It must be thread-safe.",
        default=False,
    )
    repeat_last: bool = arg("Without a `source`, use the last batch again when no new one is fed.", default=False)
    data = Output("What the source gave.", shape="...", per="num_outputs", packed=True)


@ExternalSource.kernel("cpu", "gpu")
def open_source(op: ExternalSource) -> Feed:
    source = op.source
    if source is None:
        return _Pushed(op)
    if op.repeat_last:
        raise ValueError("argument 'repeat_last' is for data from feed_input, and rules out 'source'.")
    if inspect.isgeneratorfunction(source) or (isinstance(source, Iterable) and not inspect.isroutine(source)):
        return _Iterated(op)
    if callable(source):
        return _Called(op)
    raise TypeError(f"argument 'source' must be a callable or an iterable, not {type(source).__name__}.")


class _Source(Feed):
    """Turns what the user gives into batches."""

    def __init__(self, op: ExternalSource) -> None:
        self.op = op
        self._count = op.num_outputs or 1
        self._wanted = list(zip(*(self._for_each_output(name) for name in ("dtype", "ndim", "layout")), strict=True))

    def _for_each_output(self, name: str) -> tuple[Any, ...]:
        values = getattr(self.op, name) or (None,)
        if len(values) not in (1, self._count):
            raise ValueError(f"argument {name!r} has {len(values)} items, but there are {self._count} outputs.")
        return tuple(values) * (self._count // len(values))

    def _split(self, given: Any) -> Any:
        if self.op.num_outputs is None:
            return (given,)
        if not isinstance(given, tuple | list) or len(given) != self._count:
            found = f"{len(given)} items" if isinstance(given, tuple | list) else type(given).__name__
            raise ValueError(f"num_outputs is {self._count}, but the source gave {found}.")
        return given

    def from_batches(self, given: Any, layout: str | None = None) -> tuple[Batch, ...]:
        parts = zip(self._split(given), self._wanted, strict=True)
        return self._checked(
            to_batch(part, _python_dtype(part, dtype), layout or own_layout, copy=not self.op.no_copy)
            for part, (dtype, _, own_layout) in parts
        )

    def kept(self, given: Any) -> list[Any]:
        """Return one sample's outputs, copied now, since the source may reuse its buffer for the next sample."""
        parts = zip(self._split(given), self._wanted, strict=True)
        return [
            part
            if dtype is None and isinstance(part, int | float)
            else to_tensor(part, _python_dtype(part, dtype), copy=not self.op.no_copy)
            for part, (dtype, _, _) in parts
        ]

    def from_samples(self, rows: list[list[Any]]) -> tuple[Batch, ...]:
        if not rows:
            raise StopIteration
        columns = zip(zip(*rows, strict=True), self._wanted, strict=True)
        return self._checked(to_batch(column, None, layout, copy=False) for column, (_, _, layout) in columns)

    def _checked(self, made: Iterable[Batch]) -> tuple[Batch, ...]:
        batches = tuple(made)
        for batch, (dtype, ndim, _) in zip(batches, self._wanted, strict=True):
            if dtype is not None and batch.dtype != dtype:
                raise TypeError(f"argument 'dtype' is {dtype}, but the source gave {batch.dtype}.")
            if ndim is not None and batch.ndim != ndim:
                raise ValueError(f"argument 'ndim' is {ndim}, but the source gave samples with {batch.ndim} axes.")
            if len(batch) != len(batches[0]):
                raise ValueError(f"the source gave batches of {len(batches[0])} and of {len(batch)} samples at once.")
        return batches


def _python_dtype(value: Any, dtype: Any) -> Any:
    """Python numbers have no dtype of their own, so they take the declared one. Arrays are only held against it."""
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return None if is_array(value) or hasattr(value, "dtype") else dtype


class _Called(_Source):
    def __init__(self, op: ExternalSource) -> None:
        super().__init__(op)
        parameters = inspect.signature(op.source).parameters.values()
        first = next((one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD), None)
        is_named_for_samples = first is not None and first.name == "sample_info"
        self.rewinds = first is not None
        self._per_batch = not (op.parallel or is_named_for_samples) if op.batch is None else op.batch
        self._call: Callable[[Any], Any] = op.source if first else lambda _: op.source()
        self._ended_after: Step | None = None

    def fetch(self, step: Step, size: int) -> tuple[Batch, ...]:
        if self._per_batch:
            return self.from_batches(
                self._call(BatchInfo(step.number, step.epoch) if self.op.batch_info else step.number)
            )
        ended, self._ended_after = self._ended_after, None
        if ended is not None and ended.epoch == step.epoch:
            raise StopIteration

        def row(place: int) -> list[Any] | None:
            try:
                return self.kept(
                    self._call(SampleInfo(step.number * self.batch_size + place, place, step.number, step.epoch))
                )
            except StopIteration:
                return None

        is_parallel = self.op.parallel and self.rewinds
        made = parallel_map(row, size, self.threads) if is_parallel else map(row, range(size))
        rows: list[Any] = list(itertools.takewhile(lambda one: one is not None, made))
        self._ended_after = step if 0 < len(rows) < size else None
        return self.from_samples(rows)

    def restart(self) -> None:
        self._ended_after = None


class _Iterated(_Source):
    def __init__(self, op: ExternalSource) -> None:
        super().__init__(op)
        source = op.source
        self._start: Callable[[], Iterator[Any]] = (
            source if inspect.isgeneratorfunction(source) else lambda: iter(source)
        )
        # A class of the user's whose __iter__ returns itself usually rewinds there. Python's own iterators do not.
        is_builtin = type(source).__module__ in ("builtins", "itertools")
        self.rewinds = not (isinstance(source, Iterator) and is_builtin)
        self._cycles = op.cycle in ("quiet", True)
        if op.cycle not in ("no", False) and not self.rewinds:
            raise TypeError("an iterator cannot start again. Pass the generator function or the iterable itself.")
        self._items: Iterator[Any] | None = None

    def fetch(self, step: Step, size: int) -> tuple[Batch, ...]:
        per_sample = self.op.batch is False
        if self._items is None:
            passed = step.number * (self.batch_size if per_sample else 1) if self.rewinds else 0
            self._items = itertools.islice(self._rounds() if self._cycles else self._start(), passed, None)
        if per_sample:
            return self.from_samples([self.kept(item) for item in itertools.islice(self._items, size)])
        return self.from_batches(next(self._items))

    def _rounds(self) -> Iterator[Any]:
        is_empty = False
        while not is_empty:
            is_empty = True
            for item in self._start():
                is_empty = False
                yield item

    def restart(self) -> None:
        self._items = None


class _Pushed(_Source):
    needs_caller = True

    def __init__(self, op: ExternalSource) -> None:
        super().__init__(op)
        self._queue: deque[tuple[Batch, ...]] = deque()
        self._last: tuple[Batch, ...] = ()

    def push(self, data: Any, layout: str | None) -> None:
        self._queue.append(self.from_batches(data, layout))

    def fetch(self, step: Step, size: int) -> tuple[Batch, ...]:
        if not self._queue and not self._last:
            raise ValueError("it has no source and no data. Call feed_input before each run.")
        batches = self._queue.popleft() if self._queue else self._last
        if self.op.repeat_last:  # The caller may write to what it gets.
            self._last = tuple(batch.with_storage(lambda array: array.copy()) for batch in batches)
        return batches
