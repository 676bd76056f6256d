import numpy as np

from opdex import types
from opdex.runtime import kernel
from opdex.runtime.data.memory import Float64s
from opdex.runtime.kernel import CppKernel, Native, Plan, Work
from opdex.runtime.kernel.argument_rows import Frames, spread_over_axes
from opdex.runtime.kernel.images import PIXEL_TYPES
from opdex.runtime.kernel.plan import FLOAT32
from opdex.schema import Input, Operator, Output, arg

from .._shared.dtypes import REAL, check_real
from ..transforms._shared.maps import affine, as_plan, identity
from ._shared.points import coordinate_count

_TRANSFORM = CppKernel("ops/coord_transform.cpp")


class CoordTransform(Operator, name="coord_transform", since="0.2"):
    """Take each point to ``M @ point + T``.

    It moves key points along with an image that `warp_affine` warps, and mixes the channels of pixels. It computes in
    float32. With `per_frame`, the map may differ from frame to frame; points without frames then go through each map.

    >>> dynamic.coord_transform([[1, 2], [3, 4]], M=[[0, 1], [1, 0]], T=[10, 20]).tolist()
    [[12.0, 21.0], [14.0, 23.0]]

    The brightness of each pixel:

    >>> image = dynamic.decoders.image(np.fromfile("images/boats/0.jpg", np.uint8))
    >>> dynamic.coord_transform(image, M=[0.299, 0.587, 0.114], dtype=types.UINT8).shape
    (240, 320, 1)

    Two frames, each with an offset of its own:

    >>> frames = dynamic.batch([np.zeros((2, 1, 2), np.float32)], layout="F**")
    >>> offsets = dynamic.per_frame(dynamic.batch([np.array([[1, 2], [3, 4]], np.float32)]))
    >>> dynamic.coord_transform(frames, T=offsets).at(0).tolist()
    [[[1.0, 2.0]], [[3.0, 4.0]]]
    """

    axes = {"N": "coordinates of a point", "K": "rows of the matrix"}
    points = Input("The points, with their coordinates along the last axis.", dtype=REAL, shape="F ... N | ... N")
    M: list[float] | None = arg(
        "The matrix, row by row, with a column for each coordinate of the input and a row for each of the output. A "
        "single number scales all coordinates. Left out, it is 1.",
        default=None,
        per_frame=True,
    )
    T: list[float] | None = arg(
        "What is added: a value for each coordinate of the output, or one for all.", default=None, per_frame=True
    )
    MT: list[float] | None = arg(
        "`M` with `T` as one more column, as the operators in ``transforms`` give it. A single number means `M`.",
        default=None,
        per_frame=True,
        excludes=["M", "T"],
    )
    dtype: types.DType = arg("Element type of the output, converted as by `cast`.", default=types.FLOAT)
    moved = Output("The new points.", dtype="dtype", shape="F ... K | ... K")


@CoordTransform.plan()
@np.errstate(over="ignore")
def coord_transform(op: CoordTransform, points: Plan) -> Plan:
    check_real(op.dtype)
    has_frames = points.layout.startswith("F") and points.ndim > 1
    frames = Frames(op.context, points if has_frames else None)
    maps, shapes, layout = _maps(op, frames, coordinate_count(points)), points.shapes.copy(), points.layout
    if _mixes_colors(points, maps, op.dtype) and (has_frames or not frames.differ):
        return kernel.mix_colors(points, maps, op.dtype, by_frame=frames.differ)
    shapes[:, -1] = maps.shape[1]
    if frames.counts is not None and not has_frames:
        shapes, layout = np.column_stack([frames.counts, shapes]), "F" + (layout or "*" * points.ndim)
    work = Work(_TRANSFORM, (kernel.cast(points, FLOAT32), as_plan(frames, maps)))
    return kernel.cast(Native(shapes, FLOAT32, layout, work), op.dtype)


def _mixes_colors(points: Plan, maps: Float64s, dtype: types.DType) -> bool:
    """Tell whether the points are pixels that the primitive for colors takes, which converts them in the same pass."""
    has_colors = points.layout in ("HWC", "FHWC") and maps.shape[1:] in ((1, 4), (3, 4))
    return has_colors and points.dtype.name in PIXEL_TYPES and dtype.name in PIXEL_TYPES


def _maps(op: CoordTransform, frames: Frames, count: int) -> Float64s:
    name, columns = ("M", count) if op.MT is None else ("MT", count + 1)
    rows = frames.column(name) if name in op.context.given else frames.repeated(np.ones((op.context.size, 1)))
    if rows.shape[1] == 1:
        linear = rows[..., None] * identity(count)
    else:
        given = op.context.varying.get(name)
        is_misshapen = (
            given is not None and given.ndim > 1 + given.layout.startswith("F") and given.shape[0][-1] != columns
        )
        if not (count and rows.shape[1]) or rows.shape[1] % columns or is_misshapen:
            found = f"shape {given.shape[0]}" if given is not None else f"{rows.shape[1]} values"
            raise ValueError(f"argument {name!r} needs {columns} columns for these points, but has {found}.")
        linear = rows.reshape(len(rows), rows.shape[1] // columns, columns)
        if name == "MT":
            return linear
    return affine(linear, 0 if op.T is None else spread_over_axes("T", frames.column("T"), linear.shape[1]))
