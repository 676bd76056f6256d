"""Random cases: an example's call after a few of the changes that verify derives from the declaration."""

import dataclasses
import enum
import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from opdex import Batch
from opdex.schema import ArgumentRecord
from opdex_docgen.verify import inputs
from opdex_docgen.verify.checks.allowed import claims_of
from opdex_docgen.verify.trial import Trial, value_words

from .subject import Subject, argument_batch

MAX_BATCH_SIZE = 4
MAX_CHANGES = 3
MAX_ELEMENTS = 1500
"""Larger samples are cut to about this, if the call still works."""
_CANDIDATES, _ATTEMPTS_PER_CASE = 4, 2
_DTYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "int64", "float16", "float32", "float64", "bool")
_LAYOUTS = {2: ("HW",), 3: ("HWC", "CHW"), 4: ("FHWC", "DHWC")}

Item = TypeVar("Item")
Change = Callable[[Trial], Iterable[Trial]]


class Cases(NamedTuple):
    working: list[Trial]
    refused: list[Trial]
    """Each is one change away from a call that works."""


def draw(subject: Subject, count: int, fixed: Collection[str] = ()) -> Cases:
    """Return up to `count` calls that work, and up to half as many that do not. `fixed` adds to the hint's."""
    return _Drawing(subject, {*fixed, *subject.hint.fixed}).cases(count)


def words_for(case: Trial) -> str:
    parts = [f"{batch.dtype} {batch.layout or ''}{list(batch.shape[:MAX_BATCH_SIZE])}" for batch in case.inputs]
    return ", ".join([*parts, *(f"{name}={value_words(value)}" for name, value in case.arguments.items())])


def free_symbols(subject: Subject, trial: Trial) -> list[list[str]]:
    """Return the axes whose extents to change together: all but the channels, and then fewer, for fussy operators."""
    if not trial.inputs or subject.exercise.is_opaque:
        return []
    form = inputs.form_of(subject.record.inputs[0], trial.inputs[0])
    channels = {"C", *(symbol for symbol, axis in zip(form, trial.inputs[0].layout, strict=False) if axis == "C")}
    symbols = [symbol for symbol in inputs.extents_of(subject.record, trial) if symbol not in channels]
    first = [symbol for symbol in symbols if symbol in form]
    return [list(group) for group in dict.fromkeys(map(tuple, (symbols, first, first[:-1], first[:1]))) if group]


def refilled(subject: Subject, trial: Trial) -> Iterator[Trial]:
    """Yield the call with a first input of random values: as large as pixels are, and then within its own range."""
    if trial.inputs and not subject.hint.keeps_values and not subject.exercise.is_opaque:
        first = trial.inputs[0]
        low, high = {"bool": (0, 2), "int8": (-128, 128)}.get(first.dtype.name, (0, 256))
        if first.dtype.kind in "if" and subject.rng.random() < 0.3:
            low, high = -128, 128
        samples = [subject.rng.uniform(low, high, shape) for shape in first.shape]
        cast = [np.asarray(each if first.dtype.kind == "f" else np.floor(each), first.dtype) for each in samples]
        yield trial.with_inputs([first.with_samples(cast), *trial.inputs[1:]], "values", "random values")
        yield inputs.refilled(subject.record, trial, "random", first_only=True)


def ragged(subject: Subject, trial: Trial) -> Iterator[Trial]:
    """Yield the call with samples that have each grown by a few elements along some axes."""

    def grown(symbols: Sequence[str], old: dict[str, int]) -> dict[str, int]:
        return {each: old[each] + int(subject.rng.integers(4)) for each in symbols if each in old}

    for symbols in free_symbols(subject, trial):
        yield from inputs.with_extents(subject.record, trial, functools.partial(grown, symbols))


class _Drawing:
    def __init__(self, subject: Subject, fixed: Collection[str]) -> None:
        self._subject = subject
        self._record, self._rng, self._exercise = subject.record, subject.rng, subject.exercise
        self._variations = subject.exercise.variations
        self._arguments = [each for each in self._variations.arguments if each.name not in fixed]
        self._refused: dict[str, Trial] = {}

    def cases(self, count: int) -> Cases:
        starts = [trial for trial in self._subject.starts if self._exercise.works(trial)]
        if not starts:
            errors = [self._exercise.outcome(trial).error for trial in self._subject.starts]
            raise ValueError(f"{self._record.name}: no call of an example or a hint works: {errors}")
        cases = {trial.key: trial for trial in starts[: count // 3]}
        changes = self._shuffled(self._changes()) or [lambda trial: ()]
        # Each change leads one case before any leads a second, so that few cases reach many arguments.
        for leading in itertools.islice(itertools.cycle(changes), count * _ATTEMPTS_PER_CASE):
            trial = self._changed(self._changed(self._pick(starts), self._batched), self._resized)
            for change in (*(self._pick(changes) for _ in range(self._rng.integers(MAX_CHANGES))), leading):
                trial = self._changed(trial, change, keeps_refusal=True)
            trial = self._changed(trial, functools.partial(ragged, self._subject), keeps_refusal=True)
            trial = self._changed(trial, functools.partial(refilled, self._subject))
            for argument in self._arguments:
                if argument.tensor and argument.name in trial.arguments and self._rng.random() < 0.4:
                    trial = self._changed(trial, functools.partial(self._varying, argument), keeps_refusal=True)
            cases[trial.key] = trial
            if len(cases) >= count:
                break
        return Cases(list(cases.values()), self._shuffled(list(self._refused.values()))[: count // 2])

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[self._rng.integers(len(items))]

    def _shuffled(self, items: Sequence[Item]) -> list[Item]:
        return [items[position] for position in self._rng.permutation(len(items))]

    def _changed(self, trial: Trial, change: Change, *, keeps_refusal: bool = False) -> Trial:
        """Return the first call with a change that works, or else the call as it was."""
        candidates = (each for each in itertools.islice(change(trial), _CANDIDATES) if not each.is_costly)
        for position, candidate in enumerate(candidates):
            if self._exercise.works(candidate):
                return candidate
            if keeps_refusal and not position and self._exercise.outcome(candidate).error:
                self._refused[candidate.key] = candidate
        return trial

    def _changes(self) -> list[Change]:
        fields = [*self._arguments, *(() if self._exercise.is_opaque else self._record.inputs)]
        claims = [claim for claim in claims_of(self._exercise) if claim.change.field in fields]
        # Verify's own ragged batch has random values, whatever the hint says.
        changes: list[Change] = [each.change.apply for each in claims if each.change.words != "a batch"]
        changes += [functools.partial(self._giving, argument) for argument in self._arguments * 2]
        if self._record.inputs and not self._exercise.is_opaque:
            changes += [self._labelled, self._retyped] * 2
        return changes

    def _giving(self, argument: ArgumentRecord, trial: Trial) -> Iterator[Trial]:
        values = [
            self._near(argument, each) for each in self._shuffled(self._variations.values(argument))[:_CANDIDATES]
        ]
        if argument.name in ("axis_name", "axis_names") and trial.inputs and (layout := str(trial.inputs[0].layout)):
            count = 1 if argument.name == "axis_name" else self._rng.integers(len(layout)) + 1
            values = ["".join(self._shuffled(layout)[:count]), *values]
        return self._variations.giving(trial, argument, values)

    def _near(self, argument: ArgumentRecord, value: Any) -> Any:
        """Verify's numbers are round, which hides errors of rounding. These are still exact in float32."""
        if isinstance(value, tuple):
            return tuple(self._near(argument, item) for item in value)
        if not isinstance(value, float) or not np.isfinite(value):
            return value
        moved = np.float32(value * self._rng.uniform(0.7, 1.3))
        return float(moved) if _is_within(argument, float(moved)) else value

    def _varying(self, argument: ArgumentRecord, trial: Trial) -> Iterator[Trial]:
        """Yield the call with an argument that differs per frame or per sample."""
        given = trial.arguments[argument.name]
        if isinstance(given, Batch) or _numbers(given).dtype.kind not in "biuf":
            return
        others = self._shuffled(self._variations.values(argument))
        alike = [each for each in others if _numbers(each).shape == _numbers(given).shape][:_CANDIDATES]
        calls = (each for each in self._variations.giving(trial, argument, alike) if not each.is_costly)
        pool = [given, *(each.arguments[argument.name] for each in calls if self._exercise.works(each))]

        def value() -> Any:
            return _numbers(self._near(argument, self._pick(pool))).astype(_numbers(given).dtype)

        frames = [inputs.extents_of(self._record, trial, sample).get("F", 0) for sample in range(trial.size)]
        if argument.per_frame and all(frames) and self._rng.random() < 0.7:
            samples = [np.stack([value() for _ in range(count)]) for count in frames]
            yield trial.with_value(argument.name, argument_batch(samples, "F".ljust(samples[0].ndim, "*")))
        yield trial.with_value(argument.name, argument_batch([value() for _ in frames]))

    def _batched(self, trial: Trial) -> Iterator[Trial]:
        if self._record.kind != "reader":
            yield trial.with_samples(
                self._rng.integers(trial.size, size=self._rng.integers(MAX_BATCH_SIZE) + 1).tolist()
            )

    def _resized(self, trial: Trial) -> Iterator[Trial]:
        """Examples are too small to fill a vector register, or too large to run often."""
        for symbols in free_symbols(self._subject, trial):
            rank = max(len(symbols), trial.inputs[0].ndim - 1)
            most = max(math.ceil(MAX_ELEMENTS ** (1 / rank)), 12)
            extents = {symbol: int(self._rng.integers(most // 4, most)) for symbol in symbols}
            yield from inputs.with_extents(self._record, trial, lambda old: extents)  # noqa: B023

    def _labelled(self, trial: Trial) -> Iterator[Trial]:
        if trial.inputs and (layouts := _LAYOUTS.get(ndim := trial.inputs[0].ndim)) and not trial.inputs[0].layout:
            layout, is_variadic = self._pick(layouts), self._record.inputs[0].variadic
            batches = [
                batch.with_layout(layout) if batch.ndim == ndim and (is_variadic or not position) else batch
                for position, batch in enumerate(trial.inputs)
            ]
            yield trial.with_inputs(batches, "layout", layout)

    def _retyped(self, trial: Trial) -> Iterator[Trial]:
        """The dtype may be one that the declaration lacks, in case DALI takes it."""
        if trial.inputs:
            for each in inputs.retyped(self._record, trial, self._record.inputs[0], self._pick(_DTYPES)):
                yield dataclasses.replace(each, is_undocumented=True)


def _numbers(value: Any) -> Any:
    return np.array(value.value if isinstance(value, enum.Enum) else value)


def _is_within(argument: ArgumentRecord, number: float) -> bool:
    low, high = argument.minimum, argument.maximum
    return (low is None or low <= number) and (high is None or number <= high)
