"""Faults that any operator could have, at the ends of what shapes and numbers can hold."""

import numpy as np
import pytest

from opdex import Batch, dynamic
from opdex.runtime import OperatorError

IMAGE = np.zeros((4, 4, 3), np.uint8)
BOX = [0.0, 0.0, 1.0, 1.0]


@pytest.mark.parametrize("operator", [dynamic.grid_mask, dynamic.water, dynamic.equalize])
def test_an_empty_sample_with_a_huge_axis_is_refused_at_once(operator):
    images = dynamic.batch([IMAGE, np.zeros((2**33, 30, 0), np.uint8)], layout="HWC")
    with pytest.raises(OperatorError, match=r"sample 1: input '\w+' is empty, with shape \(8589934592, 30, 0\)"):
        operator(images)
    assert list(operator(dynamic.batch([IMAGE, IMAGE[:0]], layout="HWC")).shape) == [(4, 4, 3), (0, 4, 3)]


def test_a_plan_that_peeks_refuses_a_huge_empty_sample_too():
    with pytest.raises(OperatorError, match=r"is empty, with shape \(8589934592, 0\)"):
        dynamic.transforms.scale(np.zeros((2**33, 0), np.float32), scale=[0.5])


def test_an_empty_sample_that_numpy_cannot_hold_is_not_allocated():
    with pytest.raises(ValueError, match="cannot allocate"):
        Batch.empty([[1, 1, 1], [0, 2**31, 2**31]], np.float32)


@pytest.mark.parametrize("quality", [2**63, Batch.from_array(np.uint64([2**63]))])
def test_an_integer_that_a_plan_cannot_hold_is_refused_and_does_not_wrap_around(quality):
    with pytest.raises(OperatorError, match=r"argument 'quality' must be below 2\*\*63"):
        dynamic.jpeg_compression_distortion(dynamic.batch([IMAGE]), quality=quality)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dynamic.water(IMAGE, freq_y=np.inf), "'freq_y' must be finite, not inf"),
        (lambda: dynamic.mfcc(np.float32([1, 2]), lifter=np.nan), "'lifter' must be finite, not nan"),
        (lambda: dynamic.box_encoder([BOX], [1], anchors=BOX, stds=[1, 1, 1, np.nan]), "'stds' must be finite"),
        (lambda: dynamic.erase(IMAGE, anchor=[0, np.nan], shape=[1, 1], axes=[0, 1]), "must be numbers, not NaN"),
    ],
)
def test_an_argument_that_would_give_a_senseless_result_is_refused(call, message):
    with pytest.raises(OperatorError, match=message):
        call()


def test_a_box_without_an_end_erases_up_to_the_edge():
    assert dynamic.erase([1, 2, 3], anchor=[1], shape=[np.inf], axes=[0]).tolist() == [1, 0, 0]


@pytest.mark.parametrize("value", [np.nan, dynamic.batch([1.0, np.nan])], ids=["for all", "per sample"])
@pytest.mark.parametrize(("operator", "name"), [("resize", "resize_x"), ("brightness", "brightness")])
def test_nan_is_refused_for_a_quantity(operator, name, value):
    with pytest.raises((ValueError, OperatorError), match=f"'{name}' must be (finite|a number)"):
        getattr(dynamic, operator)(dynamic.batch([IMAGE, IMAGE]), **{name: value})
