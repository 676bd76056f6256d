"""Operators on arrays of any shape."""

from . import one_hot

__all__ = ["one_hot"]
