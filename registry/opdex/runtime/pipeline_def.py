"""The decorator that makes a pipeline from a function."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from .pipeline import IGNORED_SETTINGS, SETTINGS, Pipeline, as_outputs


def pipeline_def(function: Callable[..., Any] | None = None, /, **settings: Any) -> Any:
    """Turn a function that returns graph values into one that returns a `Pipeline`.

    The new function keeps its parameters, and gains those of `Pipeline`. Settings given to the decorator are
    defaults that a call may override. A parameter that shares a setting's name, such as `batch_size`, is both.
    """
    if function is None:
        return functools.partial(pipeline_def, **settings)
    signature = inspect.signature(function)

    @functools.wraps(function)
    def create(*arguments: Any, **keywords: Any) -> Pipeline:
        own = {name: value for name, value in keywords.items() if name in signature.parameters or not _is_setting(name)}
        bound = signature.bind_partial(*arguments, **own).arguments
        chosen = settings | {name: value for name, value in (keywords | bound).items() if _is_setting(name)}
        own |= {name: value for name, value in chosen.items() if name in signature.parameters and name not in bound}
        defaults = {name: one.default for name, one in signature.parameters.items() if one.default is not one.empty}
        chosen = {name: value for name, value in defaults.items() if _is_setting(name)} | chosen
        if "batch_size" not in chosen:
            raise TypeError(f"{function.__name__}() needs batch_size=, here or in its pipeline_def decorator.")
        with Pipeline(**chosen) as pipeline:
            pipeline.set_outputs(*as_outputs(function(*arguments, **own)))
        return pipeline

    return create


def _is_setting(name: str) -> bool:
    return name in SETTINGS or name in IGNORED_SETTINGS
