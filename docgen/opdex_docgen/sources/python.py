"""The operators that a Python file, module or package declares."""

import contextlib
import importlib
import importlib.metadata
import importlib.util
import pkgutil
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from msgspec.structs import replace

import opdex
from opdex.schema import REGISTRY, DeclarationError, Library, OpdexError, Registry
from opdex.schema.errors import did_you_mean
from opdex.schema.metaclass import Declared
from opdex.schema.registry import OPDEX

_SOURCES = "SOURCE is dali, onnx, an exported .json file, or a .py file or importable module of declarations."
_NOT_DECLARATIONS = re.compile(r"__main__|conftest|tests?|test_.*")
_OWN_PACKAGES = ("opdex", "opdex_docgen")
_INSTALLED = {Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")}

# Undoes the last load's imports. They stay until the next load, because kernels may import or pickle them later.
_last_load = contextlib.ExitStack()


class _NoModuleError(OpdexError):
    """The source itself is missing, so there is no line to point at."""


def read_builtin() -> Registry:
    """Return opdex's own operators and those of the installed plugins."""
    from opdex.catalog import complete_registry

    registry = complete_registry()
    library = replace(registry.library, version=importlib.metadata.version("opdex"))
    return registry.subset((operator.name for operator in registry), library)


def read_python(source: str) -> Registry:
    """Return the operators declared in a file, or in a module and the modules below it."""
    # Were the source the first to import them, built-in operators would be lost to the process-wide registry.
    read_builtin()
    _last_load.close()
    file = _file_of(source)
    root, name = _import_root(file) if file else (Path.cwd(), source)
    collected = Registry()
    with _importing_from(root, name, file), _errors_in_one_line(source), collected.collecting():
        modules = list(_with_submodules(_import_file(file, name) if file else _import_module(name)))
        library = _library(modules[0], file)
    registry = _declared_in(modules, collected, library)
    if not len(registry):
        raise OpdexError(f"{source} declares no operator. Name the file, module or package that holds the classes.")
    return registry


def _file_of(source: str) -> Path | None:
    """Return the file to run, or None if the source is a module's name."""
    path = Path(source)
    if path.suffix != ".py" and all(part.isidentifier() for part in source.split(".")):
        return None
    file = path / "__init__.py" if path.is_dir() else path
    if file.suffix != ".py" or not file.is_file():
        raise OpdexError(f"there is no Python file {str(file)!r}. {_SOURCES}")
    return file.resolve()


def _import_root(file: Path) -> tuple[Path, str]:
    """Return the folder that a file's imports start from, and its module name from there."""
    parts = [] if file.stem == "__init__" else [re.sub(r"\W", "_", file.stem)]
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        parts.insert(0, root.name)
        root = root.parent
    name = ".".join(parts) or "declarations"
    # A file that happens to be called random.py must still be able to import random.
    is_taken = name in sys.stdlib_module_names or (name in sys.modules and not _is_from(sys.modules[name], root))
    return root, f"{name}_" if is_taken and file.parent == root else name


def _is_from(module: ModuleType, root: Path) -> bool:
    """Tell whether a module is one that `root` on the import path provides."""
    top = root / module.__name__.partition(".")[0]
    paths = [getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")]
    return any(
        path == top.with_suffix(".py") or path.is_relative_to(top) for path in (Path(p).resolve() for p in paths)
    )


@contextlib.contextmanager
def _importing_from(root: Path, name: str, file: Path | None) -> Iterator[None]:
    """Let the block import from `root`, and arrange for the next load to forget what it imported from there."""
    package = name.partition(".")[0]
    if file and package in sys.modules and not _is_from(sys.modules[package], root):
        # Another copy of this package is loaded, such as the installed release. It comes back afterwards.
        others = {key: sys.modules.pop(key) for key in list(sys.modules) if key.partition(".")[0] == package}
        _last_load.callback(sys.modules.update, others)
    before = set(sys.modules)
    wrote_no_bytecode = sys.dont_write_bytecode
    # Bytecode is matched to its source by the second, which would hide a quick edit from the next load.
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(root))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_no_bytecode
        sys.path.remove(str(root))
        sys.path.append(str(root))
        _last_load.callback(_forget_folder, str(root))
        for key in sys.modules.keys() - before:
            top = key.partition(".")[0]
            is_sibling = root not in _INSTALLED and _is_from(sys.modules[key], root)
            if top not in _OWN_PACKAGES and (top == package or is_sibling):
                _last_load.callback(sys.modules.pop, key, None)


def _forget_folder(folder: str) -> None:
    if sys.path[-1:] == [folder]:
        sys.path.pop()


@contextlib.contextmanager
def _errors_in_one_line(source: str) -> Iterator[None]:
    try:
        yield
    except (DeclarationError, _NoModuleError):
        raise
    except SyntaxError as error:
        raise OpdexError(f"{error.filename or source}:{error.lineno or 1}: SyntaxError: {error.msg}") from error
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not _is_machinery(frame.filename)]
        # The last line that the user wrote says more than the depths of a library.
        own = [frame for frame in frames if _INSTALLED.isdisjoint(Path(frame.filename).resolve().parents)] or frames
        place = f"{own[-1].filename}:{own[-1].lineno}" if own else source
        raise OpdexError(f"{place}: {type(error).__name__}: {' '.join(str(error).split())}") from error


def _is_machinery(filename: str) -> bool:
    folders = (Path(__file__).parent, Path(opdex.__file__).parent, Path(importlib.__file__).parent)
    return (
        filename.startswith("<") or filename == contextlib.__file__ or any(map(Path(filename).is_relative_to, folders))
    )


def _import_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise _NoModuleError(
            f"there is no module {name!r}.{did_you_mean(name, ('dali', 'onnx'))} {_SOURCES}"
        ) from error


def _import_file(file: Path, name: str) -> ModuleType:
    if package := name.rpartition(".")[0]:
        importlib.import_module(package)
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec is not None and spec.loader is not None  # as for every .py file
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def _with_submodules(module: ModuleType) -> Iterator[ModuleType]:
    yield module
    for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
        if not _NOT_DECLARATIONS.fullmatch(child.name):
            yield from _with_submodules(importlib.import_module(f"{module.__name__}.{child.name}"))


def _library(module: ModuleType, file: Path | None) -> Library:
    package = sys.modules[module.__name__.partition(".")[0]]
    version = getattr(module, "__version__", None) or getattr(package, "__version__", "")
    if not version and file is None:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            version = importlib.metadata.version(package.__name__)
    is_lone_file = file is not None and not hasattr(package, "__path__")
    return replace(OPDEX, name=file.stem if file and is_lone_file else package.__name__, version=str(version))


def _declared_in(modules: list[ModuleType], collected: Registry, library: Library) -> Registry:
    files = {getattr(module, "__file__", None) for module in modules}
    classes = [value for module in modules for value in vars(module).values() if isinstance(value, Declared)]
    # A module that was imported earlier, or that names a registry, has its operators elsewhere.
    elsewhere = [cls.__declaration__.registry for cls in classes if "__declaration__" in vars(cls)]
    registry = Registry(library=library)
    for holder in {id(holder): holder for holder in (REGISTRY, *elsewhere, collected)}.values():
        for name, declaration in holder.declarations.items():
            if declaration.site.path in files:
                registry.put(holder[name])
                registry.declarations[name] = declaration
    return registry
