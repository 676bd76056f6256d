"""Keeping a foreign registry on disk, because importing its package costs ten times what reading it back does."""

import contextlib
import hashlib
import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path

import opdex.schema
from opdex.schema import OpdexError, Registry, from_json, to_json

_OWN_CODE = (Path(opdex.schema.__file__).parent, Path(__file__).parent, Path(__file__).parent.with_name("diff"))


def cached(module: str, read: Callable[[], Registry]) -> Registry:
    """Return what `read` gave last time, if neither the installed `module` nor opdex has changed since."""
    package = _folder_of(module)
    # A package that is imported already, or told to load plugins, may have operators that its files do not show.
    if package is None or module in sys.modules or os.environ.get("DALI_PRELOAD_PLUGINS"):
        return read()
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    file = home / "opdex" / "sources" / f"{module}-{_digest(package)}"
    stamp = _stamp(package)
    with contextlib.suppress(OSError, OpdexError):
        saved_stamp, _, export = file.read_bytes().partition(b"\n")
        if saved_stamp == stamp:
            return from_json(export)
    registry = read()
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(stamp + b"\n" + to_json(registry).encode())  # Half a file is no JSON, so it is passed over.
    return registry


def _folder_of(module: str) -> Path | None:
    with contextlib.suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(module)
        if spec is not None and spec.origin is not None:
            return Path(spec.origin).parent
    return None


def _stamp(package: Path) -> bytes:
    """Return a digest of the files that an install, a plugin or an edit of opdex would touch."""
    folders = (package / "plugin", *_OWN_CODE)
    paths = sorted([*package.iterdir(), *(path for folder in folders for path in folder.rglob("*"))])
    files = [(path, path.stat()) for path in paths if path.is_file() and path.suffix != ".pyc"]
    return _digest([(path, status.st_size, status.st_ctime_ns) for path, status in files]).encode()


def _digest(value: object) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=12).hexdigest()
