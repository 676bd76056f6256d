"""Replacing each `deferred` node with its content, just before a page is written."""

from collections.abc import Callable
from typing import Any

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.domains import Domain
from sphinx.transforms.post_transforms import ReferencesResolver, SphinxPostTransform

from . import listings, operator_parts, overview
from .elements import deferred
from .links import DocWriter, Links
from .reference import reference_of

_OPERATOR_PARTS: dict[str, Callable[[DocWriter], list[nodes.Node]]] = {
    "head": operator_parts.head,
    "inputs": operator_parts.inputs,
    "arguments": operator_parts.arguments,
    "returns": operator_parts.returns,
    "types": operator_parts.types,
    "history": operator_parts.history,
}


def _content(links: Links, node: deferred) -> list[nodes.Node]:
    match node["part"]:
        case "table":
            return listings.operator_table(links, node["kind"], node["name"], nested=node["nested"])
        case "deprecations":
            return listings.deprecations(links, node["name"])
        case "changes":
            return listings.changes(links)
        case "overview":
            return overview.overview(links)
    writer = DocWriter(links, links.reference.registry[node["name"]], is_here=True)
    if node["part"] == "caption":
        return writer.doc(writer.operator.examples[node["position"]].caption)
    return _OPERATOR_PARTS[node["part"]](writer)


class RenderDeferred(SphinxPostTransform):
    default_priority = 900  # After the others, each of which would walk all the new nodes and find nothing to do.

    def run(self, **kwargs: Any) -> None:
        builder = reference_of(self.env).builder
        has_pending = False
        for node in list(self.document.findall(deferred)):
            links = Links(builder, node["docname"])
            content = _content(links, node)
            has_pending |= links.has_pending
            # A label before a directive has moved its id to the placeholder.
            node.parent.replace(node, [nodes.target(ids=node["ids"]), *content] if node["ids"] else content)
        if has_pending:
            ReferencesResolver(self.document).run()


def is_foreign_reference(app: Sphinx, domain: Domain | None, node: pending_xref) -> bool | None:
    """Spare a nitpicky project the warnings for references into another library's manual."""
    return True if node.get("opdex_foreign") else None
