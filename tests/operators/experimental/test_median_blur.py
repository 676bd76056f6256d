import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from opdex import dynamic
from tests.operators.images.calls import IMAGE


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32", "float16", "float32"])
@pytest.mark.parametrize(("width", "height"), [(3, 3), (5, 5), (7, 1), (15, 17), (17, 17)])
def test_it_picks_the_middle_value(dtype, width, height):
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        image = rng.normal(size=(6, 70)).astype(dtype)
    else:
        image = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (6, 70), dtype, endpoint=True)
    boxes = sliding_window_view(np.pad(image, [[height // 2], [width // 2]], "edge"), (height, width))
    wanted = np.sort(boxes.reshape(6, 70, -1))[..., width * height // 2]
    np.testing.assert_array_equal(dynamic.experimental.median_blur(image, window_size=[width, height]), wanted)


def test_an_even_window_is_refused():
    with pytest.raises(ValueError, match="must be odd"):
        dynamic.experimental.median_blur(IMAGE, window_size=[3, 4])
