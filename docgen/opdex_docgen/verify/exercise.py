"""Putting one operator through its paces on one device."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from opdex.schema.declaration import Declaration
from opdex.schema.records import Device
from opdex.schema.wording import condition_text

from .claims import Field, Lie, lies_in
from .extents import extents_of, relaid, resized, retyped
from .switches import Switches
from .trial import Run, Trial, run_trial

MAX_VARIED = 4
"""How many of the examples' calls are varied in every way. All of them are checked as they are."""


class Exercise:
    """Runs the examples' calls and variations of them.

    The kernel may refuse a variation for good reasons, so a refusal alone is no finding. But each conditional
    output must have been seen on and off, and each two shape symbols with different extents.
    """

    def __init__(self, declaration: Declaration, examples: Sequence[Trial], device: Device) -> None:
        self._declaration = declaration
        self._record = declaration.record
        self._examples = examples
        self._device = device
        self._switches = Switches(self._record, declaration.defaults, examples)
        self.runs: list[Run] = []
        self.lies: dict[tuple[str, object], Lie] = {}
        """The first contradiction of each kind in each field."""

    def run(self) -> None:
        working = [trial for trial in self._examples if self._try(trial)]
        if not working:
            if not self.lies:
                self._unexercised(f"None of the examples' calls runs on {self._device}", self.runs)
            return
        for trial in working[:MAX_VARIED]:
            self._vary(trial)
        for output in self._record.outputs:
            if output.when is not None:
                start = len(self.runs)
                for candidates in self._switches.settings_of(output.when):
                    if (switched := self._first_working(candidates)) and switched.changes:
                        self._first_working(resized(self._record, switched))
                for state in (True, False):
                    if not any(self._switches.holds(output.when, run.trial) == state for run in self._completed()):
                        condition = condition_text(self._record, output.when).replace("``", "").replace("`", "'")
                        refused = [
                            run for run in self.runs[start:] if self._switches.holds(output.when, run.trial) == state
                        ]
                        self._unexercised(
                            f"No call ran in which {'' if state else 'it is false that '}{condition}", refused, output
                        )
        self._check_symbols_were_told_apart()

    def _vary(self, trial: Trial) -> None:
        grown = [each for each in resized(self._record, trial) if self._try(each)]
        base = grown[0] if grown else trial
        for other in relaid(self._record, base):
            if self._try(other):
                self._first_working(resized(self._record, other))
        for other in itertools.chain(
            retyped(self._record, base), self._switches.recounted(base), self._switches.other_options(base)
        ):
            self._try(other)

    def _try(self, trial: Trial) -> bool:
        run = run_trial(self._declaration, trial, self._device)
        self.runs.append(run)
        for lie in lies_in(self._record, run):
            # A later change of the inputs' shapes replaces an earlier one.
            shapes = [change for change in trial.changes if change.startswith("input shape")]
            changes = [change for change in trial.changes if change not in shapes[:-1]]
            setting = f"with {', '.join(changes)}" if changes else "in an example's call"
            self.lies.setdefault(
                (lie.rule, lie.field), lie._replace(message=f"{lie.message} (on {self._device}, {setting}).")
            )
        return run.error is None

    def _first_working(self, candidates: Iterable[Trial]) -> Trial | None:
        return next((trial for trial in candidates if self._try(trial)), None)

    def _completed(self) -> Iterator[Run]:
        """Yield the runs in which the kernel returned, be it with the wrong number of outputs."""
        return (run for run in self.runs if run.error is None or ("wrong-count", None) in self.lies)

    def _check_symbols_were_told_apart(self) -> None:
        differed: dict[tuple[str, str], bool] = {}
        for run in (run for run in self.runs if run.error is None):
            for place in range(run.trial.size):
                extents = extents_of(self._record, run.trial, place)
                for one, other in itertools.combinations(
                    sorted(symbol for symbol in extents if symbol[0].isalpha()), 2
                ):
                    differed[one, other] = differed.get((one, other), False) or extents[one] != extents[other]
        if pair := next((pair for pair, apart in differed.items() if not apart), None):
            refused = [run for run in self.runs if any("input shape" in change for change in run.trial.changes)]
            self._unexercised(f"No call ran in which {pair[0]} and {pair[1]} differ", refused)

    def _unexercised(self, what: str, attempts: Sequence[Run], field: Field | None = None) -> None:
        error = next((run.error for run in attempts if run.error), None)
        why = f" It was refused: {str(error).rstrip('.')}." if error else ""
        where = "" if self._device in what else f" on {self._device}"
        self.lies["not-exercised", what] = Lie(
            "not-exercised", field, f"{what}{where}.{why} Add an example that makes such a call."
        )
