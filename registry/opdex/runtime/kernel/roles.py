"""Bases of the operators that a pipeline must treat in a special way."""

from collections.abc import Mapping
from typing import Any

from opdex.schema import Group, Operator


class MixingOperator(Operator):
    """Base of an operator whose result for a sample depends on which other samples share its batch.

    When `on_error="skip"` drops a sample, it runs again on the rest, and so does all that follows from it.
    """


class SideEffectOperator(Operator):
    """Base of an operator that runs even if no output of the pipeline needs it. It may have no outputs."""


class CachingOperator(Operator):
    """Base of `fn.cache`. Its plan gets the samples that were kept together with those that were computed."""


class OpaqueOperator(Operator):
    """Base of an operator whose results depend on more than its inputs and arguments, such as files or a user's code.

    `fn.cache` takes them only with a key, and then skips the operator even if it might have side effects.
    """


class BatchDependence(Group):
    """Mixin of an operator that leaves each sample in its row, but with some arguments looks at the other rows."""

    @classmethod
    def batch_dependence(cls, values: Mapping[str, Any]) -> str:
        """Return how a call with these arguments does and how to avoid it, for `fn.cache` to quote; or else ""."""
        raise NotImplementedError
