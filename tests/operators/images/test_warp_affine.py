import numpy as np
import pytest

from opdex import dynamic
from tests.operators.images.calls import IMAGE, floats, per_frame, warping
from tests.operators.images.pictures import (
    assert_like_dali,
    choice,
)


def test_random_calls_equal_dali(draws):
    for rng in draws:
        layout = choice(rng, "HWC", "HWC", "FHWC", "DHWC")
        samples, arguments = warping(rng, layout)
        count = 3 if "D" in layout else 2
        spread = np.hstack([np.full((count, count), 0.25), np.full((count, 1), 5)])
        low, high = (np.eye(count, count + 1) + sign * spread for sign in (-1, 1))
        matrix = choice(rng, rng.uniform(low, high).ravel().tolist(), floats(rng, low, high, *low.shape))
        matrix = per_frame(rng, samples, low, high, *low.shape) if "F" in layout else matrix
        inverse_map = bool(rng.random() < 0.5)
        assert_like_dali(
            "warp_affine", samples, layout, on_average=0.1, matrix=matrix, inverse_map=inverse_map, **arguments
        )


def test_a_matrix_that_points_far_away_gives_the_fill_value():
    assert (np.asarray(dynamic.warp_affine(IMAGE, matrix=[1e30, 0, 1e38, 0, -1e38, 0], fill_value=7)) == 7).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give the matrix as"),
        ({"matrix": np.eye(3)}, "2 by 3 values for this input, not 9"),
        ({"matrix": [1, 1, 0, 1, 1, 0], "inverse_map": False}, "no inverse"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        dynamic.warp_affine(IMAGE, **arguments)


def test_nan_does_not_spread_to_pixels_that_do_not_weigh_it():
    image = np.ones((20, 40, 3), np.float32)
    image[9, 17] = np.nan
    assert np.isnan(np.asarray(dynamic.warp_affine(image, matrix=[1, 0, 1, 0, 1, 2])))[..., 0].sum() == 1


@pytest.mark.parametrize("fill_value", [None, 9])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32"])
def test_wide_rows_of_a_volume_begin_with_the_values_of_narrow_ones(dtype, fill_value):
    # Rows of 3 pixels are too short for vector code.
    volume = dynamic.tensor(np.random.default_rng(0).integers(0, 200, (9, 11, 30, 2)).astype(dtype), layout="DHWC")
    matrix = [0.9, 0.2, 0.1, -1.3, -0.3, 1.1, 0.1, -2.2, 0.1, -0.25, 1, 0.4]
    wide, narrow = (
        np.asarray(dynamic.warp_affine(volume, matrix=matrix, size=[12, 14, width], fill_value=fill_value))
        for width in (37, 3)
    )
    np.testing.assert_allclose(wide[:, :, :3].astype(float), narrow, atol=0.13 if "float" in dtype else 1)
    assert np.ptp(narrow) > 100
