"""What the image primitives share: finding the pixels of a plan, and passing windows and flips on to its source.

An image is a plan whose layout has H and W, and perhaps F, D and C. The kernels read their source through strides, so
a window or a flip before them costs no pass.
"""

import enum
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from ..data.batch import Int64s
from ..data.memory import Mask
from .checks import any_of
from .cuda import CudaKernel
from .launch import NativeKernel, Work
from .move import Move, Stretch, flip, stretches_of, window
from .plan import DType, Plan
from .structs import Member, Struct, Table

PIXEL_TYPES = ("uint8", "int8", "uint16", "int16", "int32", "float16", "float32")
_PIXEL_DTYPES = frozenset(map(np.dtype, PIXEL_TYPES))
_ROWS_PER_BLOCK = 8


class Unit(enum.IntEnum):
    """What a row of an image kernel's tables is for. With `batch`, one job may cover all samples."""

    sample = 0
    frame = 1
    batch = 2


class ImageAxis(enum.IntEnum):
    """The axes of an image, by their letters in a layout."""

    F = 0
    D = 1
    H = 2
    W = 3
    C = 4


class Arrangement(Struct):
    """How an image kernel finds the pixels of its source and its output."""

    source = Member("What each of the source's axes is.", ImageAxis, (len(ImageAxis),))
    target = Member("The same for the output.", ImageAxis, (len(ImageAxis),))
    unit = Member("What a row of the other tables is for.", Unit)
    is_per_pixel = Member("Only as much of the output is written as the source covers.", np.bool_)


class Matrix(Struct):
    """An affine map of three colors or coordinates."""

    at = Member("Three rows, each with three factors and a constant.", np.float32, (3, 4))


_WHOLE = Stretch.table(0)


class ImageKernel(NativeKernel):
    """A function of csrc/primitives/images, and the CUDA kernel of that name, whose blocks take whole rows."""

    def __init__(self, name: str, source: str = "primitives/images/images.cu") -> None:
        cuda = CudaKernel(source, name)
        super().__init__(f"opdex._native.primitives:{name}", cuda, prepare="opdex._native.primitives:prepare_images")

    def launch_prepared(self, prepared: Sequence[Any], variant: Mapping[str, Any]) -> None:
        jobs, count, rows, channels, parameters = prepared
        blocks, together = -(-rows // _ROWS_PER_BLOCK), channels if 1 <= channels <= 4 else 1
        self._cuda(count * blocks, (32, _ROWS_PER_BLOCK), jobs, blocks, *parameters, **variant, kTogether=together)


@dataclass(frozen=True, eq=False)
class ImagePlan(Plan):
    """Pixels that are computed from those of `source`."""

    source: Plan
    order: str
    """This plan's axes, as letters of the source's layout. Unlike `layout`, it is never renamed."""
    along: str
    """The axes on which a pixel comes from others than the one in its place."""
    by_frame: bool
    """Its tables have a row for each frame, not for each sample."""

    @property
    def columns(self) -> list[int]:
        """Where the axes of `along` are."""
        return [self.order.index(letter) for letter in self.along]

    def in_source_order(self, rows: npt.NDArray[Any]) -> npt.NDArray[Any]:
        return rows.take([self.order.index(letter) for letter in self.source.layout], axis=1)

    def work(self, kernel: ImageKernel, *parameters: Any, is_uniform: bool = False, reads_views: bool = True) -> Work:
        """Return the launch. With `is_uniform`, the parameters are the same for all samples."""
        unit = Unit.frame if self.by_frame else Unit.batch if is_uniform else Unit.sample
        source, stretches = self.source, _WHOLE
        arrangement = _arrangement(str(source.layout), self.order, self.along, unit)
        if reads_views and isinstance(self.source, Move) and _is_view(self.source):
            source, stretches = self.source.source, stretches_of(self.source)
        return Work(kernel, (source, arrangement, stretches, *parameters), {"In": source.dtype, "Out": self.dtype})


@functools.cache
def _arrangement(source: str, target: str, along: str, unit: Unit) -> Table:
    # The kernels filter along the height, so the depth takes its place.
    swapped = str.maketrans("DH", "HD") if along == "DW" else {}
    table = Arrangement.table(unit=unit, is_per_pixel=not along)
    for side, layout in (("source", source), ("target", target)):
        table[side][0, : len(layout)] = [ImageAxis[letter] for letter in layout.translate(swapped)]
    return table


def _is_view(move: Move) -> bool:
    """Tell whether strides alone can stand for a move. The kernels need all channels, and in order."""
    if move.outside or move.dtype != move.source.dtype or move.order != tuple(range(move.ndim)):
        return False
    axis = move.layout.find("C")
    return axis < 0 or not any_of(move.is_reversed[:, axis] | (move.shapes[:, axis] != move.source.shapes[:, axis]))


def spatial_axes(layout: str) -> list[int]:
    """Return where depth, height and width are."""
    return [layout.index(letter) for letter in "DHW" if letter in layout]


def spatial_extents(images: Plan) -> Int64s:
    return images.shapes.take(spatial_axes(images.layout), axis=1)


def channel_counts(images: Plan) -> Int64s:
    layout = images.layout
    return images.shapes[:, layout.index("C")] if "C" in layout else np.ones(len(images.shapes), np.int64)


def checked_pixel_type(images: Plan, dtype: DType | None) -> DType:
    """Refuse what the image kernels cannot take, and return the output's type."""
    layout, dtype = images.layout, images.dtype if dtype is None else dtype
    if not (
        "H" in layout and layout.endswith(("W", "WC")) and len(ImageAxis.__members__.keys() & layout) == images.ndim
    ):
        raise ValueError(f"an image needs a layout of F, D, H, W and C that ends in W or WC, not {layout!r}.")
    for one in (images.dtype, dtype):
        if one not in _PIXEL_DTYPES:
            raise TypeError(f"pixels must be one of {', '.join(PIXEL_TYPES)}, not {one}.")
    return dtype


def count_rows(images: Plan, by_frame: bool) -> int:
    return int(images.shapes[:, images.layout.index("F")].sum()) if by_frame else len(images.shapes)


Images = TypeVar("Images", bound=ImagePlan)


def _passed_on(plan: ImagePlan, is_touched: Mask) -> str | None:
    """Return the touched axes that the source must take care of, or None if the plan's tables run along one."""
    own = "" if plan.by_frame else plan.along
    touched = "".join(one for axis, one in enumerate(plan.order) if one not in own and any_of(is_touched[:, axis]))
    return None if "C" in touched or (plan.by_frame and touched) else touched


def narrowed_source(plan: Images, starts: Int64s, shapes: Int64s) -> Images | None:
    """Return a plan of a box's shapes, whose source is cut to that box on all axes but those of `along`."""
    passed = _passed_on(plan, shapes != plan.shapes)
    if not passed:
        return None if passed is None else plan.replace(shapes=shapes)
    is_passed = np.array([letter in passed for letter in plan.source.layout])
    extents = np.where(is_passed, plan.in_source_order(shapes), plan.source.shapes)
    return plan.replace(shapes=shapes, source=window(plan.source, plan.in_source_order(starts) * is_passed, extents))


def flipped_source(plan: Images, is_reversed: Mask) -> Images | None:
    """Return a plan whose source is mirrored on all axes but those of `along`."""
    passed = _passed_on(plan, is_reversed)
    if not passed:
        return None if passed is None else plan
    flags = plan.in_source_order(is_reversed) & [letter in passed for letter in plan.source.layout]
    return plan.replace(source=flip(plan.source, flags))
