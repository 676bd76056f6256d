"""What the GIL costs: beside a training loop that holds it, and in the part of a step that only one thread can run."""

import functools
import importlib
import itertools
import os
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import opdex
from opdex import _native

from . import images, tutorials
from .harness import THREADS, Work, report

BUSY_SHARE = 0.75
SLACK = 1.2
"""The loop's step is this many times as long as DALI's, so that neither library is too slow for it."""
BATCH_SIZES = 8, 24, 96
TURNS, SECONDS, FEWEST_STEPS = 3, 0.5, 5
SERIAL_BATCH_SIZE, SERIAL_STEPS = 256, 9


def two_views(library: Any, files: Any) -> Any:
    image = library.fn.decoders.image(files)
    return library.fn.stack(tutorials.view(library, image), tutorials.view(library, image))


RECIPES = {
    "ImageNet training": images.train_in_decoder,
    "ImageNet training with random_resized_crop": images.train_after_decoder,
    "ImageNet validation": images.validate,
    "RandAugment": images.train_with_rand_augment,
    "two views": two_views,
}


def loader(library: Any, graph: images.Graph, reading: Mapping[str, Any], size: int, **options: Any) -> Work:
    """Return a step of a library's PyTorch iterator, which has been through every file once."""

    def define() -> Any:
        files, labels = library.fn.readers.file(**reading, random_shuffle=True, name="reader")
        return graph(library, files), labels

    pipeline = library.pipeline_def(define, enable_conditionals=True)(batch_size=size, device_id=None, **options)
    plugin = importlib.import_module(f"{library.__name__}.plugin.pytorch")
    iterator = plugin.DALIGenericIterator(
        pipeline, ["x", "y"], reader_name="reader", auto_reset=True, last_batch_policy=plugin.LastBatchPolicy.DROP
    )
    for _ in iterator:
        pass
    return itertools.chain.from_iterable(itertools.repeat(iterator)).__next__


def train(seconds: float) -> None:
    """Hold the GIL for most of a step, and then sleep, as if for a GPU. Time without the GIL does not count."""
    end = time.thread_time() + BUSY_SHARE * seconds
    while time.thread_time() < end:
        sum(range(200))
    time.sleep((1 - BUSY_SHARE) * seconds)


def pace(*works: Work) -> float:
    """Return the seconds that a step of some works takes, once it no longer lives on what was prefetched."""
    ends: list[float] = []
    while len(ends) <= 3 + FEWEST_STEPS or ends[-1] - ends[3] < SECONDS:
        for work in works:
            work()
        ends.append(time.perf_counter())
    return (ends[-1] - ends[3]) / (len(ends) - 4)


def loss(load: Work, seconds: float) -> float:
    """Return the share of its speed that a loop with steps of some length loses to a loader."""
    losses = [1 - seconds / pace(load, lambda: train(seconds)) for _ in range(TURNS)]
    time.sleep(3 * seconds)  # The loader fills its queue before anything else is timed.
    return statistics.median(losses)


def beside_a_loop(graph: images.Graph, size: int, scratch: Path) -> str:
    reading = {"file_root": images.write_jpegs(scratch)}
    threads = min(THREADS, len(os.sched_getaffinity(0)) - 1) or 1  # The loop needs a core.
    dali = loader(importlib.import_module("nvidia.dali"), graph, reading, size, num_threads=threads)
    common = SLACK * pace(dali)
    theirs = loss(dali, common)
    ours = loader(opdex, graph, reading, size, num_threads=threads)
    own = pace(ours)
    return (
        f"steps of {common * 1e3:.0f} ms lose {loss(ours, common):.0%}, and with DALI {theirs:.0%}; "
        f"at opdex's own pace of {own * 1e3:.0f} ms, {loss(ours, own):.0%}"
    )


def serial_share(graph: images.Graph, scratch: Path) -> str:
    """Time the part of a step outside the pool's jobs. It holds the GIL, in Python or in C++."""
    reading = {"file_root": images.write_jpegs(scratch), "samples_per_epoch": SERIAL_STEPS * SERIAL_BATCH_SIZE}
    load = loader(opdex, graph, reading, SERIAL_BATCH_SIZE, num_threads=THREADS, exec_async=False)
    in_jobs: Callable[[], float] = _native.core.seconds_in_jobs
    steps, serial_parts = [], []
    for _ in range(SERIAL_STEPS):
        start, before = time.perf_counter(), in_jobs()
        load()
        steps.append(time.perf_counter() - start)
        serial_parts.append(steps[-1] - (in_jobs() - before))
    step, serial = statistics.median(steps), statistics.median(serial_parts)
    return f"{serial * 1e3:.2f} of {step * 1e3:.0f} ms, or {serial / step:.1%}"


for name, graph in RECIPES.items():
    report(f"serial part of a step, {name}")(functools.partial(serial_share, graph))
    for size in BATCH_SIZES:
        report(f"beside a training loop, {name}, batch {size}")(functools.partial(beside_a_loop, graph, size))
