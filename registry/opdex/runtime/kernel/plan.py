"""A plan stands for a batch that is not computed yet. Arithmetic on plans builds an expression."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np
import numpy.typing as npt

from opdex.schema import Operator

from ..data.batch import Batch, Int64s
from .checks import any_of, blame
from .functions import COMPARISONS, KINDS, ON_FLOATS, Function

DType: TypeAlias = np.dtype[Any]
Operand: TypeAlias = "Plan | complex | np.generic | npt.NDArray[Any]"

BOOL, FLOAT32, FLOAT64 = np.dtype(np.bool_), np.dtype(np.float32), np.dtype(np.float64)
_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)

MAX_INSTRUCTIONS = 96
"""A longer expression takes several passes, so that its values stay in the cache or in a GPU's registers."""


_F = Function


def _forward(function: Function) -> Callable[["Plan", Operand], "Plan"]:
    return lambda self, other: apply(function, self, other)


def _reflected(function: Function) -> Callable[["Plan", Operand], "Plan"]:
    return lambda self, other: apply(function, other, self)


@dataclass(frozen=True, eq=False)
class Plan:
    """The shapes, dtype and layout of a batch. Each subclass adds the data that says how to compute it.

    Python's operators work on each element, as they do on graph values. Compare for equality with `apply`.
    """

    shapes: Int64s
    """A row of extents for each sample. A constant may have one row for all."""
    dtype: DType
    layout: str

    @property
    def ndim(self) -> int:
        return int(self.shapes.shape[1])

    @property
    def shape(self) -> list[tuple[int, ...]]:
        return list(map(tuple, self.shapes.tolist()))

    def with_layout(self, layout: str) -> Self:
        return self if layout == self.layout and type(layout) is type(self.layout) else self.replace(layout=layout)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other values for some fields, as `dataclasses.replace` does at five times the cost."""
        plan = object.__new__(type(self))
        vars(plan).update(vars(self), **changes)
        return plan

    # Makes NumPy defer to us in `array * plan`.
    __array_ufunc__ = None

    __add__, __radd__ = _forward(_F.add), _reflected(_F.add)
    __sub__, __rsub__ = _forward(_F.subtract), _reflected(_F.subtract)
    __mul__, __rmul__ = _forward(_F.multiply), _reflected(_F.multiply)
    __floordiv__, __rfloordiv__ = _forward(_F.divide), _reflected(_F.divide)
    __mod__, __rmod__ = _forward(_F.remainder), _reflected(_F.remainder)
    __pow__, __rpow__ = _forward(_F.power), _reflected(_F.power)
    __and__, __rand__ = _forward(_F.bitwise_and), _reflected(_F.bitwise_and)
    __or__, __ror__ = _forward(_F.bitwise_or), _reflected(_F.bitwise_or)
    __xor__, __rxor__ = _forward(_F.bitwise_xor), _reflected(_F.bitwise_xor)
    __lshift__, __rlshift__ = _forward(_F.left_shift), _reflected(_F.left_shift)
    __rshift__, __rrshift__ = _forward(_F.right_shift), _reflected(_F.right_shift)
    __lt__, __gt__ = _forward(_F.less), _reflected(_F.less)
    __le__, __ge__ = _forward(_F.less_equal), _reflected(_F.less_equal)

    def __truediv__(self, other: Operand) -> "Plan":
        return apply(_F.divide, self, other, as_float=True)

    def __rtruediv__(self, other: Operand) -> "Plan":
        return apply(_F.divide, other, self, as_float=True)

    def __neg__(self) -> "Plan":
        return apply(_F.negative, self)

    def __abs__(self) -> "Plan":
        return apply(_F.absolute, self)

    def __invert__(self) -> "Plan":
        if self.dtype.kind not in "biu":
            raise TypeError(f"~ is not defined for {self.dtype}. Cast the operand first.")
        return self ^ ~np.zeros((), self.dtype)

    def __bool__(self) -> NoReturn:
        raise TypeError("a plan has no values to test yet. Choose with `where`.")


@dataclass(frozen=True, eq=False)
class Source(Plan):
    """A batch that will be there when the plan runs: an input."""

    position: int

    @classmethod
    def of(cls, batch: Batch, position: int) -> Plan:
        source = cls(batch.shapes, batch.dtype, batch._layout, position)
        return batch.plan(source) if isinstance(batch, Deferred) else source


class Deferred(Batch):
    """A batch whose data is not loaded yet, so that the plan that takes it loads only what it needs.

    A reader or a `DeferringOperator` may return one for the outputs in `context.deferred`. Its files are no part of
    that plan, which so serves every batch of the same shapes.
    """

    def plan(self, source: Source) -> Plan:
        """Return the plan that loads the data. `source` stands for this batch."""
        raise NotImplementedError


class DeferringOperator(Operator):
    """Base of an operator that may return a `Deferred` batch, as a reader may. Its inputs may be such batches too."""


@dataclass(frozen=True, eq=False)
class Known(Plan):
    """A batch that was computed while planning."""

    batch: Batch


@dataclass(frozen=True, eq=False)
class Constant(Plan):
    """Values that are known while planning."""

    rows: npt.NDArray[Any]
    """A flat row for each sample, or one for all. It may be longer than the sample."""


@dataclass(frozen=True, eq=False)
class Reshape(Plan):
    """The memory of another plan's result, under other shapes."""

    source: Plan


@dataclass(frozen=True, eq=False)
class Retyped(Plan):
    """The bytes of another plan's result, as flat samples of another type."""

    source: Plan


@dataclass(frozen=True, eq=False)
class Expression(Plan):
    """A function of each element of the operands, which broadcast as in NumPy."""

    function: Function
    operands: tuple[Plan, ...]
    instructions: int


def known(batch: Batch) -> Plan:
    """Return the result of an operator that cannot plan, because it must compute its values to learn their shapes."""
    return Known(batch.shapes, batch.dtype, batch._layout, batch)


def constant(value: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> Plan:
    """Return the same array for every sample."""
    return per_sample(np.asarray(value, dtype)[None])


def per_sample(values: npt.ArrayLike, dtype: npt.DTypeLike | None = None, shapes: Int64s | None = None) -> Plan:
    """Return an array's rows as the samples. With `shapes`, each sample is the start of its row, in that shape."""
    array = np.array(values, dtype, order="C")
    if shapes is None:
        shapes = _row_shapes(array.shape)
    return Constant(shapes, array.dtype, "", array.reshape(len(array), -1))


@functools.lru_cache(maxsize=256)
def _row_shapes(shape: tuple[int, ...]) -> Int64s:
    return np.array([shape[1:]], np.int64).repeat(shape[0], axis=0)


def along(like: Plan, axis: int, values: npt.ArrayLike | None = None) -> Plan:
    """Return values that change along one axis of `like`, and broadcast along the others.

    `values` has a row for each sample or one for all, at least as long as the axis. Left out, they are 0, 1, 2...
    """
    shapes = np.empty(like.shapes.shape, np.int64)
    shapes.fill(1)
    shapes[:, axis] = like.shapes[:, axis]
    return per_sample(np.arange(shapes[:, axis].max())[None] if values is None else values, shapes=shapes)


def reshape(source: Plan, shapes: Int64s, layout: str = "") -> Plan:
    """Return the same elements under other shapes, without a copy."""
    if isinstance(source, Constant):
        return Constant(shapes, source.dtype, layout, source.rows)
    return Reshape(shapes, source.dtype, layout, source.source if isinstance(source, Reshape) else source)


def retyped(source: Plan, dtype: DType) -> Plan:
    """Return the same bytes as flat samples of another type, without a copy."""
    sizes = source.shapes.prod(axis=1, keepdims=True) * source.dtype.itemsize
    blame(sizes % dtype.itemsize != 0, lambda at: f"its {sizes[at, 0]} bytes are no whole number of {dtype} elements.")
    if dtype == BOOL != source.dtype:
        # Kernels count on a boolean's byte being 0 or 1.
        return cast(retyped(source, np.dtype(np.uint8)), BOOL)
    return Retyped(sizes // dtype.itemsize, dtype, "", source)


def broadcast(source: Plan, shapes: Int64s) -> Plan:
    """Return the samples repeated until they have these shapes, as by an assignment in NumPy."""
    extra = source.ndim - shapes.shape[1]
    if extra > 0 and not any_of(source.shapes[:, :extra] != 1):
        source = reshape(source, source.shapes[:, extra:])
    whole = _broadcast(shapes, source.shapes)
    blame(
        np.ones(len(whole), bool) if source.ndim > shapes.shape[1] else whole != shapes,
        lambda at: (
            f"shape {source.shape[at % len(source.shapes)]} does not broadcast to "
            f"{tuple(shapes[at % len(shapes)].tolist())}."
        ),
    )
    return copy(source).replace(shapes=whole, layout="")


def for_each_sample(plan: Plan, size: int) -> Plan:
    """Return a plan that may have one row for all samples with a row for each."""
    if len(plan.shapes) == size:
        return plan
    return (plan if isinstance(plan, Constant) else copy(plan)).replace(shapes=plan.shapes.repeat(size, 0))


def computed(plan: Plan) -> Plan:
    """Return a plan that is computed once, and not again inside each expression that uses it."""
    return reshape(plan, plan.shapes, plan.layout)


@functools.singledispatch
def cast(source: Plan, dtype: DType) -> Plan:
    """Return the nearest values of another type, as the operator `cast` does.

    A primitive that can convert as it stores registers its own way here.
    """
    check_castable(source.dtype, dtype)
    return source if source.dtype == dtype else _expression(_F.convert, dtype, source)


def check_castable(source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind != "c":
        raise TypeError(f"{source} cannot become {target}: the imaginary parts would be lost.")


def copy(source: Plan) -> Plan:
    """Return the same values in memory of their own."""
    return _expression(_F.convert, source.dtype, source)


def fill_as(value: npt.ArrayLike, dtype: DType) -> npt.NDArray[np.float64]:
    """Return an argument that is to fill an array, ready for `cast`: an integer type drops the fraction."""
    values = np.asarray(value, np.float64)
    return np.trunc(values) if dtype.kind in "iu" else values


@functools.lru_cache(maxsize=1024)
def promoted(*dtypes: DType) -> DType:
    """Return the type of a mixed operation. Unlike in NumPy, a float beats any integer without growing."""
    inexact = [dtype for dtype in dtypes if dtype.kind in "fc"]
    common = np.result_type(*(inexact or dtypes))
    return _INT64 if common.kind == "f" and not inexact else common


def apply(function: Function, *operands: Operand, as_float: bool = False) -> Plan:
    """Return a function of each element, in the operands' common type. With `as_float`, integers count as float32.

    Integers wrap around. Their division rounds towards zero. A divisor of 0 fails its sample on the CPU, and gives 0
    on the GPU.
    """
    plans = _as_plans(operands)
    dtypes = [plan.dtype for plan in plans]
    common, working, own, result = _types_of(function, as_float, *dtypes)
    if function in COMPARISONS and common == _INT64 and _UINT64 in dtypes:
        return _compared_exactly(function, *plans)
    inputs = [plan if plan.dtype == working else cast(_widened(plan, common), working) for plan in plans]
    expression = _expression(function, own, *inputs)
    return expression if own == result else cast(expression, result)


@functools.lru_cache(maxsize=1024)
def _types_of(function: Function, as_float: bool, *dtypes: DType) -> tuple[DType, DType, DType, DType]:
    """Return the types that the operands are rounded to, that the function takes and gives, and that is stored."""
    common = promoted(*dtypes)
    if (as_float or function in ON_FLOATS) and common.kind in "biu":
        common = FLOAT32
    if common.kind not in KINDS[function]:
        if common.kind == "b":
            raise TypeError(f"cannot {function.name} booleans. Use &, | or ^, or cast one of them.")
        raise TypeError(f"{function.name} is not defined for {common}. Cast the operands first.")
    working = FLOAT32 if common == np.float16 else common
    if function is _F.remainder and common.kind == "f":
        # Rounding an integer first would change its remainder.
        working = np.result_type(working, *dtypes)
        return working, working, working, common
    if function in COMPARISONS:
        return common, working, BOOL, BOOL
    if function is _F.absolute and common.kind == "c":
        return common, working, np.finfo(common).dtype, np.finfo(common).dtype
    return common, working, working, common


def where(condition: Plan, chosen: Operand, otherwise: Operand) -> Plan:
    """Return `chosen` where the condition holds, and `otherwise` elsewhere."""
    plans = _as_plans((chosen, otherwise))
    dtype = promoted(*(plan.dtype for plan in plans))
    return _expression(_F.select, dtype, cast(condition, BOOL), *(_widened(plan, dtype) for plan in plans))


def _as_plans(operands: tuple[Operand, ...]) -> list[Plan]:
    return [one if isinstance(one, Plan) else _as_constant(one, operands) for one in operands]


def _as_constant(value: Any, operands: tuple[Operand, ...]) -> Plan:
    """A Python number is int32 or float32, and keeps all its digits beside a plan of 64 bits."""
    if type(value) is int and -(2**31) <= value < 2**31:
        return constant(value, np.int32)
    is_narrow = type(value) is float and not any(isinstance(one, Plan) and one.dtype.char in "dD" for one in operands)
    return constant(value, FLOAT32 if is_narrow else None)


def _widened(plan: Plan, dtype: DType) -> Plan:
    # Like the arithmetic that follows, this wraps around where a cast would clamp.
    return _expression(_F.reinterpret, dtype, plan) if (plan.dtype, dtype) == (_UINT64, _INT64) else cast(plan, dtype)


def _compared_exactly(function: Function, left: Plan, right: Plan) -> Plan:
    """No type holds both uint64 and a signed one, so a negative number decides by itself."""
    is_left_signed = left.dtype.kind == "i"
    as_unsigned = apply(function, cast(left, _UINT64), cast(right, _UINT64))
    if_negative = function is _F.not_equal or (is_left_signed and function is not _F.equal)
    return where((left if is_left_signed else right) < 0, if_negative, as_unsigned)


def _expression(function: Function, dtype: DType, *operands: Plan) -> Plan:
    length, shapes, layout = 1, operands[0].shapes, ""
    for operand in operands:
        length += _length(operand)
        if operand.shapes is not shapes:
            shapes = _broadcast(shapes, operand.shapes)
        if len(operand.layout) > len(layout):
            layout = operand.layout
    if length > MAX_INSTRUCTIONS:
        parts = {one: computed(one) if _length(one) >= MAX_INSTRUCTIONS // 4 else one for one in operands}
        return _expression(function, dtype, *[parts[one] for one in operands])
    return Expression(shapes, dtype, layout if len(layout) == shapes.shape[1] else "", function, operands, length)


def _length(plan: Plan) -> int:
    return plan.instructions if isinstance(plan, Expression) else 1


def _broadcast(left: Int64s, right: Int64s) -> Int64s:
    wide, narrow = (left, right) if left.shape[::-1] >= right.shape[::-1] else (right, left)
    first = wide.shape[1] - narrow.shape[1]
    if len(narrow) <= len(wide) and not (narrow.size and any_of((narrow != wide[:, first:]) & (narrow != 1))):
        return wide
    rows = max(len(left), len(right))
    shapes = wide.repeat(rows // len(wide), axis=0)
    last = shapes[:, first:]
    np.copyto(last, narrow, where=last == 1)
    blame(
        (last != narrow) & (narrow != 1),
        lambda sample: (
            "operands could not be broadcast together with shapes "
            + " and ".join(str(tuple(one[sample % len(one)].tolist())) for one in (left, right))
            + "."
        ),
    )
    return shapes
