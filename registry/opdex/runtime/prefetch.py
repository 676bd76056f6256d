"""Making results ahead of time, on a thread that exists only while there is work."""

import queue
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Result = TypeVar("Result")

# A thread that waits this long for the consumer ends, and a new one starts when the consumer is back. So nothing
# outlives an interrupted or forgotten pipeline, even one that its own callbacks keep alive.
IDLE_SECONDS = 0.2
MAX_DEPTH = 65536


class Prefetcher(Generic[Result]):
    """Keeps up to `depth` results of `produce` ready, in order. With a depth of 0 it uses no thread."""

    def __init__(self, produce: Callable[[], Result], depth: int) -> None:
        self._produce = produce
        self._depth = depth
        self._results: queue.SimpleQueue[Result | BaseException] = queue.SimpleQueue()
        self._orders: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._working = False
        self._stopped = False
        for _ in range(depth):
            self._orders.put(None)

    def take(self) -> Result:
        """Return the next result, or raise what `produce` raised in its place."""
        if not self._depth:
            return self._produce()
        self._wake()
        result = self._results.get()
        self._orders.put(None)
        self._wake()
        if isinstance(result, BaseException):
            try:
                raise result
            finally:
                del result  # The traceback holds this frame; without the cycle, a dropped pipeline ends at once.
        return result

    def stop(self, patience: float | None = None) -> None:
        """Make nothing more, and wait for the result in hand, at most `patience` seconds."""
        self._stopped = True
        self._orders.put(None)
        self._results.put(RuntimeError("The pipeline was closed or restarted while it was being read."))
        if self._thread is not None and self._thread is not threading.current_thread():
            self._thread.join(patience)

    def _wake(self) -> None:
        with self._lock:
            if not self._working:
                thread = threading.Thread(target=self._work, name="opdex-prefetch", daemon=True)
                thread.start()
                self._thread, self._working = thread, True

    def _work(self) -> None:
        while True:
            try:
                self._orders.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                with self._lock:
                    if self._orders.empty():
                        self._working = False
                        return
                continue
            if self._stopped:
                return
            try:
                self._results.put(self._produce())
            except BaseException as error:
                self._results.put(error)
