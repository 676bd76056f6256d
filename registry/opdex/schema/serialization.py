"""A registry as JSON, and back."""

from typing import Any

import msgspec

from .errors import OpdexError
from .records import Library, OperatorRecord
from .registry import Registry
from .values import Record

FORMAT = 1


class Export(Record, frozen=True, kw_only=True):
    """An operator registry, as `opdex export` writes it."""

    format: int
    library: Library = Library()
    operators: tuple[OperatorRecord, ...]


class _Header(msgspec.Struct):
    format: int


def to_json(registry: Registry) -> str:
    """Return the registry as JSON that is the same on every run."""
    export = Export(format=FORMAT, library=registry.library, operators=tuple(registry))
    return msgspec.json.format(msgspec.json.encode(export), indent=2).decode() + "\n"


def from_json(text: str | bytes) -> Registry:
    """Return the registry that `to_json` wrote."""
    try:
        found = msgspec.json.decode(text, type=_Header).format
        if found != FORMAT:
            raise OpdexError(f"the export has format {found}, but this opdex reads format {FORMAT}. Upgrade opdex.")
        export = msgspec.json.decode(text, type=Export)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise OpdexError(f"not a registry export: {error}") from error
    return Registry(export.operators, export.library)


def json_schema() -> dict[str, Any]:
    """Return the JSON Schema of an export."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Export)}
