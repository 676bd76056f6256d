"""Errors and warnings of running operators, and the user's line that they point at."""

import contextlib
import importlib
import os
import sys
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from opdex.schema.errors import MissingDependencyError as MissingDependencyError
from opdex.schema.errors import OpdexError

if TYPE_CHECKING:
    from .data.origin import Origin

# contextlib stands between our context managers and their callers.
_OWN_CODE = os.path.dirname(os.path.dirname(__file__)) + os.sep, contextlib.__file__
_warned: set[tuple[str, int, str]] = set()


class MissingFrameworkError(MissingDependencyError, ImportError):
    """A module of `opdex.plugin` needs a framework that is not installed."""


class SampleError(Exception):
    """Raised by a batch kernel: some samples failed, each for its own cause. The keys count within the batch."""

    def __init__(self, causes: Mapping[int, BaseException | str]) -> None:
        super().__init__(causes)
        self.causes = causes


class StorageError(OpdexError):
    """A remote storage failed. That is no sample's fault, so it is none of the errors that parsers catch."""


class OperatorError(OpdexError, RuntimeError, ValueError):
    """An operator failed. `failures` has the cause for each sample of the batch that is to blame, if any is."""

    def __init__(
        self,
        message: str,
        operator: str = "",
        failures: Mapping[int, str] | None = None,
        origin: "Origin | None" = None,
    ) -> None:
        super().__init__(message)
        self.operator = operator
        self.failures = failures or {}
        self.origin = origin
        """The samples of that batch."""


def forget_frames(error: BaseException) -> None:
    """Drop the tracebacks behind a handled error. They form cycles, which keep whole batches until a collection."""
    pending: list[object] = [error]
    while pending:
        if isinstance(one := pending.pop(), BaseException) and one.__traceback__ is not None:
            one.__traceback__ = None
            pending += [one.__cause__, one.__context__, *(one.causes.values() if isinstance(one, SampleError) else ())]


def require(module: str, extra: str) -> Any:
    """Import a module that comes with one of opdex's extras."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f'{module} cannot be imported ({error}). Install it with: pip install "opdex[{extra}]"'
        ) from error


def user_line() -> tuple[str, int, int]:
    """Return the file and line of the nearest caller outside opdex, and how many frames up it is."""
    frame, level = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_OWN_CODE):
        frame, level = frame.f_back, level + 1
    return frame.f_code.co_filename, frame.f_lineno, level


def warn_once(message: str, category: type[Warning]) -> None:
    """Warn at the user's line, the first time that this line is to blame."""
    file, line, level = user_line()
    if (file, line, message) not in _warned:
        warnings.warn(message, category, stacklevel=level)
        _warned.add((file, line, message))
