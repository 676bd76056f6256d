import numpy as np
import pytest

from opdex import dynamic

transforms = dynamic.transforms
MOVE = np.float32([[1, 0, 5], [0, 1, 7]])


def test_a_matrix_without_frames_is_joined_with_each_frame():
    angles = dynamic.per_frame(dynamic.batch([np.float32([0, 90]), np.float32([180])]))
    result = transforms.rotation(dynamic.batch([MOVE, MOVE]), angle=angles)
    assert result.layout == "F**"
    assert result.tolist() == [[[[1, 0, 5], [0, 1, 7]], [[0, -1, -7], [1, 0, 5]]], [[[-1, 0, -5], [0, -1, -7]]]]


def test_a_stack_of_matrices_without_a_layout_is_a_sequence():
    assert transforms.combine(np.stack([MOVE] * 3), MOVE).tolist() == [[[1, 0, 10], [0, 1, 14]]] * 3


def test_a_point_moves_with_its_pixel():
    image = np.zeros((40, 50), np.uint8)
    image[10, 30] = 255
    matrix = transforms.translation(transforms.rotation(angle=90, center=[25, 20]), offset=[2, -3])
    warped = np.asarray(dynamic.warp_affine(image, matrix, inverse_map=False, fill_value=0))
    x, y = dynamic.coord_transform([30.5, 10.5], MT=matrix).tolist()
    assert np.argwhere(warped).tolist() == [[int(y), int(x)]]


@pytest.mark.parametrize(
    ("name", "inputs", "arguments", "message"),
    [
        ("combine", [MOVE, np.eye(3, 4, dtype=np.float32)], {}, "2 coordinates cannot be joined with one of 3"),
        ("translation", [np.eye(3, dtype=np.float32)], {"offset": [1, 2]}, "one more column than rows"),
        ("translation", [], {"offset": [0] * 65}, "1 to 64 coordinates, not 65"),
        ("rotation", [], {"angle": 1, "axis": [0, 0, 0]}, "must not be all zeros"),
        ("rotation", [], {"angle": np.inf}, "must be finite"),
        ("scale", [], {"scale": [1, 2], "center": [1, 2, 3]}, "one for each of 2 axes, not 3"),
        ("shear", [], {}, "give one of"),
        ("shear", [], {"shear": [1, 2, 3]}, "2 values for a plane or 6 for space"),
        ("crop", [], {"from_start": [1, 0]}, "must differ on every axis"),
    ],
)
def test_bad_arguments_are_explained(name, inputs, arguments, message):
    with pytest.raises(Exception, match=message):
        getattr(transforms, name)(*inputs, **arguments)
