"""Turning a sequence of steps into batches, ahead of time. It can drop what it has ready and start at any step."""

import contextlib
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from . import epochs, gpu, memory, threads
from .batch import Batch
from .epochs import EpochPlan, LastBatchPolicy, Sharding, Step
from .errors import OperatorError
from .feeding import Fetched
from .graph import Node
from .origin import Origin, counted
from .prefetch import Prefetcher
from .program import Made, Program, Skipped, Work

MAX_FILLER_TRIES = 1000
"""With `on_error="skip"`, this many failures in a row mean that the pipeline is at fault, not the samples."""

# A user's callback may block for ever, and must not keep the interpreter from ending.
_PATIENCE_AT_CLOSE = 5.0


class Delivery(NamedTuple):
    """The result of one step."""

    step: Step
    outputs: tuple[Batch, ...]
    origin: Origin
    """The samples that the outputs hold, as the leading reader knows them."""
    skipped: Sequence[Skipped] = ()
    fetched: Sequence[Fetched] = ()


Finisher = Callable[[Delivery], Delivery]
"""A consumer's last touch to each result, made ahead of time. It must not refer to the pipeline."""


class Executor:
    def __init__(self, program: Program, batch_size: int, depth: int, skip_errors: bool, device_id: int | None) -> None:
        self.program = program
        self.batch_size = batch_size
        self.skip_errors = skip_errors
        self.skipped: dict[tuple[int, str], Skipped] = {}
        self.lane = gpu.Lane(device_id) if program.uses_gpu else contextlib.nullcontext()
        self._depth = 0 if any(feed.feed.needs_caller for feed in program.feeds.values()) else depth
        self._prefetcher: Prefetcher[Delivery] | None = None
        self._process = os.getpid()
        self.before_step: Callable[[], None] = lambda: None
        self.run: object = None
        """Differs after each start and stop, so that a consumer can tell whether the steps are still its own."""

    def start(self, steps: Iterator[Step], seed: int, lead: Node | None, finish: Finisher | None = None) -> None:
        """Drop what is prefetched and go on with `steps`, which name the samples of the reader `lead`."""
        self.stop()
        for feed in self.program.feeds.values():
            feed.restart(self.batch_size, self.program.threads)
        self._process = os.getpid()
        self._prefetcher = Prefetcher(_Run(self, steps, seed, lead, finish).next, self._depth)
        self.run = object()

    def give_back(self, fetched: Sequence[Fetched], used: int = 0) -> None:
        """Stop, and let sources that cannot start anew give the last step's samples again, but for the `used` ones."""
        self.stop()
        for feed, one in zip(self.program.feeds.values(), fetched, strict=True):
            feed.give_back(one, used)

    def take(self) -> Delivery:
        """Return the next step's result. Raise `StopIteration` once the steps or an external source have ended."""
        assert self._prefetcher is not None
        self._refuse_after_fork()
        delivery = self._prefetcher.take()
        for fetched in delivery.fetched:
            fetched.delivered = True
        for sample in delivery.skipped:
            self.skipped[sample.index, sample.source] = sample
        if isinstance(self.lane, gpu.Lane):
            return delivery._replace(outputs=tuple(map(self.lane.hand_over, delivery.outputs)))
        return delivery

    def stop(self, patience: float | None = None) -> None:
        if self._prefetcher is not None:
            self._refuse_after_fork()
            self._prefetcher.stop(patience)
            self._prefetcher = self.run = None

    def close(self) -> None:
        if self._process == os.getpid():
            self.stop(_PATIENCE_AT_CLOSE)
            threads.release()
            memory.release()

    def _refuse_after_fork(self) -> None:
        if self._process != os.getpid():
            raise RuntimeError(
                "This pipeline was running when the process forked, and its threads stayed with the parent. "
                "Create the pipeline in the child, or fork before its first batch."
            )


class _Run:
    """The steps from one start to the next."""

    def __init__(
        self, executor: Executor, steps: Iterator[Step], seed: int, lead: Node | None, finish: Finisher | None
    ) -> None:
        self._finish = finish
        self._before_step = executor.before_step
        self._program = executor.program
        self._batch_size = executor.batch_size
        self._skip_errors = executor.skip_errors
        self._lane = executor.lane
        self._steps = steps
        self._seed = seed
        self._lead = lead
        self._shardings: dict[Node, Sharding] = {
            node: reader.sharding(seed) for node, reader in self._program.readers.items()
        }
        self._plans: dict[Node, tuple[object, EpochPlan]] = {}
        self._ready: deque[Delivery] = deque()
        self._last_good: Work | None = None
        self._has_ended = False

    def next(self) -> Delivery:
        with self._lane:
            if not self._ready:
                self._advance()
            return self._finish(self._ready.popleft()) if self._finish else self._ready.popleft()

    def _advance(self) -> None:
        # Without a reader there is no other sample to load, so failed steps wait for a good one to borrow from.
        waiting: list[tuple[Step, list[Skipped], list[Fetched]]] = []
        while len(waiting) < MAX_FILLER_TRIES:
            try:
                step, work, fetched = self._fetch()
            except StopIteration:
                if not waiting:
                    raise
                break
            skipped: list[Skipped] = []
            try:
                made = self._program.run(work, skipped if self._skip_errors else None)
            except OperatorError:
                for one in fetched:
                    one.delivered = True
                raise
            if made is None and self._lead is None:
                waiting.append((step, skipped, fetched))
                continue
            for failed in waiting:
                self._deliver_filler(work, *failed)
            self._ready.append(Delivery(step, *(made or self._filler(work, skipped)), skipped, fetched))
            if self._skip_errors and self._lead is None:
                self._last_good = work
            return
        if self._last_good is None:
            raise _nothing_works(waiting[0][1])
        for failed in waiting:
            self._deliver_filler(self._last_good, *failed)

    def _deliver_filler(self, lender: Work, step: Step, skipped: list[Skipped], fetched: list[Fetched]) -> None:
        self._ready.append(Delivery(step, *self._filler(lender, skipped), skipped, fetched))

    def _fetch(self) -> tuple[Step, Work, list[Fetched]]:
        if self._has_ended:
            raise StopIteration
        step = next(self._steps)
        self._before_step()
        origin = step.origin
        fetched = self._fetch_external(step) if self._program.feeds else {}
        sizes = {len(batch) for one in fetched.values() for batch in one.batches}
        if origin is None:
            origin = counted(min(sizes, default=self._batch_size), step.number * self._batch_size)
        size = len(origin.indices)
        # A source that always gives full batches keeps step with a reader's short last batch.
        if wrong := sizes - {size, self._batch_size if step.origin else size}:
            other = "a reader" if step.origin else "another"
            node = next(node for node, one in fetched.items() if max(wrong) in map(len, one.batches))
            problem = f"it gave a batch of {max(wrong)} samples, but {other} gave {size}."
            raise node.invocation.explained(ValueError(problem))
        reads = {node: self._read(node, step, origin) for node in self._shardings}
        origin = reads[self._lead] if self._lead else origin
        fed = {node: _with_origin(one.batches, range(size), origin) for node, one in fetched.items()}
        return step, Work(step.epoch, self._seed, origin, reads, fed), list(fetched.values())

    def _fetch_external(self, step: Step) -> dict[Node, Fetched]:
        size = len(step.origin.indices) if step.origin else self._batch_size
        fetched = {}
        errors: list[Exception] = []
        # Every source is asked even if one fails, so that they stay in step.
        for node, feed in self._program.feeds.items():
            try:
                fetched[node] = feed.fetch(step, size)
            except (StopIteration, OperatorError) as error:
                errors.append(error)
        if errors:
            for one in fetched.values():
                one.delivered = True
            self._has_ended = any(isinstance(error, StopIteration) for error in errors)
            raise next((error for error in errors if isinstance(error, OperatorError)), errors[0])
        for node, one in fetched.items():
            if len(one.batches[0]) > self._batch_size:
                problem = f"it gave {len(one.batches[0])} samples, but batch_size is {self._batch_size}."
                raise node.invocation.explained(ValueError(f"{problem} For a source of samples, pass batch=False."))
        return fetched

    def _read(self, node: Node, step: Step, origin: Origin) -> Origin:
        """Return a reader's samples. One with the lead's length and shard takes the same positions of its order."""
        assert self._lead is not None and step.plan is not None
        own, lead, plan = self._shardings[node], self._shardings[self._lead], step.plan
        if own is not lead and own._replace(pad_last_batch=lead.pad_last_batch) != lead:
            if own.part == lead.part:
                number, followed = step.number, self._plan(node, plan, lambda: plan.reordered(own))
            else:
                # Any other cycles through epochs of its own.
                split = epochs.split_of(own, self._batch_size, LastBatchPolicy.FILL)
                epoch, number = divmod(step.epoch * plan.numbers.stop + step.number, split.steps(own.samples, 0))
                followed = self._plan(node, epoch, lambda: EpochPlan(own, split, epoch, ()))
            origin = Origin(followed.origin(number).indices[: len(origin.indices)], origin.is_padding)
        return self._program.readers[node].named(origin)

    def _plan(self, node: Node, key: object, make: Callable[[], EpochPlan]) -> EpochPlan:
        if node not in self._plans or self._plans[node][0] != key:
            self._plans[node] = key, make()
        return self._plans[node][1]

    def _filler(self, work: Work, skipped: Sequence[Skipped]) -> Made:
        """Return a batch of one sample that works, marked as padding, so that the shard keeps its step count."""
        size = len(work.origin.indices)
        tries = min(self._shardings[self._lead].samples, MAX_FILLER_TRIES) if self._lead else size
        for attempt in range(tries):
            place = attempt % size
            reads = {
                node: self._program.readers[node].named(_padding(self._candidate(node, work, attempt, tries)))
                for node in work.reads
            }
            origin = reads[self._lead] if self._lead else _padding(int(work.origin.indices[place]))
            fed = {node: _with_origin(batches, [place], origin, copy=True) for node, batches in work.fed.items()}
            if made := self._program.run(work._replace(origin=origin, reads=reads, fed=fed), []):
                return made
        raise _nothing_works(skipped)

    def _candidate(self, reader: Node, work: Work, attempt: int, tries: int) -> int:
        # Tries are spread over the whole data set: bad samples often come in runs.
        samples = self._shardings[reader].samples
        return (int(work.reads[reader].indices[-1]) + 1 + attempt * samples // tries) % samples


def _padding(index: int) -> Origin:
    return Origin(np.array([index]), np.array([True]))


def _with_origin(
    batches: tuple[Batch, ...], places: Sequence[int], origin: Origin, *, copy: bool = False
) -> tuple[Batch, ...]:
    if copy:
        batches = tuple(batch.with_samples([batch.samples[place].copy() for place in places]) for batch in batches)
    chosen = tuple(batch if len(batch) == len(places) else batch.take(places) for batch in batches)
    for batch in chosen:
        batch.origin = origin
    return chosen


def _nothing_works(skipped: Sequence[Skipped]) -> OperatorError:
    first = skipped[0]
    return OperatorError(
        f"{first.operator}: every sample that was tried fails, so there is nothing to go on with. "
        f"The first was {first.source or f'sample {first.index}'}: {first.cause}",
        first.operator,
    )


def external_steps(epoch: int, first: int = 0) -> Iterator[Step]:
    """Yield the steps of an epoch in a pipeline without a reader. It ends when an external source does."""
    return (Step(epoch, number, None) for number in itertools.count(first))
