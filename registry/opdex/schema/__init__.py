"""Declare operators, and read the records that declarations compile to."""

from .bases import Group, Operator, RandomOperator, Reader
from .errors import DeclarationError, OpdexError, UnknownOperatorError
from .fields import Alias, Input, Output, all_of, any_of, arg, equals
from .records import ArgumentRecord, Deprecated, InputRecord, Library, OperatorRecord, OutputRecord
from .registry import REGISTRY, Registry
from .serialization import from_json, json_schema, to_json

__all__ = [
    "REGISTRY",
    "Alias",
    "ArgumentRecord",
    "DeclarationError",
    "Deprecated",
    "Group",
    "Input",
    "InputRecord",
    "Library",
    "OpdexError",
    "Operator",
    "OperatorRecord",
    "Output",
    "OutputRecord",
    "RandomOperator",
    "Reader",
    "Registry",
    "UnknownOperatorError",
    "all_of",
    "any_of",
    "arg",
    "equals",
    "from_json",
    "json_schema",
    "to_json",
]
