"""The cases to time: realistic calls, the first of them with another dtype and one channel, and tiny samples."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from opdex import Batch
from opdex_docgen.verify import inputs
from opdex_docgen.verify.trial import Trial

from .drawing import free_symbols, ragged, refilled
from .subject import Subject, argument_batch

LARGE_BATCH, CHANGING_BATCH, SMALL_BATCH = 8, 32, 64
LARGE_POSITIONS, SMALL_POSITIONS = 150_000, 150
"""Elements in a sample, without its channels."""
STEPS = 40
"""More orders of a batch's samples than an operator keeps plans for."""
_MAX_STACKED_BYTES = 1 << 20


def timed_cases(subject: Subject) -> list[list[Trial]]:
    """Return the steps of each case. As in training, no two are the same unless all samples have one shape."""

    def working(trials: Iterable[Trial]) -> list[Trial]:
        # Without its changes, a call is free of verify's limit on memory.
        found = subject.exercise.first_working(dataclasses.replace(each, changes={}) for each in trials)
        return [found] if found else []

    starts = [*filter(subject.exercise.works, subject.starts)]
    enlarged = (each for start in starts for each in _with_positions(subject, start, LARGE_POSITIONS))
    large = subject.trials(subject.hint.timed) or working(enlarged) or starts[:1]
    if large[0].inputs and not subject.exercise.is_opaque:
        first = large[0]
        others = [each for each in ("float32", "uint8", "int16") if each != first.inputs[0].dtype]
        large += working(next(inputs.retyped(subject.record, first, subject.record.inputs[0], each)) for each in others)
        if inputs.extents_of(subject.record, first).get("C", 1) > 1:
            large += working(inputs.with_extent(subject.record, first, "C", 1))
    shrunk = (each for start in reversed(starts) for each in _with_positions(subject, start, SMALL_POSITIONS))
    small = (working(shrunk) or starts[-1:])[0]
    # Here planning is most of the work: each sample has its own shape and arguments, where the operator allows that.
    changing = _batch(small, CHANGING_BATCH)
    changing = (working(ragged(subject, changing)) or [changing])[0]
    for name in small.arguments:
        changing = (working(_per_sample(subject, changing, name)) or [changing])[0]
    cases = [*(_batch(each, LARGE_BATCH) for each in large), _batch(small, SMALL_BATCH)]
    return [_steps(subject, each) for each in cases + [changing] * _is_varied(changing)]


def _with_positions(subject: Subject, trial: Trial, count: int) -> Iterator[Trial]:
    for symbols in free_symbols(subject, trial):
        rank = max(min(len(symbols), trial.inputs[0].ndim), 1)
        extents = dict.fromkeys(symbols, round(count ** (1 / rank)))
        for each in inputs.with_extents(subject.record, trial.with_samples([0]), lambda old: extents):  # noqa: B023
            yield from (*refilled(subject, each), each)


def _per_sample(subject: Subject, trial: Trial, name: str) -> Iterator[Trial]:
    """Yield the call with an argument as a batch: first with floats that differ a little, then as it is."""
    argument = next(each for each in subject.record.arguments if each.name == name)
    value = trial.arguments[name]
    if argument.tensor and not isinstance(value, Batch) and (value := np.asarray(value)).dtype.kind in "biuf":
        if value.dtype.kind == "f":
            factors = subject.rng.uniform(0.9, 1, trial.size)
            yield trial.with_value(name, argument_batch([np.asarray(value * factor) for factor in factors]))
        yield trial.with_value(name, argument_batch([value] * trial.size))


def _batch(trial: Trial, size: int) -> Trial:
    return trial.with_samples([sample % trial.size for sample in range(size)])


def _is_varied(trial: Trial) -> bool:
    has_batches = any(isinstance(value, Batch) for value in trial.arguments.values())
    return has_batches or not all(batch.is_dense_tensor() for batch in trial.inputs)


def _steps(subject: Subject, trial: Trial) -> list[Trial]:
    # A sample that came several times at one address would stay in the processor's cache.
    trial = _with_batches(trial, lambda batch: batch.with_storage(np.copy))
    orders = [subject.rng.permutation(trial.size).tolist() for _ in range(STEPS - 1 if _is_varied(trial) else 0)]
    return [_with_batches(step, _stacked) for step in (trial, *map(trial.with_samples, orders))]


def _stacked(batch: Batch) -> Batch:
    """Return small samples of one shape as one array, which is how an earlier operator would hand them on."""
    if batch.is_dense_tensor() and batch.at(0).nbytes * len(batch) <= _MAX_STACKED_BYTES:
        return Batch.from_array(batch.as_array(), str(batch.layout))
    return batch


def _with_batches(trial: Trial, change: Callable[[Batch], Batch]) -> Trial:
    arguments = {name: change(value) if isinstance(value, Batch) else value for name, value in trial.arguments.items()}
    return dataclasses.replace(trial, inputs=tuple(map(change, trial.inputs)), arguments=arguments)
