"""A folder of stubs: which files belong in it, and bringing it up to date."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from opdex.catalog import complete_registry
from opdex.schema import OpdexError, Registry

from ..generated import stale_diffs, write_if_changed
from .modules import Module, modules_of
from .text import HEADER, is_folder, text_of

_CONSTANTS = "opdex.runtime.constants"


def stub_files(registry: Registry, folder: Path) -> dict[Path, str]:
    """Return the text of each stub, by its path in a folder."""
    library = registry.library
    if not library.apis:
        raise OpdexError(
            f"{library.name or 'this source'} has no Python API of operators, so there is nothing to write stubs for. "
            "SOURCE can be dali, operators that are declared with opdex, or an export with library.apis and bindings."
        )
    if library.runs_on_opdex:
        registry = _with_built_ins(registry)
    is_source_root = folder.joinpath(*library.apis[0].module.split("."), "__init__.py").is_file()
    modules = modules_of(registry, with_parents=not is_source_root)
    constants = _CONSTANTS if library.runs_on_opdex else f"{library.apis[0].module}._constants"
    files = {
        _path_of(folder, name, is_folder(module)): text_of(module, modules, constants)
        for name, module in modules.items()
    }
    if constants != _CONSTANTS:
        # Another library's stubs must work where opdex is not installed.
        files[_path_of(folder, constants, False)] = text_of(Module(_CONSTANTS), (), constants)
    return files


def _path_of(folder: Path, module: str, is_package: bool) -> Path:
    path = folder.joinpath(*module.split("."))
    return path / "__init__.pyi" if is_package else path.with_suffix(".pyi")


def _with_built_ins(registry: Registry) -> Registry:
    """A plugin's stubs hide those that opdex ships, so they must have its operators too."""
    installed = complete_registry()
    built_in = (name for name, each in installed.declarations.items() if each.site.module.startswith("opdex."))
    merged = installed.subset(built_in, registry.library)
    for operator in registry:
        merged.put(operator)
    return merged


def write_stubs(files: Mapping[Path, str], folder: Path) -> tuple[list[Path], list[Path]]:
    """Write the files that changed, remove those of earlier runs that are gone, and return both."""
    for path in files:
        if path.exists() and not _is_generated(path):
            raise OpdexError(f"{path} was not written by opdex stubs. Move it away, or choose another folder.")
    written = [path for path, text in files.items() if write_if_changed(path, text)]
    removed = _left_over(files, folder)
    for path in removed:
        path.unlink()
        # An empty folder would still pass for a package.
        with contextlib.suppress(OSError):
            for parent in path.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()
    return written, removed


def stale_reports(files: Mapping[Path, str], folder: Path) -> Iterator[str]:
    """Yield a few lines on each file that `write_stubs` would write or remove."""
    yield from stale_diffs(files)
    yield from (f"{path} is left over." for path in _left_over(files, folder))


def _left_over(files: Mapping[Path, str], folder: Path) -> list[Path]:
    """Look only in this library's packages: the folder may hold another's stubs too."""
    packages = {folder / path.relative_to(folder).parts[0] for path in files}
    found = (path for package in packages for path in package.rglob("*.pyi"))
    return sorted(path for path in found if path not in files and _is_generated(path))


def _is_generated(path: Path) -> bool:
    return path.is_file() and path.read_text(encoding="utf-8-sig", errors="replace").startswith(HEADER)
