"""Data that the user's own code supplies, one step at a time."""

import abc
import dataclasses
import functools
from collections import deque
from typing import Any

from opdex.schema import Operator

from . import observe
from .batch import Batch
from .epochs import Step
from .invocation import Invocation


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


class FeedInvocation(Invocation):
    """An external source with checked arguments. A restart loses nothing that it has fetched ahead."""

    @functools.cached_property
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
            if self._replay:
                fetched = self._replay.popleft()
            else:
                batches = feed.fetch(step, size)
                fetched = Fetched(tuple(batch.gpu() if self.place == "gpu" else batch.cpu() for batch in batches))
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

    def restart(self, batch_size: int, threads: int) -> None:
        self.feed.batch_size, self.feed.threads = batch_size, threads
        self.feed.restart()
        self._replay.extendleft(fetched for fetched in reversed(self._ahead) if not fetched.delivered)
        self._ahead.clear()
