"""Running neighboring operators as one: each gets the plans of those before it, in place of their results."""

import copy
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..call.invocation import Invocation
from ..data.batch import Batch
from ..io.reading import ReaderInvocation
from ..kernel.context import DEFERRED, Context
from ..kernel.functions import Function
from ..kernel.launch import Native, fallible, lower
from ..kernel.plan import Constant, DeferringOperator, Expression, Known, Plan, Source, computed
from .nodes import DataNode, Node, intrinsic
from .recipes import is_cache

MAX_STAGES = 32
"""A longer chain is cut, which keeps the time to plan it and the depth of its plans in bounds."""


class _Stage(NamedTuple):
    invocation: Invocation
    inputs: tuple[int, ...]
    """Places in the list of the fused node's inputs, followed by the stages' results."""
    varying: dict[str, str]
    """For each argument that differs per sample, its name in the fused node."""


class FusedInvocation(Invocation):
    """Has the outputs of its last stage. What fails while planning is blamed on the operator that the user wrote."""

    def __init__(self, stages: Sequence[_Stage]) -> None:
        last = stages[-1].invocation
        super().__init__(last.checker, last.given, last.input_devices, last.made_at)
        self.stages = stages
        self.reads_values = any(stage.invocation.reads_values for stage in stages)
        self._uses = Counter(slot for stage in stages for slot in stage.inputs)

    def plan_batches(self, context: Context, inputs: Sequence[Batch]) -> tuple[Plan, ...]:
        plans: list[Plan] = [Source.of(batch, position) for position, batch in enumerate(inputs)]
        origins = [batch.origin or context.given_origin for batch in inputs]
        for invocation, slots, names in self.stages:
            origin = origins[slots[0]] if slots else context.given_origin
            own = context.of_stage(invocation, origin, {name: context.varying[key] for name, key in names.items()})
            pairs = zip(invocation.is_peeked, slots, strict=True)
            try:
                results = invocation.plan(own, [inputs[at] if is_peeked else plans[at] for is_peeked, at in pairs])
            except Exception as error:
                raise own.failure(error) from None
            if invocation is not self.stages[-1].invocation and _may_divide_by_zero(results[0]):
                results = (_run_apart(own, results[0]),)
            context.is_repeatable &= own.is_repeatable
            context.fallible, own.fallible = context.fallible + own.fallible, ()
            if isinstance(results[0], Known):
                origin = results[0].batch.origin or origin
            # Each user would take its own part of a shared result, and so compute it again.
            is_shared = self._uses[len(plans)] > 1 and not isinstance(results[0], Constant | Expression)
            plans.append(computed(results[0]) if is_shared else results[0])
            origins.append(origin)
        context.given_origin = origin
        return results


def _may_divide_by_zero(plan: Plan) -> bool:
    if not isinstance(plan, Expression) or plan.function not in (Function.divide, Function.remainder):
        return False
    divisor = plan.operands[1]
    # Promotion only widens a divisor, which makes no 0.
    if isinstance(divisor, Expression) and divisor.function is Function.convert:
        divisor = divisor.operands[0] if np.can_cast(divisor.operands[0].dtype, divisor.dtype) else divisor
    return plan.dtype.kind in "iu" and not (isinstance(divisor, Constant) and divisor.rows.all())


def _run_apart(context: Context, plan: Plan) -> Plan:
    """Return a plan with a pass of its own, so that its failure names its operator, and no later window hides it."""
    return fallible(context, Native(plan.shapes, plan.dtype, plan.layout, lower(plan)._replace(blamed=context)))


def fuse_plans(nodes: Sequence[Node], outputs: Sequence[DataNode]) -> None:
    """Fuse each planned node into the node that alone needs it. The nodes are a graph's own, in running order."""
    readers: defaultdict[Node, list[Node | None]] = defaultdict(list)
    for node in nodes:
        _make_constant_in_place(node)
    _defer_reading(nodes, outputs)
    for output in outputs:
        readers[output.node].append(None)
    groups: dict[Node, list[Node]] = {}
    root_of: dict[Node | None, Node] = {}
    # The nodes from which a group's origin comes: its root's first input, that one's first input, and so on.
    leading: set[Node] = set()
    for node in reversed(nodes):
        if node not in readers:
            continue
        roots = {root_of.get(reader) for reader in readers[node]}
        root = roots.pop() if len(roots) == 1 else None
        leads = any(reader in leading and reader.inputs[0].node is node for reader in readers[node] if reader)
        if root is None or not _may_join(node, groups[root], leads):
            root, leads = node, True
        groups.setdefault(root, []).append(node)
        root_of[node] = root
        if leads:
            leading.add(node)
        for is_peeked, source in zip(node.invocation.is_peeked, node.inputs, strict=False):
            readers[source.node].append(None if is_peeked or not _is_planned(node) else node)
        for source in (*node.inputs[len(node.invocation.inputs) :], *node.varying.values(), *node.gates):
            readers[source.node].append(None)
    for root, members in groups.items():
        if len(members) > 1:
            _fuse(root, members[::-1], next(node for node in reversed(members) if node in leading).inputs[0])


def _defer_reading(nodes: Sequence[Node], outputs: Sequence[DataNode]) -> None:
    """Let readers leave each output unread that one plan alone takes."""
    values = (*outputs, *(source for node in nodes for source in node.sources))
    uses = Counter((value.node, value.index) for value in values)
    for node in filter(_is_planned, nodes):
        for is_peeked, value in zip(node.invocation.is_peeked, node.inputs, strict=False):
            can_read = value.device == node.invocation.output_device and (_may_defer(node) or not is_peeked)
            if can_read and uses[value.node, value.index] == 1 and _may_defer(value.node):
                value.node.invocation = reader = copy.copy(value.node.invocation)
                reader.state = {DEFERRED: {value.index, *reader.state.get(DEFERRED, ())}}


def _may_defer(node: Node) -> bool:
    if isinstance(node.invocation, ReaderInvocation):
        return node.invocation.output_device == "cpu"
    return issubclass(node.invocation.cls, DeferringOperator)


def _is_planned(node: Node) -> bool:
    """A transfer is left out, since a fused node runs on one device, and a cache, whose input the program gathers."""
    kernel = node.invocation.kernel
    return kernel.plans and not kernel.on_host and node.operator != "_download" and not is_cache(node)


def _may_join(node: Node, group: list[Node], leads: bool) -> bool:
    """A fused node has one origin and one random key, so both must be what its stages would have had."""
    if not _is_planned(node) or node.outputs > 1 or node.invocation.output_device != group[0].invocation.output_device:
        return False
    if node.branch is not group[0].branch or node.invocation.mixes_samples:
        return False
    # The plans after an operator that looks into files could not be kept.
    if _may_defer(node):
        return False
    if node.draws and (not leads or any(member.draws for member in group)):
        return False
    return len(group) < MAX_STAGES and bool(node.inputs or not leads)


def _make_constant_in_place(node: Node) -> None:
    """A constant that is planned on the GPU needs no upload of its own."""
    if node.operator == "_upload" and (source := node.inputs[0].node).operator == "_constant":
        (constant,) = intrinsic("_constant", (), {**source.invocation.given, "device": "gpu"})
        node.invocation, node.inputs = constant.node.invocation, ()


def _fuse(root: Node, members: Sequence[Node], first_input: DataNode) -> None:
    sources = (first_input, *(source for member in members for source in member.inputs))
    inputs = {(source.node, source.index): source for source in sources if source.node not in members}
    slots = {key: slot for slot, key in enumerate((*inputs, *((member, 0) for member in members)))}
    stages = []
    varying: dict[str, DataNode] = {}
    for number, member in enumerate(members):
        names = {name: f"{number}.{name}" for name in member.varying}
        varying |= {key: member.varying[name] for name, key in names.items()}
        stages.append(_Stage(member.invocation, tuple(slots[one.node, one.index] for one in member.inputs), names))
    root.draws = next((member.draws for member in members if member.draws), None)
    root.invocation, root.inputs, root.varying = FusedInvocation(stages), tuple(inputs.values()), varying
