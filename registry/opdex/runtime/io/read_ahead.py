"""Telling data sets which samples are to come, so that they can ask a remote storage for them in time."""

import collections
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from ..data.batch import Int64s
from ..data.origin import Origin
from ..sampling.epochs import Step
from ..sampling.picking import Picker
from ..sampling.sharding import Sharding
from .reading import Dataset

Reader = TypeVar("Reader")
Uncached = Callable[[Mapping[Reader, Origin]], Mapping[Reader, Int64s]]
"""Returns those of a step's samples that each reader will load, where caches have the others."""

MOST_SAMPLES_AHEAD = 16384
"""Telling of more would hold up the first batch."""


def announced(
    steps: Iterator[Step],
    shardings: Mapping[Reader, Sharding],
    datasets: Mapping[Reader, Dataset],
    uncached: Uncached[Reader] | None = None,
) -> Iterator[Step]:
    """Return the same steps, with each data set told of its `samples_ahead` first. The leading reader is the first."""
    waiting = {reader: dataset for reader, dataset in datasets.items() if dataset.samples_ahead}
    return _announced(steps, Picker(shardings, fillers_share_draws=True), waiting, uncached) if waiting else steps


def _announced(
    steps: Iterator[Step], picker: Picker[Reader], datasets: Mapping[Reader, Dataset], uncached: Uncached[Reader] | None
) -> Iterator[Step]:
    # What is told too early may be dropped before its turn.
    distance = min(dataset.samples_ahead for dataset in datasets.values())
    pending: collections.deque[Step] = collections.deque()
    for step in steps:
        origins = picker.origins(step)
        wanted = uncached(origins) if uncached else {reader: origin.indices for reader, origin in origins.items()}
        for reader, dataset in datasets.items():
            if len(wanted[reader]):
                dataset.read_ahead(wanted[reader])
        pending.append(step)
        if (len(pending) - 1) * len(origins[reader].indices) >= distance:
            yield pending.popleft()
    yield from pending
