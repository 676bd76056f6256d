"""What leads to a cached value: refusing what a sample does not decide, and describing the rest."""

import dataclasses
import enum
import hashlib
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .. import urls
from ..call.invocation import Invocation
from ..data.arithmetic import PER_SAMPLE
from ..data.tensor import Tensor
from ..errors import OperatorError
from ..io.feeding import FeedInvocation
from ..io.reading import ORDER_ARGUMENTS, ReaderInvocation
from ..kernel.roles import BatchDependence, CachingOperator, OpaqueOperator, SideEffectOperator
from .branches import Branch
from .forks import Fork, Merge
from .nodes import DataNode, Node, nodes_behind

_NO_EFFECT = frozenset({"name", "preserve", "device"})
_PLAIN = type(None) | type(...) | int | float | complex | bytes | enum.Enum | np.dtype | np.generic | range


class Recipe(NamedTuple):
    nodes: Sequence[Node]
    """All that leads to the value."""
    readers: Sequence[Node]
    """Those whose samples decide it."""
    origin: Node | None
    """The reader whose origin the value has. None stands for the leading one."""
    digest: str
    """A hash of the operators, their arguments and how they are joined."""


def recipes_of(nodes: Sequence[Node], outputs: Sequence[DataNode]) -> dict[Node, Recipe]:
    """Return the recipe of each of a graph's caches, or refuse one."""
    has_one_reader = sum(map(_is_reader, nodes)) == 1
    uses = Counter(value.node for values in (outputs, *(node.sources for node in nodes)) for value in values)
    caches = filter(is_cache, nodes)
    return {cache: _recipe(cache, number, uses, has_one_reader) for number, cache in enumerate(caches)}


def is_cache(node: Node) -> bool:
    return issubclass(node.invocation.cls, CachingOperator)


def _is_reader(node: Node) -> bool:
    return isinstance(node.invocation, ReaderInvocation)


def _recipe(cache: Node, number: int, uses: Counter[Node], has_one_reader: bool) -> Recipe:
    nodes = nodes_behind(cache.sources)
    for node in reversed(nodes):
        if obstacle := _obstacle(node.invocation):
            _refuse(cache, f"it cannot come after {_named(node.invocation)}, because {obstacle}")
    if not (readers := list(filter(_is_reader, nodes))):
        _refuse(cache, "no reader leads to its value, so there are no samples to keep it for.")
    origins = _origins(nodes)[cache.inputs[0].node]
    if len(origins) > 1 and not has_one_reader:
        _refuse(cache, "its value comes from different readers in different branches. Cache it in each branch.")
    describer = _Describer(cache, nodes)
    described = [describer.node(node) for node in (*nodes, cache)]
    # A decoder with shrink_for_resize gives other values if something else needs its result too.
    described.append([uses[node] for node in nodes if not _is_reader(node)])
    # One key may stand for other code in each cache, as with a list of values.
    digest = hashlib.sha256(ascii((described, number if cache.invocation.values["key"] else None)).encode())
    return Recipe(nodes, readers, origins.pop(), digest.hexdigest())


def _obstacle(invocation: Invocation) -> str:
    """Return why an operator's result for a sample may differ from visit to visit, if it may."""
    cls = invocation.cls
    if invocation.record.kind == "random":
        return "that is random, and each epoch would get the draws of the first. Cache the value before it."
    if isinstance(invocation, FeedInvocation):
        return "nothing tells which sample it gives. Read the data with a reader, such as readers.dataset."
    if invocation.mixes_samples:
        return "it mixes the samples of a batch. Cache the value before it."
    if issubclass(cls, SideEffectOperator) and not issubclass(cls, OpaqueOperator):
        return "it has side effects, and must run for every sample. Call it on the cached value."
    return cls.batch_dependence(invocation.values) if issubclass(cls, BatchDependence) else ""


def _origins(nodes: Sequence[Node]) -> dict[Node, set[Node | None]]:
    """Return the readers whose origin each value may have. It follows the first input."""
    origins: dict[Node, set[Node | None]] = {}
    for node in nodes:
        followed = node.inputs if isinstance(node, Merge) else node.inputs[:1]
        own = node if _is_reader(node) else None
        origins[node] = {origin for value in followed for origin in origins[value.node]} or {own}
    return origins


class _Describer:
    """Turns the nodes behind a cache into plain values that are the same in every process."""

    def __init__(self, cache: Node, nodes: Sequence[Node]) -> None:
        self._cache = cache
        self._numbers = {node: number for number, node in enumerate(nodes)}
        forks = [node for node in nodes if isinstance(node, Fork)]
        self._cases = {case: (self._numbers[fork], at) for fork in forks for at, case in enumerate(fork.cases)}

    def node(self, node: Node) -> object:
        branches = [self._branch(branch) for branch in (node.branch, *(node.parts if isinstance(node, Merge) else ()))]
        sources = [(self._numbers[value.node], value.index) for value in node.sources]
        return self._invocation(node.invocation), sources, list(node.varying), branches

    def _branch(self, branch: Branch | None) -> object:
        return branch and (self._cases.get(branch), list(map(self._branch, branch.parts)))

    def _invocation(self, invocation: Invocation) -> object:
        cls, given, samples = invocation.cls, dict(invocation.given), None
        if issubclass(cls, CachingOperator):
            return invocation.values["key"]
        if issubclass(cls, OpaqueOperator):
            self._require_key(invocation, "what it depends on besides its inputs")
        is_built_in = all(one.__module__.startswith("opdex.") for one in (cls, invocation.kernel.function))
        if not is_built_in and self._cache.invocation.values["folder"]:
            self._require_key(invocation, "whether its code changes from run to run")
        ignored = _NO_EFFECT
        if isinstance(invocation, ReaderInvocation):
            ignored, samples = ignored | ORDER_ARGUMENTS, len(invocation.dataset)
            if not invocation.dataset.has_stamps:
                self._require_key(invocation, "whether its samples are random or change")
                # Such an object may be the whole data set.
                objects = (name for name, argument in invocation.arguments.items() if argument.type.kind == "object")
                given |= {name: _name_of(given[name]) for name in objects if name in given}
        arguments = {name: self._plain(given[name], invocation) for name in sorted(given.keys() - ignored)}
        return invocation.record.name, invocation.device, arguments, samples

    def _plain(self, value: Any, invocation: Invocation) -> object:
        if isinstance(value, str):
            return urls.unsigned(value) if ":/" in value else value
        if isinstance(value, _PLAIN):
            return value
        if isinstance(value, DataNode) or value is PER_SAMPLE:
            return ("for each sample",)
        if isinstance(value, Invocation):
            return self._invocation(value)
        # A reader's stamps tell whether its files change.
        if isinstance(value, Path) and isinstance(invocation, ReaderInvocation):
            return os.fspath(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        if (parts := _parts_of(value)) is not None:
            return [self._plain(part, invocation) for part in parts]
        self._require_key(invocation, f"whether the {type(value).__name__} that it was given changes")
        return _name_of(value)

    def _require_key(self, invocation: Invocation, unknown: str) -> None:
        if not self._cache.invocation.values["key"]:
            _refuse(
                self._cache,
                f"it comes after {_named(invocation)}, and opdex cannot tell {unknown}. If each sample always gives "
                'the same result, say so with key="...", and choose another key whenever the code or data changes.',
            )


def _parts_of(value: Any) -> Sequence[Any] | None:
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, slice):
        return "slice", value.start, value.stop, value.step
    if isinstance(value, Tensor):
        return value.array, value.layout
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith("opdex."):
        return dataclasses.astuple(value)  # type: ignore[arg-type]
    return None


def _name_of(value: object) -> str:
    named: Any = value if hasattr(value, "__qualname__") else type(value)
    return os.fspath(value) if isinstance(value, Path) else named.__qualname__


def _named(invocation: Invocation) -> str:
    return invocation.record.name.lstrip("_") + (f" at {invocation.made_at}" if invocation.made_at else "")


def _refuse(cache: Node, problem: str) -> NoReturn:
    raise OperatorError(f"cache: {problem}\nThe operator was made at {cache.invocation.made_at}.", cache.operator)
