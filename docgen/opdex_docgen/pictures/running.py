"""Running an operator's examples, and drawing the calls that they make."""

import warnings
from pathlib import Path

from opdex.runtime import observe
from opdex.schema import OperatorRecord, Registry

from ..verify.examples import example_setting, run_examples
from .composing import figures_of
from .figures import Figure


def illustrate(registry: Registry, operator: OperatorRecord, folder: Path) -> tuple[list[list[Figure]], bool]:
    """Return the figures of each example, whose files go into `folder`, and whether all examples ran as written.

    One that did not has no figures. Saying why is `opdex verify`'s job.
    """
    figures: list[list[Figure]] = [[] for _ in operator.examples]
    with warnings.catch_warnings(action="ignore"), example_setting(registry) as known, observe.recording() as calls:

        def draw(position: int, has_passed: bool) -> None:
            if has_passed:
                figures[position] = figures_of(known, operator.name, list(calls), folder)
            calls.clear()

        mishaps = run_examples(operator, draw)
    return figures, not mishaps
