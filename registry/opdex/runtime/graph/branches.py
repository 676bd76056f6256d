"""Which samples a part of a graph runs on. `None` in place of a branch stands for all of them."""

import contextvars
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .nodes import DataNode


@dataclass(frozen=True, eq=False, repr=False)
class Branch:
    """One case of a `Fork`, the union of some other branches, or the part of one that caches lack."""

    within: "Branch | None"
    """The smallest other branch that is known to hold all its samples."""
    gates: tuple["DataNode", ...]
    """The forks that must have run before its samples are known."""
    parts: tuple["Branch", ...] = ()
    """The branches that it unites, which share no sample."""


current_branch: contextvars.ContextVar[Branch | None] = contextvars.ContextVar("branch", default=None)
"""The branch that new nodes belong to."""


def united(parts: Sequence[Branch]) -> Branch:
    return Branch(around(parts), gates_of(parts), tuple(parts))


def gates_of(branches: Sequence[Branch]) -> tuple["DataNode", ...]:
    return tuple({gate.node: gate for branch in branches for gate in branch.gates}.values())


def around(branches: Sequence[Branch | None]) -> Branch | None:
    """Return the smallest branch that holds all of these."""
    return next((outer for outer in _outwards(branches[0]) if all(holds(outer, one) for one in branches)), None)


def holds(outer: Branch | None, inner: Branch | None) -> bool:
    """Tell whether every sample of one branch is sure to be in another."""
    return outer is None or outer in _outwards(inner)


def _outwards(branch: Branch | None) -> Iterator[Branch]:
    while branch is not None:
        yield branch
        branch = branch.within
