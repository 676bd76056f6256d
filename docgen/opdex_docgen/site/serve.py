"""Serving a site on this machine, and building it again and reloading the browser when its source changes."""

import logging
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from sphinx_autobuild.filter import IgnoreFilter
from sphinx_autobuild.middleware import JavascriptInjectorMiddleware
from sphinx_autobuild.server import RebuildServer
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles

from opdex.schema import OpdexError

_HOST = "127.0.0.1"


class _Rebuild:
    """Runs the command in a new process, which imports the changed declarations afresh and survives their errors."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments = arguments

    def __call__(self, changed_paths: Sequence[Path]) -> None:
        subprocess.run([sys.executable, "-m", "opdex_docgen", "docs", *self.arguments], check=False)


class _Unrelated(IgnoreFilter):  # type: ignore[misc]
    """Passes the watched files, and Python files near them, which may be new declarations."""

    def __init__(self, files: set[Path], site: Path) -> None:
        super().__init__([site], [r"/site-packages/"])
        self.files = files
        self.watches_code = any(file.suffix == ".py" for file in files)

    def __call__(self, filename: str, /) -> bool:
        path = Path(filename).resolve()
        is_code = self.watches_code and path.suffix == ".py" and not super().__call__(filename)
        return path not in self.files and not is_code


class _Site(StaticFiles):
    def lookup_path(self, path: str) -> tuple[str, os.stat_result | None]:
        # `-o .` is a fair choice, and must not serve .git or .env. The build's cache is no part of the site either.
        return ("", None) if any(part.startswith(".") for part in Path(path).parts) else super().lookup_path(path)


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        raise OpdexError(f"cannot serve on port {port} ({error.strerror}). Choose another with --port.") from error


def serve(site: Path, listener: socket.socket, watched: Sequence[Path], arguments: Sequence[str]) -> None:
    """Serve until interrupted. `arguments` are those of the `opdex docs` that builds the site."""
    logging.getLogger("watchfiles").setLevel(logging.WARNING)  # A dependency of the theme turns on all logging.
    files = {path.resolve() for path in watched}
    # Folders, not files: many editors save by putting a new file in the old one's place.
    folders = sorted({file.parent for file in files}) or [site]
    watcher = RebuildServer(folders, _Unrelated(files, site), _Rebuild(arguments))
    application = Starlette(
        routes=[WebSocketRoute("/websocket-reload", watcher), Mount("/", _Site(directory=site, html=True))],
        middleware=[Middleware(JavascriptInjectorMiddleware, ws_url=f"{_HOST}:{listener.getsockname()[1]}")],
        lifespan=watcher.lifespan,
    )
    uvicorn.Server(uvicorn.Config(application, log_level="warning")).run(sockets=[listener])
