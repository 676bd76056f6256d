"""Refusing NaN and infinity in arguments that they would turn into a senseless result."""

from typing import Any

import numpy as np

from opdex.runtime.kernel import any_of


def check_finite(op: Any, *names: str) -> None:
    """The arguments must be numbers or lists of numbers, and the same for all samples."""
    for name in names:
        if any_of(~np.isfinite(value := getattr(op, name))):
            raise ValueError(f"argument {name!r} must be finite, not {value}.")
