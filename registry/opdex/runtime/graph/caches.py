"""Preparing a graph for its caches, so that each node runs only on the samples that something still needs it for."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from opdex.schema import Input, Output

from ..call.intrinsics import INTRINSICS
from ..io.reading import ReaderInvocation
from ..kernel.plan import Plan, copy
from ..kernel.roles import CachingOperator
from .branches import Branch
from .forks import Merge
from .nodes import DataNode, Node, intrinsic
from .recipes import Recipe, is_cache, recipes_of

Demand = frozenset[Node] | None
"""A value is needed for the samples that any of these caches needs and lacks, or with None, for all."""


class Recalling(CachingOperator, name="_recall", hidden=True, registry=INTRINSICS):
    """Copy samples out of the caches. A node of it stands for an output of a reader that they keep, such as labels."""

    value = Input("The samples, as the program has gathered them.", shape="...")
    result = Output("A copy.", shape="...")


@Recalling.plan("cpu")
def recalling(op: Recalling, value: Plan) -> Plan:
    return copy(value)


class Cache(NamedTuple):
    recipe: Recipe
    demand: Demand
    beside: Sequence[Node]
    """The `_recall` nodes whose values it keeps too."""


class Caches:
    """Rewrites a graph's own nodes, which come in running order. The graph then has `outputs` and `preserved`."""

    def __init__(self, nodes: Sequence[Node], outputs: Sequence[DataNode], preserved: Sequence[DataNode]) -> None:
        recipes = recipes_of(nodes, [*preserved, *outputs])
        self.preserved = _still_preserved(preserved, {node for recipe in recipes.values() for node in recipe.nodes})
        self.branches: dict[tuple[Branch | None, frozenset[Node]], Branch] = {}
        """The part of a branch that a demand leaves."""
        self.recalls: dict[tuple[Node, int], Node] = {}
        """The node that stands for an output of a reader."""
        self.demands = self._demands(nodes, outputs)
        self.copier = _recall(next(iter(recipes)).inputs[0]).invocation
        """Copies an output of the pipeline that is still a view of entries."""
        self.outputs = list(map(self._recalled, outputs))
        self.caches: dict[Node, Cache] = {}
        """In running order."""
        for node in nodes:
            node.inputs = tuple(map(self._recalled, node.inputs))
            node.varying = {name: self._recalled(value) for name, value in node.varying.items()}
            if (demand := self.demands[node]) is not None:
                node.branch = self._narrowed(node.branch, demand)
                if isinstance(node, Merge):
                    node.parts = tuple(self._narrowed(part, demand) for part in node.parts)
            if recipe := recipes.get(node):
                beside = [one for reader in recipe.readers for (read, _), one in self.recalls.items() if read is reader]
                node.gates = (*node.gates, *(DataNode(recall, 0) for recall in beside))
                self.caches[node] = Cache(recipe, demand, beside)

    def _demands(self, nodes: Sequence[Node], outputs: Sequence[DataNode]) -> dict[Node, Demand]:
        """Return the demand for each node, and make the recalls that free readers of some."""
        uses = defaultdict[Node, dict[int, Demand]](dict)

        def use(value: DataNode, demand: Demand) -> None:
            uses[value.node][value.index] = _union([uses[value.node].get(value.index, frozenset()), demand])

        for output in outputs:
            use(output, None)
        demands: dict[Node, Demand] = dict.fromkeys(value.node for value in self.preserved)
        for node in reversed(nodes):
            wanted = uses[node]
            if node not in demands and _may_recall(node) and any(wanted.values()):
                for index in sorted(index for index, demand in wanted.items() if demand is None):
                    self.recalls[node, index] = _recall(DataNode(node, index))
                    del wanted[index]
            demand = demands.setdefault(node, _union(list(wanted.values())))
            for source in node.sources:
                use(source, frozenset([node]) if is_cache(node) and source is node.inputs[0] else demand)
        return demands

    def _recalled(self, value: DataNode) -> DataNode:
        recall = self.recalls.get((value.node, value.index))
        return DataNode(recall, 0) if recall else value

    def _narrowed(self, branch: Branch | None, demand: frozenset[Node]) -> Branch:
        return self.branches.setdefault((branch, demand), Branch(branch, ()))


def _union(demands: Sequence[Demand]) -> Demand:
    return None if None in demands else frozenset().union(*filter(None, demands))


def _still_preserved(preserved: Sequence[DataNode], cached: set[Node]) -> list[DataNode]:
    """A Python function before a cache is vouched for by a key. It runs for all samples only if the user asks."""
    kept = list(preserved)
    for value in {value.node: value for value in preserved if value.node in cached}.values():
        if value.node.invocation.is_preserved and not value.node.invocation.given.get("preserve"):
            kept = [one for one in kept if one is not value]
    return kept


def _may_recall(node: Node) -> bool:
    is_reader = isinstance(node.invocation, ReaderInvocation)
    return is_reader and node.branch is None and node.invocation.output_device == "cpu"


def _recall(value: DataNode) -> Node:
    node = intrinsic("_recall", (value,), {})[0].node
    node.branch, node.gates = None, ()
    return node
