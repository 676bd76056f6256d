"""Asking the source of a resize for fewer pixels, where it can make those at less cost.

This is the one fusion that changes values, so a source takes part only if the user has allowed it.
"""

import functools
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ..data.batch import Int64s
from ..data.memory import Mask
from .move import Move, box_of
from .plan import Plan


class Shrunk(NamedTuple):
    """A plan whose elements each stand for a cell of another's. The arrays are laid out as `plan.shapes` is."""

    plan: Plan
    factors: Int64s
    """How many of the other's elements a cell spans."""
    offsets: Int64s
    """How many of those the first cell has before the other's first element."""


def covering_cells(starts: Int64s, extents: Int64s, factors: Int64s) -> tuple[Int64s, Int64s, Int64s]:
    """Return the starts and extents of the cells that cover a box, and the box's offsets in them."""
    firsts, offsets = np.divmod(starts, factors)
    return firsts, -(-(offsets + extents) // factors), offsets


@functools.singledispatch
def shrunk(source: Plan, limits: npt.NDArray[np.float64]) -> Shrunk | None:
    """Return the source with factors of at most `limits`, or None to leave it as it is.

    A sample's factors must not depend on the other samples. With factors of 1, it keeps its values.
    """
    return None


@shrunk.register
def _shrunk_move(move: Move, limits: npt.NDArray[np.float64]) -> Shrunk | None:
    # Whether a cast is a part of the move depends on the batch.
    part = shrunk(move.source, limits.take(np.argsort(move.order), axis=1)) if move.dtype == move.source.dtype else None
    if part is None:
        return None
    extents, cells, factors, offsets = (
        rows.take(move.order, axis=1) for rows in (move.source.shapes, part.plan.shapes, part.factors, part.offsets)
    )
    offsets = np.where(move.is_reversed, cells * factors - offsets - extents, offsets)
    starts, shapes, offsets = covering_cells(offsets + move.starts, move.shapes, factors)
    return Shrunk(move.replace(source=part.plan, starts=starts, shapes=shapes), factors, offsets)


def has_padding(plan: Plan) -> Mask:
    """Mark the samples that hold padding, whose edge would move if they were made of cells."""
    if not isinstance(plan, Move):
        return np.zeros(len(plan.shapes), bool)
    source, (starts, shapes) = plan.source, box_of(plan)
    sticks_out: Mask = np.logical_or.reduce((starts < 0) | (starts + shapes > source.shapes), axis=1)
    if isinstance(source, Move):
        return sticks_out | has_padding(source.replace(starts=source.starts + starts, shapes=shapes))
    return sticks_out
