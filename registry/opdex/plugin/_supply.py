"""Keeping pipelines at the step that a loop has reached, and taking a batch from each."""

import abc
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from opdex.runtime import epochs
from opdex.runtime.epochs import EpochPlan, LastBatchPolicy, PlanError, Split, Step
from opdex.runtime.epochs_cursor import EpochError, Loop, Place
from opdex.runtime.epochs_state import Restored, saved_state
from opdex.runtime.executor import Delivery, Finisher
from opdex.runtime.feeding import Fetched
from opdex.runtime.graph import Node
from opdex.runtime.handover import densified
from opdex.runtime.pipeline import Pipeline


def with_dense_outputs(delivery: Delivery) -> Delivery:
    """Stack the samples on the pipeline's thread, so that the user's has nothing to copy."""
    for output in delivery.outputs:
        if output.dense is None:
            return delivery._replace(outputs=tuple(map(densified, delivery.outputs)))
    return delivery


class Supply(abc.ABC):
    """The pipelines of one iterator. They are restarted only when a step is not the one that they have ready."""

    split: Split
    size: int
    last_batch_padded: bool
    num_shards = 1
    _runs_across_epochs = False

    def __init__(self, pipelines: Sequence[Pipeline], leads: Sequence[Node | None], shard_ids: Sequence[int]) -> None:
        self._pipelines = pipelines
        self._leads = leads
        self._shard_ids = shard_ids
        self._executors = [pipeline.executor for pipeline in pipelines]
        self._has_feeds = any(executor.program.feeds for executor in self._executors)
        self._runs: list[object] = []
        self._ready: tuple[Place, int] | None = None
        self._first_batch: tuple[Place, list[Sequence[Fetched]]] | None = None

    @abc.abstractmethod
    def length(self, start: Place) -> int | None:
        """Return the number of steps from a place to the end of its epoch, if that is known."""

    @abc.abstractmethod
    def state(self, place: Place) -> dict[str, Any]: ...

    @abc.abstractmethod
    def _restored(self, state: Mapping[str, Any]) -> Restored: ...

    @abc.abstractmethod
    def _steps(self, member: int, start: Place) -> Iterator[Step]: ...

    @abc.abstractmethod
    def _source_ended(self, loop: Loop, ended: Sequence[int]) -> None:
        """Raise an error, unless the epoch may end because the sources of these pipelines have."""

    def _finisher(self, member: int) -> Finisher:
        return with_dense_outputs

    @property
    def _seeds(self) -> dict[int, int]:
        return {shard_id: pipeline.seed for shard_id, pipeline in zip(self._shard_ids, self._pipelines, strict=True)}

    def restore(self, state: Mapping[str, Any]) -> Place:
        restored = self._restored(state)
        for shard_id, pipeline in zip(self._shard_ids, self._pipelines, strict=True):
            pipeline.seed = restored.seeds.get(shard_id, pipeline.seed)
        self._ready = None
        return restored.place

    def take(self, loop: Loop) -> list[Delivery]:
        """Return each pipeline's batch for the loop's next step."""
        loop.require_step()
        if self._ready != (loop.start, loop.asked) or self._runs != [executor.run for executor in self._executors]:
            self._start(loop.start.after(self.split, loop.asked))
        # Should the wait be interrupted, nobody knows which pipelines have moved on.
        self._ready = self._first_batch = None
        deliveries = []
        errors: dict[int, Exception] = {}
        # Every pipeline is asked even if one fails, so that they stay in step.
        for member, executor in enumerate(self._executors):
            try:
                deliveries.append(executor.take())
            except Exception as error:
                errors[member] = error
        loop.asked += 1
        is_last = loop.asked == loop.length
        runs_on = is_last and self._runs_across_epochs
        self._ready = (Place(loop.start.epoch + 1), 0) if runs_on else (loop.start, loop.asked)
        if errors:
            self._raise(loop, errors)
        if self._has_feeds and loop.asked == 1 and not is_last:
            self._first_batch = loop.start, [delivery.fetched for delivery in deliveries]
        return deliveries

    def _raise(self, loop: Loop, errors: dict[int, Exception]) -> None:
        try:
            for member in errors:
                if not isinstance(errors[member], StopIteration):
                    raise errors[member]
            self._source_ended(loop, list(errors))
        finally:
            errors.clear()  # A traceback holds this frame; without the cycle, a dropped pipeline ends at once.
        loop.has_ended = True
        raise StopIteration

    def _start(self, place: Place) -> None:
        looked_at, fetched = self._first_batch or (None, [])
        for member, (pipeline, executor) in enumerate(zip(self._pipelines, self._executors, strict=True)):
            if looked_at == place:
                executor.give_back(fetched[member])
            executor.start(self._steps(member, place), pipeline.seed, self._leads[member], self._finisher(member))
        self._runs = [executor.run for executor in self._executors]


class ReaderSupply(Supply):
    """Pipelines whose epochs follow a reader's plan."""

    def __init__(
        self, pipelines: Sequence[Pipeline], leads: Sequence[Node], policy: LastBatchPolicy, even_steps: bool
    ) -> None:
        readers = [pipeline.executor.program.readers[lead] for pipeline, lead in zip(pipelines, leads, strict=True)]
        self._reader = readers[0]
        self._shardings = [reader.sharding(one.seed) for reader, one in zip(readers, pipelines, strict=True)]
        super().__init__(pipelines, leads, [sharding.shard_id for sharding in self._shardings])
        first = self._shardings[0]
        self.split = epochs.split_of(first, pipelines[0].batch_size, policy, even_steps)
        if len(pipelines) > 1 and not even_steps:
            raise PlanError(
                "even_steps=False lets one shard end before another, but each step of this iterator has a batch from "
                "every pipeline. Give each pipeline its own iterator."
            )
        self.num_shards = first.num_shards
        self.size = -(-first.samples // first.num_shards)
        self.last_batch_padded = first.pad_last_batch
        # An external source starts anew with each epoch, and only a restart does that.
        self._runs_across_epochs = not self._has_feeds

    def length(self, start: Place) -> int:
        return 0 if start.is_over else len(self._plan(0, start))

    def state(self, place: Place) -> dict[str, Any]:
        return saved_state(place, self._shardings[0], self._reader.fingerprint, self._seeds)

    def _restored(self, state: Mapping[str, Any]) -> Restored:
        restored = Restored(state, self._shardings[0], self._reader.fingerprint)
        self._shardings = [restored.sharding(sharding) for sharding in self._shardings]
        return restored

    def _plan(self, member: int, start: Place) -> EpochPlan:
        return EpochPlan(self._shardings[member], self.split, start.epoch, start.done)

    def _steps(self, member: int, start: Place) -> Iterator[Step]:
        if self._runs_across_epochs:
            return epochs.steps_from(self._shardings[member], self.split, start.epoch, start.done)
        return iter(self._plan(member, start))

    def _source_ended(self, loop: Loop, ended: Sequence[int]) -> None:
        raise EpochError(
            f"An external source of pipeline {ended[0]} ended after {loop.asked - 1} steps, but the reader's epoch has "
            f'{loop.length}. Let the source give a batch for each step, for example with cycle="quiet".'
        )
