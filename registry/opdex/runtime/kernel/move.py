"""The primitive that moves elements: it reorders axes, mirrors, cuts, pads, casts and joins in one strided copy.

`window`, `flip` and `transpose` compose with a move that they are given. Another primitive that can take one of them
over registers its own way with that function, or for a window with `narrow`.
"""

import enum
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ..data.batch import Int64s
from ..data.memory import Mask
from .checks import any_of, blame
from .cuda import CudaKernel
from .launch import NativeKernel, Work, lower
from .plan import DType, Expression, Plan, Source, cast, check_castable, computed
from .structs import Member, Struct, Table

MOVE = NativeKernel(
    "opdex._native.primitives:move",
    CudaKernel("primitives/move/move.cu", "move_all"),
    prepare="opdex._native.primitives:prepare_move",
)


class Border(enum.IntEnum):
    """What lies outside a sample."""

    constant = 0
    edge = 1
    reflect = 2
    reflect_101 = 3
    wrap = 4


class Outside(NamedTuple):
    """What a window holds where it sticks out of its sample."""

    border: Border = Border.constant
    fills: npt.NDArray[np.float64] = np.zeros((1, 1))
    """For a constant border: a row of values for each sample, or one row for all."""
    fill_axis: int = -1
    """With several values in a row, the axis of the window that they run along."""


ZEROS = Outside()


class Stretch(Struct):
    """Where one axis of a piece of the output comes from."""

    source_axis = Member("The axis of the source, or -1 for one that it lacks.", np.int32)
    is_reversed = Member("The source is mirrored along it, before `start` is counted.", np.bool_)
    start = Member("The first index in the source, which may lie outside.", np.int64)
    extent = Member("How many indices are moved.", np.int64)
    target_start = Member("The first index in the output.", np.int64)


class Padding(Struct):
    """What a move holds where it reaches outside its source."""

    border = Member("The rule.", Border)
    fill_axis = Member("The axis that several fill values run along, or -1.", np.int32)


@dataclass(frozen=True, eq=False)
class Move(Plan):
    """The source with its axes reordered, then mirrored, then cut to a window of this plan's shapes, and converted."""

    source: Plan
    order: tuple[int, ...]
    """For each axis, the source's."""
    is_reversed: Mask
    starts: Int64s
    outside: Outside | None = None
    """None if every window lies inside its sample."""


@dataclass(frozen=True, eq=False)
class Join(Plan):
    """The parts, one after the other along an axis. If they have one axis fewer than this plan, that axis is new."""

    parts: tuple[Plan, ...]
    axis: int


def whole(source: Plan) -> Move:
    """Return the move that changes nothing."""
    is_reversed, starts = np.zeros(source.shapes.shape, bool), np.zeros(source.shapes.shape, np.int64)
    return Move(source.shapes, source.dtype, source.layout, source, tuple(range(source.ndim)), is_reversed, starts)


def _as_move(source: Plan) -> Move:
    """Return a move that a further one can be folded into. Fill values that run along an axis would not follow."""
    return source if isinstance(source, Move) and (source.outside or ZEROS).fill_axis < 0 else whole(source)


@functools.singledispatch
def transpose(source: Plan, order: Sequence[int]) -> Plan:
    """Return the samples with their axes in another order. `order` has the old axis for each new one."""
    move = _as_move(source)
    return move.replace(
        shapes=move.shapes.take(order, axis=1),
        layout=move.layout and "".join(move.layout[axis] for axis in order),
        order=tuple(move.order[axis] for axis in order),
        is_reversed=move.is_reversed.take(order, axis=1),
        starts=move.starts.take(order, axis=1),
    )


@functools.singledispatch
def flip(source: Plan, is_reversed: Mask) -> Plan:
    """Return the samples mirrored. `is_reversed` has a row with a flag for each axis: for each sample, or for all."""
    move = _as_move(source)
    opposite = move.source.shapes.take(move.order, axis=1) - move.starts - move.shapes
    return move.replace(is_reversed=move.is_reversed ^ is_reversed, starts=np.where(is_reversed, opposite, move.starts))


@functools.singledispatch
def window(source: Plan, starts: Int64s, shapes: Int64s, outside: Outside = ZEROS, dtype: DType | None = None) -> Plan:
    """Return a box of each sample, which may stick out of it. Fill values go straight to `dtype`, if that is given."""
    dtype = source.dtype if dtype is None else dtype
    check_castable(source.dtype, dtype)
    sticks_out = (starts < 0) | (starts + shapes > source.shapes)
    if not any_of(sticks_out):
        move = _as_move(source)
        return cast(_tightened(move.replace(shapes=shapes, starts=move.starts + starts)), dtype)
    if outside.border is not Border.constant:
        is_lacking = (source.shapes == 0).any(axis=1) & shapes.all(axis=1)
        blame(is_lacking, lambda _: "it is empty, so it has no values to pad with.")
    # What an earlier window has cut off must not come back.
    move = _as_move(source)
    if move.source is not source and not _only_reorders(move):
        move = whole(source)
    return _tightened(move.replace(shapes=shapes, dtype=dtype, starts=move.starts + starts, outside=outside))


def _keeps_order(move: Move) -> bool:
    return move.order == tuple(range(move.ndim)) and not any_of(move.is_reversed)


def _only_reorders(move: Move) -> bool:
    is_cut = any_of(move.starts) or any_of(move.shapes != move.source.shapes.take(move.order, axis=1))
    return not is_cut and move.dtype == move.source.dtype


@functools.singledispatch
def narrow(source: Plan, starts: Int64s, shapes: Int64s) -> Plan | None:
    """Return a plan that computes only a box inside each sample, or None if the box must be copied from the whole."""
    return None


def box_of(move: Move) -> tuple[Int64s, Int64s]:
    """Return the starts and shapes of what a move takes from its source, in the order of the source's axes."""
    opposite = move.source.shapes.take(move.order, axis=1) - move.starts - move.shapes
    back = [move.order.index(axis) for axis in range(move.ndim)]
    return np.where(move.is_reversed, opposite, move.starts).take(back, axis=1), move.shapes.take(back, axis=1)


def _tightened(move: Move) -> Plan:
    """Return a move whose source computes only what is moved, or that source alone if nothing else is left to do."""
    inside = None if isinstance(move.source, Source) else _inside_source(move)
    part = None if inside is None else narrow(move.source, *box_of(inside))
    if inside is None or part is None:
        return move
    if inside is move and _keeps_order(move) and move.dtype == part.dtype:
        return part.with_layout(move.layout)
    return move.replace(source=part, starts=move.starts - inside.starts)


def _inside_source(move: Move) -> Move | None:
    """Return a move without its padding. None if the padding repeats the source's values, or is all of a sample."""
    if not move.outside:
        return move
    extents = move.source.shapes.take(move.order, axis=1)
    low, high = np.maximum(move.starts, 0), np.minimum(move.starts + move.shapes, extents)
    is_usable = move.outside.border is Border.constant and not any_of(high <= low)
    return move.replace(starts=low, shapes=high - low) if is_usable else None


@narrow.register
def _narrow_move(source: Move, starts: Int64s, shapes: Int64s) -> Plan | None:
    is_foldable = _as_move(source) is source
    return _tightened(source.replace(shapes=shapes, starts=source.starts + starts)) if is_foldable else None


@narrow.register
def _narrow_expression(source: Expression, starts: Int64s, shapes: Int64s) -> Plan | None:
    is_cut = (shapes != source.shapes).any(axis=0)

    @functools.cache
    def part_of(plan: Plan) -> Plan | None:
        own = slice(source.ndim - plan.ndim, None)
        if plan is not source and (plan.shapes[:, is_cut[own]] == 1).all():
            return plan
        if len(plan.shapes) != len(shapes):
            return None
        broadcasts = plan.shapes != source.shapes[:, own]
        extents = np.where(broadcasts, 1, shapes[:, own])
        if not isinstance(plan, Expression):
            return narrow(plan, np.where(broadcasts, 0, starts[:, own]), extents)
        parts = tuple(part for part in map(part_of, plan.operands) if part is not None)
        return plan.replace(shapes=extents, operands=parts) if len(parts) == len(plan.operands) else None

    return part_of(source)


@cast.register
def _cast_while_moving(source: Move, dtype: DType) -> Plan:
    # A value that is converted twice may round in another way than if it is converted once.
    if source.outside or source.dtype != source.source.dtype:
        return cast.dispatch(Plan)(source, dtype)
    check_castable(source.dtype, dtype)
    return source if dtype == source.dtype else source.replace(dtype=dtype)


def unwidened(plan: Plan) -> Plan:
    """Return a widening move without its conversion, which costs less inside an expression. Other plans stay."""
    if not isinstance(plan, Move) or plan.outside or plan.dtype.itemsize <= plan.source.dtype.itemsize:
        return plan
    move = plan.replace(dtype=plan.source.dtype)
    return computed(move.source) if _only_reorders(move) and _keeps_order(move) else move


def join(parts: Sequence[Plan], axis: int, *, is_new: bool = False) -> Plan:
    """Return samples of one dtype one after the other, along an axis that they have or along a new one."""
    first = parts[0]
    differs = np.arange(first.ndim) != (-1 if is_new else axis)
    hint = "." if is_new else f". They may differ only on axis {axis}."
    for number, part in enumerate(parts[1:], 1):
        if part.dtype != first.dtype:
            raise TypeError(f"input {number} is {part.dtype}, but input 0 is {first.dtype}. Cast one of them.")
        if part.ndim != first.ndim:
            raise ValueError(f"input {number} has {part.ndim} dimensions, but input 0 has {first.ndim}.")
        blame(
            (part.shapes != first.shapes) & differs,
            lambda at: f"input {number} has shape {part.shape[at]}, but input 0 has {first.shape[at]}{hint}",  # noqa: B023
        )
    if is_new:
        shapes = np.insert(first.shapes, axis, len(parts), axis=1)
    else:
        shapes = first.shapes.copy()
        shapes[:, axis] = sum(part.shapes[:, axis] for part in parts)
    return Join(shapes, first.dtype, "" if is_new else first.layout, tuple(parts), axis)


@functools.cache
def _padding(border: Border, fill_axis: int) -> Table:
    return Padding.table(border=border, fill_axis=fill_axis)


def _work(sources: list[Plan], stretches: Table, outside: Outside) -> Work:
    padding = _padding(outside.border, outside.fill_axis)
    return Work(MOVE, (sources, stretches, padding, np.ascontiguousarray(outside.fills, np.float64)))


def stretches_of(plan: Move) -> Table:
    return Stretch.table(
        (1, *plan.shapes.shape),
        source_axis=plan.order,
        is_reversed=plan.is_reversed,
        start=plan.starts,
        extent=plan.shapes,
    )


@lower.register
def _lower_move(plan: Move) -> Work:
    return lower_move(plan.source, plan)


@functools.singledispatch
def lower_move(source: Plan, plan: Move) -> Work:
    """Return the launch of a move. A source that can move its elements as it makes them registers its own."""
    return _work([source], stretches_of(plan), plan.outside or ZEROS)


@lower.register
def _lower_join(plan: Join) -> Work:
    axes = list(range(plan.parts[0].ndim))
    is_new = len(axes) < plan.ndim
    if is_new:
        axes.insert(plan.axis, -1)
    stretches = Stretch.table((len(plan.parts), *plan.shapes.shape), source_axis=axes, extent=plan.shapes)
    joined = stretches[:, :, plan.axis]
    joined["extent"] = 1 if is_new else [part.shapes[:, plan.axis] for part in plan.parts]
    joined["target_start"] = joined["extent"].cumsum(axis=0) - joined["extent"]
    return _work(list(plan.parts), stretches, ZEROS)
