"""Inputs like an example's, but with other extents, axes and dtypes."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from opdex.runtime import Batch
from opdex.runtime.layouts import check_input
from opdex.schema import InputRecord, OperatorRecord
from opdex.schema.shapes import ANY_AXES, KNOWN_AXES, parse_shape, readings

from .trial import Trial

MAX_ELEMENTS = 1 << 24
MAX_READINGS = 12

Array = npt.NDArray[Any]


def _reading(declared: InputRecord, batch: Batch) -> tuple[str, ...]:
    """Return a symbol for each axis. One that the docs do not name is "#n", counted from the last."""
    shape = batch.shape[0]
    found = readings(ANY_AXES if declared.shape is None else declared.shape, batch.ndim, check_input(declared, batch))
    fitting = (
        each for each in found if all(not axis.isdigit() or int(axis) == n for axis, n in zip(each, shape, strict=True))
    )
    symbols = next(fitting, (ANY_AXES,) * batch.ndim)
    return tuple(
        f"#{batch.ndim - axis}:{shape[axis]}" if symbol == ANY_AXES else symbol for axis, symbol in enumerate(symbols)
    )


def _readings(record: OperatorRecord, trial: Trial) -> list[tuple[str, ...]]:
    return list(map(_reading, trial.declared_inputs(record), trial.inputs))


def extents_of(record: OperatorRecord, trial: Trial, place: int = 0) -> dict[str, int]:
    """Return the extent of each symbol, and of each fixed axis, in one sample of the inputs."""
    pairs = zip(_readings(record, trial), trial.inputs, strict=True)
    return {symbol: n for symbols, batch in pairs for symbol, n in zip(symbols, batch.shape[place], strict=True)}


def _tiled(sample: Array, shape: Sequence[int]) -> Array:
    """Return a sample repeated or cut to a shape, so that it has only values that were valid."""
    if not sample.size:
        return np.zeros(shape, sample.dtype)
    picks = np.ix_(*(np.arange(new) % old for new, old in zip(shape, sample.shape, strict=True)))
    return np.array(sample[picks], order="C")


def resized(record: OperatorRecord, trial: Trial) -> Iterator[Trial]:
    """Yield the call with extents that differ per axis: first all of them changed, then fewer, for fussy operators."""
    extents = extents_of(record, trial)
    free = [symbol for symbol in extents if not symbol.isdigit()]
    without_channels = [symbol for symbol in free if symbol != "C"]
    choices = dict.fromkeys(map(tuple, filter(None, (free, without_channels, *([symbol] for symbol in free)))))
    # Growing by a little finds most lies. Multiples keep an extent divisible, where the operator needs that.
    steps: tuple[Callable[[int, int], int], ...] = (
        lambda old, step: old + step,
        lambda old, step: max(old, 1) * (step + 1),
    )
    for chosen, grow in itertools.product(choices, steps):
        inputs: list[list[Array]] = [[] for _ in trial.inputs]
        for place in range(trial.size):
            old = extents_of(record, trial, place)
            new = _distinct(old, chosen, grow)
            for samples, symbols, batch in zip(inputs, _readings(record, trial), trial.inputs, strict=True):
                shape = [
                    new[symbol] if symbol in chosen else n
                    for symbol, n in zip(symbols, batch.shape[place], strict=True)
                ]
                if math.prod(shape) <= MAX_ELEMENTS // trial.size:
                    samples.append(_tiled(batch.at(place), shape))
        if all(len(samples) == trial.size for samples in inputs):
            batches = [
                Batch.from_samples(samples, batch.layout) for samples, batch in zip(inputs, trial.inputs, strict=True)
            ]
            yield trial.with_inputs(batches, _shapes_text(batches))


def _distinct(old: Mapping[str, int], chosen: Sequence[str], grow: Callable[[int, int], int]) -> dict[str, int]:
    new = dict(old)
    for symbol in chosen:
        taken = {1, *old.values(), *new.values()}
        new[symbol] = next(extent for step in itertools.count(1) if (extent := grow(old[symbol], step)) not in taken)
    return new


def _shapes_text(batches: Sequence[Batch]) -> str:
    shapes = (f"{batch.shape[0]}{f' as {batch.layout}' if batch.layout else ''}" for batch in batches)
    return f"input shape{'s' * (len(batches) > 1)} {', '.join(shapes)}"


def relaid(record: OperatorRecord, trial: Trial) -> Iterator[Trial]:
    """Yield the call with its first input in each other form that the docs allow: with frames, channels first."""
    if not trial.inputs or (shape := record.inputs[0].shape) is None:
        return
    batch, old = trial.inputs[0], _reading(record.inputs[0], trial.inputs[0])
    if ANY_AXES in shape or any(symbol.startswith("#") or old.count(symbol) > 1 for symbol in old):
        return
    longest = max(map(len, parse_shape(shape)))
    forms = dict.fromkeys(each for ndim in range(longest + 1) for each in readings(shape, ndim) if each != old)
    for new in itertools.islice((each for each in forms if len(set(each)) == len(each)), MAX_READINGS):
        others = {symbol for symbols in _readings(record, trial)[1:] for symbol in symbols}
        if others & (set(new) - set(old)):
            continue
        layout = "".join(new) if all(symbol in KNOWN_AXES for symbol in new) else ""
        first = Batch.from_samples([_in_form(sample, old, new) for sample in batch.samples], layout)
        yield trial.with_inputs((first, *trial.inputs[1:]), _shapes_text([first]))


def _in_form(sample: Array, old: tuple[str, ...], new: tuple[str, ...]) -> Array:
    extents = dict(zip(old, sample.shape, strict=True))
    kept = [symbol for symbol in old if symbol in new]
    core = _tiled(sample, [n if symbol in new else 1 for symbol, n in extents.items()]).reshape(
        [extents[each] for each in kept]
    )
    core = core.transpose([kept.index(symbol) for symbol in new if symbol in kept])
    core = core.reshape([extents.get(symbol, 1) for symbol in new])
    return _tiled(core, [_extent(symbol, extents) for symbol in new])


def _extent(symbol: str, known: Mapping[str, int]) -> int:
    return int(symbol) if symbol.isdigit() else known.get(symbol, 3 if symbol == "C" else 2)


def retyped(record: OperatorRecord, trial: Trial) -> Iterator[Trial]:
    """Yield the call with other dtypes that its inputs take."""
    declared = trial.declared_inputs(record)
    for given in dict.fromkeys(declared):
        current = trial.inputs[declared.index(given)].dtype
        for dtype in (each for each in given.dtypes or ("uint8", "int32", "float32", "float64") if each != current):
            # Inputs that agreed on a dtype may have to, so they change together.
            changes = [
                batch.dtype == current and dtype in (each.dtypes or (dtype,))
                for each, batch in zip(declared, trial.inputs, strict=True)
            ]
            with np.errstate(all="ignore"):
                inputs = [
                    batch.with_samples(
                        [(sample if "complex" in dtype else sample.real).astype(dtype) for sample in batch.samples]
                    )
                    if changed
                    else batch
                    for batch, changed in zip(trial.inputs, changes, strict=True)
                ]
            yield trial.with_inputs(inputs, f"{given.name} as {dtype}")


def stand_ins(record: OperatorRecord, trial: Trial, declared: InputRecord, seen: Sequence[Batch]) -> Iterator[Batch]:
    """Yield values for an optional input that the call lacks: the other examples', then ones made to its docs."""
    known = extents_of(record, trial) if trial.inputs else {}
    for batch in seen:
        symbols = _reading(declared, batch)
        yield _for_each_sample(record, trial, batch.at(0), symbols, batch.layout)
    if declared.shape is None and trial.inputs:
        yield trial.inputs[0]
    for pattern in parse_shape(declared.shape) if declared.shape is not None else ():
        symbols = tuple(
            term.symbol for term in pattern if term.symbol != ANY_AXES and (not term.optional or term.symbol in known)
        )
        ones = np.ones([_extent(symbol, known) for symbol in symbols], next(iter(declared.dtypes), "float32"))
        yield _for_each_sample(record, trial, ones, symbols, "")


def _for_each_sample(
    record: OperatorRecord, trial: Trial, sample: Array, symbols: tuple[str, ...], layout: str
) -> Batch:
    extents = (extents_of(record, trial, place) for place in range(trial.size))
    shapes = ([known.get(symbol, n) for symbol, n in zip(symbols, sample.shape, strict=True)] for known in extents)
    return Batch.from_samples([_tiled(sample, shape) for shape in shapes], layout)
