"""The order that shuffles in blocks."""

import numpy as np
import pytest

from opdex.runtime.io.block_cache import BlockCache
from opdex.runtime.sampling.blocks import block_order
from opdex.runtime.sampling.epochs import EpochPlan, split_of
from opdex.runtime.sampling.orders import plain_order
from opdex.runtime.sampling.position import Position
from opdex.runtime.sampling.sharding import Sharding
from opdex.runtime.sampling.splits import LastBatchPolicy

SIZES = np.random.default_rng(0).integers(20, 60, 100) * (np.arange(100) % 17 > 0)
BLOCK_OF = np.arange(len(SIZES)).repeat(SIZES)
WINDOW = 8
ORDER = block_order(SIZES, WINDOW, 3)


def batches(start, shards=1, shard_id=0, stick_to_shard=False):
    sharding = Sharding(ORDER, shards, shard_id, stick_to_shard)
    return [step.origin.indices for step in EpochPlan(sharding, split_of(sharding, 32, LastBatchPolicy.PARTIAL), start)]


@pytest.mark.parametrize("stick_to_shard", [False, True])
@pytest.mark.parametrize("restarts", [0, 1])
def test_each_sample_comes_once_and_each_block_is_loaded_about_once(restarts, stick_to_shard):
    seen, loads = [], []
    for shard_id in range(3):
        cache = BlockCache(2 * WINDOW)
        for indices in batches(Position(1, restarts=restarts), 3, shard_id, stick_to_shard):
            seen += indices.tolist()
            for block in np.unique(BLOCK_OF[indices]):
                cache.get(block, lambda block: loads.append(block) or block)
    assert sorted(seen) == list(range(SIZES.sum()))
    # A window is read twice where it lies across two shards, and so may be two where a restart cuts a shard.
    assert len(loads) <= len(SIZES) + WINDOW * (2 + 6 * restarts)


def test_a_batch_mixes_blocks_from_all_over_the_data_set():
    blocks = [np.unique(BLOCK_OF[indices]) for indices in batches(Position(0))[:-1]]
    assert min(map(len, blocks)) >= 5
    assert np.mean(list(map(np.ptp, blocks))) > 70


def test_a_shard_of_tiny_blocks_has_a_new_order_each_time_it_starts_over():
    sharding = Sharding(block_order([2] * 16, 2, 3), 2, 0, False)
    split = split_of(sharding, 16, LastBatchPolicy.PARTIAL)
    orders = {
        tuple(step.origin.indices) for n in range(50) for step in EpochPlan(sharding, split, Position(1, restarts=n))
    }
    assert len(orders) == 50


def test_epochs_and_restarts_begin_with_other_blocks():
    for starts in ([Position(n) for n in range(8)], [Position(1, restarts=n) for n in range(8)]):
        assert len({block for start in starts for block in BLOCK_OF[batches(start)[0]]}) > 4 * WINDOW


def test_a_shard_that_sticks_keeps_its_samples():
    first, second = (np.concatenate(batches(Position(epoch), 3, 1, True)).tolist() for epoch in range(2))
    assert first != second and sorted(first) == sorted(second)


def test_blocks_that_fit_in_one_window_are_shuffled_as_any_other_data_set():
    assert block_order([5, 5, 0], 2, 7) == plain_order(10, 7)
    assert block_order([5, 5, 5], 2, None) == plain_order(15)
    assert block_order([5, 5, 5], 2, 7) != block_order([4, 6, 5], 2, 7)
