import numpy as np

from opdex.runtime import Batch
from opdex.runtime.kernel import Plan, spatial_extents
from opdex.runtime.kernel.argument_rows import Frames
from opdex.schema import Input, Operator, Output, arg

from ._shared.axes import PIXEL_TYPES
from ._shared.warping import WARPABLE, WARPED, Warping, given_matrices, given_size, inverted, warped


class WarpAffine(
    Operator,
    Warping,
    name="warp_affine",
    since="0.1",
    axes={"R": "rows: 2, or 3 for a volume", "K": "columns: one more than the rows", "N": "entries, row by row"},
):
    """Shear, turn, scale and move images, sequences of frames, or volumes by a matrix.

    The output's pixel at (x, y) is the input's at ``matrix @ (x, y, 1)``, and (0, 0) is the top left corner of the
    first pixel. A volume has (x, y, z). The output has the input's size, unless `size` is given. With `per_frame`,
    the matrix may differ from frame to frame.

    >>> image = dynamic.decoders.image(np.fromfile("images/mountains/1.jpg", np.uint8))
    >>> shear = [[1.2, 0.3, -60], [0.1, 1.2, -35]]
    >>> dynamic.warp_affine(image, matrix=shear, fill_value=255).shape
    (200, 300, 3)
    >>> move = np.array([[1, 0, 1], [0, 1, 0]], np.float32)
    >>> dynamic.warp_affine(np.array([[1, 2, 3]], np.uint8), move, fill_value=0).tolist()
    [[2, 3, 0]]

    A volume, with its matrix given row by row:

    >>> volume = dynamic.tensor(np.zeros((2, 4, 6, 1), np.uint8), layout="DHWC")
    >>> dynamic.warp_affine(volume, np.eye(3, 4).ravel(), size=[1, 2, 3]).shape
    (1, 2, 3, 1)
    """

    images = Input("What to warp. Four axes without a layout are a sequence.", dtype=PIXEL_TYPES, shape=WARPABLE)
    matrices = Input(
        "Each sample's matrix, in place of `matrix`.",
        dtype="float32 | float64",
        shape="R K | N | F R K | F N",
        optional=True,
        on_cpu=True,
    )
    matrix: list[float] | None = arg(
        "The 2 by 3 matrix, or the 3 by 4 one for a volume, row by row.",
        default=None,
        per_frame=True,
        excludes="matrices",
    )
    inverse_map: bool = arg(
        "The matrix takes the output's coordinates to the input's. Otherwise it goes the other way, and is inverted.",
        default=True,
    )
    warped = Output("The warped images.", dtype="dtype | images", shape=WARPED)


@WarpAffine.plan()
def warp_affine(op: WarpAffine, images: Plan, matrices: Batch | None = None) -> Plan:
    frames, extents = Frames(op.context, images, *filter(None, [matrices])), spatial_extents(images)
    count = extents.shape[1]
    maps = given_matrices(op, frames, matrices, count, count + 1)
    if not op.inverse_map:
        back = inverted(frames, maps[..., :count])
        maps = np.dstack([back, -back @ maps[..., count:]])
    return warped(op, images, frames, maps, given_size(op, extents))
