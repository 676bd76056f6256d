import numpy as np

from opdex import dynamic


def test_the_default_border_eats_nothing():
    assert dynamic.experimental.erode(np.full((2, 3), 7, np.uint8)).tolist() == [[7] * 3] * 2
