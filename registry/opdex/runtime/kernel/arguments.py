"""An operator's arguments as arrays and plans, whether or not they differ from sample to sample."""

import functools
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from ..data.batch import Batch, Int64s
from .checks import any_of, axis_named, blame, chosen_axes
from .context import Context
from .plan import Plan, along, cast, fill_as, per_sample


class Lists(NamedTuple):
    """A list for each sample, or one for all."""

    items: npt.NDArray[Any]
    """A row for each list, filled up with zeros."""
    lengths: Int64s

    @classmethod
    def of(cls, lists: Any, dtype: npt.DTypeLike) -> "Lists":
        if len(lists) == 1:
            return cls.of_rows(np.array(lists, dtype))
        items = np.array([item for one in lists for item in one], dtype)
        return cls.of_items(items, np.array([len(one) for one in lists], np.int64))

    @classmethod
    def of_batch(cls, batch: Batch, dtype: npt.DTypeLike) -> "Lists":
        if batch.is_dense_tensor():
            return cls.of_rows(batch.as_array().reshape(len(batch), -1).astype(dtype))
        return cls.of_items(np.concatenate(batch.samples, None).astype(dtype), batch.shapes.prod(axis=1))

    @classmethod
    def of_rows(cls, items: npt.NDArray[Any]) -> "Lists":
        return cls(items, np.array([items.shape[1]]).repeat(len(items)))

    @classmethod
    def of_items(cls, items: npt.NDArray[Any], lengths: Int64s) -> "Lists":
        """`items` has the lists one after the other."""
        rows = np.zeros((len(lengths), lengths.max()), items.dtype)
        rows[np.arange(rows.shape[1]) < lengths[:, None]] = items
        return cls(rows, lengths)


def lists_of(context: Context, name: str) -> Lists:
    """Return an argument that is a list of numbers, as int64 or float64. One that is left out is empty.

    Later batches get the same arrays, so do not write to them.
    """
    if (batch := context.varying.get(name)) is not None:
        if batch.is_dense_tensor():
            return Lists.of_rows(context.column(name))
        if not context.argument(name).type.length and context.accepts(name, np.concatenate(batch.samples, None)):
            return Lists.of_batch(batch, context.item_type(name))
        return Lists.of(context.per_sample(name), context.item_type(name))
    if (lists_of, name) not in context.state:
        try:
            context.state[lists_of, name] = Lists.of([context.values[name] or ()], context.item_type(name))
        except OverflowError:
            raise ValueError(f"argument {name!r} must be below 2**63.") from None
    lists: Lists = context.state[lists_of, name]
    return lists


class AxisLists(NamedTuple):
    """The axes that other lists have an item for, in each sample or in all."""

    positions: Int64s
    """For each axis, where its item stands in such a list; -1 if it is not among the chosen."""
    counts: Int64s

    @classmethod
    def of(cls, chosen: list[list[int]], ndim: int) -> "AxisLists":
        rows = [[axes.index(axis) if axis in axes else -1 for axis in range(ndim)] for axes in chosen]
        return cls(np.array(rows, np.int64), np.array([len(axes) for axes in chosen]))

    @property
    def is_chosen(self) -> npt.NDArray[np.bool_]:
        return self.positions >= 0

    def spread(self, lists: Lists) -> npt.NDArray[Any]:
        """Return each list with its items in the order of the axes. Those of other axes mean nothing."""
        if not lists.items.shape[1]:
            return np.zeros(self.positions.shape, lists.items.dtype)
        if len(lists.items) == 1:
            return np.take(lists.items.ravel(), self.positions, mode="wrap")
        positions = self.positions % np.maximum(lists.lengths, 1)[:, None]
        spread: npt.NDArray[Any] = lists.items[np.arange(len(lists.items))[:, None], positions]
        return spread

    def mismatch(self, lists: Lists, *also_fine: int) -> tuple[int, int] | None:
        """Return the first length that is not the number of axes, with that number."""
        is_wrong = lists.lengths != self.counts
        for length in also_fine:
            is_wrong &= lists.lengths != length
        if not any_of(is_wrong):
            return None
        sample = int(is_wrong.argmax())
        return int(lists.lengths[sample % len(lists.lengths)]), int(self.counts[sample % len(self.counts)])


def axis_lists(context: Context, numbers: str, names: str | None, layout: str, ndim: int) -> AxisLists:
    """Return the axes that `chosen_axes` gives, for an argument `numbers` that may differ from sample to sample."""
    if numbers not in context.varying:
        return fixed_axis_lists(tuple(context.values[numbers] or ()), names, layout, ndim)
    return AxisLists.of([chosen_axes(axes, names, layout, ndim) for axes in context.per_sample(numbers)], ndim)


@functools.lru_cache(maxsize=256)
def fixed_axis_lists(numbers: tuple[int, ...], names: str | None, layout: str, ndim: int) -> AxisLists:
    """Return the axes that `chosen_axes` gives, for all samples."""
    return AxisLists.of([chosen_axes(numbers, names, layout, ndim)], ndim)


def fill_of(context: Context, name: str, like: Plan) -> Plan:
    """Return a list of one fill value, or of one for each channel, as a plan that has `like`'s dtype and fits it."""
    items, lengths = lists_of(context, name)
    values = fill_as(items, like.dtype)
    if not any_of(lengths != 1):
        return cast(per_sample(values[:, 0]), like.dtype)
    axis = axis_named("C", like.layout)
    counts, channels = np.broadcast_arrays(lengths, like.shapes[:, axis])
    blame(
        (counts != channels) & (counts != 1),
        lambda sample: f"argument {name!r} has {counts[sample]} values, but there are {channels[sample]} channels.",
    )
    positions = np.arange(channels.max()) % np.maximum(lengths, 1)[:, None]
    return cast(along(like, axis, np.take_along_axis(values, positions, axis=1)), like.dtype)
