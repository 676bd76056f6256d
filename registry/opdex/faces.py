"""What `fn`, `ops` and `dynamic` share: modules whose members are bound from the registry when they are asked for."""

import importlib
import importlib.machinery
import inspect
import sys
import types
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from . import operators
from .catalog import load_plugins, refuse_clashes
from .lacking import explanation
from .schema import REGISTRY, OperatorRecord, Registry
from .schema.declaration import Declaration
from .schema.errors import did_you_mean
from .schema.helptext import help_text
from .schema.records import ApiName
from .schema.registry import collecting_registry
from .schema.signature import Role, signatures_of
from .schema.wording import join_words

Binder = Callable[[Declaration, OperatorRecord], Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def with_signature(
    function: Function, declaration: Declaration, record: OperatorRecord, api: ApiName, role: Role
) -> Function:
    """Give a function that takes `*inputs, **keywords` the operator's real signature and docs."""
    signature = next(signature for signature in signatures_of(record, api) if signature.role == role)
    Parameter = inspect.Parameter
    parameters = [] if role == "function" else [Parameter("self", Parameter.POSITIONAL_ONLY)]
    for given in signature.inputs:
        if given.variadic:
            parameters.append(Parameter(given.name, Parameter.VAR_POSITIONAL))
        else:
            default: object = None if given.optional else Parameter.empty
            parameters.append(Parameter(given.name, Parameter.POSITIONAL_ONLY, default=default))
    for keyword in signature.keywords:
        name = keyword.argument.name
        default = Parameter.empty if keyword.required else declaration.defaults.get(name)
        kind = Parameter.POSITIONAL_OR_KEYWORD if keyword.argument.positional else Parameter.KEYWORD_ONLY
        parameters.append(Parameter(name, kind, default=default))
    parameters.sort(key=lambda parameter: parameter.kind)
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    if role != "constructor":
        function.__doc__ = help_text(record, api)
    return function


def without_trailing_nones(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """An optional input that is `None` is as good as left out."""
    while inputs and inputs[-1] is None:
        inputs = inputs[:-1]
    return inputs


class _Index:
    """One registry's operators and modules under their names in one API."""

    def __init__(self, registry: Registry, api: ApiName) -> None:
        self.revision = registry.revision
        self.operators = {
            binding.name: (registry.declarations[record.name], record)
            for record in registry.present()
            if (binding := record.binding(api)) and record.name in registry.declarations
        }
        self.modules = {name[:end] for name in self.operators for end, char in enumerate(name) if char == "."}


class Face:
    """Makes a package, and the modules below it, offer the registry's operators."""

    def __init__(self, api: ApiName, bind: Binder, extras: Mapping[str, Mapping[str, object]] = {}) -> None:
        """`extras` has the other members of each module, where "" is the package."""
        self._api = api
        self._package = f"opdex.{api}"
        self._bind = bind
        self._extras = extras
        self._indexes: dict[int, _Index] = {}
        self._bound: dict[str, tuple[OperatorRecord, Any]] = {}
        self.exec_module(sys.modules[self._package])
        # First, because a folder of stubs would otherwise pass for a namespace package.
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        module = name.removeprefix(f"{self._package}.")
        if module == name or module.startswith("_") or module.partition(".")[0] in self._extras.get("", ()):
            return None
        operators.declare(module)
        if not self._is_module(module):
            load_plugins()
        if not self._is_module(module):
            refuse_clashes()
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        prefix = f"{module.__name__}.".removeprefix(f"{self._package}.")
        module.__doc__ = module.__doc__ or f"The operators under {self._api}.{prefix[:-1]}."
        vars(module).update(
            self._extras.get(prefix[:-1], {}),
            __getattr__=lambda name: self._member(prefix, name),
            __dir__=lambda: self._listed(prefix),
        )

    def _visible_indexes(self) -> list[_Index]:
        collector = collecting_registry()
        return [self._index(registry) for registry in ((REGISTRY,) if collector is REGISTRY else (collector, REGISTRY))]

    def _index(self, registry: Registry) -> _Index:
        index = self._indexes.get(id(registry))
        if index is None:
            weakref.finalize(registry, self._indexes.pop, id(registry), None)
        if index is None or index.revision != registry.revision:
            index = self._indexes[id(registry)] = _Index(registry, self._api)
        return index

    def _is_module(self, name: str) -> bool:
        return name in self._extras or any(name in index.modules for index in self._visible_indexes())

    def _member(self, prefix: str, name: str) -> Any:
        if name == "__all__":
            return self._listed(prefix)
        path = prefix + name
        is_public = not name.startswith("_")
        if is_public:
            operators.declare(path)
        found = self._find(path)
        if found is None and is_public:
            load_plugins()
            found = self._find(path)
        if found is None:
            advice = self._advice(prefix, name) if is_public else ""
            raise AttributeError(explanation(f"{self._api}.{path}") or f"{self._api}.{path}: unknown operator.{advice}")
        return found

    def _find(self, path: str) -> Any:
        for index in self._visible_indexes():
            if entry := index.operators.get(path):
                record, bound = self._bound.get(path, (None, None))
                if record is not entry[1]:
                    bound = self._bind(*entry)
                    bound.__module__, _, bound.__name__ = f"{self._package}.{path}".rpartition(".")
                    bound.__qualname__ = bound.__name__
                    self._bound[path] = entry[1], bound
                return bound
        return importlib.import_module(f"{self._package}.{path}") if self._is_module(path) else None

    def _listed(self, prefix: str) -> list[str]:
        load_plugins()
        names = {
            path.removeprefix(prefix).partition(".")[0]
            for index in self._visible_indexes()
            for path, (_, record) in index.operators.items()
            if path.startswith(prefix) and not record.hidden
        }
        return sorted(names.union(self._extras.get(prefix[:-1], ())))

    def _advice(self, prefix: str, name: str) -> str:
        refuse_clashes()
        record = collecting_registry().get(prefix + name) or REGISTRY.get(prefix + name)
        if record is not None and (binding := record.binding(self._api)):
            return f" Did you mean {binding.name.rpartition('.')[2]!r}?"
        if record is not None and record.deprecated and record.deprecated.replacement:
            return f" It is deprecated, and left out of {self._api}. Use {record.deprecated.replacement!r}."
        if record is not None and (others := [f"{one.api}.{one.name}" for one in record.bindings]):
            return f" It exists only as {join_words(others, 'and')}."
        left_out = "".join(f" {fault.message}" for fault in load_plugins().values())
        return did_you_mean(name, self._listed(prefix)) + left_out
