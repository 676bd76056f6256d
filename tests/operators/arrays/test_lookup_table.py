import numpy as np
import pytest

from opdex import dynamic
from opdex.runtime import OperatorError


@pytest.mark.parametrize("dtype", ["int8", "int16", "int64"])
def test_a_key_outside_the_table_gets_the_default_and_a_repeated_one_its_last_value(dtype):
    keys = np.array([-1, 0, 3, 4, np.iinfo(dtype).max], dtype)
    assert dynamic.lookup_table(keys, keys=[3, 255, 3], values=[1, 2, 5], default_value=9).tolist() == [9, 9, 5, 9, 9]


def test_every_key_needs_a_value():
    with pytest.raises(OperatorError, match="2 `keys`, but 1 `values`"):
        dynamic.lookup_table([1], keys=[1, 2], values=[1])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("entries", [100, 256])
def test_many_bytes_are_looked_up_as_in_numpy(rng, dtype, entries):
    keys, table = rng.integers(256, size=5001, dtype=np.uint8), rng.permutation(256)
    table[entries:] = 9
    ours = dynamic.lookup_table(
        keys, keys=range(entries), values=table[:entries].tolist(), default_value=9, dtype=dtype
    )
    np.testing.assert_array_equal(ours, table[keys])
