"""Indexing samples, held against NumPy."""

import itertools

import numpy as np
import pytest

from opdex import dynamic
from opdex.runtime import OperatorError
from tests.arrays import random_array
from tests.operators.arrays.cases import pick


def random_key(rng, ndim):
    def item():
        ends = [pick(rng, [None, int(rng.integers(-9, 9))]) for _ in range(2)]
        return pick(rng, [int(rng.integers(-2, 2)), *[slice(*ends, step) for step in (None, 1, -1, -1, 2, -3)]])

    items = [item() for _ in range(rng.integers(ndim + 1))]
    for extra in pick(rng, [[], [], [...], [None], [None, ..., None]]):
        items.insert(rng.integers(len(items) + 1), extra)
    return tuple(items)


def test_random_keys_pick_what_numpy_picks():
    rng = np.random.default_rng(0)
    for _ in range(400):
        ndim, dtype = int(rng.integers(5)), pick(rng, ["bool", "uint8", "float16", "int64", "complex128"])
        samples, key = [random_array(rng, rng.integers(2, 7, ndim), dtype) for _ in range(3)], random_key(rng, ndim)
        for result, sample in zip(dynamic.batch(samples).slice[key].samples, samples, strict=True):
            np.testing.assert_array_equal(result, sample[key], str(key), strict=True)


def test_an_index_may_differ_per_sample_and_blames_the_one_that_it_misses():
    rows, numbers = dynamic.batch([[1, 2, 3], [4, 5]]), dynamic.batch([1, -2])
    assert rows.slice[numbers].tolist() == [2, 4]
    assert rows.slice[numbers::-1].tolist() == [[2, 1], [4]]
    assert rows.slice[::numbers].tolist() == [[1, 2, 3], [5]]
    with pytest.raises(OperatorError, match="index 2 is out of bounds") as caught:
        rows.slice[2]
    assert list(caught.value.failures) == [1]


def test_slices_whose_ends_and_steps_differ_per_sample_pick_what_numpy_picks():
    ends = [-(2**63), -4, -3, -1, 0, 2, 3, 2**63 - 1]
    cases = list(itertools.product((0, 1, 3), ends, ends, (-2, -1, 1, 2**63 - 1)))
    lengths, *columns = zip(*cases, strict=True)
    rows = dynamic.batch([np.arange(length) for length in lengths])
    start, stop, step = (dynamic.batch(np.array(column)) for column in columns)
    assert rows.slice[start:stop:step].tolist() == [list(range(n)[a:b:c]) for n, a, b, c in cases]
    for unit in (1, -1):
        assert rows.slice[start:stop:unit].tolist() == [list(range(n)[a:b:unit]) for n, a, b, _ in cases]


@pytest.mark.parametrize(
    ("key", "message"),
    [(np.s_[0, 0], "too many"), (np.s_[..., ...], "one ellipsis"), (np.s_[::0], "zero"), (10**30, "out of bounds")],
)
def test_a_key_that_numpy_refuses_is_refused(key, message):
    with pytest.raises(OperatorError, match=message):
        dynamic.batch([[1, 2, 3]]).slice[key]


def test_the_axes_that_stay_keep_their_names():
    image = dynamic.tensor(np.zeros((2, 3, 4)), layout="HWC")
    keys = np.s_[:, ::-1], np.s_[:, 0], np.s_[::2, :, 0], np.s_[0, None]
    assert [image[key].layout for key in keys] == ["HWC", "HC", "HW", ""]
