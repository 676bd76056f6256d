"""Moves of random shapes, whose short and long axes reach each of the CPU's loops."""

import numpy as np
import pytest

from opdex import dynamic
from tests.arrays import random_array
from tools.samples.records import npy_bytes

DTYPES = ["uint8", "int16", "float32", "float64"]


def random_arrays(dtype, count=60):
    rng = np.random.default_rng(0)
    for _ in range(count):
        shape = rng.choice([1, 2, 3, 4, 5, 9, 16, 17, 70, 301], rng.integers(2, 5))
        while shape.prod() > 200_000:
            shape[shape.argmax()] //= 3
        yield rng, random_array(rng, shape, dtype)


def assert_equal(ours, expected):
    np.testing.assert_array_equal(np.asarray(ours), expected, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_transposing_and_mirroring_equal_numpy(dtype):
    for rng, array in random_arrays(dtype):
        order, axis = rng.permutation(array.ndim).tolist(), rng.integers(array.ndim)
        assert_equal(dynamic.transpose(array, perm=order), array.transpose(order))
        assert_equal(dynamic.tensor(array)[(slice(None),) * axis + (slice(None, None, -1),)], np.flip(array, axis))


@pytest.mark.parametrize("dtype", [*DTYPES, ">i2"])
def test_a_fortran_array_is_cast_as_in_numpy(dtype):
    for _, array in random_arrays(dtype.lstrip(">")):
        file = np.frombuffer(npy_bytes(array.astype(dtype, "F")), np.uint8)
        assert_equal(dynamic.decoders.numpy(file, dtype=np.float16), array.astype(np.float16))


@pytest.mark.parametrize("dtype", DTYPES)
def test_joining_equals_numpy(dtype):
    for rng, array in random_arrays(dtype):
        axis, other = int(rng.integers(array.ndim)), array[::-1].copy()
        assert_equal(dynamic.stack(array, other, array, axis=axis + 1), np.stack([array, other, array], axis + 1))
        assert_equal(
            dynamic.cat(array, other.take([0], axis), axis=axis), np.append(array, other.take([0], axis), axis)
        )


@pytest.mark.parametrize("output", ["uint8", "float32"])
def test_a_window_that_sticks_out_is_filled(output):
    for rng, array in random_arrays("uint8"):
        starts = rng.integers(-2, 2, array.ndim) * rng.integers(2, size=array.ndim)
        ends = np.maximum(array.shape + rng.integers(-1, 3, array.ndim) * rng.integers(2, size=array.ndim), starts + 1)
        box = {"start": starts.tolist(), "end": ends.tolist(), "axes": list(range(array.ndim))}
        ours = dynamic.slice(array, **box, out_of_bounds_policy="pad", fill_values=7, dtype=output)
        assert_equal(ours, np.pad(array, 2, constant_values=7)[tuple(map(slice, starts + 2, ends + 2))].astype(output))
