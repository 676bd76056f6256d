"""Checks of an operator library's docs that need not run it."""

from .rule import Rule
from .rules import RULES
from .run import lint
from .settings import LintSettings

__all__ = ["RULES", "LintSettings", "Rule", "lint"]
