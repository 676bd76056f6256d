"""Operators on arrays of any shape."""

from . import cast, flip, join, normalize, one_hot, pad, reshape, slice, transpose

__all__ = ["cast", "flip", "join", "normalize", "one_hot", "pad", "reshape", "slice", "transpose"]
