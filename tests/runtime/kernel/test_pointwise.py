import contextlib
import itertools
import operator

import numpy as np
import pytest

from opdex import dynamic, fn
from opdex.runtime import OperatorError, kernel
from opdex.runtime.kernel import pointwise
from tests.arrays import random_array
from tests.runtime.demo import pipeline_of
from tests.runtime.kernel import calls


def test_operands_broadcast_as_in_numpy():
    rng = np.random.default_rng(0)
    for _ in range(150):
        left, right = calls.broadcasting_pair(rng)
        for result, a, b in zip((left - right).samples, left.samples, right.samples, strict=True):
            np.testing.assert_array_equal(result, a - b, strict=True)


@pytest.mark.parametrize("dtype", calls.DTYPES[1:])
@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "eq", "ne", "neg", "abs"])
def test_every_type_computes_as_in_numpy(name, dtype):
    rng = np.random.default_rng(0)
    a, b = random_array(rng, 100, dtype), rng.integers(1, 4, 100).astype(dtype)
    operands = (a,) if name in ("neg", "abs") else (a, b)
    result = np.asarray(getattr(operator, name)(*map(dynamic.tensor, operands)))
    if name == "truediv" and a.dtype.kind in "iu":
        operands = (a.astype(np.float32), b.astype(np.float32))
    with np.errstate(all="ignore"):
        expected = getattr(operator, name)(*operands)
    if a.dtype.kind == "c" or (name == "pow" and a.dtype.kind == "f"):
        np.testing.assert_allclose(result, expected, rtol=1e-3 if dtype == "float16" else 1e-5, strict=True)
    else:
        np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("function", [operator.floordiv, operator.mod])
def test_a_sample_whose_integers_are_divided_by_zero_is_blamed_alone(function):
    divisors = np.ones((3, 5000), np.uint8)
    divisors[1, 4321] = 0
    with pytest.raises(OperatorError, match="an integer is divided by 0") as caught:
        function(np.uint8(7), dynamic.batch(divisors))
    assert list(caught.value.failures) == [1]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "uint32", "int64", "uint64"])
def test_bits_shift_and_invert_as_in_numpy_also_past_the_width(dtype):
    values, counts = random_array(np.random.default_rng(0), (9, 1), dtype), np.arange(-2, 70).astype(dtype)
    for function in (operator.lshift, operator.rshift, lambda a, b: ~a, lambda a, b: ~(a > b)):
        np.testing.assert_array_equal(function(dynamic.tensor(values), counts), function(values, counts), strict=True)


def test_integer_division_of_the_lowest_number_does_not_stop_the_process():
    left, right = dynamic.tensor(np.int32([-(2**31), -7])), dynamic.tensor(np.int32([-1, 2]))
    assert ((left // right).tolist(), (left % right).tolist()) == ([-(2**31), -3], [0, -1])


def test_an_integer_to_a_negative_power_is_0_as_in_dali():
    assert (dynamic.tensor([1, -1, 0, 2]) ** dynamic.tensor([-3, -3, -2, -1])).tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("name", ["lt", "le", "gt", "ge", "eq", "ne"])
def test_signed_and_unsigned_numbers_compare_exactly(name):
    signed, unsigned = [-1, -1, 0, 2**63 - 1, 2**63 - 1], [2**64 - 1, 0, 0, 2**63, 2**63 - 1]
    function, a, b = getattr(operator, name), dynamic.tensor(np.int64(signed)), dynamic.tensor(np.uint64(unsigned))
    assert function(a, b).tolist() == list(map(function, signed, unsigned))
    assert function(b, a).tolist() == list(map(function, unsigned, signed))


def test_a_sample_that_does_not_broadcast_is_blamed_alone():
    with pytest.raises(OperatorError, match=r"shapes \(3,\) and \(2,\)") as caught:
        dynamic.batch([[1, 2], [1, 2, 3]]) + np.array([1, 2])
    assert list(caught.value.failures) == [1]


def test_a_function_that_a_type_lacks_is_refused_by_name():
    with pytest.raises(OperatorError, match="bitwise_and is not defined for float32"):
        dynamic.tensor([1.0]) & 1


@pytest.mark.parametrize(("dtype", "expected"), [("uint8", "float32"), ("float32", "float32"), ("float64", "float64")])
def test_a_python_float_in_a_plan_has_double_precision_only_beside_float64(dtype, expected):
    assert (kernel.constant(1, dtype) * 0.1).dtype == expected


def test_a_long_chain_rounds_each_step_as_numpy_does():
    rng = np.random.default_rng(0)
    x, y = random_array(rng, (2, 71, 53, 3), "float32")
    scale = np.float32([0.3, 1.7, 9])

    def chain(x, y):
        shared = x * scale + y
        return ((shared - np.float32(0.1)) / y * shared + scale) * np.float32(3) - x

    (result,) = pipeline_of(chain(fn.external_source([[x, x]]), fn.external_source([[y, y]]))).run()
    np.testing.assert_array_equal(result.at(1), chain(x, y), strict=True)


def test_reductions_equal_numpys(registry):
    calls.declare_reduce()
    rng = np.random.default_rng(0)
    for _ in range(150):
        data, arguments = calls.reduction(rng)
        for result, sample in zip(dynamic.demo.reduce(data, **arguments).samples, data.samples, strict=True):
            expected = getattr(np, arguments["function"]).reduce(sample, tuple(arguments["axes"]), result.dtype)
            np.testing.assert_allclose(result, expected, rtol=1e-12, atol=1e-6, strict=True)


def test_nothing_has_the_sum_0_and_the_lowest_maximum(registry):
    calls.declare_reduce()
    data = dynamic.batch([np.ones((2, 2)), np.ones((0, 2))])
    assert dynamic.demo.reduce(data, function="add", axes=[0]).tolist() == [[2, 2], [0, 0]]
    assert dynamic.demo.reduce(data, function="maximum", axes=[0]).tolist() == [[1, 1], [-np.inf, -np.inf]]


def test_an_install_without_native_modules_computes_the_same(registry, monkeypatch):
    calls.declare_reduce()

    def results():
        rng = np.random.default_rng(0)
        for first, second in itertools.product(calls.DTYPES[:-2], repeat=2):
            a, b = (dynamic.tensor(random_array(rng, shape, dtype)) for shape, dtype in (((2, 9), first), (9, second)))
            yield dynamic.cast(a, dtype=second)
            for name in calls.BINARY:
                with contextlib.suppress(OperatorError):
                    yield getattr(operator, name)(a, b)
        yield dynamic.cast([np.nan, np.inf, -2.5, 0.49999997], dtype="int8") + dynamic.cast(2.5, dtype="int8")
        for _ in range(10):
            data, arguments = calls.reduction(rng)
            yield from dynamic.demo.reduce(data, **arguments)

    native = list(results())
    monkeypatch.setattr(pointwise._EVALUATE, "_cpu", "opdex.runtime.kernel.numpy_evaluation:evaluate")
    for ours, expected in zip(map(np.asarray, results()), map(np.asarray, native), strict=True):
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(ours, expected, rtol=1e-3, strict=True)
        else:
            np.testing.assert_array_equal(ours, expected, strict=True)


def test_a_batch_too_large_for_the_caches_is_stored_whole():
    rng = np.random.default_rng(0)
    samples = [rng.integers(256, size=size, dtype=np.uint8) for size in (5, 2_200_003, 2_200_001)]
    for ours, sample in zip((dynamic.batch(samples) * 0.5).samples, samples, strict=True):
        np.testing.assert_array_equal(ours, sample * np.float32(0.5))
