"""Checks that many plans share: which samples to blame, and which axes the arguments name."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from ..errors import SampleError


def any_of(mask: npt.NDArray[Any] | np.bool_) -> bool:
    """Tell whether any item is set. On the small arrays of a plan, this takes a quarter of the time of `mask.any()`."""
    return bool(np.count_nonzero(mask))


def blame(is_faulty: npt.NDArray[np.bool_] | np.bool_, cause: Callable[[int], str]) -> None:
    """Refuse each sample that has a mark in its row, for its own cause. ``on_error="skip"`` can leave it out."""
    if np.count_nonzero(is_faulty):
        raise SampleError({sample: cause(sample) for sample in np.nonzero(is_faulty)[0].tolist()})


def checked_axis(axis: int, ndim: int) -> int:
    """Return an axis counted from the front."""
    if not -ndim <= axis < ndim:
        raise ValueError(f"axis {axis} is out of range for {ndim} dimension{'s' * (ndim != 1)}.")
    return axis % ndim


def checked_axis_name(name: str) -> str:
    if len(name) != 1:
        raise ValueError(f"the name of an axis is one letter, not {name!r}.")
    return name


def axis_named(name: str, layout: str) -> int:
    if checked_axis_name(name) not in layout:
        has = f"its layout is {layout!r}" if layout else "it has no layout"
        raise ValueError(f"the input has no axis {name!r}: {has}. Set one with reshape, or give axes by number.")
    return layout.index(name)


def chosen_axes(numbers: Sequence[int] | None, names: str | None, layout: str, ndim: int) -> list[int]:
    """Return the axes that arguments give by number or by letter; or all, if they give none."""
    axes = [axis_named(name, layout) for name in names or ""] + [checked_axis(axis, ndim) for axis in numbers or ()]
    for axis in axes:
        if axes.count(axis) > 1:
            raise ValueError(f"axis {axis} is named twice.")
    return axes or list(range(ndim))
