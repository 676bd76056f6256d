"""Waiting that Ctrl-C ends.

A signal that comes just before a wait, or to another thread, wakes nobody. Python handles it once the wait returns.
"""

from concurrent.futures import Future, wait
from typing import TypeVar

Result = TypeVar("Result")

SIGNAL_CHECK_SECONDS = 0.2


class InterruptibleFuture(Future[Result]):
    def result(self, timeout: float | None = None) -> Result:
        while timeout is None and not self.done():
            wait([self], SIGNAL_CHECK_SECONDS)
        return super().result(timeout)
