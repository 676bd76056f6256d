import numpy as np

from opdex.operators._shared.dtypes import REAL
from opdex.runtime.kernel import CppKernel, Member, Native, Plan, Struct, Work
from opdex.runtime.kernel.argument_rows import Frames
from opdex.schema import Input, Operator, Output, arg

from ._shared.axes import FLAT, MAX_EXTENT
from ._shared.planes import planes_of

_MASK = CppKernel("ops/grid_mask.cpp", cost=4)


class Grid(Struct):
    """Where the black squares of `grid_mask` lie."""

    cosine = Member("Of the angle.", np.float32)
    sine = Member("Of the angle.", np.float32)
    shift = Member("Along the grid's two axes, in pixels.", np.float32, (2,))
    tile = Member("The distance from one square to the next, in pixels.", np.float32)
    side = Member("That of a square, in pixels.", np.float32)


class GridMask(Operator, name="grid_mask", since="0.2"):
    """Black out a regular grid of squares, as in the augmentation GridMask.

    The first square starts at the top left pixel, and the grid turns around that pixel. All frames of a sequence get
    the same grid.

    >>> image = dynamic.decoders.image(np.fromfile("images/boats/0.jpg", np.uint8))
    >>> dynamic.grid_mask(image, tile=60, ratio=0.4, angle=0.3).shape
    (240, 320, 3)
    >>> dynamic.grid_mask(np.array([[1, 2, 3, 4, 5, 6]], np.uint8), tile=4).tolist()
    [[0, 0, 3, 4, 0, 0]]
    """

    images = Input("Images or sequences of frames.", dtype=REAL, shape=FLAT)
    tile: int = arg(
        "The distance from one square to the next.", default=100, unit="pixels", range=(1, MAX_EXTENT), tensor=True
    )
    ratio: float = arg("The side of a square, as a share of `tile`.", default=0.5, tensor=True)
    angle: float = arg("How far the grid is turned counterclockwise.", default=0.0, unit="radians", tensor=True)
    shift_x: float = arg("How far the grid is moved along its rows.", default=0.0, unit="pixels", tensor=True)
    shift_y: float = arg("How far the grid is moved along its columns.", default=0.0, unit="pixels", tensor=True)
    masked = Output("The images, with zeros in the squares.", dtype="images", shape=FLAT)


@GridMask.plan()
def grid_mask(op: GridMask, images: Plan) -> Plan:
    column = Frames(op.context, images).column
    tile, angle = column("tile"), column("angle")[:, 0]
    shifts = np.hstack([column("shift_x"), column("shift_y")]) % tile
    grids = Grid.table(len(tile), cosine=np.cos(angle), sine=np.sin(angle), shift=shifts, tile=tile[:, 0])
    grids["side"] = (column("ratio").clip(0, 2) * tile)[:, 0]
    return Native(images.shapes, images.dtype, images.layout, Work(_MASK, (planes_of(images), grids)))
