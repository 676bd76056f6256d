"""Filling the process-wide registry: the built-in operators, and the plugins that are installed."""

import functools
import importlib
import warnings

from .schema import REGISTRY, Registry
from .schema.errors import NameTakenError

PLUGIN_GROUP = "opdex.plugins"


class PluginWarning(UserWarning):
    """An installed plugin could not be loaded, and its operators are left out."""


def complete_registry() -> Registry:
    """Return the process-wide registry, with the built-in operators and those of every plugin."""
    importlib.import_module("opdex.operators")
    load_plugins()
    return REGISTRY


@functools.cache
def load_plugins() -> dict[str, Exception]:
    """Import each plugin once, and return the broken ones by name."""
    from importlib.metadata import entry_points

    broken = {}
    for plugin in sorted(entry_points(group=PLUGIN_GROUP), key=lambda plugin: plugin.name):
        before = set(REGISTRY.declarations)
        try:
            with REGISTRY.collecting():
                plugin.load()
        except Exception as error:
            for name in set(REGISTRY.declarations) - before:
                REGISTRY.remove(name)
            if isinstance(error, NameTakenError):
                raise NameTakenError(f"plugin {plugin.name!r}: {error} Rename it, or uninstall one plugin.") from error
            broken[plugin.name] = error
            warnings.warn(f"plugin {plugin.name!r} is left out: {error!r}", PluginWarning, stacklevel=2)
    return broken
