"""Threads that wait for the network. They are apart from those that compute, so `num_threads` does not limit them."""

import collections
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from ...waiting import InterruptibleFuture

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_REQUESTS = 64
"""In flight at once, in one process."""
MAX_JOBS = 16
_IDLE_SECONDS = 5


class Pool:
    """Unlike `ThreadPoolExecutor`, it lets a program end, ends idle threads, and works after a fork."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._tasks: collections.deque[tuple[Future[Any], Callable[..., Any], tuple[Any, ...]]] = collections.deque()
        self._changed = threading.Condition()
        self._threads = self._idle = 0

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future = InterruptibleFuture[Result]()
        with self._changed:
            self._tasks.append((future, function, arguments))
            self._changed.notify()
            if len(self._tasks) > self._idle and self._threads < self._size:
                threading.Thread(target=self._work, name="opdex-remote", daemon=True).start()
                self._threads += 1
        return future

    def _work(self) -> None:
        while self._run_one():
            pass

    def _run_one(self) -> bool:
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._tasks, _IDLE_SECONDS)
            self._idle -= 1
            if not self._tasks:
                self._threads -= 1
                return False
            future, function, arguments = self._tasks.popleft()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*arguments))
            except BaseException as error:
                future.set_exception(error)
        return True


REQUESTS = Pool(MAX_REQUESTS)
"""For single requests, which wait for no other task."""
JOBS = Pool(MAX_JOBS)
"""For work that waits for requests, such as indexing an archive."""


def as_jobs(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but the next few results are under way."""
    submitted = (JOBS.submit(function, item) for item in items)
    pending = collections.deque(itertools.islice(submitted, MAX_JOBS))
    try:
        while pending:
            yield pending.popleft().result()
            pending.extend(itertools.islice(submitted, 1))
    finally:
        for future in pending:
            future.cancel()
