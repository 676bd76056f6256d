"""Turning what the user names as SOURCE into a registry."""

import contextlib
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path

from opdex.schema import OpdexError, Registry, from_json

from ..settings import find_settings
from .cache import cached
from .overlays import Disagreement, apply_overlays, with_shipped_overlays

__all__ = ["Disagreement", "load_source", "load_with_disagreements", "with_settings"]

_BUILT_IN = "opdex"
# The module that each foreign source reads, and the distribution that holds it.
_FOREIGN = {"dali": ("nvidia.dali", "nvidia-dali-cuda130"), "onnx": ("onnx", "onnx")}
_SHIPPED_OVERLAYS = {"dali": sorted((Path(__file__).parent / "dali").glob("*.toml"))}


def load_source(source: str | None, overlays: Sequence[Path] = ()) -> Registry:
    """Return the registry that SOURCE names, with overlays applied. One that does not fit is refused."""
    registry, disagreements = load_with_disagreements(source, overlays)
    if disagreements:
        more = f" (`opdex lint` lists all {len(disagreements)}.)" if len(disagreements) > 1 else ""
        raise OpdexError(f"{disagreements[0]}{more}")
    return registry


def load_with_disagreements(source: str | None, overlays: Sequence[Path] = ()) -> tuple[Registry, list[Disagreement]]:
    """Return the registry with those parts of the overlays that fit it, and what is wrong with the others."""
    source, overlays = with_settings(source, overlays)
    # What a library prints as it is imported must not land in the JSON or CSV on standard output.
    with contextlib.redirect_stdout(sys.stderr):
        original = _read(source)
    registry = with_shipped_overlays(original, _SHIPPED_OVERLAYS.get(source, ()))
    return apply_overlays(registry, overlays, original)


def with_settings(source: str | None, overlays: Sequence[Path] = ()) -> tuple[str, list[Path]]:
    """Return the source and overlays to read. Without a SOURCE, `[tool.opdex]` may name both."""
    path, settings = find_settings() if source is None else (None, {})
    if path is None:
        return _BUILT_IN if source is None else source, list(overlays)
    source, configured = settings.get("source", _BUILT_IN), settings.get("overlays", [])
    if not isinstance(configured, list) or not all(isinstance(each, str) for each in (source, *configured)):
        raise OpdexError(f"{path}: in [tool.opdex], source must be a string, and overlays a list of file names.")
    is_path = source.endswith((".py", ".json")) or (path.parent / source / "__init__.py").is_file()
    return str(path.parent / source) if is_path else source, [*(path.parent / each for each in configured), *overlays]


def _read(source: str) -> Registry:
    if source in _FOREIGN:
        return cached(_FOREIGN[source][0], lambda: _read_foreign(source))
    if source.lower().endswith(".json"):
        return _read_export(Path(source))
    from .python import read_builtin, read_python

    return read_builtin() if source == _BUILT_IN else read_python(source)


def _read_foreign(source: str) -> Registry:
    module, distribution = _FOREIGN[source]
    try:
        importlib.import_module(module)
    except ImportError as error:
        reason = " ".join(str(error).split())
        raise OpdexError(
            f"the source {source!r} needs {module}, which cannot be imported ({reason}). "
            f"Run `pip install {distribution}`."
        ) from error
    registry: Registry = importlib.import_module(f"{__name__}.{source}").read()
    return registry


def _read_export(path: Path) -> Registry:
    try:
        return from_json(path.read_text(encoding="utf-8-sig"))
    except UnicodeError as error:
        raise OpdexError(
            f"{path} is not in UTF-8 ({error}). Save it as UTF-8, as `opdex export -o FILE` does."
        ) from error
    except OpdexError as error:
        raise OpdexError(f"{path}: {error}") from error
