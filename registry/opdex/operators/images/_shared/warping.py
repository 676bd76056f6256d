"""The arguments that the warps share."""

from typing import Any, Literal

import numpy as np

from opdex import types
from opdex.runtime import Batch, kernel
from opdex.runtime.data.batch import Int64s
from opdex.runtime.data.memory import Float64s
from opdex.runtime.kernel import Border, Filter, Outside, Plan
from opdex.runtime.kernel.argument_rows import Frames, per_axis
from opdex.schema import Group, Operator, arg

from ..._shared.dtypes import rounded
from .axes import MAX_EXTENT, pixel_type_argument

WARPABLE = "F? H W C? | F? D H W C? | F? C D? H W"
WARPED = "F? H' W' C? | F? D' H' W' C? | F? C D'? H' W'"
WARPED_FLAT = "F? H' W' C? | F? C H' W'"

PixelOrigin = Literal["corner", "center"]


def size_argument(doc: str) -> Any:
    return arg(f"{doc} They are rounded.", default=None, unit="pixels", range=(1, MAX_EXTENT), tensor=True)


def filter_argument(default: types.InterpType = types.INTERP_LINEAR) -> Any:
    return arg(
        "How values between pixels are found. ``INTERP_NN`` takes the nearest pixel's, as a mask of classes needs.",
        default=default,
        choices=[types.INTERP_NN, types.INTERP_LINEAR, types.INTERP_CUBIC],
    )


def origin_argument() -> Any:
    return arg(
        "What the point (0, 0) is: the top left corner of the first pixel, or its center, as in OpenCV.",
        default="corner",
    )


class Warping(Group, title="Sampling"):
    size: list[float] | None = size_argument(
        "The output's height and width, after its depth for a volume; or one value for all."
    )
    fill_value: float | None = arg(
        "The value of everything outside the input. Left out, the border pixels are repeated.", default=None
    )
    interp_type: types.InterpType = arg(
        "How values between pixels are found: ``INTERP_LINEAR``, or ``INTERP_NN`` for the nearest pixel's.",
        default=types.INTERP_LINEAR,
        choices=[types.INTERP_NN, types.INTERP_LINEAR],
    )
    dtype: types.DType | None = pixel_type_argument(formerly="output_dtype")


def given_size(op: Group | Operator, otherwise: Int64s) -> Int64s:
    return rounded(per_axis(op.context, "size", otherwise.shape[1])) if "size" in op.context.given else otherwise


def given_matrices(op: Operator, frames: Frames, matrices: Batch | None, rows: int, columns: int) -> Float64s:
    """Return the matrices of the input `matrices`, or else of the argument `matrix`."""
    if matrices is None and "matrix" not in op.context.given:
        raise ValueError("give the matrix as the argument 'matrix', or as the second input.")
    values = frames.column("matrix") if matrices is None else frames.rows_of("input 'matrices'", matrices)
    if values.shape[1] != rows * columns:
        raise ValueError(f"the matrix must have {rows} by {columns} values for this input, not {values.shape[1]}.")
    frames.blame(~np.isfinite(values).all(axis=1), "the matrix must be finite.")
    return values.reshape(-1, rows, columns)


def inverted(frames: Frames, squares: Float64s) -> Float64s:
    frames.blame(np.linalg.det(squares) == 0, "the matrix has no inverse.")
    return np.asarray(np.linalg.inv(squares), np.float64)


def warped(op: Warping, images: Plan, frames: Frames, maps: Any, sizes: Int64s) -> Plan:
    outside = Outside(Border.edge) if op.fill_value is None else Outside(fills=np.array([[op.fill_value]]))
    return kernel.warp(
        images, maps, sizes, Filter(op.interp_type.value), outside, dtype=op.dtype, by_frame=frames.differ
    )
