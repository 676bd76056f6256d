"""Which of a step's samples a value holds."""

import bisect
from collections.abc import Container, Mapping, Sequence
from typing import TypeVar

import numpy as np

from ..data.batch import Batch
from ..data.origin import Origin
from ..graph.branches import Branch

Rows = TypeVar("Rows", Batch, Origin)


class Selection:
    """Some of a step's samples. A batch that holds them has one row for each, in the step's order."""

    __slots__ = ("samples",)

    def __init__(self, samples: Sequence[int]) -> None:
        self.samples = samples
        """Their positions in the step's whole batch, ascending. There may be none."""

    def without(self, samples: Container[int]) -> "Selection":
        return self._narrowed([sample for sample in self.samples if sample not in samples])

    def split(self, cases: Sequence[int], count: int) -> list["Selection"]:
        """Return the samples of each case, given the case of each row."""
        parts: list[list[int]] = [[] for _ in range(count)]
        for sample, case in zip(self.samples, cases, strict=True):
            parts[case].append(sample)
        return list(map(self._narrowed, parts))

    def _narrowed(self, samples: Sequence[int]) -> "Selection":
        # A batch is read as it is by the very selection that it was made for.
        return self if len(samples) == len(self.samples) else Selection(samples)

    def take(self, data: Rows, held: "Selection") -> Rows:
        """Return these samples of a batch or an origin that holds at least them. No data is copied."""
        if held is self:
            return data
        return data.take([bisect.bisect_left(held.samples, sample) for sample in self.samples])


class Selections:
    """The samples of one step that have not failed, and those of them in each branch."""

    __slots__ = ("_known", "_spared", "whole")

    def __init__(self, size: int, spared: Mapping[Branch, Container[int]]) -> None:
        """`spared` has the samples that each of the caches' branches leaves out."""
        self._spared = spared
        self.whole = Selection(range(size))
        self._known: dict[Branch | None, Selection] = {None: self.whole}

    def of(self, branch: Branch | None) -> Selection:
        if branch not in self._known:
            assert branch is not None
            if branch.parts:
                selection = Selection(sorted(sample for part in branch.parts for sample in self.of(part).samples))
            else:
                selection = self.of(branch.within).without(self._spared[branch])
            self._known[branch] = selection
        return self._known[branch]

    def fork(self, cases: Sequence[Branch], selector: "Value") -> None:
        numbers = selector.batches[0].as_array().tolist() if selector.batches else ()
        self._known.update(zip(cases, selector.selection.split(numbers, len(cases)), strict=True))

    def drop(self, samples: Container[int]) -> None:
        # Unions are worked out anew, since a fork may run again.
        known = self._known.items()
        self._known = {branch: held.without(samples) for branch, held in known if not (branch and branch.parts)}


def interleaved(joined: Batch, parts: Sequence[tuple[Selection, Batch]]) -> Batch:
    """Return the samples of some batches in the step's order, given them end to end. Each keeps its origin."""
    origins = [batch.origin for _, batch in parts if batch.origin]
    rows = [(origin, row) for origin in origins for row in range(len(origin.indices))]
    names_files = any(origin.source_at or origin.dataset is not origins[0].dataset for origin in origins)
    joined.origin = Origin(
        np.concatenate([origin.indices for origin in origins]),
        np.concatenate([origin.is_padding for origin in origins]),
        (lambda at: Origin.source(*rows[at])) if names_files else None,
        np.concatenate([origin.indices if origin.streams is None else origin.streams for origin in origins]),
        origins[0].dataset,
    )
    return joined.take(np.argsort([sample for selection, _ in parts for sample in selection.samples]).tolist())


class Value:
    """A node's outputs in one step, for the samples that it ran on. If those were none, it has no batches."""

    __slots__ = ("batches", "selection")

    def __init__(self, batches: Sequence[Batch], selection: Selection) -> None:
        self.batches = batches
        self.selection = selection

    def output(self, index: int, wanted: Selection) -> Batch:
        """Return one output, narrowed to some of the samples."""
        return self.batches[index] if wanted is self.selection else wanted.take(self.batches[index], self.selection)
