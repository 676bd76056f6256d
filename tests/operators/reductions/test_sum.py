import itertools

import numpy as np
import pytest

from opdex import dynamic
from tests.operators.arrays.checks import (
    beside_dali,
)


def test_random_calls_equal_dali():
    for ours, theirs in beside_dali("reductions.sum"):
        if ours.dtype == np.float32:
            # DALI adds up in float32.
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=0.1)
        else:
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("shape", [(3, 1100, 5), (70, 2, 41, 40), (40_000, 2)])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float32"])
def test_each_set_of_axes_adds_up_exactly(shape, dtype):
    data = np.random.default_rng(0).choice([32767, 32766, 255], shape).astype(dtype)
    for count in range(1, len(shape) + 1):
        for axes in itertools.combinations(range(len(shape)), count):
            ours = dynamic.reductions.sum(data, axes=axes, dtype="int64")
            np.testing.assert_array_equal(ours, data.sum(axes, np.int64))
