"""The steps that are fetched and running ahead of the consumer."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator

from ..device import threads
from ..sampling.epochs import Step
from .pace import Pace
from .prefetch import Prefetcher
from .stepping import Stepper
from .steps import FetchedStep, StepOutputs
from .turns import Turn


class StepQueue:
    """Serves one sequence of steps, and keeps `depth` of them ahead. Its methods run on the consumer's thread."""

    def __init__(
        self, steps: Iterator[Step], fetch: Callable[[Step], FetchedStep], stepper: Stepper, depth: int
    ) -> None:
        program = stepper.program
        # Users' serial code and the GPU's memory must not depend on how fast anything happens to be.
        adapts = depth > 0 and not program.serial_nodes and not program.uses_gpu
        pace = Pace(min(depth, program.threads), consumer_may_help=adapts)
        self.stepper = stepper
        self._steps = steps
        self._fetch = fetch
        self._depth = depth
        self._may_run_further = adapts and not program.feeds
        self._prefetcher = Prefetcher(stepper.run, threads.shared_budget(program.threads), pace)
        self._takes_turns = depth > 0 and bool(program.serial_nodes)
        self._last_turn: Turn | None = None
        self._submitted: deque[Step] = deque()
        self._unfetched = next(steps, None)
        self._has_source_ended = False

    @property
    def next_step(self) -> Step | None:
        """The step that `take` would give."""
        return self._submitted[0] if self._submitted else self._unfetched

    @property
    def is_at_end(self) -> bool:
        """An external source has ended the epoch at the next step."""
        return self._has_source_ended and len(self._submitted) == 1

    def wait(self) -> Step:
        """Fill the queue, and wait for the next step. Raise `StopIteration` if there is none."""
        try:
            while len(self._submitted) <= self._depth and self._submit():
                pass
            if not self._submitted:
                raise StopIteration
            self._prefetcher.peek(0)
            if self._may_run_further and self._prefetcher.is_held_up and len(self._submitted) == self._depth + 1:
                self._submit()
        except BaseException:
            # Ctrl-C may have come anywhere. With no next step, the queue is replaced.
            self._submitted.clear()
            self._unfetched = None
            raise
        return self._submitted[0]

    def take(self) -> StepOutputs:
        """Return the outputs of the step that `wait` has waited for, or raise its error."""
        self._submitted.popleft()
        return self._prefetcher.take()

    def look_ahead(self) -> Iterator[StepOutputs | BaseException]:
        """Yield the results of the steps to come, without taking them. More are fetched as they are needed."""
        for ahead in itertools.count():
            if ahead == len(self._submitted) and not self._submit():
                return
            yield self._prefetcher.peek(ahead)

    def wait_for_all(self) -> None:
        for ahead in range(len(self._submitted)):
            self._prefetcher.peek(ahead)

    def stop(self, patience: float | None) -> None:
        self._prefetcher.stop(patience)

    def _submit(self) -> bool:
        """Fetch one more step and let it run, if there is one."""
        step = self._unfetched
        if step is None:
            return False
        fetched = self._fetch(step)
        self._has_source_ended = fetched.failure is StopIteration
        self._unfetched = None if self._has_source_ended else next(self._steps, None)
        if self._takes_turns:
            self._last_turn = Turn(self._last_turn)
        self._submitted.append(step)
        self._prefetcher.submit((fetched, self._last_turn))
        return True
