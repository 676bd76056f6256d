"""Data that the user's own code supplies, one step at a time."""

import abc
import contextlib
import dataclasses
from collections import deque
from typing import Any

from opdex.schema import Operator

from . import observe
from .batch import Batch
from .epochs import Step
from .invocation import Invocation
from .once import computed_once


class ExternalOperator(Operator):
    """Base of an operator whose kernel returns a `Feed`."""


class Feed(abc.ABC):
    """A user's source, as the executor sees it."""

    batch_size: int
    threads: int
    needs_caller = False
    """The data comes from `feed_input` just before each run, so nothing can be fetched ahead."""
    rewinds = True
    """After `restart`, it can give any step again. Otherwise what it gave is kept until the user has it."""

    @abc.abstractmethod
    def fetch(self, step: Step, size: int) -> tuple[Batch, ...]:
        """Return the outputs for a step, or raise `StopIteration` at the end of an epoch."""

    def restart(self) -> None:  # noqa: B027
        """The next step may be any."""

    def push(self, data: Any, layout: str | None) -> None:
        raise ValueError("This external source has a source, so it takes nothing from feed_input.")


@dataclasses.dataclass
class Fetched:
    batches: tuple[Batch, ...]
    delivered: bool = False
    is_surplus: bool = False
    """It is what an epoch left of a batch, and so only the start of the next one."""


class FeedInvocation(Invocation):
    """An external source with checked arguments. A restart loses nothing that it has fetched ahead."""

    @computed_once
    def feed(self) -> Feed:
        self._ahead: deque[Fetched] = deque()
        self._replay: deque[Fetched] = deque()
        try:
            feed: Feed = self.open()
        except Exception as error:
            raise self.explained(error) from error
        return feed

    def fetch(self, step: Step, size: int) -> Fetched:
        feed = self.feed
        try:
            # What was fetched ahead for a reader's short last batch may now have to serve a full one.
            is_short = step.origin and self._replay and len(self._replay[0].batches[0]) < size
            fetched = self._next(step, size)
            if fetched.is_surplus or is_short:
                fetched = self._topped_up(fetched, step, size)
        except StopIteration:
            raise
        except Exception as error:
            raise self.explained(error) from error
        if not feed.rewinds:
            while self._ahead and self._ahead[0].delivered:
                self._ahead.popleft()
            self._ahead.append(fetched)
        for calls in observe.recordings:
            calls.append(observe.Call(self.record.name, self.device, (), self.given, fetched.batches))
        return fetched

    def _next(self, step: Step, size: int) -> Fetched:
        if self._replay:
            return self._replay.popleft()
        batches = self.feed.fetch(step, size)
        return Fetched(tuple(batch.gpu() if self.place == "gpu" else batch.cpu() for batch in batches))

    def _topped_up(self, surplus: Fetched, step: Step, size: int) -> Fetched:
        batches = surplus.batches
        with contextlib.suppress(StopIteration):
            while len(batches[0]) < size:
                pairs = zip(batches, self._next(step, size).batches, strict=True)
                batches = tuple(Batch.from_samples(old.samples + new.samples, old.layout) for old, new in pairs)
        if len(batches[0]) > size:
            self._replay.appendleft(_surplus(batches, size))
            batches = tuple(batch.take(range(size)) for batch in batches)
        return Fetched(batches)

    def give_back(self, fetched: Fetched, used: int) -> None:
        """After the next restart, begin with what was not used of the batch that was delivered last."""
        if not self.feed.rewinds and used < len(fetched.batches[0]):
            self._ahead.appendleft(_surplus(fetched.batches, used) if used > 0 else Fetched(fetched.batches))

    def restart(self, batch_size: int, threads: int) -> None:
        self.feed.batch_size, self.feed.threads = batch_size, threads
        self.feed.restart()
        self._replay.extendleft(fetched for fetched in reversed(self._ahead) if not fetched.delivered)
        self._ahead.clear()


def _surplus(batches: tuple[Batch, ...], used: int) -> Fetched:
    return Fetched(tuple(batch.take(range(used, len(batch))) for batch in batches), is_surplus=True)
