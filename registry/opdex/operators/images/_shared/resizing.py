"""The arguments of a resize, and the mapping from output pixels to input pixels that they ask for."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt

from opdex import types
from opdex.runtime import Context, kernel
from opdex.runtime.data.batch import Int64s
from opdex.runtime.data.memory import Float64s
from opdex.runtime.kernel import Filter, Plan, blame, spatial_extents
from opdex.runtime.kernel.argument_rows import per_axis
from opdex.schema import Group, arg

from ..._shared.dtypes import rounded
from .axes import MAX_EXTENT

_PIXELS: dict[str, Any] = {"unit": "pixels", "range": (-MAX_EXTENT, MAX_EXTENT), "tensor": True}
_SINGLE_EXTENTS = ("resize_x", "resize_y", "resize_z")
_SMALLEST_REGION = 1e-3
_MOST_SUBPIXEL_GROWTH = 10


class Fitting(Group, title="Region and fit"):
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] = arg(
        """How the given extents are met.

        - ``default``: exactly. An axis without one is scaled by the geometric mean of the others' scales.
        - ``stretch``: exactly. An axis without one keeps its extent.
        - ``not_larger``: the aspect ratio is kept, and the output fits inside them.
        - ``not_smaller``: the aspect ratio is kept, and the output covers them.
        """,
        default="default",
    )
    max_size: list[float] | None = arg(
        "The most that each axis may have, or one value for all. It wins over the other arguments. With the modes "
        "``not_larger`` and ``not_smaller``, it keeps the aspect ratio.",
        default=None,
        unit="pixels",
        range=(0, None),
    )
    subpixel_scale: bool = arg(
        "Where an extent is not a whole number, keep the exact scale, and trim or extend the picture by the "
        "fraction of a pixel. Otherwise the scale is changed to fit the rounded extent.",
        default=True,
    )
    roi_start: list[float] | None = arg(
        "The corner where the region to resize starts, in the order of the axes. Left out, the whole image is used.",
        default=None,
        needs="roi_end",
        **_PIXELS,
    )
    roi_end: list[float] | None = arg(
        "The corner where the region ends. An axis on which it lies before `roi_start` is flipped.",
        default=None,
        needs="roi_start",
        **_PIXELS,
    )
    roi_relative: bool = arg(
        "Read `roi_start` and `roi_end` as fractions of the image's extents, from 0 to 1.", default=False
    )


class Sizing(Fitting, title="Output size"):
    size: list[float] | None = arg(
        "The output's height and width, after its depth for a volume; or one value for all. `mode` fills in a 0, "
        "and a negative value flips that axis.",
        default=None,
        excludes=_SINGLE_EXTENTS,
        **_PIXELS,
    )
    resize_x: float = arg("The output's width, as in `size`.", default=0.0, **_PIXELS)
    resize_y: float = arg("The output's height, as in `size`.", default=0.0, **_PIXELS)
    resize_z: float = arg("The output's depth for a volume, as in `size`.", default=0.0, **_PIXELS)
    resize_shorter: float = arg(
        "The length of the output's shortest side. The aspect ratio is kept, as by mode ``not_smaller``.",
        default=0.0,
        excludes=["size", *_SINGLE_EXTENTS],
        **_PIXELS,
    )
    resize_longer: float = arg(
        "The length of the output's longest side. The aspect ratio is kept, as by mode ``not_larger``.",
        default=0.0,
        excludes=["size", *_SINGLE_EXTENTS, "resize_shorter"],
        **_PIXELS,
    )


def antialias_argument(*, default: bool) -> Any:
    doc = "Widen the filter on an axis that shrinks, so that every input pixel counts. ``INTERP_NN`` is never widened."
    return arg(doc, default=default)


class Filtering(Group, title="Filtering"):
    interp_type: types.InterpType = arg(
        "The filter that weighs input pixels. ``INTERP_NN`` copies the nearest one, as a mask of classes needs. "
        "Where it differs per sample, give the members' values as integers.",
        default=types.INTERP_LINEAR,
        tensor=True,
    )
    min_filter: types.InterpType | None = arg(
        "The filter for an axis that shrinks, in place of `interp_type`.", default=None, tensor=True
    )
    mag_filter: types.InterpType | None = arg(
        "The filter for an axis that does not shrink, in place of `interp_type`.", default=None, tensor=True
    )
    antialias: bool = antialias_argument(default=True)


class Region(NamedTuple):
    """The part of each input that is scaled, with a column for each axis."""

    starts: Float64s
    spans: Float64s
    """They are negative where an axis is flipped."""
    sizes: Int64s
    """How many pixels the output has."""


def resized(op: Any, images: Plan, dtype: np.dtype[Any] | None = None) -> Plan:
    """Resize by the arguments of `Sizing` and `Filtering` that `op` has."""
    return resampled(op, images, *resized_region(op, images), dtype)


def resized_region(op: Sizing, images: Plan) -> Region:
    extents = spatial_extents(images)
    return fitted_region(op, extents, *_wanted_size(op, extents.shape[1]))


def fitted_region(
    op: Fitting,
    extents: Int64s,
    wanted: npt.NDArray[Any],
    mode: str,
    to_whole: Callable[[Float64s], npt.NDArray[Any]] = rounded,
    alignment: Float64s | float = 0.5,
) -> Region:
    """`alignment` is the point of the region, from 0 to 1, that stays in place as the size becomes whole."""
    low, high = _corners(op, extents)
    lengths = np.abs(high - low)
    limits = per_axis(op.context, "max_size", extents.shape[1]) if op.max_size else None
    exact = _exact_size(np.abs(wanted).astype(np.float32), lengths.astype(np.float32), mode, limits)
    blame(
        ~(exact <= MAX_EXTENT),
        lambda at: f"the output would have {exact[at].max():.0f} pixels on one axis. The limit is {MAX_EXTENT}.",
    )
    sizes = np.maximum(to_whole(exact), extents.all(axis=1, keepdims=True)).astype(np.int64)
    starts, spans = np.where(wanted < 0, high, low), np.where(wanted < 0, low - high, high - low)
    whole = spans * (sizes / np.maximum(exact, 1 / _MOST_SUBPIXEL_GROWTH)) if op.subpixel_scale else spans
    return Region(starts + alignment * (spans - whole), whole, sizes)


def resampled(
    op: Filtering,
    images: Plan,
    starts: npt.NDArray[Any],
    spans: npt.NDArray[Any],
    sizes: Int64s,
    dtype: np.dtype[Any] | None,
) -> Plan:
    """Return `sizes` pixels over the input's `spans`, which are negative where they flip."""
    filters = chosen_filters(op, spans, sizes)
    return kernel.resample(images, starts, spans, sizes, filters, antialias=op.antialias, dtype=dtype)


def chosen_filters(op: Filtering, spans: npt.NDArray[Any], sizes: Int64s) -> npt.NDArray[Any]:
    shrinks = np.abs(spans / np.maximum(sizes, 1)) > 1 + 1e-7
    return np.asarray(np.where(shrinks, _filter(op.context, "min_filter"), _filter(op.context, "mag_filter")))


def _filter(context: Context, name: str) -> Any:
    name = name if name in context.given else "interp_type"
    if name not in context.varying:
        return context.values[name].value
    codes = context.varying[name].as_array().reshape(context.size, -1)
    if codes.dtype.kind not in "iu" or codes.shape[1] != 1 or not 0 <= codes.min() <= codes.max() < len(Filter):
        raise ValueError(f"argument {name!r} must hold the value of one member of types.InterpType for each sample.")
    return codes.astype(np.int64)


def _corners(op: Fitting, extents: Int64s) -> tuple[Float64s, Float64s]:
    if op.roi_start is None:
        return np.zeros(extents.shape), extents.astype(np.float64)
    corners = np.array([per_axis(op.context, name, extents.shape[1]) for name in ("roi_start", "roi_end")], np.float32)
    low, high = (corners * (extents if op.roi_relative else 1)).astype(np.float32).astype(np.float64)
    if np.abs([low, high]).max() > MAX_EXTENT:
        raise ValueError("with 'roi_relative', 'roi_start' and 'roi_end' are fractions of the image, not pixels.")
    return low, np.where(np.abs(high - low) < _SMALLEST_REGION, low + _SMALLEST_REGION, high)


def _wanted_size(op: Sizing, count: int) -> tuple[Float64s, str]:
    """Return the extents that were asked for, with 0 for the open ones, and the mode."""
    context = op.context
    separate = [name for name in _SINGLE_EXTENTS if name in context.given]
    ways = [name for name in ("size", "resize_shorter", "resize_longer") if name in context.given]
    if not ways and not separate:
        raise ValueError(
            "no output size is given. Give 'size', 'resize_shorter' or 'resize_longer', or some of 'resize_x', "
            "'resize_y' and 'resize_z'."
        )
    if separate:
        wanted = np.zeros((context.size, 3))
        for name in separate:
            wanted[:, "zyx".index(name[-1])] = context.column(name)
        return wanted[:, -count:], op.mode
    mode = {"resize_shorter": "not_smaller", "resize_longer": "not_larger"}.get(ways[0], op.mode)
    if op.mode not in ("default", mode):
        raise ValueError(f"{ways[0]!r} means mode {mode!r}, so 'mode' cannot be {op.mode!r}.")
    return per_axis(context, ways[0], count), mode


def _exact_size(wanted: npt.NDArray[Any], lengths: npt.NDArray[Any], mode: str, limits: Float64s | None) -> Float64s:
    """Scales and sizes are rounded to float32 as DALI's are: that decides which way a size of x.5 goes."""
    is_given = (wanted > 0) & (lengths > 0)
    if limits is None and mode in ("default", "stretch") and not kernel.any_of(~is_given):
        return wanted.astype(np.float64)
    divisors = np.where(lengths > 0, lengths, 1)
    scales = np.where(is_given, wanted / divisors, 1).astype(np.float64)
    given = is_given.sum(axis=1, keepdims=True)
    most = np.inf if limits is None else np.where((limits > 0) & (given > 0), limits, np.inf).astype(np.float32)
    if mode in ("default", "stretch"):
        scale = scales.prod(axis=1, keepdims=True) ** (1 / np.maximum(given, 1)) if mode == "default" else 1
        exact = np.minimum(np.where(is_given, wanted, lengths * scale), most)
    else:
        pick, neutral = (np.max, 0) if mode == "not_smaller" else (np.min, np.inf)
        scale = np.where(given, pick(np.where(is_given, scales, neutral), axis=1, keepdims=True), 1)
        scale = np.minimum(scale, (most / divisors).min(axis=1, keepdims=True))
        exact = np.where(is_given & (scales == scale), wanted, lengths * scale)
    return exact.astype(np.float32).astype(np.float64)
