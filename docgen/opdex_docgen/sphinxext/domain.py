"""The `opdex` domain: operators and their fields, as targets of cross-references and in objects.inv."""

from collections.abc import Iterator, Set
from typing import Any

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.builders import Builder
from sphinx.domains import Domain, ObjType
from sphinx.environment import BuildEnvironment
from sphinx.roles import XRefRole
from sphinx.util.nodes import make_refnode

from . import directives
from .reference import reference_of
from .targets import field_anchor, targets_of

_SEARCH_FIRST, _NOT_IN_SEARCH = 0, -1


class _Role(XRefRole):
    def process_link(
        self, env: BuildEnvironment, refnode: nodes.Element, has_explicit_title: bool, title: str, target: str
    ) -> tuple[str, str]:
        if self.reftype == "arg":
            targets_of(env).field_linkers.add(env.current_document.docname)
        if not has_explicit_title and title.startswith("~"):
            title = title[1:].rpartition(".")[2]
        return title, target.removeprefix("~")


class OpdexDomain(Domain):
    name = "opdex"
    label = "opdex"
    object_types = {"operator": ObjType("operator", "op"), "argument": ObjType("argument", "arg")}
    roles = {"op": _Role(warn_dangling=True), "arg": _Role(warn_dangling=True)}
    dangling_warnings = {"op": "unknown operator: %(target)s", "arg": "unknown argument, input or output: %(target)s"}
    directives = {
        "operator": directives.OperatorDirective,
        "module": directives.ModuleDirective,
        "table": directives.TableDirective,
        "overview": directives.OverviewDirective,
        "changes": directives.ChangesDirective,
    }

    def get_type_name(self, type: ObjType, primary: bool = False) -> str:
        return type.lname

    def clear_doc(self, docname: str) -> None:
        targets_of(self.env).forget(docname)

    def merge_domaindata(self, docnames: Set[str], otherdata: dict[str, Any]) -> None:
        if "targets" in otherdata:
            targets_of(self.env).merge(otherdata["targets"], set(docnames))

    def get_objects(self) -> Iterator[tuple[str, str, str, str, str, int]]:
        # With a page of its own, an operator would be found twice.
        priority = _NOT_IN_SEARCH if reference_of(self.env).operator_pages else _SEARCH_FIRST
        for name, (docname, fields) in targets_of(self.env).operators.items():
            yield name, name, "operator", docname, name, priority
            for field, kind in fields.items():
                if field.isidentifier():
                    dotted = f"{name}.{field}"
                    yield dotted, dotted, "argument", docname, field_anchor(name, kind, field), _NOT_IN_SEARCH

    def resolve_xref(
        self,
        env: BuildEnvironment,
        fromdocname: str,
        builder: Builder,
        typ: str,
        target: str,
        node: pending_xref,
        contnode: nodes.Element,
    ) -> nodes.reference | None:
        written, _, field = target.rpartition(".") if typ == "arg" else (target, "", "")
        name = reference_of(env).names.get(written, "")
        found = targets_of(env).operators.get(name)
        if found is None or (typ == "arg" and field not in found.fields):
            return None
        anchor = field_anchor(name, found.fields[field], field) if typ == "arg" else name
        return make_refnode(builder, fromdocname, found.docname, anchor, contnode)

    def resolve_any_xref(
        self,
        env: BuildEnvironment,
        fromdocname: str,
        builder: Builder,
        target: str,
        node: pending_xref,
        contnode: nodes.Element,
    ) -> list[tuple[str, nodes.reference]]:
        if target in env.domains.python_domain.objects:
            return []  # The Python domain finds it, and two finds would be a warning.
        links = (
            (role, self.resolve_xref(env, fromdocname, builder, role, target, node, contnode)) for role in self.roles
        )
        return [(f"opdex:{role}", link) for role, link in links if link is not None]
