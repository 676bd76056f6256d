"""Which pages a change in the registry makes stale. All others are left alone."""

import hashlib
import re
from collections.abc import Callable

import msgspec
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from opdex.schema import OperatorRecord
from opdex.schema.docstrings import summary_of

from .declarations import declaration_link
from .reference import Reference, reference_of
from .targets import targets_of

# A line added to one declaration moves all those below it, and should not rebuild their pages.
_LINE_NUMBER = re.compile(rb'(?<="line":)\d+(?=})')


def _row(reference: Reference, operator: OperatorRecord) -> object:
    shown = operator.devices, operator.sequences, operator.volumetric, operator.deprecated, operator.bindings
    return operator.name, summary_of(operator.doc), operator.markup, shown, reference.subject.is_new(operator.name)


def _operator(reference: Reference, name: str) -> object:
    if name not in reference.names or (operator := reference.registry.get(name)) is None:
        return None
    record = _LINE_NUMBER.sub(b"", msgspec.json.encode(operator))
    return (
        record,
        reference.aliases.get(name),
        declaration_link(reference, operator),
        reference.subject.additions(name),
    )


def _module(reference: Reference, module: str) -> object:
    return module in reference.members, [_row(reference, operator) for operator in reference.within(module)]


def _deprecations(reference: Reference, module: str) -> object:
    arguments = [
        (operator.name, argument.name, argument.deprecated)
        for operator in reference.within(module)
        for argument in operator.arguments
        if argument.deprecated
    ]
    return arguments, [_row(reference, operator) for operator in reference.within(module) if operator.deprecated]


_PARTS: dict[str, Callable[[Reference, str], object]] = {
    "operator": _operator,
    "module": _module,
    "deprecations": _deprecations,
    "overview": lambda reference, _: (reference.subject.title, _module(reference, ""), list(reference.pages)),
    "changes": lambda reference, _: reference.subject.changes,
}


def _digest(reference: Reference, kind: str, name: str) -> bytes:
    content = msgspec.json.encode((reference.registry.library, _PARTS[kind](reference, name)))
    return hashlib.blake2b(content, digest_size=16).digest()


def note_shown(env: BuildEnvironment, kind: str, name: str = "") -> None:
    """Have the document that is being read be read again when this part of the registry changes."""
    digests = targets_of(env).digests.setdefault(env.current_document.docname, {})
    digests[kind, name] = _digest(reference_of(env), kind, name)


def changed_documents(app: Sphinx, env: BuildEnvironment, *_: set[str]) -> list[str]:
    reference = reference_of(env)
    return [
        docname
        for docname, digests in targets_of(env).digests.items()
        if docname in env.found_docs and any(_digest(reference, *part) != digest for part, digest in digests.items())
    ]


def documents_with_stale_links(app: Sphinx, env: BuildEnvironment) -> set[str]:
    """Return the documents to write again, though they did not change, because what they link to did."""
    targets = targets_of(env)
    before, after = targets.written, targets.operators
    pages_before, pages = targets.written_pages, frozenset(reference_of(env).pages)
    targets.written, targets.written_pages = dict(after), pages
    places_before, places = ({name: target.docname for name, target in side.items()} for side in (before, after))
    if (places_before, pages_before) != (places, pages):
        return set(env.found_docs)  # Any page's navigation may name a page that has come or gone.
    return set() if before == after else set(targets.field_linkers)
