"""Numeric arguments as arrays, with a row for each sample or frame and a column for each axis."""

import functools
import math
from typing import Any

import numpy as np
import numpy.typing as npt

from opdex.schema.wording import range_text

from ..data.batch import Batch, Int64s
from ..data.memory import Float64s
from .checks import any_of, blame
from .context import Context
from .plan import Plan, along, per_sample

_NOT_FINITE = "argument {!r} must be finite."


def per_axis(context: Context, name: str, count: int) -> npt.NDArray[Any]:
    """Return a row for each sample, of an argument that has a value for each spatial axis or one for all."""
    return spread_over_axes(name, context.column(name).reshape(context.size, -1), count)


def spread_over_axes(name: str, rows: npt.NDArray[Any], count: int) -> npt.NDArray[Any]:
    if rows.shape[1] != count == 1:
        raise ValueError(f"argument {name!r} must have 1 value for the one spatial axis, not {rows.shape[1]}.")
    if rows.shape[1] not in (1, count):
        raise ValueError(f"argument {name!r} must have 1 value, or one for each of {count} axes, not {rows.shape[1]}.")
    return rows if rows.shape[1] == count else rows.repeat(count, axis=1)


class Frames:
    """The rows of an operator's arguments: one for each sample or, if any argument differs by frame, each frame."""

    def __init__(self, context: Context, images: Plan | None, *more: Batch | Plan) -> None:
        """Without `images`, the arguments and the batches of `more` tell how many frames there are."""
        self._context = context
        self.counts: Int64s | None = None
        """The number of rows of each sample, unless each has one."""
        if by_frame := [batch for batch in (*context.varying.values(), *more) if batch.layout.startswith("F")]:
            if images is None:
                self.counts = functools.reduce(np.maximum, [batch.shapes[:, 0] for batch in by_frame])
            elif "F" in images.layout:
                self.counts = images.shapes[:, images.layout.index("F")]
            else:
                raise ValueError(f"an argument differs by frame, but the input's layout {images.layout!r} has no F.")

    @property
    def differ(self) -> bool:
        return self.counts is not None

    def repeated(self, rows: npt.NDArray[Any]) -> npt.NDArray[Any]:
        """Spread a row for each sample over its frames."""
        return rows if self.counts is None else rows.repeat(self.counts, axis=0)

    def gathered(self, combine: np.ufunc, rows: npt.NDArray[Any]) -> npt.NDArray[Any]:
        """Combine the rows of each sample's frames into one, starting from zero."""
        if self.counts is None:
            return rows
        totals = np.zeros((len(self.counts), *rows.shape[1:]), rows.dtype)
        combine.at(totals, self.repeated(np.arange(len(self.counts))), rows)
        return totals

    def blame(self, is_faulty: Any, cause: str) -> None:
        if any_of(is_faulty):
            blame(self.gathered(np.logical_or, is_faulty), lambda _: cause)

    def column(self, name: str) -> Float64s:
        """Return the rows of a numeric argument, with two axes."""
        context = self._context
        if (batch := context.varying.get(name)) is None:
            rows = context.cached(f"rows of {name}", lambda: self._by_sample(name), context.size)
            return self.repeated(rows.copy())
        if not batch.layout.startswith("F"):
            return self.repeated(self._by_sample(name))
        rows, argument = self.rows_of(f"argument {name!r}", batch), context.argument(name)
        low = -np.inf if argument.minimum is None else argument.minimum
        high = np.inf if argument.maximum is None else argument.maximum
        self.blame((rows < low) | (rows > high), f"argument {name!r} must be {range_text(argument)}.")
        self.blame(~np.isfinite(rows), _NOT_FINITE.format(name))
        return rows

    def _by_sample(self, name: str) -> Float64s:
        rows = np.asarray(self._context.column(name), np.float64).reshape(self._context.size, -1)
        blame(~np.isfinite(rows), lambda _: _NOT_FINITE.format(name))
        return rows

    def check(self, subject: str, values: Batch | Plan) -> None:
        """Refuse values that differ by frame, unless they are for as many frames as there are, or for one."""
        if self.counts is not None and values.layout.startswith("F"):
            given, counts = values.shapes[:, 0], self.counts
            blame(
                (given != counts) & (given != 1),
                lambda at: f"{subject} has values for {given[at]} frames, but the sequence has {counts[at]}.",
            )

    def rows_of(self, subject: str, batch: Batch) -> Float64s:
        """Return the rows of a batch on the CPU. With a layout that starts with F, it has one for each frame."""
        if self.counts is None or not batch.layout.startswith("F"):
            return self.repeated(batch.as_array().reshape(len(batch), -1).astype(np.float64))
        self.check(subject, batch)
        pairs = zip(batch.samples, self.counts.tolist(), strict=True)
        parts = [one if len(one) == count else one.repeat(count, axis=0) for one, count in pairs]
        rows: Float64s = np.concatenate(parts, dtype=np.float64)
        return rows.reshape(len(rows), math.prod(rows.shape[1:]))

    def numbers(self, name: str) -> Float64s:
        """Return an argument that is one number: for each row, or one for all if it does not vary."""
        if name in self._context.varying:
            return self.column(name)[:, 0]
        if not math.isfinite(value := self._context.values[name]):
            raise ValueError(_NOT_FINITE.format(name))
        return np.array([value], np.float64)

    def as_plan(self, numbers: npt.NDArray[Any], like: Plan) -> Plan:
        """Return a number for each row, or one for all, as a plan that broadcasts to `like`."""
        if self.counts is None or len(numbers) == 1:
            return per_sample(numbers)
        positions = (self.counts.cumsum() - self.counts)[:, None] + np.arange(self.counts.max())
        return along(like, like.layout.index("F"), numbers.take(positions, mode="clip"))


def number_of(context: Context, name: str, like: Plan) -> Plan:
    """Return a finite argument as a plan of float64 that broadcasts to `like`: for each frame, sample, or all."""
    frames = Frames(context, like)
    return frames.as_plan(frames.numbers(name), like)
