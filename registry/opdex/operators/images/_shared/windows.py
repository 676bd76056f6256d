"""Choosing a window in each image: of a given size at a given place, or at random."""

from typing import Any, Literal, NamedTuple

import numpy as np

from opdex.runtime.data.batch import Batch, Int64s
from opdex.runtime.kernel import RANDOM_KEY, RANDOM_STREAMS, CppKernel, blame
from opdex.schema import Group, arg

from ..._shared.dtypes import rounded
from .axes import MAX_EXTENT

MAX_ATTEMPTS = 10_000
_DRAW = CppKernel("ops/random_window.cpp", splits=None)
_EXTENT: dict[str, Any] = {"unit": "pixels", "range": (-1, MAX_EXTENT), "tensor": True}
POSITION: dict[str, Any] = {"default": 0.5, "unit": "fractions", "range": (0, 1), "tensor": True}


class Windows(NamedTuple):
    """A row for each sample, and a column for each spatial axis."""

    starts: Int64s
    sizes: Int64s

    @classmethod
    def whole(cls, extents: Int64s) -> "Windows":
        return cls(np.zeros_like(extents), extents)

    def slices(self, sample: int) -> tuple[slice, ...]:
        return tuple(map(slice, self.starts[sample], self.starts[sample] + self.sizes[sample]))

    def refuse_outside(self, extents: Int64s, advice: str) -> None:
        blame(
            self.sizes > extents,
            lambda at: (
                f"a window of {tuple(self.sizes[at].tolist())} pixels does not fit in an image of "
                f"{tuple(extents[at].tolist())}. {advice}"
            ),
        )


class CropWindow(Group, title="Window"):
    crop: list[float] | None = arg(
        "Size of the window: height and width, or depth, height and width. The depth of a sequence of images is "
        "its frames. Fractions are dropped, and 0 or -1 keeps the whole axis.",
        default=None,
        excludes=["crop_h", "crop_w", "crop_d"],
        **_EXTENT,
    )
    crop_h: float = arg("Height of the window, in place of `crop`. 0 or -1 keeps all rows.", default=0.0, **_EXTENT)
    crop_w: float = arg("Width of the window, in place of `crop`. 0 or -1 keeps all columns.", default=0.0, **_EXTENT)
    crop_d: float = arg(
        "Depth of the window in a volume, or its frames in a sequence, in place of `crop`. 0 or -1 keeps all.",
        default=0.0,
        **_EXTENT,
    )
    crop_pos_x: float = arg("Where the window lies: 0 at the left edge, 1 at the right edge.", **POSITION)
    crop_pos_y: float = arg("Where the window lies: 0 at the top, 1 at the bottom.", **POSITION)
    crop_pos_z: float = arg(
        "Where the window lies in depth, or among the frames: 0 at the first, 1 at the last.", **POSITION
    )
    rounding: Literal["round", "truncate"] = arg(
        "How the window's corner moves onto a whole pixel: to the nearest one, with halves away from zero, or "
        "towards zero.",
        default="round",
    )


def placed_windows(op: CropWindow, extents: Int64s) -> Windows:
    """Return the windows that the arguments ask for. One that is larger than its image reaches outside."""
    context, count = op.context, extents.shape[1]
    separate = [name for name in ("crop_d", "crop_h", "crop_w") if name in context.given]
    wanted = np.zeros((context.size, 3), np.int64)
    if "crop" in context.given:
        given = context.column("crop")
        if given.shape[1] not in (2, 3):
            raise ValueError(f"argument 'crop' must have 2 values, or 3 for a volume, not {given.shape[1]}.")
        wanted[:, -given.shape[1] :] = given
    for name in separate:
        wanted[:, "dhw".index(name[-1])] = context.column(name)
    sizes = np.where(wanted[:, -count:] > 0, wanted[:, -count:], extents)
    shares = np.empty(extents.shape, np.float32)
    for axis, name in enumerate(("crop_pos_z", "crop_pos_y", "crop_pos_x")[-count:]):
        shares[:, axis] = context.column(name) if name in context.varying else context.values[name]
    starts = shares * (extents - sizes)
    return Windows(rounded(starts) if op.rounding == "round" else starts.astype(np.int64), sizes)


class RandomWindow(Group, title="Random window"):
    random_area: list[float] = arg(
        "Lowest and highest share of the image's area that the window covers. The share is drawn uniformly.",
        default=[0.08, 1.0],
        unit="fractions",
        range=(0, None),
    )
    random_aspect_ratio: list[float] = arg(
        "Lowest and highest ratio of the window's width to its height. Its logarithm is drawn uniformly.",
        default=[3 / 4, 4 / 3],
        range=(1e-6, None),
    )
    num_attempts: int = arg(
        "How often to draw an area and a ratio. If no draw fits in the image, the window is the largest that keeps "
        "to the ratios and the highest area.",
        default=10,
        range=(1, MAX_ATTEMPTS),
    )


def random_windows(op: RandomWindow, extents: Int64s) -> Windows:
    """Draw a window in each image."""
    bounds = (*_interval("random_area", op.random_area), *_interval("random_aspect_ratio", op.random_aspect_ratio))
    starts, sizes = np.empty(extents.shape, np.int64), np.empty(extents.shape, np.int64)
    draws = RANDOM_KEY.read(op.context), RANDOM_STREAMS.read(op.context)
    parameters = (sizes, np.ascontiguousarray(extents), np.array(bounds, np.float64), np.int64(op.num_attempts), *draws)
    _DRAW.launch(1, Batch.from_array(starts), parameters)
    return Windows(starts, sizes)


def _interval(name: str, values: list[float]) -> tuple[float, float]:
    if len(values) not in (1, 2) or not values[0] <= values[-1] < np.inf:
        raise ValueError(f"argument {name!r} must be a lowest and a highest value, in that order, not {list(values)}.")
    return values[0], values[-1]
