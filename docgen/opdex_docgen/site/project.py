"""The Sphinx project behind `opdex docs`."""

import contextlib
import gc
import io
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.errors import ConfigError
from sphinx.util.docutils import docutils_namespace, patch_docutils

from opdex.schema import OpdexError

from ..guides import readers_of
from ..pictures import IMAGE_FOLDER, remove_other_pictures
from ..sphinxext.declarations import declaration_pages
from ..sphinxext.reference import reference_of
from .build import Built, Progress
from .ownership import WORK_FOLDER, page_mark, refuse_to_overwrite, remove_other_pages
from .subject import Subject

if TYPE_CHECKING:
    from ..pictures.album import Album


def _settings(subject: Subject, album: "Album | None") -> dict[str, Any]:
    # Themes write the version into scripts and attributes as it is.
    version = re.sub(r"[^\w.+-]", "", subject.registry.library.version)
    guides = ["opdex_docgen.site.guides"] if readers_of(subject.registry) else []
    pictures = ["opdex_docgen.pictures"] if album else []
    return {
        "extensions": ["opdex_docgen.sphinxext", "opdex_docgen.sphinxext.mathml", *guides, *pictures],
        **({"opdex_album": lambda: album} if album else {}),
        "opdex_source": lambda: subject,
        "opdex_pages": ".",
        "project": subject.title,
        "version": version,
        "release": version,
        "html_title": subject.title,
        "html_theme": "opdex",
        "html_sidebars": {"**": ["opdex-operators.html"]},
        "html_copy_source": False,
        "html_domain_indices": False,
        "html_use_index": False,
        "show_warning_types": False,
        "smartquotes": False,
        "templates_path": [],  # The theme appends to it, and the default list is shared by the whole process.
    }


def _assets(app: Sphinx) -> list[str]:
    assert isinstance(app.builder, StandaloneHTMLBuilder)
    folders = [Path(folder, "static") for folder in app.builder.theme.get_theme_dirs()]
    folders += map(Path, app.config.html_static_path)
    static = (path.relative_to(folder) for folder in folders for path in folder.rglob("*.*"))
    names = [path.as_posix().removesuffix(".jinja") for path in static] + ["pygments.css", "opdex-operators.js"]
    return ["objects.inv", "searchindex.js", ".buildinfo", *(f"_static/{name}" for name in names)]


@contextlib.contextmanager
def _rare_collections() -> Iterator[None]:
    """A build makes millions of nodes, and Python's default has the collector walk the old ones again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000, 5, 20)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


class _Watcher:
    """Follows a build's events, to mark its pages and report its progress."""

    def __init__(self, app: Sphinx, progress: Progress) -> None:
        self.progress = progress
        self.to_read = self.read = self.written = 0
        app.connect("env-before-read-docs", self.begin)
        app.connect("source-read", self.note_read)
        app.connect("html-page-context", self.note_written)

    def begin(self, app: Sphinx, env: object, docnames: list[str]) -> None:
        self.to_read = len(docnames)

    def note_read(self, *_: object) -> None:
        self.read += 1
        self.progress("Reading", self.read, self.to_read)

    def note_written(self, app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
        context["metatags"] = page_mark(page) + context.get("metatags", "")
        self.written += 1
        is_partial = self.written <= self.to_read
        self.progress(
            "Writing", self.written, self.to_read if is_partial else max(self.written, len(app.env.found_docs))
        )


def run_sphinx(
    subject: Subject, album: "Album | None", folder: Path, progress: Progress, *, afresh: bool
) -> tuple[Built, list[str]]:
    """Build into a folder. Also return the names of the site's files."""
    sources, doctrees = folder / WORK_FOLDER / "sources", folder / WORK_FOLDER / "doctrees"
    if afresh and doctrees.exists():
        shutil.rmtree(doctrees)
    sources.mkdir(parents=True, exist_ok=True)
    log = io.StringIO()
    with patch_docutils(), docutils_namespace(), _rare_collections():
        try:
            app = Sphinx(sources, None, folder, doctrees, "html", _settings(subject, album), None, log)
        except ConfigError as error:
            raise OpdexError(str(error)) from error
        reference = reference_of(app.env)
        pages, assets = {*reference.pages, *declaration_pages(reference), "search"}, _assets(app)
        refuse_to_overwrite(folder, sorted(pages), assets)
        watcher = _Watcher(app, progress)
        app.build(force_all=afresh)
    remove_other_pages(folder, pages)
    pictures = album.files() if album else set()
    remove_other_pictures(folder / IMAGE_FOLDER, pictures)
    if not (marker := folder / ".nojekyll").exists():
        marker.touch()  # Without it, GitHub Pages leaves out _static.
    # The generated sources are no place for a user to look.
    place = re.compile(rf"^(?:{re.escape(str(sources))}.*?: )?WARNING: ")
    warnings = [place.sub("", line) for line in click.unstyle(log.getvalue()).splitlines() if line]
    return Built(watcher.written, warnings), [
        *(f"{page}.html" for page in pages),
        *assets,
        *(f"{IMAGE_FOLDER}/{name}" for name in pictures),
    ]
