"""The thread pool that all operators share."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def release() -> None:
    """End the threads that have no work. They come back when there is some."""


def parallel_map(function: Callable[[int], Result], count: int, threads: int) -> list[Result]:
    """Return `function` of 0 .. count-1, computed on up to `threads` threads."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, range(count)))
