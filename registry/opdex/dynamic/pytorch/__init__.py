"""Dynamic mode for PyTorch users. `nodes` has the torchdata nodes, and is imported when it is first used."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import nodes as nodes
else:

    def __getattr__(name: str) -> object:
        if name != "nodes":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return importlib.import_module(f"{__name__}.nodes")
