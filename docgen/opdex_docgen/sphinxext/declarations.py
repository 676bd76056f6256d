"""Links to declarations: into a repository or, where there is none, to a page of the site.

Such a page shows the classes that declare visible operators, and nothing else of the file.
"""

import ast
import bisect
import hashlib
import html
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder

from opdex.schema import OperatorRecord

from .pages import template
from .reference import Reference, reference_of
from .targets import targets_of


class DeclarationLink(NamedTuple):
    label: str = ""
    address: str = ""
    page: str = ""


def declaration_link(reference: Reference, operator: OperatorRecord) -> DeclarationLink:
    location = operator.location
    if location is None:
        return DeclarationLink()
    if pattern := reference.subject.source_url:
        address = pattern.replace("{file}", quote(location.file)).replace("{line}", str(location.line))
        return DeclarationLink(location.file, address)
    path = reference.registry.path_of(operator.name, location)
    if path is None or not path.is_file():
        return DeclarationLink(str(location))
    stem = quote(location.file.replace("/", "."), safe="").replace("%", "-")
    folder = "_opdex/" if reference.folder is None else reference.folder
    return DeclarationLink(location.file, page=f"{folder}source/{stem}")


def declaration_pages(reference: Reference) -> dict[str, list[OperatorRecord]]:
    pages: dict[str, list[OperatorRecord]] = {}
    for operator in reference.operators:
        if page := declaration_link(reference, operator).page:
            pages.setdefault(page, []).append(operator)
    return pages


def collect_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    builder, reference, targets = app.builder, reference_of(app.env), targets_of(app.env).operators
    if not isinstance(builder, StandaloneHTMLBuilder) or builder.name not in ("html", "dirhtml"):
        return
    for page, operators in declaration_pages(reference).items():
        by_path: dict[Path, list[tuple[int, str, str]]] = {}
        for operator in operators:
            assert operator.location is not None
            file, path = operator.location.file, reference.registry.path_of(operator.name, operator.location)
            if path is not None:
                target = targets.get(operator.name)
                address = builder.get_relative_uri(page, target.docname) if target else ""
                by_path.setdefault(path, []).append((operator.location.line, operator.name, address))
        sources = {path: _read(path) for path in by_path}
        surroundings = builder.build_info.config_hash, app.env.toctree_includes.get(app.config.root_doc)
        digest = hashlib.sha256(repr((by_path, sources, surroundings)).encode()).hexdigest()
        written = builder.get_output_path(page)
        if written.is_file() and digest.encode() in written.read_bytes():
            continue  # Highlighting is the slow part.
        excerpts = [
            excerpt for path, places in by_path.items() for excerpt in _excerpts(builder, sources[path], places)
        ]
        body = template("declarations.html.jinja").render(digest=digest, file=file, excerpts=excerpts)
        yield page, {"title": html.escape(file), "body": body}, "page.html"


def _read(path: Path) -> str:
    with tokenize.open(path) as file:
        return file.read()


def _excerpts(
    builder: StandaloneHTMLBuilder, source: str, places: list[tuple[int, str, str]]
) -> Iterator[dict[str, Any]]:
    classes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ClassDef))
    spans = sorted((node.lineno, node.end_lineno or node.lineno) for node in classes)
    declared: dict[tuple[int, int], list[tuple[str, str]]] = {}
    for line, name, address in sorted(places):
        nearest = bisect.bisect_left(spans, (line + 1, 0)) - 1
        span = spans[nearest] if nearest >= 0 and line <= spans[nearest][1] else (line, line)
        declared.setdefault(span, []).append((name, address))
    lines = source.split("\n")
    for (first, last), operators in declared.items():
        code = "\n".join(lines[first - 1 : last])
        highlighted = builder.highlighter.highlight_block(
            code, "python", force=True, linenos="inline", linenostart=first
        )
        yield {"operators": operators, "html": highlighted}
