import numpy as np
import pytest

from opdex import dynamic, types
from tests.operators.images.calls import IMAGE

warp_perspective = dynamic.experimental.warp_perspective


@pytest.mark.parametrize("interp_type", [types.INTERP_NN, types.INTERP_LINEAR, types.INTERP_CUBIC])
@pytest.mark.parametrize(
    ("border_mode", "mode"),
    [("constant",) * 2, ("replicate", "edge"), ("reflect", "symmetric"), ("reflect_101", "reflect"), ("wrap",) * 2],
)
def test_a_whole_move_pads_as_numpy_does(border_mode, mode, interp_type):
    image = np.random.default_rng(0).integers(256, size=(6, 9, 3), dtype=np.uint8)
    move = [[2, 0, -40], [0, 2, -40], [0, 0, 2]]
    result = warp_perspective(image, matrix=move, size=[46, 49], border_mode=border_mode, interp_type=interp_type)
    np.testing.assert_array_equal(result, np.pad(image, [(20, 20), (20, 20), (0, 0)], mode))


def test_each_channel_has_its_own_fill_value():
    result = warp_perspective(IMAGE, matrix=[1, 0, 1e6, 0, 1, 0, 0, 0, 1], fill_value=[-5, 1.5, 300])
    assert (np.asarray(result) == [0, 2, 255]).all()


def test_a_matrix_of_zeros_gives_the_fill_value():
    assert (np.asarray(warp_perspective(IMAGE, matrix=[0] * 9, fill_value=7)) == 7).all()


def test_fill_values_for_other_channels_are_refused():
    with pytest.raises(Exception, match="2 fill values, but 3 channels"):
        warp_perspective(IMAGE, matrix=np.eye(3), fill_value=[1, 2])
