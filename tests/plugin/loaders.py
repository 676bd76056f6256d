"""PyTorch iterators over a reader of the numbers from zero."""

import itertools
import json

from opdex import fn
from tests.runtime.demo import pipeline_of
from tests.support import require

torch = require("torch")
plugin = require("opdex.plugin.pytorch")
GenericIterator, LastBatchPolicy = plugin.GenericIterator, plugin.LastBatchPolicy


def counting(samples, batch_size, seed=None, **reader):
    """Return a pipeline of each sample's index, and of a random draw for it."""
    numbers = fn.demo.count(samples=samples, **reader)
    return pipeline_of(numbers, fn.demo.noise(numbers), batch_size=batch_size, seed=seed, num_threads=1)


def loader(samples, batch_size, policy="PARTIAL", even_steps=True, **settings):
    pipeline = counting(samples, batch_size, **settings)
    return GenericIterator(
        pipeline, ["x", "noise"], last_batch_policy=policy, extras=["is_padding"], even_steps=even_steps
    )


def ranks(shards, *arguments, **settings):
    """Return a loader for each rank, each with its own seed."""
    return [loader(*arguments, num_shards=shards, shard_id=rank, seed=100 + rank, **settings) for rank in range(shards)]


def take(batches, count=None):
    """Return some steps, or all, with every pipeline's dict in plain lists."""
    return [
        {key: value if isinstance(value, list) else value.tolist() for key, value in outputs.items()}
        for step in itertools.islice(batches, count)
        for outputs in step
    ]


def xs(batches, count=None):
    return [outputs["x"] for outputs in take(batches, count)]


def real(steps):
    """Return the samples that are not padding, in ascending order."""
    return sorted(x for step in steps for x, filler in zip(step["x"], step["is_padding"], strict=True) if not filler)


def saved(iterator):
    return json.loads(json.dumps(iterator.state_dict()))
