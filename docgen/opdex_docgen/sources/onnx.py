"""The operators of the installed ONNX: the latest version of each, with its history."""

import inspect
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from msgspec.structs import replace
from onnx.defs import OpSchema

from opdex.schema import ArgumentRecord, Deprecated, InputRecord, Library, OperatorRecord, OutputRecord, Registry
from opdex.schema.records import Location, Revision, TypeVariable
from opdex.schema.values import ValueType

from ..diff import compare_versions
from ..diff.operators import Reworded

_REPOSITORY = f"https://github.com/onnx/onnx/blob/v{onnx.__version__}"
_RELATIVE_LINK = re.compile(r"(?<=\]\()(?=[\w./-]+\.md(#[\w-]*)?\))")
_ADVICE = re.compile(r"deprecated\.\s+Please use (\w+)", re.IGNORECASE)
_SCALARS = {"INT": ValueType("int"), "FLOAT": ValueType("float"), "STRING": ValueType("str")}
_MESSAGES = {"TENSOR": "Tensor", "SPARSE_TENSOR": "SparseTensor", "GRAPH": "Graph", "TYPE_PROTO": "Type"}
_ELEMENT_NAMES = {"float": "float32", "double": "float64"}
_OPTION = OpSchema.FormalParameterOption


def read() -> Registry:
    schemas = sorted(onnx.defs.get_all_schemas_with_history(), key=lambda schema: (_name(schema), schema.since_version))
    operators = [_with_history(list(versions)) for _, versions in itertools.groupby(schemas, _name)]
    library = Library(name="ONNX", version=onnx.__version__, source_url=f"{_REPOSITORY}/{{file}}#L{{line}}")
    return Registry(operators, library)


def _name(schema: OpSchema) -> str:
    return f"{schema.domain}.{schema.name}" if schema.domain else schema.name


def _with_history(versions: Sequence[OpSchema]) -> OperatorRecord:
    records = [_operator(schema) for schema in versions]
    # ONNX keeps no change notes, only each version in full.
    notes = ("", *itertools.starmap(_change_note, itertools.pairwise(records)))
    history = tuple(
        Revision(str(schema.since_version), note, schema.deprecated)
        for schema, note in zip(versions, notes, strict=True)
    )
    return replace(records[-1], since=history[0].version, history=history)


def _change_note(old: OperatorRecord, new: OperatorRecord) -> str:
    if new.deprecated:
        return ""
    changes = compare_versions(old, new)
    facts = " ".join(change.text for change in changes if change.kind != Reworded.name()).replace("``", "`")
    return facts or ("The specification changed, but not the signature." if changes else "")


def _operator(schema: OpSchema) -> OperatorRecord:
    variables = {
        constraint.type_param_str: TypeVariable(
            constraint.type_param_str, _markdown(constraint.description), _dtypes(constraint.allowed_type_strs)
        )
        for constraint in schema.type_constraints
    }

    def common(parameter: OpSchema.FormalParameter) -> dict[str, Any]:
        variable = variables.get(parameter.type_str)
        return {
            "name": parameter.name,
            "doc": _markdown(parameter.description),
            "dtypes": variable.dtypes if variable else _dtypes([parameter.type_str]),
            "type_name": variable.name if variable else "",
            "optional": parameter.option == _OPTION.Optional or parameter.min_arity == 0,
            "variadic": parameter.option == _OPTION.Variadic,
        }

    return OperatorRecord(
        name=_name(schema),
        doc=_markdown(schema.doc or ""),
        devices=(),
        inputs=tuple(InputRecord(**common(parameter)) for parameter in schema.inputs),
        outputs=tuple(OutputRecord(**common(parameter)) for parameter in schema.outputs),
        arguments=tuple(_argument(attribute) for _, attribute in sorted(schema.attributes.items())),
        deprecated=_deprecation(schema),
        hidden=False,
        kind="random" if "seed" in schema.attributes else "stateless",
        markup="markdown",
        type_variables=tuple(variables.values()),
        location=_location(schema),
    )


def _markdown(text: str) -> str:
    """Return a doc without its C++ indentation, and with links into ONNX's own docs made absolute."""
    text = inspect.cleandoc(text)
    # One line at the margin, such as a lone <br>, would leave all the others as a block of code.
    text = re.sub(f"(?m)^ {{{len(text) - len(text.lstrip(' '))}}}", "", text)
    return _RELATIVE_LINK.sub(f"{_REPOSITORY}/docs/", text).rstrip()


def _dtypes(types: Iterable[str]) -> tuple[str, ...]:
    """Return "float32" for "tensor(float)", and "seq(float64)" for "seq(tensor(double))"."""
    elements = (re.sub(r"\btensor\((\w+)\)", r"\1", text) for text in types)
    return tuple(re.sub(r"\w+", lambda word: _ELEMENT_NAMES.get(word[0], word[0]), text) for text in elements)


def _argument(attribute: OpSchema.Attribute) -> ArgumentRecord:
    stated = str(attribute.type).rpartition(".")[2]
    kind = stated.removesuffix("S")
    type_ = _SCALARS.get(kind) or ValueType("object", name=f"onnx.{_MESSAGES[kind]}Proto")
    has_default = attribute.default_value.type != onnx.AttributeProto.UNDEFINED and kind in _SCALARS
    return ArgumentRecord(
        name=attribute.name,
        doc=_markdown(attribute.description),
        type=type_ if kind == stated else ValueType("list", (type_,)),
        required=attribute.required,
        default=_plain(onnx.helper.get_attribute_value(attribute.default_value)) if has_default else None,
    )


def _plain(value: object) -> object:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        # Protobuf holds 1e-05 in 32 bits, which Python would print as 9.999999747378752e-06.
        return float(str(np.float32(value)))
    return value.decode() if isinstance(value, bytes) else value


def _deprecation(schema: OpSchema) -> Deprecated | None:
    if not schema.deprecated:
        return None
    advice = _ADVICE.search(schema.doc or "")
    replacement = f"{schema.domain}.{advice[1]}".lstrip(".") if advice else ""
    return Deprecated(str(schema.since_version), replacement)


def _location(schema: OpSchema) -> Location | None:
    _, root, file = schema.file.replace("\\", "/").rpartition("onnx/defs/")
    return Location(root + file, schema.line) if root else None
