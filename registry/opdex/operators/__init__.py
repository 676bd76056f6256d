"""The built-in operators, one family in each module. Importing this package declares them all."""

import importlib
import pkgutil

from opdex.schema import REGISTRY

with REGISTRY.collecting():
    for _module in pkgutil.iter_modules(__path__):
        if not _module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{_module.name}")
