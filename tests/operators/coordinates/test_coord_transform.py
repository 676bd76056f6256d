import numpy as np
import pytest

from opdex import dynamic


@pytest.mark.parametrize(("rows", "columns"), [(2, 2), (3, 3), (1, 3), (9, 7)])
def test_any_matrix_equals_numpy(rows, columns):
    rng = np.random.default_rng(0)
    points, matrix, offset = (np.float32(rng.normal(size=shape)) for shape in ((37, columns), (rows, columns), rows))
    result = dynamic.coord_transform(points, M=matrix, T=offset)
    np.testing.assert_allclose(result, points @ matrix.T + offset, atol=1e-5)


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_pixels_move_as_other_points_do(rows, dtype):
    rng = np.random.default_rng(0)
    clips = [rng.integers(0, 256, (frames, 5, 23, 3), np.uint8) for frames in (2, 3)]
    maps = dynamic.batch([np.float32(rng.integers(-4, 9, (len(clip), rows, 4)) / 8) for clip in clips], layout="F**")
    pixels, points = (
        dynamic.coord_transform(dynamic.batch(clips, layout=layout), MT=maps, dtype=dtype)
        for layout in ("FHWC", "F***")
    )
    assert pixels.tolist() == points.tolist()
    assert pixels.layout == "FHWC"


def test_no_points_keep_the_number_of_coordinates():
    assert dynamic.coord_transform(np.zeros((0, 3)), M=np.ones((2, 3))).shape == (0, 2)


def test_a_matrix_of_the_wrong_width_is_refused():
    with pytest.raises(ValueError, match="'MT' needs 3 columns for these points"):
        dynamic.coord_transform(dynamic.batch([np.zeros((4, 2))]), MT=dynamic.batch([np.ones((3, 4), np.float32)]))
