"""Operators as functions that build a pipeline's graph."""

from opdex.faces import Face as _Face

from ._functions import bind as _bind

_Face("fn", _bind)
