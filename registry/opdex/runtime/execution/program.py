"""Running a fused graph on the samples of one step."""

import functools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from ..data.batch import Batch
from ..errors import OperatorError
from ..graph.building import Graph
from ..graph.forks import Fork, Merge
from ..graph.nodes import DataNode, Node
from ..io.feeding import FeedInvocation
from ..io.reading import ReaderInvocation
from ..io.settings import ExpectedOutputs
from ..sampling import keys
from ..sampling.once import computed_once
from .caching import Caching, Lookup
from .selection import Selection, Selections, Value, interleaved
from .steps import StepInputs, StepOutputs
from .turns import Turn

# A node's key stays the same for a whole epoch.
_key_of = functools.lru_cache(maxsize=1024)(keys.derive)


class Program:
    """It keeps nothing from step to step, so several threads may each run one."""

    def __init__(
        self, outputs: Sequence[DataNode], threads: int, expected: ExpectedOutputs, preserved: Sequence[Node] = ()
    ) -> None:
        graph = Graph(outputs, preserved)
        self.names = graph.names
        self.threads = threads
        self._outputs = graph.outputs
        self.output_count = len(graph.outputs)
        self._expected = expected.for_each(self.output_count)
        made = sorted(graph.nodes, key=lambda node: node.serial)
        self.readers = {node: node.invocation for node in made if isinstance(node.invocation, ReaderInvocation)}
        self.feeds = {node: node.invocation for node in made if isinstance(node.invocation, FeedInvocation)}
        self.uses_gpu = any(node.invocation.output_device == "gpu" for node in graph.nodes)
        self.caching = Caching(graph.caches, self.readers, threads) if graph.caches else None
        self._mixed = _mixed(graph)
        last_uses = _last_uses(graph)
        self._schedule = [(node, last_uses[node]) for node in graph.nodes if node not in self.feeds]

    @computed_once
    def serial_nodes(self) -> list[Node]:
        """The nodes that must run for one step at a time, in running order."""
        return [node for node, _ in self._schedule if not node.invocation.is_reentrant]

    def list_readers(self) -> str:
        described = [
            f"{name!r} ({node.operator})" if (name := reader.values["name"]) else f"{node.operator} with no name"
            for node, reader in self.readers.items()
        ]
        return f"Its readers: {', '.join(described)}." if described else "It has no readers."

    def run(
        self, step: StepInputs, turn: Turn | None, skip: Callable[[OperatorError], None] | None = None
    ) -> StepOutputs:
        """Return the outputs. Given `skip`, tell it of samples that fail, and go on without them.

        The serial nodes run within `turn`. With `skip` it stays open, since a filler would run them again.
        """
        size = len(step.origin.indices)
        lookup = Lookup(self.caching, step) if self.caching else None
        selections = Selections(size, lookup.spared if lookup else {})
        values = {node: Value(batches, selections.whole) for node, batches in step.fed.items()}
        may_go_back = skip is not None and self._mixed
        position = 0
        while position < len(self._schedule):
            node, used_up = self._schedule[position]
            if turn and node is self.serial_nodes[0]:
                turn.begin()
            try:
                if node not in values:
                    values[node] = self._value_of(node, selections, values, step, lookup)
            except OperatorError as error:
                if skip is None or not error.failures:
                    raise
                # Draws follow the sample, so running the operator again on the rest changes nothing.
                selections.drop(self._blamed(node, error, selections.of(node.branch), selections.of(None), step))
                skip(error)
                if not selections.of(None).samples:
                    return StepOutputs((), step.origin, size)
                if may_go_back:
                    values = {done: value for done, value in values.items() if done not in self._mixed}
                    position = 0
                continue
            if turn and node is self.serial_nodes[-1] and skip is None:
                turn.end()
            if not may_go_back:
                for used in used_up:
                    del values[used]
            position += 1
        selection = selections.of(None)
        batches = tuple([values[output.node].output(output.index, selection) for output in self._outputs])
        if self.caching:
            batches = tuple(map(self.caching.handed_out, batches))
        for number, attribute, expected in self._expected:
            if (found := getattr(batches[number], attribute)) != expected:
                problem = f"output_{attribute} is {_shown(expected)}, but output {number} has {_shown(found)}."
                raise OperatorError(f"Pipeline: {problem}", self._outputs[number].node.operator)
        return StepOutputs(batches, selection.take(step.origin, selections.whole), size)

    def _value_of(
        self, node: Node, selections: Selections, values: Mapping[Node, Value], step: StepInputs, lookup: Lookup | None
    ) -> Value:
        selection = selections.of(node.branch)
        batches: Sequence[Batch]
        if not selection.samples:
            batches = ()
        elif isinstance(node, Merge):
            batches = (self._merged(node, selections, values),)
        elif lookup and node in lookup.nodes:
            gathered = lookup.gathered(node, selection, values, selections.whole)
            batches = node.invocation.run([gathered], len(gathered), self.threads, gathered.origin)
        else:
            batches = self._run_node(node, selection, values, step, selections.whole)
            if lookup and node in self.readers:
                lookup.note_read(node, selection, batches)
        value = Value(batches, selection)
        if isinstance(node, Fork):
            selections.fork(node.cases, value)
        return value

    def _merged(self, node: Merge, selections: Selections, values: Mapping[Node, Value]) -> Batch:
        taken = zip(map(selections.of, node.parts), node.inputs, strict=True)
        parts = [(part, values[source.node].output(source.index, part)) for part, source in taken if part.samples]
        batches = [batch for _, batch in parts]
        (joined,) = node.invocation.run(batches, sum(map(len, batches)), self.threads)
        return interleaved(joined, parts) if len(parts) > 1 else batches[0]

    def _blamed(self, node: Node, error: OperatorError, ran: Selection, left: Selection, step: StepInputs) -> set[int]:
        """Return the samples that are at fault when a node fails in some of the rows that it ran on."""
        if node in self._mixed and (origin := error.origin):
            # A row may hold another sample's data, and would fail again if only the row's own sample went.
            read = next((read for read in step.reads.values() if read.dataset is origin.dataset), step.origin)
            failed = origin.indices[list(error.failures)]
            if owners := {sample for sample in left.samples if read.indices[sample] in failed}:
                return owners
        return {ran.samples[row] for row in error.failures}

    def _run_node(
        self, node: Node, selection: Selection, values: Mapping[Node, Value], step: StepInputs, whole: Selection
    ) -> tuple[Batch, ...]:
        """Return a node's outputs for a selection. Each value that it reads holds at least those samples."""
        inputs = [values[source.node].output(source.index, selection) for source in node.inputs]
        varying = {}
        for name, source in node.varying.items():
            varying[name] = values[source.node].output(source.index, selection)
        origin = (inputs and inputs[0].origin) or selection.take(step.reads.get(node, step.origin), whole)
        key = 0
        if node.draws is not None:
            seed, ordinal = node.draws
            key = _key_of(*((step.seed, ordinal) if seed is None or seed < 0 else (seed,)), *step.visit)
        return node.invocation.run(inputs, len(selection.samples), self.threads, origin, key, varying)


def _mixed(graph: Graph) -> set[Node]:
    """Return the nodes whose value for one sample may change when another is dropped."""
    mixed: set[Node] = set()
    for node in graph.nodes:
        reads_mixed = any(source.node in mixed for source in node.sources)
        if node.invocation.mixes_samples or (reads_mixed and not isinstance(node.invocation, FeedInvocation)):
            mixed.add(node)
    return mixed


def _last_uses(graph: Graph) -> defaultdict[Node, list[Node]]:
    """Return the values that each node is the last to read. Dropping them then lets their memory serve again."""
    last_reader = {source.node: node for node in graph.nodes for source in node.sources}
    for output in graph.outputs:
        last_reader.pop(output.node, None)
    last_uses = defaultdict(list)
    for used, reader in last_reader.items():
        last_uses[reader].append(used)
    return last_uses


def _shown(value: object) -> str:
    return repr(value) if isinstance(value, str) else str(value)
