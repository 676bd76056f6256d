import numpy as np
import pytest

from opdex import dynamic, types
from tests.support import require


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_points_inside_near_and_far_equal_scipy(dtype, channels, layout):
    ndimage, rng = require("scipy.ndimage"), np.random.default_rng(0)
    planes = rng.integers(256, size=(channels, 14, 19)).astype(dtype)
    # Rows of one kind each, so that all eight points of a vector are inside, at the border, or outside.
    ends = [(1, 10), (11, 14), (-2, 21), (30, 40)]
    ys, xs = np.float32([[rng.uniform(*end, 43) for end in ends] for _ in range(2)])
    image = dynamic.tensor(planes if layout == "CHW" else np.dstack(planes), layout=layout)
    for order, interp in enumerate([types.INTERP_NN, types.INTERP_LINEAR]):
        result = np.asarray(dynamic.experimental.remap(image, xs, ys, interp=interp, pixel_origin="center"))
        expected = [ndimage.map_coordinates(one, [ys, xs], float, order=order, mode="grid-constant") for one in planes]
        atol = 1e-3 if dtype == "float32" else 0.501
        np.testing.assert_allclose(result, expected if layout == "CHW" else np.dstack(expected), atol=atol)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_points_that_are_not_finite_give_zero(dtype):
    xs = np.float32([[np.nan, np.inf, -np.inf, 1e30] * 5])
    assert not np.asarray(dynamic.experimental.remap(np.ones((9, 9), dtype), xs, np.ones_like(xs))).any()


def test_a_sequence_takes_one_map_or_one_for_each_frame():
    clip = dynamic.tensor(np.uint8([[[1, 2]], [[3, 4]]]), layout="FHW")
    xs = np.float32([[[0.5]], [[1.5]]])
    assert dynamic.experimental.remap(clip, xs, xs * 0 + 0.5).tolist() == [[[1]], [[4]]]
    assert dynamic.experimental.remap(clip, xs[1], xs[0]).tolist() == [[[2]], [[4]]]


@pytest.mark.parametrize(
    ("xs", "ys", "message"),
    [((3, 4), (3, 5), "the map of x has shape"), ((3, 3, 4), (3, 3, 4), "3 frames"), ((2, 3, 4), (3, 4), "do not fit")],
)
def test_maps_that_do_not_fit_are_refused(xs, ys, message):
    with pytest.raises(Exception, match=message):
        dynamic.experimental.remap(np.zeros((2, 5, 5, 3), np.uint8), np.zeros(xs), np.zeros(ys))
