"""Running operators, and holding what they really do against their docs."""

from .operators import Result, Skip, verifiable, verify_operator

__all__ = ["Result", "Skip", "verifiable", "verify_operator"]
