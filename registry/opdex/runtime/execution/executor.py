"""Turning a sequence of steps into batches, ahead of time. It can drop what it has ready and start at any step."""

import atexit
import os
import sys
import weakref
from collections.abc import Callable, Iterator

from ..data import memory
from ..device import gpu, threads
from ..graph.nodes import Node
from ..io.settings import SourceSettings
from ..sampling.epochs import Step
from ..sampling.picking import Picker
from .program import Program
from .step_fetching import StepFetcher
from .step_queue import StepQueue
from .stepping import RunSettings, Stepper
from .steps import Converter, Skipped, StepOutputs

# An operator may block for ever, and must not keep the interpreter from ending.
_PATIENCE_AT_CLOSE = 5.0
_FORKED = (
    "This pipeline was running when the process forked, and its threads stayed with the parent. "
    "Create the pipeline in the child, or fork before its first batch."
)

# Held weakly, since a source or its error may refer to the pipeline, which could then never be collected.
_executors: "weakref.WeakSet[Executor]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for executor in list(_executors):
        executor.close()


def _mark_inherited() -> None:
    for executor in _executors:
        executor.is_inherited = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_mark_inherited)


class Executor:
    def __init__(
        self, program: Program, sources: SourceSettings, depth: int, skips_errors: bool, device_id: int | None
    ) -> None:
        self.program = program
        self.batch_size = sources.batch_size
        self.skipped: dict[tuple[int, str], Skipped] = {}
        self._source_settings = sources
        self._start_workers()  # Before the GPU is touched.
        self.sources = StepFetcher(program.feeds, sources, device_id)
        stream = gpu.PipelineStream(device_id) if program.uses_gpu else None
        self._settings = RunSettings(self.batch_size, skips_errors, stream)
        self._depth = depth if self.sources.can_fetch_ahead else 0
        self.is_inherited = False
        """This process is a fork of the one that has its threads and workers."""
        self.queue: StepQueue | None = None
        """None unless it is running."""
        _executors.add(self)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing() and hasattr(self, "queue"):
            self.close()

    def start(self, steps: Iterator[Step], seed: int, picker: Picker[Node], convert: Converter | None) -> None:
        """Go on with `steps`, which name the samples of the picker's leading reader. Call `stop` first."""
        self._start_workers()
        stepper = Stepper(self.program, self._settings, seed, picker, convert)
        self.is_inherited = False
        self.queue = StepQueue(steps, self.sources.fetch, stepper, self._depth)

    def _start_workers(self) -> None:
        for reader in self.program.readers.values():
            reader.dataset.start_workers(self._source_settings)

    def take(self, is_first: bool) -> StepOutputs:
        """Return the next step's result. Raise `StopIteration` once the steps or an external source have ended.

        `is_first` tells that the step opens a loop, which may turn out to be only a look.
        """
        queue = self.queue
        assert queue is not None
        if self.is_inherited:
            raise RuntimeError(_FORKED)
        self.sources.forget_before(queue.wait())
        outputs = queue.take()
        if not is_first:
            self.sources.forget_taken()
        if recovery := queue.stepper.recovery:
            self.skipped.update(((sample.index, sample.source), sample) for sample in outputs.skipped)
            if lender := recovery.lender_for(outputs, queue.look_ahead()):
                queue.wait_for_all()
                outputs = queue.stepper.filled(outputs, lender)
        return outputs._replace(batches=outputs.event.hand_over(outputs.batches)) if outputs.event else outputs

    def stop(self, patience: float | None = None) -> None:
        """Drop the batches that are ready. What the sources gave for them is kept."""
        if self.queue is not None:
            if self.is_inherited:
                raise RuntimeError(_FORKED)
            self.queue.stop(patience)
            self.queue = None

    def close(self) -> None:
        if not self.is_inherited:
            self.stop(_PATIENCE_AT_CLOSE)
            self.sources.close()
            for reader in self.program.readers.values():
                reader.dataset.close()
            if self.program.caching:
                self.program.caching.close()
            threads.release()
            memory.release()
