"""The sidebar's tree of operators, as one script for all pages. Written into each, it would grow as their square."""

import json
from typing import Any

from sphinx.application import Sphinx

from ..generated import write_if_changed
from .reference import reference_of


def write_operator_tree(app: Sphinx) -> list[Any]:
    reference = reference_of(app.env)
    if reference.folder is None or app.config.html_theme != "opdex":
        return []
    address = app.builder.get_target_uri

    def tree(module: str) -> list[dict[str, Any]]:
        modules = [
            {
                "name": below.removeprefix(f"{module}."),
                "address": address(reference.module_pages[below]),
                "members": tree(below),
            }
            for below in reference.submodules[module]
        ]
        return modules + [
            {"name": operator.name.rpartition(".")[2], "address": address(reference.operator_pages[operator.name])}
            | ({"deprecated": True} if operator.deprecated else {})
            for operator in reference.members[module]
        ]

    content = json.dumps(tree(""), separators=(",", ":"))
    write_if_changed(app.outdir / "_static" / "opdex-operators.js", f"showOperatorTree({content});\n")
    return []
