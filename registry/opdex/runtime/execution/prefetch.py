"""Making results ahead of time, on threads that exist only while there is work."""

import math
import queue
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

# A thread that waits this long for the consumer ends, and a new one starts when the consumer is back. So nothing
# outlives an interrupted or forgotten pipeline, even one that its own callbacks keep alive.
IDLE_SECONDS = 0.2
# A slow task brings in more threads, and a quick one sends them away: they would only compete for the GIL.
SLOW_SECONDS = 0.008
_QUICK_SECONDS = 0.004
# A consumer that computes for this long between two results may hold the GIL, for which a task then often waits.
BUSY_SECONDS = 0.004
MAX_DEPTH = 65536


class Prefetcher(Generic[Task, Result]):
    """Calls `produce` on each task, and gives the results in the tasks' order.

    Tasks start in order, on up to `threads` threads, or `threads_if_busy` beside a busy consumer. A thread first calls
    `announce` with the task's number. With no threads, a task runs when its result is needed.
    """

    def __init__(
        self, produce: Callable[[Task], Result], announce: Callable[[int], None], threads: int, threads_if_busy: int
    ) -> None:
        self._produce = produce
        self._announce = announce
        self._most_threads, self._most_threads_if_busy = threads, threads_if_busy
        self._is_slow = False
        self._consumer_time = math.inf
        self._tasks: queue.SimpleQueue[tuple[int, Task] | None] = queue.SimpleQueue()
        self._results: queue.SimpleQueue[tuple[int, Result | BaseException] | None] = queue.SimpleQueue()
        self._received: dict[int, Result | BaseException] = {}
        self._submitted = self._taken = 0
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._working, self._wanted = 0, min(threads, 1)
        self._is_stopped = False

    def submit(self, task: Task) -> None:
        if self._is_slow:
            before, self._consumer_time = self._consumer_time, time.thread_time()
            is_busy = self._consumer_time - before > BUSY_SECONDS
            self._wanted = self._most_threads_if_busy if is_busy else self._most_threads
        with self._lock:
            self._tasks.put((self._submitted, task))
            self._submitted += 1
            if self._working < self._wanted:
                thread = threading.Thread(target=self._work, name="opdex-prefetch", daemon=True)
                self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
                thread.start()
                self._working += 1

    def peek(self, ahead: int) -> Result | BaseException:
        """Wait for a task, counted from the oldest that is not taken. Return its result, or what `produce` raised."""
        while self._taken + ahead not in self._received:
            self._receive()
        return self._received[self._taken + ahead]

    def take(self) -> Result:
        """Return the result of the oldest task, or raise its error. `peek` must have waited for it."""
        result = self._received.pop(self._taken)
        self._taken += 1
        if isinstance(result, BaseException):
            try:
                raise result
            finally:
                del result  # The traceback holds this frame; without the cycle, a dropped pipeline ends at once.
        return result

    def stop(self, patience: float | None = None) -> None:
        """Start no more tasks, and wait for each that is running, at most `patience` seconds."""
        self._is_stopped = True
        self._results.put(None)
        for _ in self._threads:
            self._tasks.put(None)
        # A collection may close the pipeline on one of its own threads, which the others may be waiting for.
        if threading.current_thread() not in self._threads:
            for thread in filter(threading.Thread.is_alive, self._threads):
                thread.join(patience)

    def _receive(self) -> None:
        if self._is_stopped:
            raise RuntimeError("The pipeline was closed or restarted while it was being read.")
        if self._most_threads:
            if received := self._results.get():
                self._received[received[0]] = received[1]
        elif numbered := self._tasks.get():
            try:
                self._received[numbered[0]] = self._produce(numbered[1])
            except Exception as error:
                self._received[numbered[0]] = error

    def _work(self) -> None:
        # A task that has left the queue is always run, because the next one may be waiting for it.
        while not self._is_stopped:
            try:
                numbered = self._tasks.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                if self._leaves():
                    return
                continue
            if numbered is None:
                return
            self._announce(numbered[0])
            start = time.perf_counter()
            try:
                self._results.put((numbered[0], self._produce(numbered[1])))
            except BaseException as error:
                self._results.put((numbered[0], error))
            del numbered  # Or the consumer would have to copy an output that a source gave.
            seconds = time.perf_counter() - start
            if seconds > SLOW_SECONDS:
                self._is_slow = True
            elif seconds < _QUICK_SECONDS:
                self._is_slow, self._wanted, self._consumer_time = False, 1, math.inf
            if self._working > self._wanted and self._leaves():
                return

    def _leaves(self) -> bool:
        """Count this thread out, unless a task needs it."""
        with self._lock:
            if self._working <= self._wanted and not self._tasks.empty():
                return False
            self._working -= 1
            return True
