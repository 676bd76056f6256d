"""The primitives that evaluate an expression in one pass: for each element, or summed up along some axes."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opdex import _native

from ..data.batch import Batch, Int64s
from .checks import any_of
from .cuda import CudaKernel
from .functions import Function
from .launch import NativeKernel, Work, lower
from .move import unwidened
from .plan import FLOAT64, Constant, Expression, Plan, Reshape, cast, copy, reshape
from .structs import Member, Struct, Table, dtype_code

_EVALUATE = NativeKernel(
    "opdex._native.primitives:evaluate" if _native.IS_BUILT else f"{__package__}.numpy_evaluation:evaluate",
    CudaKernel("primitives/pointwise/pointwise.cu", "evaluate"),
    prepare="opdex._native.primitives:prepare_evaluation",
)


class Instruction(Struct):
    """One step of an expression. It reads the results of earlier steps by their numbers, and the last one is stored."""

    function = Member("What it does.", Function)
    dtype = Member("The type of its result.", np.dtype)
    first = Member("Its first operand. For `load`, the number of a batch.", np.int32)
    second = Member("Its second operand, or the first again.", np.int32)
    third = Member("Its third operand, or the one before again.", np.int32)
    accumulates = Member("It combines `first` with what the output holds already.", np.bool_)


@dataclass(frozen=True, eq=False)
class Reduction(Plan):
    """The elements of `source`, combined along the axes on which this plan has extent 1."""

    function: Function
    source: Plan


def reduce(function: Function, source: Plan, axes: Sequence[int], *, keep_axes: bool = False) -> Plan:
    """Combine real numbers along some axes with `add`, `minimum` or `maximum`, as float64, int64 or uint64.

    The minimum of no elements is the highest value of that type, and their maximum is the lowest.
    """
    if function not in (Function.add, Function.minimum, Function.maximum):
        raise ValueError(f"cannot reduce with {function.name}: only with add, minimum or maximum.")
    dtype = {"i": np.dtype(np.int64), "u": np.dtype(np.uint64), "b": np.dtype(np.uint64)}.get(
        source.dtype.kind, FLOAT64
    )
    shapes = source.shapes.copy()
    shapes[:, list(axes)] = 1
    # Comparing is quicker in the source's own type.
    terms = cast(source, dtype) if function is Function.add or source.dtype.char not in "bBhHiIf" else source
    reduced = Reduction(shapes, dtype, source.layout, function, terms)
    if keep_axes:
        return reduced
    kept = [axis for axis in range(source.ndim) if axis not in axes]
    return reshape(reduced, shapes.take(kept, axis=1), source.layout and "".join(source.layout[axis] for axis in kept))


def _folded(plan: Plan) -> Plan:
    """Return a cast of fill values as a constant, if it is exact. A wide type would make the blocks short."""
    source = plan.operands[0] if isinstance(plan, Expression) and plan.function is Function.convert else plan
    if source is plan or not isinstance(source, Constant) or source.dtype != FLOAT64:
        return plan
    with np.errstate(all="ignore"):
        rows = source.rows.astype(plan.dtype)
    return plan if any_of(rows != source.rows) else source.replace(dtype=plan.dtype, rows=rows)


class _Program:
    def __init__(self) -> None:
        self._rows: list[tuple[Any, ...]] = []
        self._steps: dict[Plan, int] = {}
        self._batches: list[Plan | Batch] = []
        self._shapes: list[Int64s] = []

    def step_of(self, plan: Plan) -> int:
        if plan not in self._steps:
            if (narrower := unwidened(plan)) is not plan:
                step = self.add(Function.convert, plan, [self.step_of(narrower)])
            elif (folded := _folded(plan)) is not plan:
                step = self.step_of(folded)
            elif not isinstance(plan, Expression):
                step = self.add(Function.load, plan, [self._batch_number(plan)])
            elif plan.function is Function.convert and plan.dtype == plan.operands[0].dtype:
                step = self.step_of(plan.operands[0])
            else:
                step = self.add(plan.function, plan, list(map(self.step_of, plan.operands)))
            self._steps[plan] = step
        return self._steps[plan]

    def add(self, function: Function, result: Plan, operands: list[int], accumulates: bool = False) -> int:
        self._rows.append((function, dtype_code(result.dtype), *(operands + operands[-1:] * 2)[:3], accumulates))
        return len(self._rows) - 1

    def work(self, output: Int64s, visited: Int64s, initial: Any = None) -> Work:
        """The shapes go in one table: for each sample those of the batches, the output's, and the visited one."""
        every = (*self._shapes, output, visited)
        ndim = visited.shape[1]
        shapes = np.empty((len(visited), len(every), ndim), np.int64)
        shapes.fill(1)
        for number, own in enumerate(every):
            if own.size:
                shapes[:, number, ndim - own.shape[1] :] = own
        program, variant = _compiled(tuple(self._rows))
        return Work(_EVALUATE, (self._batches, program, shapes), variant, initial)

    def _batch_number(self, plan: Plan) -> int:
        self._shapes.append(plan.shapes)
        if isinstance(plan, Constant):
            self._batches.append(Batch.from_array(plan.rows))
        else:
            self._batches.append(plan.source if isinstance(plan, Reshape) else plan)
        return len(self._batches) - 1


@functools.lru_cache(maxsize=1024)
def _compiled(rows: tuple[tuple[Any, ...], ...]) -> tuple[Table, dict[str, str]]:
    """Return the instructions as a table for the CPU, and as the source that the GPU's kernel is compiled with."""
    program = np.array(list(rows), Instruction.numpy_dtype)
    return program, {"PROGRAM": Instruction.initializer(program)}


@lower.register
def _lower_expression(plan: Expression) -> Work:
    program = _Program()
    program.add(plan.function, plan, list(map(program.step_of, plan.operands)))
    return program.work(plan.shapes, plan.shapes)


@lower.register
def _lower_constant(plan: Constant) -> Work:
    return lower(copy(plan))


@lower.register
def _lower_reduction(plan: Reduction) -> Work:
    program = _Program()
    program.add(plan.function, plan, [program.step_of(plan.source)], accumulates=True)
    low, high = (-np.inf, np.inf) if plan.dtype == FLOAT64 else (np.iinfo(plan.dtype).min, np.iinfo(plan.dtype).max)
    initial = {Function.minimum: high, Function.maximum: low}.get(plan.function, 0)
    return program.work(plan.shapes, plan.source.shapes, initial)
