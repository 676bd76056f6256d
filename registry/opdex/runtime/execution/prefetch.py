"""Making results ahead of time, on threads that exist only while there is work."""

import contextvars
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from ..waiting import SIGNAL_CHECK_SECONDS
from .pace import Pace

Task = TypeVar("Task")
Result = TypeVar("Result")

# A thread that waits this long for the consumer ends, and a new one starts when the consumer is back. So nothing
# outlives an interrupted or forgotten pipeline, even one that its own callbacks keep alive.
IDLE_SECONDS = 0.2
MAX_DEPTH = 65536


class Prefetcher(Generic[Task, Result]):
    """Calls `produce` on each task, and gives the results in the tasks' order.

    Tasks start in order, on the threads that `pace` asks for. Such a thread first calls `announce` with the task's
    number.
    """

    def __init__(self, produce: Callable[[Task], Result], announce: Callable[[int], None], pace: Pace) -> None:
        self._produce = produce
        self._announce = announce
        self._pace = pace
        self._tasks: queue.SimpleQueue[tuple[int, Task] | None] = queue.SimpleQueue()
        self._kept: deque[tuple[int, Task]] = deque()
        """The latest tasks, while they are left to the consumer."""
        self._results: queue.SimpleQueue[tuple[int, Result | BaseException] | None] = queue.SimpleQueue()
        self._received: dict[int, Result | BaseException] = {}
        self._submitted = self._taken = 0
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._working = 0
        self._is_stopped = False

    @property
    def is_held_up(self) -> bool:
        """No result is ready but the oldest, and a busy consumer may be the cause."""
        return self._pace.is_contended and self._count_ready() < 2

    def submit(self, task: Task) -> None:
        with self._lock:
            self._kept.append((self._submitted, task))
            self._submitted += 1
            if not self._pace.consumer_helps:
                self._hand_over()
            # A thread that no task is waiting for would end idle, and be started again and again.
            if self._working < self._pace.threads and self._working < self._count_unfinished():
                thread = threading.Thread(target=self._work, name="opdex-prefetch", daemon=True)
                self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
                thread.start()
                self._working += 1

    def peek(self, ahead: int) -> Result | BaseException:
        """Wait for a task, counted from the oldest that is not taken. Return its result, or what `produce` raised."""
        number = self._taken + ahead
        self._pace.note_arrival()
        while number not in self._received:
            self._receive(number)
        self._pace.note_departure()
        return self._received[number]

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

    def _count_ready(self) -> int:
        return len(self._received) + self._results.qsize()

    def _count_unfinished(self) -> int:
        return self._submitted - self._taken - self._count_ready()

    def _receive(self, wanted: int) -> None:
        if self._is_stopped:
            raise RuntimeError("The pipeline was closed or restarted while it was being read.")
        with self._lock:
            if not self._pace.consumer_helps:
                self._hand_over()
            numbered = self._kept.popleft() if self._kept and self._kept[0][0] <= wanted else None
        if numbered:
            # In a thread's place, it has none of the consumer's settings either, such as those of `np.errstate`.
            context = contextvars.Context() if self._pace.threads else contextvars.copy_context()
            self._received[numbered[0]] = context.run(self._outcome, numbered[1], Exception)
            return
        try:
            received = self._results.get(timeout=SIGNAL_CHECK_SECONDS)
        except queue.Empty:
            return
        if received:
            self._received[received[0]] = received[1]

    def _hand_over(self) -> None:
        """Give the kept tasks to the threads. The caller holds the lock."""
        while self._kept:
            self._tasks.put(self._kept.popleft())

    def _outcome(self, task: Task, caught: type[BaseException]) -> Result | BaseException:
        start = time.perf_counter()
        try:
            return self._produce(task)
        except caught as error:
            return error
        finally:
            self._pace.note_task(time.perf_counter() - start)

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
            self._results.put((numbered[0], self._outcome(numbered[1], BaseException)))
            del numbered  # Or the consumer would have to copy an output that a source gave.
            if self._working > self._pace.threads and self._leaves():
                return

    def _leaves(self) -> bool:
        """Count this thread out, unless a task needs it. The consumer may not be back for those that it kept."""
        with self._lock:
            self._hand_over()
            if self._working <= self._pace.threads and not self._tasks.empty():
                return False
            self._working -= 1
            return True
