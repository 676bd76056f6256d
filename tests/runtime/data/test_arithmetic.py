import itertools
import operator
from collections.abc import Iterable

import numpy as np
import pytest

import opdex
from opdex import dynamic, fn
from tests.runtime.demo import pipeline_of
from tests.support import require

DTYPES = ["bool", "uint8", "int8", "int32", "uint32", "int64", "float32", "float64"]
FUNCTIONS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "lt", "eq"]


def results(library, pairs):
    @library.pipeline_def(batch_size=1, num_threads=1, device_id=None)
    def graph():
        def operand(values, dtype):
            return library.fn.external_source(lambda: [np.array(values).astype(dtype)])

        outputs = []
        for left, right in pairs:
            a, b = operand([-7, 7, 100], left), operand([2, 3, 100], right)
            names = ["mul", "lt"] if left == right == "bool" else FUNCTIONS
            outputs += [getattr(operator, name)(a, b) for name in names] + [a * 2, 0.5 - a]
        return tuple(outputs)

    return [np.array(batch.as_array()) for batch in graph().run()]


def test_arithmetic_promotes_and_rounds_as_dali_does():
    dali = require("nvidia.dali")
    pairs = list(itertools.product(DTYPES, DTYPES))
    for ours, theirs in zip(results(opdex, pairs), results(dali, pairs), strict=True):
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)


def test_ragged_batches_broadcast_sample_by_sample():
    rows = dynamic.batch([[[1, 2]], [[3, 4], [5, 6]]], layout="HW")
    total = np.array([10, 20], np.int32) + rows * dynamic.batch([1, -1])
    assert (total.tolist(), total.layout) == ([[[11, 22]], [[7, 16], [5, 14]]], "HW")


def test_a_tensor_with_a_batch_gives_a_batch():
    assert (dynamic.tensor([1, 2]) + dynamic.batch([10, 20])).tolist() == [[11, 12], [21, 22]]


def test_graph_values_index_by_constants_and_by_other_values():
    rows = fn.external_source([[[[1, 2, 3]], [[4, 5], [6, 7]]]], layout="HW")
    outputs = pipeline_of(rows[0], rows[-1, ::-1], rows[0, fn.external_source([[2, 0]])], rows.shape()[1]).run()
    assert [output.tolist() for output in outputs] == [[[1, 2, 3], [4, 5]], [[3, 2, 1], [7, 6]], [3, 4], [3, 2]]
    assert outputs[0].layout == "W"


def test_a_graph_value_is_neither_a_condition_nor_a_tuple():
    with pytest.raises(TypeError, match="no truth value"):
        bool(fn.demo.count() > 1)
    with pytest.raises(TypeError, match="not iterable"):
        _, _ = fn.demo.count()
    assert not isinstance(fn.demo.count(), Iterable)


@pytest.mark.parametrize("constant", [np.array([0.1, 0.2, 0.3]), np.array([1, 2, 3]), np.array([1, 2, 3], np.uint64)])
def test_numpy_constants_in_a_graph_have_32_bits_as_in_dali(constant):
    def outputs(library):
        @library.pipeline_def(batch_size=1, num_threads=1, device_id=None)
        def graph():
            image = library.fn.external_source(lambda: [np.full((2, 2, 3), 9, np.uint8)])
            return image - constant, image * library.types.Constant(constant), library.fn.cat(constant, constant)

        return [np.array(batch.as_array()) for batch in graph().run()]

    for ours, theirs in zip(outputs(opdex), outputs(require("nvidia.dali")), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_a_constant_that_does_not_fit_in_32_bits_keeps_its_type():
    zero = fn.external_source([[0]])
    large, huge = pipeline_of(zero + np.array([2**40]), zero + opdex.types.Constant(np.array([1e300]))).run()
    assert (large.tolist(), huge.tolist()) == ([[2**40]], [[1e300]])


@pytest.mark.parametrize("start", [1700000000.25, [1700000000.25], np.array([1700000000.25])])
def test_a_float_constant_keeps_its_digits_beside_float64(start):
    times = np.array([1700000001.0])
    node = fn.external_source([[times]])
    assert [output.tolist() for output in pipeline_of(node - start, start - node).run()] == [[[0.75]], [[-0.75]]]
    assert (dynamic.tensor(times) - start).tolist() == [0.75]


def test_a_sample_of_an_output_compares_with_an_array_as_an_array_does():
    image = np.arange(6, dtype=np.uint8).reshape(2, 3)
    sample = pipeline_of(fn.copy(image), batch_size=1).run()[0][0]
    assert (sample == image).all() and np.all(image == sample) and not (sample != image).any()
    assert (sample > 2).any(axis=1).tolist() == [False, True]
