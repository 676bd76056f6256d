"""Running an operator's examples, and drawing the calls that they make."""

import contextlib
import warnings
from pathlib import Path

from opdex.runtime import observe, rng
from opdex.schema import OperatorRecord, Registry

from ..verify.examples import example_setting, run_examples
from .composing import figures_of
from .figures import Figure


def illustrate(registry: Registry, operator: OperatorRecord, folder: Path) -> tuple[list[list[Figure]], bool]:
    """Return the figures of each example, whose files go into `folder`, and whether all examples ran as written.

    One that did not has no figures. Saying why is `opdex verify`'s job.
    """
    figures: list[list[Figure]] = [[] for _ in operator.examples]
    rng.set_seed(0)  # An example that draws at random gives the same picture in every build.
    with warnings.catch_warnings(action="ignore"), example_setting(registry) as known, observe.recording() as calls:

        def draw(position: int, has_passed: bool) -> None:
            # A plugin's values may be anything, and a picture that cannot be drawn must not cost the site.
            with contextlib.suppress(ArithmeticError, LookupError, TypeError, ValueError):
                figures[position] = figures_of(known, operator.name, list(calls), folder) if has_passed else []
            calls.clear()

        mishaps = run_examples(operator, draw)
    return figures, not mishaps
