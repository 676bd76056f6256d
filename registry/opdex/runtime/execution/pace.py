"""Choosing the threads that make results, from how long a task takes and what the consumer does between two."""

import time

MAX_THREADS = 4
# A slow task brings in more threads, and a quick one sends them away: they would only compete for the GIL.
SLOW_SECONDS = 0.008
_QUICK_SECONDS = 0.004
# A consumer that computes for this long may hold the GIL, which a task then waits for after each native call.
BUSY_SECONDS = 0.002
# A consumer that is back this soon would lose more by handing a task to a thread than it can gain.
HURRIED_SECONDS = 0.0001
# A longer pause counts as one of this length, so that an average soon forgets it.
_LONGEST_PAUSE = 0.008


class Pace:
    """Only `note_task` may be called on other threads than the consumer's."""

    def __init__(self, threads: int, consumer_may_help: bool) -> None:
        """Slow tasks get `threads`, or more beside a busy consumer. With none, the consumer runs all tasks."""
        self.threads = min(threads, 1)
        """How many threads are wanted now."""
        self.consumer_helps = not threads
        """The consumer should run each task itself, when it needs the result."""
        self.is_contended = False
        """Tasks may be slow because they wait for the GIL."""
        self._usual_threads = min(threads, MAX_THREADS)
        self._consumer_may_help = consumer_may_help
        self._is_slow = False
        # Running averages of the consumer's time between two results: by the clock, and on a processor.
        self._away, self._computing = _LONGEST_PAUSE, 0.0
        self._left_at = time.perf_counter()
        self._computed_before: float | None = None

    def note_task(self, seconds: float) -> None:
        if seconds > SLOW_SECONDS and self.threads:
            self._is_slow, self.is_contended = True, self._computing > BUSY_SECONDS
            self.threads = MAX_THREADS if self.is_contended else self._usual_threads
        elif self._is_slow and seconds < _QUICK_SECONDS:
            self._is_slow, self.is_contended, self.threads = False, False, 1

    def note_arrival(self) -> None:
        """The consumer needs a result."""
        if self._consumer_may_help:
            self._away = _averaged(self._away, time.perf_counter() - self._left_at)
            self.consumer_helps = self._away < HURRIED_SECONDS and not self._is_slow
        if self._computed_before is not None:
            self._computing = _averaged(self._computing, time.thread_time() - self._computed_before)

    def note_departure(self) -> None:
        """The consumer has its result."""
        self._left_at = time.perf_counter()
        self._computed_before = time.thread_time() if self._is_slow else None


def _averaged(average: float, seconds: float) -> float:
    return 0.75 * average + 0.25 * min(seconds, _LONGEST_PAUSE)
