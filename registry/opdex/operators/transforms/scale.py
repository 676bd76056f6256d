from opdex.runtime import Batch
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.argument_rows import spread_over_axes
from opdex.schema import arg

from ._shared.maps import MAX_COORDINATES, Transform, about_center, center_argument, frames_of, identity, joined


class Scale(Transform, name="transforms.scale", since="0.2"):
    """Make the matrix of an affine transform that stretches each axis.

    >>> stretch = dynamic.transforms.scale(scale=[2, 3], center=[10, 10])
    >>> stretch.tolist()
    [[2.0, 0.0, -10.0], [0.0, 3.0, -20.0]]
    >>> dynamic.transforms.scale(stretch, scale=0.5).tolist()
    [[1.0, 0.0, -5.0], [0.0, 1.5, -10.0]]
    """

    scale: list[float] = arg("The factor for each coordinate, such as (x, y), or one for all.", per_frame=True)
    center: list[float] | None = center_argument()
    ndim: int | None = arg(
        "How many coordinates a point has, where `scale` is one number and neither `matrix` nor `center` tells.",
        default=None,
        range=(1, MAX_COORDINATES),
    )


@Scale.plan("cpu", peeks=True)
def scale(op: Scale, matrix: Batch | None = None) -> Plan:
    frames = frames_of(op, matrix)
    factors = frames.column("scale")
    if matrix is not None:
        count = int(matrix.shapes[0, -2])
    elif (count := factors.shape[1]) == 1:
        count = op.ndim or (1 if op.center is None else frames.column("center").shape[1])
    linear = spread_over_axes("scale", factors, count)[:, None] * identity(count)
    return joined(op, frames, about_center(op, frames, linear), matrix)
