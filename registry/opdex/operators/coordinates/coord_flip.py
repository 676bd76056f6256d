from opdex.runtime.kernel import CppKernel, Native, Plan, Work
from opdex.schema import Input, Operator, Output, arg

from ._shared.points import coordinate_count

_FLIP = CppKernel("ops/coord_flip.cpp")
_NAMES = "xyz"


class CoordFlip(Operator, name="coord_flip", since="0.2"):
    """Mirror points, to go with an image that `flip` mirrors.

    >>> dynamic.coord_flip([[0.25, 0.125]]).tolist()
    [[0.75, 0.125]]
    >>> dynamic.coord_flip([[10.0, 30.0]], layout="yx", center_x=160).tolist()
    [[10.0, 290.0]]
    """

    axes = {"N": "coordinates of a point: 1, 2 or 3"}
    points = Input("The points, with their coordinates along the last axis.", dtype="float32", shape="... N")
    flip_x: int = arg("Unless it is 0, mirror x.", default=1, tensor=True)
    flip_y: int = arg("Unless it is 0, mirror y.", default=0, tensor=True)
    flip_z: int = arg("Unless it is 0, mirror z.", default=0, tensor=True)
    center_x: float = arg("The x that stays in place.", default=0.5, tensor=True)
    center_y: float = arg("The y that stays in place.", default=0.5, tensor=True)
    center_z: float = arg("The z that stays in place.", default=0.5, tensor=True)
    layout: str = arg(
        'The order of a point\'s coordinates, such as ``"yx"``. Left empty, they are x, then y, then z.', default=""
    )
    flipped = Output("The mirrored points.", dtype="float32", shape="... N")


@CoordFlip.plan()
def coord_flip(op: CoordFlip, points: Plan) -> Plan:
    count = coordinate_count(points)
    names = (op.layout or _NAMES)[:count]
    if len(names) != count or len(set(names) & set(_NAMES)) != count:
        raise ValueError(f"the points have {count} coordinates, so they are not {names!r}. Each is one of x, y and z.")
    return Native(points.shapes, points.dtype, points.layout, Work(_FLIP, (op, points)))
