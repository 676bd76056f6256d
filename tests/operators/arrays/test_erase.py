import numpy as np

from opdex import dynamic
from tests.operators.arrays.checks import (
    beside_dali,
)


def test_random_calls_equal_dali():
    for ours, theirs in beside_dali("erase"):
        np.testing.assert_array_equal(ours, theirs)


def test_each_image_of_one_column_has_its_own_box():
    images = dynamic.batch(np.ones((2, 3, 1, 1), np.float32), layout="HWC")
    anchors = dynamic.batch(np.array([[1, 0], [1, 1]], np.float32))
    erased = dynamic.erase(images, anchor=anchors, shape=[1, 2])
    assert erased.as_array().reshape(2, 3).tolist() == [[1, 0, 1], [1, 1, 1]]
