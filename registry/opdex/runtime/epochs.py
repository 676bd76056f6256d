"""The epoch plan: one pure function that decides what every shard reads."""

import enum
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .origin import Origin


class LastBatchPolicy(enum.Enum):
    FILL = 0
    DROP = 1
    PARTIAL = 2


class Sharding(NamedTuple):
    """A reader's part in the plan."""

    samples: int
    num_shards: int = 1
    shard_id: int = 0
    stick_to_shard: bool = False
    pad_last_batch: bool = False
    random_shuffle: bool = False
    shuffle_seed: int = 0


class Step(NamedTuple):
    """One batch to make."""

    epoch: int
    number: int
    """Its place in the epoch."""
    origin: Origin | None
    """The samples to read, or None in a pipeline without a reader."""


def plan_epoch(sharding: Sharding, batch_size: int, policy: LastBatchPolicy, epoch: int) -> list[Step]:
    total, shards = sharding.samples, sharding.num_shards
    shard = (sharding.shard_id + (0 if sharding.stick_to_shard else epoch)) % shards
    own = np.arange(shard * total // shards, (shard + 1) * total // shards)
    steps = []
    for number, start in enumerate(range(0, len(own), batch_size)):
        places = own[0] + np.arange(start, start + batch_size)
        places = places if policy is LastBatchPolicy.FILL else places[places <= own[-1]]
        steps.append(Step(epoch, number, Origin(places % total, places > own[-1])))
    return steps


def endless_steps(sharding: Sharding, batch_size: int, first_epoch: int = 0) -> Iterator[Step]:
    """Yield the steps of a bare `pipe.run()`: FILL, epoch after epoch."""
    for epoch in itertools.count(first_epoch):
        yield from plan_epoch(sharding, batch_size, LastBatchPolicy.FILL, epoch)


def reader_meta(sharding: Sharding) -> dict[str, int]:
    padded = -(-sharding.samples // sharding.num_shards) * sharding.num_shards
    return {
        "epoch_size": sharding.samples,
        "epoch_size_padded": padded if sharding.pad_last_batch else sharding.samples,
        "number_of_shards": sharding.num_shards,
        "shard_id": sharding.shard_id,
        "pad_last_batch": sharding.pad_last_batch,
        "stick_to_shard": sharding.stick_to_shard,
    }
