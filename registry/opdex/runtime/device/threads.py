"""The thread pool that all operators share. It is in csrc/core/, and runs Python's functions too."""

import atexit
import collections
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from opdex import _native

Result = TypeVar("Result")

# A thread of the pool must not enter an interpreter that is ending.
_ending = threading.Event()
atexit.register(_ending.set)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def release() -> None:
    """End the threads that have no work. They come back when there is some."""
    if core := sys.modules.get("opdex._native.core"):
        core.release_threads()


def shared_budget(threads: int) -> Callable[[int], None]:
    """Return a function for some threads to call, each with the number of its step.

    Their jobs then keep at most `threads` threads busy between them, and the earliest steps go first.
    """
    join: Callable[[int], None] = _native.core.Budget(threads).join if _native.IS_BUILT else lambda step: None
    return join


def parallel_map(function: Callable[[int], Result], count: int, threads: int) -> list[Result]:
    """Return `function` of 0 .. count-1, computed on up to `threads` threads, of which the caller's is one."""
    if not _native.IS_BUILT:
        return [function(number) for number in range(count)]
    results: list[Any] = [None] * count
    numbers = iter(range(count))
    errors: list[BaseException] = []
    caller = threading.get_ident()

    def work() -> None:
        try:
            for number in numbers:
                results[number] = function(number)
        except BaseException as error:
            errors.append(error)
            collections.deque(numbers, maxlen=0)
        if (ident := threading.get_ident()) != caller and sys.version_info < (3, 13):
            # Once `function` has logged something, say, Python would list this thread as alive for ever.
            vars(threading)["_active"].pop(ident, None)

    _native.core.call_on_threads(work, 1 if _ending.is_set() else min(threads, count))
    if errors:
        raise errors.pop(0)
    return results
