from typing import Literal

import numpy as np

from opdex import types
from opdex.runtime import Batch, kernel
from opdex.runtime.kernel import Filter, Outside, Plan, spatial_extents
from opdex.runtime.kernel.argument_rows import Frames
from opdex.schema import Input, Operator, Output, arg

from .._shared.bounds import border_of
from ..images._shared.axes import FLAT, PIXEL_TYPES
from ..images._shared.warping import (
    WARPED_FLAT,
    PixelOrigin,
    filter_argument,
    given_matrices,
    given_size,
    inverted,
    origin_argument,
    size_argument,
)

_CORNER_TO_CENTER = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
_CENTER_TO_CORNER = np.linalg.inv(_CORNER_TO_CENTER)


class WarpPerspective(Operator, name="experimental.warp_perspective", since="0.2"):
    """Show images or sequences of frames as if from another point of view.

    The output's pixel at (x, y) is the input's at (u / w, v / w), where (u, v, w) is ``matrix @ (x, y, 1)``. With
    `per_frame`, the matrix may differ from frame to frame.

    >>> image = dynamic.decoders.image(np.fromfile("images/mountains/1.jpg", np.uint8))
    >>> tilt = [[1.6, 0.45, -90], [0, 1.6, 0], [0, 0.003, 1]]
    >>> dynamic.experimental.warp_perspective(image, matrix=tilt, fill_value=255).shape
    (200, 300, 3)
    >>> move = np.array([[1, 0, 1], [0, 1, 0], [0, 0, 1]], np.float32)
    >>> dynamic.experimental.warp_perspective(np.array([[1, 2, 3]], np.uint8), move, border_mode="wrap").tolist()
    [[2, 3, 1]]
    """

    images = Input("What to warp.", dtype=PIXEL_TYPES, shape=FLAT)
    matrices = Input(
        "Each sample's matrix, in place of `matrix`.",
        dtype="float32 | float64",
        shape="3 3 | 9 | F 3 3 | F 9",
        optional=True,
        on_cpu=True,
    )
    matrix: list[float] | None = arg(
        "The 3 by 3 matrix, row by row.", default=None, per_frame=True, excludes="matrices"
    )
    inverse_map: bool = arg(
        "The matrix takes the output's coordinates to the input's. Otherwise it goes the other way, and is inverted.",
        default=True,
    )
    pixel_origin: PixelOrigin = origin_argument()
    size: list[float] | None = size_argument("The output's height and width, or one value for both.")
    interp_type: types.InterpType = filter_argument()
    border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = arg(
        """What lies outside the input. The patterns show what comes before ``abc``.

        - ``"constant"``: `fill_value`.
        - ``"replicate"``: ``aa|abc``.
        - ``"reflect"``: ``ba|abc``.
        - ``"reflect_101"``: ``cb|abc``.
        - ``"wrap"``: ``bc|abc``.
        """,
        default="constant",
    )
    fill_value: list[float] = arg("The constant border: a value for each channel, or one for all.", default=[0.0])
    warped = Output("The warped images.", dtype="images", shape=WARPED_FLAT)


@WarpPerspective.plan()
def warp_perspective(op: WarpPerspective, images: Plan, matrices: Batch | None = None) -> Plan:
    if matrices is not None and matrices.ndim == 2 + (matrices.shapes[0, -1] == 3):
        matrices = matrices.with_layout("F".ljust(matrices.ndim, "*"))
    frames = Frames(op.context, images, *filter(None, [matrices]))
    maps = given_matrices(op, frames, matrices, 3, 3)
    if not op.inverse_map:
        maps = inverted(frames, maps)
    if op.pixel_origin == "center":
        maps = _CENTER_TO_CORNER @ maps @ _CORNER_TO_CENTER
    outside = Outside(border_of(op.border_mode), np.array([op.fill_value or [0.0]]))
    sizes = given_size(op, spatial_extents(images))
    return kernel.warp(images, maps, sizes, Filter(op.interp_type.value), outside, by_frame=frames.differ)
