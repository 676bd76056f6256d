"""Telling one installation of opdex from another, for values that outlast a process."""

import contextlib
import functools
import importlib.metadata
import re
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent.parent


@functools.cache
def code_version() -> str:
    """Return text that changes with opdex's version, with any of its files, and with the libraries that it uses."""
    required = (line for line in importlib.metadata.requires("opdex") or () if not re.search("extra == .test.", line))
    versions = {}
    for name in sorted({"opdex", *(re.split(r"[^\w.-]", line)[0] for line in required)}):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    # A clone that is being worked on keeps its version number.
    files = {path: path.stat() for path in sorted(_PACKAGE.rglob("*")) if path.suffix in (".py", ".so", ".cu", ".h")}
    stamps = [(str(path.relative_to(_PACKAGE)), status.st_size, status.st_mtime_ns) for path, status in files.items()]
    return repr((versions, stamps))
