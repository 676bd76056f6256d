import numpy as np
import pytest

from opdex import dynamic
from tests.operators.images.calls import IMAGE


def test_large_integers_stay_exact():
    labels = np.int32([[2**31 - 1, -(2**31), -(2**31), 2**24 + 1, -5, -7]])
    assert dynamic.experimental.dilate(labels).tolist() == [[2**31 - 1] * 2 + [2**24 + 1] * 3 + [-5]]


def test_iterations_equal_repeated_calls():
    once = dynamic.experimental.dilate(IMAGE, mask_size=[4, 3])
    twice = dynamic.experimental.dilate(IMAGE, mask_size=[4, 3], iterations=2)
    np.testing.assert_array_equal(twice, dynamic.experimental.dilate(once, mask_size=[4, 3]))


def test_each_frame_has_its_own_box():
    clips, sizes = dynamic.batch([np.stack([IMAGE] * 2)]), np.int32([[1, 5], [4, 2]])
    (got,) = dynamic.experimental.dilate(clips, mask_size=dynamic.per_frame(dynamic.batch([sizes])))
    np.testing.assert_array_equal(got, [dynamic.experimental.dilate(IMAGE, mask_size=each.tolist()) for each in sizes])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"anchor": 3}, "less than 'mask_size'"), ({"iterations": 200}, "65,536"), ({"mask_size": [3] * 3}, "width and")],
)
def test_bad_boxes_are_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        dynamic.experimental.dilate(IMAGE, **arguments)
