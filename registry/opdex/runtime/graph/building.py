"""The stage between defining a graph and running it: pruning, numbering the random nodes, caches and fusion."""

import copy
from collections.abc import Sequence

from ..call import observe
from ..errors import OperatorError
from .branches import Branch, around, holds
from .caches import Caches
from .forks import Merge
from .fusion import fuse_plans
from .nodes import DataNode, Node, nodes_behind
from .recipes import is_cache


class Graph:
    """A private copy of the nodes that a pipeline needs, in running order. Making one takes linear time."""

    def __init__(self, outputs: Sequence[DataNode], preserved: Sequence[Node] = ()) -> None:
        """The `preserved` nodes run whether or not an output needs them."""
        copies: dict[Node, Node] = {}

        def copied(value: DataNode) -> DataNode:
            return DataNode(copies[value.node], value.index)

        needed = [*(DataNode(node, 0) for node in preserved), *outputs]
        # A node is made after those that it reads.
        for original in sorted(nodes_behind(needed), key=lambda node: node.serial):
            node = copies[original] = copy.copy(original)
            node.inputs = tuple(map(copied, node.inputs))
            node.varying = {name: copied(value) for name, value in node.varying.items()}
            node.gates = tuple(map(copied, node.gates))
        needed = list(map(copied, needed))
        self.outputs = needed[len(preserved) :]
        self.nodes = list(copies.values())
        _settle_branches(self.nodes, self.outputs)
        self.names = [name for node in self.nodes if (name := node.invocation.values["name"])]
        """Each `name=` that was given, even to an operator that is now fused into another."""
        for ordinal, node in enumerate(node for node in self.nodes if node.invocation.record.kind == "random"):
            node.draws = (node.invocation.values["seed"], ordinal)
        # A data set may have random transforms. Readers count apart, since saved states rely on the numbers above.
        for ordinal, node in enumerate(node for node in self.nodes if node.invocation.record.kind == "reader"):
            node.draws = (node.invocation.values["seed"], -1 - ordinal)
        self.caches = None
        if any(map(is_cache, self.nodes)):
            self.caches = Caches(self.nodes, self.outputs, needed[: len(preserved)])
            self.outputs = self.caches.outputs
            self.nodes = nodes_behind(needed := [*self.caches.preserved, *self.outputs])
        if not observe.recordings:
            fuse_plans(self.nodes, needed)
            self.nodes = nodes_behind(needed)


def _settle_branches(nodes: Sequence[Node], outputs: Sequence[DataNode]) -> None:
    """See that every value holds the samples that it is read for."""
    for output in outputs:
        _require(output.node, None, "the pipeline returns it")
    for node in nodes:
        if node.invocation.mixes_samples:
            _follow_permutation(node)
        values = (*node.inputs, *node.varying.values())
        branches = node.parts if isinstance(node, Merge) else [node.branch] * len(values)
        for value, branch in zip(values, branches, strict=True):
            _require(value.node, branch, f"{node.operator.lstrip('_')} at {node.invocation.made_at} reads it")


def _follow_permutation(node: Node) -> None:
    """A permutation counts the rows of the branch that it was drawn in, so that is where it must be applied."""
    for value in node.varying.values():
        drawn = value.node
        if drawn.invocation.mixes_samples and not drawn.inputs and holds(drawn.branch, node.branch):
            node.branch = drawn.branch


def _require(node: Node, branch: Branch | None, use: str) -> None:
    if holds(node.branch, branch):
        return
    if node.inputs or node.varying or node.invocation.mixes_samples:
        name = node.operator.lstrip("_")
        raise OperatorError(
            f"{name}: its result, made at {node.invocation.made_at}, exists only for the samples of one branch, but "
            f"{use} for others too. Compute it before the `if`, or assign a variable in every branch.",
            name,
        )
    # A constant, a draw or a source has a value for any sample.
    node.branch = around((node.branch, branch))
