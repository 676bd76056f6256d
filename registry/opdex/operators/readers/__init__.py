"""Readers of files, arrays, tars and record files, and the operators that share their code."""

from . import file, numpy  # noqa: F401
