"""The extension modules, one for each file in csrc/cpu. Each is imported when it is first used: `_native.arrays`."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")
