"""What a plugin may be called."""

import importlib
import importlib.metadata
import importlib.util
import keyword
import os
import re
import sys

from opdex.catalog import complete_registry, installed_plugins
from opdex.schema import OpdexError

MAX_LENGTH = 40
"""So that the lines which hold the name stay within the formatter's limit."""

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
# The package's own folders and tools, and what opdex imports where it is installed.
_NEEDED = (
    *("docs", "src", "tests", "typings"),
    *("cmake", "flit_core", "mypy", "ninja", "pip", "pybind11", "pyright", "pytest", "ruff", "scikit_build_core"),
    *("av", "cupy", "cupyx", "cv2", "jax", "lmdb", "nvidia", "onnx", "soundfile", "soxr", "torch", "torchdata"),
)


def module_name(name: str) -> str:
    """Return a plugin's module, which is also its place under `fn`. Raise if no plugin could work under this name."""
    if "/" in name or "\\" in name:
        raise OpdexError(f"{name!r} is a path. Go to the folder that is to hold the plugin, and give only its name.")
    if not _NAME.fullmatch(name) or len(name) > MAX_LENGTH:
        raise OpdexError(
            f"{name!r} cannot be a package's name. Use at most {MAX_LENGTH} ASCII letters and digits, with a letter "
            "first, and single hyphens or underscores between words."
        )
    if os.path.lexists(name):
        raise OpdexError(f"./{name} already exists. Choose another name, or move it away.")
    module = name.lower().replace("-", "_")
    if use := _other_use(module):
        raise OpdexError(f"{module!r} is {use}. Choose another name, such as {module + '_ops'!r}.")
    return module


def is_installed_plugin(module: str) -> bool:
    return any(plugin.module == module for plugin in installed_plugins())


def _other_use(module: str) -> str | None:
    if keyword.iskeyword(module):
        return "a Python keyword"
    if module in sys.stdlib_module_names:
        return "a module of the standard library"
    if module == "dali":
        return "a SOURCE of opdex's commands"
    if is_installed_plugin(module):
        return None  # Its author is starting over.
    in_registry = any(operator.name.partition(".")[0] == module for operator in complete_registry())
    if in_registry or module in dir(importlib.import_module("opdex.dynamic")):
        return "already a name in opdex's APIs"
    if importlib.util.find_spec(module) or any(importlib.metadata.distributions(name=module)):
        return "an installed package, which the plugin would hide or replace"
    return "a name that the plugin or opdex needs for something else" if module in _NEEDED else None
