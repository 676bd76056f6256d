"""Attribute values that may also be called: DALI has `x.shape` in dynamic mode, and `x.shape()` in pipelines."""

from typing import Self


class Layout(str):
    __slots__ = ()

    def __call__(self) -> str:
        return str(self)


NO_LAYOUT = Layout("")
"""A kernel gives its output this layout to keep it from inheriting one."""


class Shape(tuple[int, ...]):
    __slots__ = ()

    def __call__(self) -> list[int]:
        return list(self)


class Shapes(list[tuple[int, ...]]):
    __slots__ = ()

    def __call__(self) -> Self:
        return self
