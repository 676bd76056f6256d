"""A graph of operators with the settings to run it."""

import contextvars
import operator
import weakref
from collections import Counter
from collections.abc import Mapping
from typing import Any, NoReturn, Self, Unpack

from opdex.schema.errors import did_you_mean

from . import epochs
from .batch import Batch
from .errors import warn_once
from .executor import Executor, external_steps
from .graph import DataNode, Node, as_node
from .prefetch import MAX_DEPTH
from .program import Program, Skipped
from .rng import fresh_seed
from .settings import IGNORED_SETTINGS, SETTINGS, IgnoredSettings, OnError
from .threads import available_cores

_entered: contextvars.ContextVar[tuple["Pipeline", ...]] = contextvars.ContextVar("pipelines", default=())


class Pipeline:
    """Runs a graph of operators batch after batch, ahead of time, on background threads.

    Give it its outputs with `pipeline_def`, with `set_outputs`, or by overriding `define_graph`.

    Args:
        batch_size: The most samples that a batch holds.
        num_threads: Threads for CPU operators. Left out, one for each core.
        device_id: The GPU to use, if any operator needs one. Left out, the current one.
        seed: Seed of the random operators and, on a single shard, of the order. Left out or negative, a random one.
        prefetch_queue_depth: How many batches to keep ready. Of a depth for each stage, the greatest counts.
        exec_async: Without it, each batch is made inside `run`.
        on_error: With "skip", a sample that fails is left out of its batch and listed in `skipped`.
    """

    def __init__(
        self,
        batch_size: int,
        num_threads: int | None = None,
        device_id: int | None = None,
        seed: int | None = None,
        *,
        prefetch_queue_depth: int | Mapping[str, int] = 2,
        exec_async: bool = True,
        on_error: OnError = "raise",
        **ignored: Unpack[IgnoredSettings],
    ) -> None:
        for name in ignored:
            if name not in IGNORED_SETTINGS:
                raise TypeError(f"Pipeline: unknown argument {name!r}.{did_you_mean(name, SETTINGS)}")
        if ignored:
            warn_once(f"Pipeline: {', '.join(map(repr, ignored))} ignored: opdex needs no tuning hints.", UserWarning)
        if on_error not in ("raise", "skip"):
            raise ValueError(f"Pipeline: on_error must be 'raise' or 'skip', not {on_error!r}.")
        self.batch_size = _at_least(1, "batch_size", batch_size)
        self.num_threads = available_cores() if num_threads is None else _at_least(1, "num_threads", num_threads)
        self.device_id = None if device_id is None else _at_least(0, "device_id", device_id)
        self.seed = fresh_seed() if seed is None or seed < 0 else _at_least(0, "seed", seed)
        if isinstance(prefetch_queue_depth, Mapping):
            prefetch_queue_depth = max(prefetch_queue_depth.values(), default=0)
        self.prefetch_queue_depth = _at_least(1, "prefetch_queue_depth", prefetch_queue_depth) if exec_async else 0
        if self.prefetch_queue_depth > MAX_DEPTH:
            raise ValueError(f"Pipeline: prefetch_queue_depth must be at most {MAX_DEPTH}, not {prefetch_queue_depth}.")
        self.on_error = on_error
        self._outputs: list[DataNode] | None = None
        self._executor: Executor | None = None
        self._run: object = None
        self._epoch = self._step = 0
        self._has_ended = False

    @property
    def max_batch_size(self) -> int:
        return self.batch_size

    @property
    def num_outputs(self) -> int:
        self.build()
        return len(self._outputs or ())

    @staticmethod
    def current() -> "Pipeline | None":
        """Return the pipeline whose graph is being defined."""
        return next(reversed(_entered.get()), None)

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    def __getstate__(self) -> NoReturn:
        raise TypeError(
            "A pipeline cannot be pickled or copied. Call its function in the process where it is to run, and "
            "keep its place with an iterator's state_dict()."
        )

    def define_graph(self) -> Any:
        """Override this to return the outputs."""
        raise TypeError("The pipeline has no outputs. Use pipeline_def or set_outputs, or override define_graph.")

    def iter_setup(self) -> None:
        """Override this to call `feed_input` before each step, or to end the epoch with `StopIteration`."""

    def set_outputs(self, *outputs: Any) -> None:
        """Choose the values that `run` returns. Operators that they do not need are never run."""
        if self._executor is not None:
            raise RuntimeError("The pipeline is built, so its outputs cannot change.")
        if not outputs or any(output is None for output in outputs):
            raise TypeError("A pipeline needs at least one output, and none may be None. Is a return missing?")
        self._outputs = [as_node(output) for output in outputs]

    def build(self) -> None:
        """Open the data sets and get ready. Everything that needs this does it by itself."""
        if self._executor is not None:
            return
        if self._outputs is None:
            with self:
                self.set_outputs(*as_outputs(self.define_graph()))
        assert self._outputs is not None
        program = Program(self._outputs, self.num_threads)
        for name, count in Counter(program.names).items():
            if count > 1:
                raise ValueError(f"{count} operators share the name {name!r}. {list_readers(program)}")
        for reader in program.readers.values():
            len(reader.dataset)
        skip_errors = self.on_error == "skip"
        self._executor = Executor(program, self.batch_size, self.prefetch_queue_depth, skip_errors, self.device_id)
        if type(self).iter_setup is not Pipeline.iter_setup:
            pipeline = weakref.proxy(self)  # Or the executor's threads would keep the pipeline alive.
            self._executor.before_step = lambda: pipeline.iter_setup()
        weakref.finalize(self, self._executor.close)

    @property
    def executor(self) -> Executor:
        """For iterators, which choose the steps themselves."""
        self.build()
        assert self._executor is not None
        return self._executor

    def run(self, **inputs: Any) -> tuple[Batch, ...]:
        """Return the next batch of each output. Keywords are fed to the external sources of those names.

        Readers go on from epoch to epoch, and fill each last batch. When an external source ends, this raises
        `StopIteration` until `reset` is called.
        """
        executor = self.executor
        for name, data in inputs.items():
            self.feed_input(name, data)
        # An iterator over this pipeline may have given it other steps in between.
        if executor.run is None or executor.run is not self._run:
            lead = next(iter(executor.program.readers), None)
            if lead is None:
                steps = external_steps(self._epoch, self._step)
            else:
                sharding = executor.program.readers[lead].sharding(self.seed)
                steps = epochs.endless_steps(sharding, self.batch_size, self._epoch, self._step)
            executor.start(steps, self.seed, lead)
            self._run = executor.run
        try:
            delivery = executor.take()
        except StopIteration:
            self._has_ended = True
            raise
        self._epoch, self._step = delivery.step.epoch, delivery.step.number + 1
        return delivery.outputs

    outputs = share_outputs = run

    def schedule_run(self) -> None:
        """Only build. DALI's steps around `share_outputs` are not needed: outputs stay valid, and threads run ahead."""
        self.build()

    release_outputs = start_py_workers = schedule_run

    def reset(self) -> None:
        """Start the next epoch, if an external source has ended this one."""
        if self._has_ended:
            self.executor.stop()
            self._epoch, self._step = self._epoch + 1, 0
            self._has_ended = False

    def close(self) -> None:
        """End the threads and drop what is prefetched. Dropping the pipeline does the same."""
        if self._executor is not None:
            self._executor.close()

    def feed_input(self, data_node: str | DataNode, data: Any, layout: str | None = None) -> None:
        """Queue a batch for an external source that has no `source`, given by its name or its value."""
        feeds = self.executor.program.feeds.values()
        for feed in feeds:
            if (
                feed is data_node.node.invocation
                if isinstance(data_node, DataNode)
                else feed.values["name"] == data_node
            ):
                return feed.feed.push(data, layout)
        names = [feed.values["name"] for feed in feeds if feed.values["name"]]
        raise ValueError(f"The pipeline has no external source {data_node!r}. The named ones are {names}.")

    @property
    def skipped(self) -> list[Skipped]:
        """The samples that `on_error="skip"` has left out so far, each once, with index, source and cause."""
        return list(self.executor.skipped.values())

    def reader(self, name: str) -> Node:
        """Return the node of the reader with this `name=`."""
        program = self.executor.program
        for node, reader in program.readers.items():
            if reader.values["name"] == name:
                return node
        raise ValueError(f"The pipeline has no reader named {name!r}. {list_readers(program)}")

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """Return a reader's length and sharding or, without a name, those of every reader by name."""
        readers = self.executor.program.readers
        if name is not None:
            return readers[self.reader(name)].meta()
        return {
            reader.values["name"] or f"{node.operator}#{number}": reader.meta()
            for number, (node, reader) in enumerate(readers.items())
        }

    def epoch_size(self, name: str | None = None) -> Any:
        """Return the number of samples in a reader's data set or, without a name, in that of every reader by name."""
        if name is None:
            return {reader: meta["epoch_size"] for reader, meta in self.reader_meta().items()}
        return self.reader_meta(name)["epoch_size"]


def as_outputs(returned: Any) -> tuple[Any, ...]:
    return tuple(returned) if isinstance(returned, tuple | list) else (returned,)


def _at_least(lowest: int, name: str, value: Any) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"Pipeline: {name} must be an integer, not {value!r}.") from None
    if number < lowest:
        raise ValueError(f"Pipeline: {name} must be at least {lowest}, not {value}.")
    return number


def list_readers(program: Program) -> str:
    described = [
        f"{reader.values['name']!r} ({node.operator})" if reader.values["name"] else f"{node.operator} with no name"
        for node, reader in program.readers.items()
    ]
    return f"Its readers: {', '.join(described)}." if described else "It has no readers."
