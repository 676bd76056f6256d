"""Epochs of pipelines that have no reader: they last `size` samples, or until the external source ends."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from opdex.runtime import epochs
from opdex.runtime.epochs import LastBatchPolicy, PlanError, Sharding, Split, Step
from opdex.runtime.epochs_cursor import EpochError, Loop, Place
from opdex.runtime.epochs_state import Restored, StateError, saved_state
from opdex.runtime.executor import Delivery, Finisher, external_steps
from opdex.runtime.pipeline import Pipeline

from ._supply import Supply, with_dense_outputs


class ExternalSupply(Supply):
    def __init__(
        self, pipelines: Sequence[Pipeline], size: int, last_batch_padded: bool, policy: LastBatchPolicy
    ) -> None:
        super().__init__(pipelines, [None] * len(pipelines), range(len(pipelines)))
        self.size = size
        self.last_batch_padded = last_batch_padded
        self.split = Split(len(pipelines), pipelines[0].batch_size, policy)
        self._shares: list[int | None] = [None] * len(pipelines)
        self._source_steps: int | None = None
        if size > 0:
            if size < len(pipelines):
                raise PlanError(f"size={size} is too few samples for {len(pipelines)} pipelines.")
            epochs.split_of(Sharding(size, len(pipelines)), self.split.batch_size, policy)
            self._shares = [len(self.split.span(size, member)) for member in range(len(pipelines))]
            self._source_steps = self.split._replace(policy=LastBatchPolicy.FILL).steps(size, 0)
        feeds = [feed for executor in self._executors for feed in executor.program.feeds.values()]
        self._rewinds = all(feed.feed.rewinds for feed in feeds)
        self._needs_full_batches = size > 0 or policy is LastBatchPolicy.DROP
        self._short_step: tuple[Loop, int] | None = None

    def length(self, start: Place) -> int | None:
        if start.is_over:
            return 0
        return self.split.steps(self.size, 0) - _steps_done(start) if self.size > 0 else None

    def state(self, place: Place) -> dict[str, Any]:
        return saved_state(place, None, "", self._seeds)

    def _restored(self, state: Mapping[str, Any]) -> Restored:
        restored = Restored(state, None, "")
        place = restored.place
        if place.done and not self._rewinds:
            raise StateError(
                "The state was saved in mid-epoch, but an external source cannot go back to that step. Give it an "
                "iterable, a generator function, or a callable that takes the step or sample_info."
            )
        if any(leg.split != self.split for leg in place.done):
            raise StateError(
                "The state was saved in mid-epoch with another batch_size, last_batch_policy or number of pipelines. "
                "Only a reader can deal out the rest of an epoch anew: keep these settings until the epoch is over."
            )
        if (left := self.length(place)) is not None and left < 0:
            raise StateError(f"The state was saved after {_steps_done(place)} steps, more than size={self.size} has.")
        return restored

    def _steps(self, member: int, start: Place) -> Iterator[Step]:
        first = _steps_done(start)
        return itertools.islice(external_steps(start.epoch, first), self._source_steps and self._source_steps - first)

    def _source_ended(self, loop: Loop, ended: Sequence[int]) -> None:
        if others := sorted(set(range(len(self._executors))) - set(ended)):
            raise EpochError(
                f"The external source of pipeline {ended[0]} ended after {loop.asked - 1} steps, but that of pipeline "
                f"{others[0]} has more. Give them the same number of batches, or each its own iterator."
            )

    def _finisher(self, member: int) -> Finisher:
        return functools.partial(_fitted, self.split, self._shares[member])

    def take(self, loop: Loop) -> list[Delivery]:
        deliveries = super().take(loop)
        if self._needs_full_batches:
            if self._short_step and self._short_step[0] is loop:
                cause = f"size={self.size} counts on" if self.size > 0 else "DROP leaves out all but"
                raise EpochError(
                    f"An external source gave {self._short_step[1]} samples at step {loop.asked - 2} and then went on, "
                    f"but {cause} full batches of {self.split.batch_size}. For batches that vary, leave size and "
                    "last_batch_policy out."
                )
            fewest = min(_given(delivery, self.split) for delivery in deliveries)
            if fewest < self.split.batch_size:
                self._short_step = loop, fewest
                if self.split.policy is LastBatchPolicy.DROP:
                    return self.take(loop)
        if loop.asked == loop.length and not self._rewinds:
            self._close_epoch(deliveries)
        return deliveries

    def _close_epoch(self, deliveries: Sequence[Delivery]) -> None:
        """Leave sources that cannot start anew at the first sample of their next epoch."""
        for executor, share, last in zip(self._executors, self._shares, deliveries, strict=True):
            assert share is not None
            with contextlib.suppress(StopIteration):
                if last.step.number + 1 != self._source_steps:
                    last = executor.take()  # The batch that DROP leaves out.
                if not self.last_batch_padded:
                    executor.give_back(last.fetched, share - last.step.number * self.split.batch_size)


def _steps_done(place: Place) -> int:
    return sum(leg.steps for leg in place.done)


def _given(delivery: Delivery, split: Split) -> int:
    return len(delivery.fetched[0].batches[0]) if delivery.fetched else split.batch_size


def _fitted(split: Split, share: int | None, delivery: Delivery) -> Delivery:
    """Apply the policy to a batch that is short, or that reaches past the pipeline's share of the epoch."""
    origin, outputs = delivery.origin, delivery.outputs
    missing = split.batch_size - _given(delivery, split) if split.policy is LastBatchPolicy.FILL else 0
    if missing or (share is not None and origin.indices[-1] >= share):
        is_padding = origin.is_padding if share is None else origin.is_padding | (origin.indices >= share)
        count = len(is_padding)
        if split.policy is LastBatchPolicy.PARTIAL:
            places = np.flatnonzero(~is_padding).tolist() or [0]
        else:
            places = [*range(count), *[count - 1] * missing]
        origin = origin._replace(is_padding=is_padding).take(places)
        origin.is_padding[count:] = True
        outputs = tuple(output.take(places) for output in outputs)
    return with_dense_outputs(delivery._replace(outputs=outputs, origin=origin))
