"""Turning plans into steps, allocating their results, and running them on either device."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..data import memory
from ..data.batch import Batch, Int64s, are_alike
from .context import Context
from .launch import FromContext, Work, lower
from .plan import Constant, Known, Plan, Reshape, Retyped, Source

_MAX_SCHEDULES = 16

_Step = Callable[[Context, list[Any]], Batch]
"""Returns one result, given the results so far."""


class Schedule:
    """The steps that compute some plans. It holds no input, and serves every batch of the same shapes."""

    def __init__(
        self,
        outputs: Sequence[Plan],
        inputs: int,
        device: memory.DeviceType = "cpu",
        fallible: Sequence[tuple[Context, Plan]] = (),
    ) -> None:
        self._inputs, self._device = inputs, device
        self._steps: list[tuple[_Step, list[int]]] = []
        self._slots: dict[Plan, int] = {}
        last_use: dict[int, int] = {}
        # An input is handed out as a view, so that its layout and origin stay its own.
        outputs = [
            Reshape(one.shapes, one.dtype, one.layout, one) if isinstance(one, Source) else one for one in outputs
        ]
        self._outputs = [self._slot(plan, last_use) for plan in outputs]
        for context, plan in fallible:
            if not any(isinstance(step, _Launch) and step.blamed is context for step, _ in self._steps):
                self._slot(plan, last_use)
        for slot, step in last_use.items():
            if slot not in self._outputs:
                self._steps[step][1].append(slot)
        self._slots.clear()

    def run(self, context: Context, inputs: Sequence[Batch]) -> tuple[Batch, ...]:
        results: list[Any] = [*inputs]
        for step, finished in self._steps:
            results.append(step(context, results))
            for slot in finished:
                results[slot] = None
        return tuple([results[slot] for slot in self._outputs])

    def _slot(self, plan: Plan, last_use: dict[int, int]) -> int:
        """Add the steps that a plan needs, and return where its result will be."""
        if isinstance(plan, Source):
            return plan.position
        if plan not in self._slots:
            used: list[int] = []

            def slot_of(operand: Plan) -> int:
                used.append(self._slot(operand, last_use))
                return used[-1]

            step: _Step
            if isinstance(plan, Reshape):
                step = _View(plan, slot_of(plan.source))
            elif isinstance(plan, Retyped):
                step = functools.partial(_retyped, plan, slot_of(plan.source))
            elif isinstance(plan, Known):
                step = functools.partial(_handed_on, plan, self._device)
            elif isinstance(plan, Constant) and (shape := _dense_shape(plan)):
                step = functools.partial(_repeated, plan, shape, self._device)
            else:
                work = lower(plan)
                if work.on_gpu and self._device == "gpu":
                    work = work.on_gpu()._replace(initial=work.initial)
                step = _Launch(plan, work, self._device, slot_of)
            last_use.update(dict.fromkeys(used, len(self._steps)))
            self._slots[plan] = self._inputs + len(self._steps)
            self._steps.append((step, []))
        return self._slots[plan]


class Schedules:
    """Keeps an operator's schedules, so that a batch like an earlier one is not planned again."""

    def __init__(self, device: memory.DeviceType) -> None:
        self._device = device
        self._known: dict[object, Schedule] = {}

    def run(
        self, context: Context, inputs: Sequence[Batch], plan: Callable[[Context, Sequence[Batch]], Sequence[Plan]]
    ) -> tuple[Batch, ...]:
        key = (context.size, context.threads, *map(_form, inputs)) if context.is_repeatable else None
        schedule = self._known.get(key)
        if schedule is None:
            outputs = plan(context, inputs)
            # The plans refer to their contexts, and a cycle would keep the inputs until the next garbage collection.
            fallible, context.fallible = context.fallible, ()
            schedule = Schedule(outputs, len(inputs), self._device, fallible)
            if context.is_repeatable:
                if len(self._known) >= _MAX_SCHEDULES:
                    self._known.clear()
                self._known[key] = schedule
        return schedule.run(context, inputs)


def _form(batch: Batch) -> object:
    """Return all that a plan can see of a batch."""
    if batch.dense is not None:
        return batch.dtype, batch._layout, batch.dense.shape
    return type(batch), batch.dtype, batch._layout, batch.shapes.tobytes()


class _Slot(int):
    """Stands in a list of parameters for the result of a plan."""


class _Launch:
    def __init__(self, plan: Plan, work: Work, device: memory.DeviceType, slot_of: Callable[[Plan], int]) -> None:
        self._shapes, self._dtype, self._layout = plan.shapes, plan.dtype, str(plan.layout)
        self._kernel, self._variant, self._initial = work.kernel, work.variant, work.initial
        self.blamed, self._device = work.blamed, device
        self._storage: tuple[Any, Int64s | None] | None = None
        self._parameters = list(work.parameters)
        self._results: list[tuple[int, int]] = []
        self._lists: list[tuple[int, list[Any]]] = []
        self._late: list[tuple[int, Callable[[Context], Any]]] = []
        for position, value in enumerate(work.parameters):
            if isinstance(value, Plan):
                self._results.append((position, slot_of(value)))
            elif isinstance(value, list):
                self._lists.append((position, [_Slot(slot_of(one)) if isinstance(one, Plan) else one for one in value]))
            elif isinstance(value, FromContext):
                self._late.append((position, value.read))

    def __call__(self, context: Context, results: list[Any]) -> Batch:
        parameters = self._parameters.copy()
        for position, slot in self._results:
            parameters[position] = results[slot]
        for position, items in self._lists:
            parameters[position] = [results[item] if type(item) is _Slot else item for item in items]
        for position, read in self._late:
            parameters[position] = read(context)
        output = self._allocated(self._device)
        try:
            self._kernel.launch(context.threads, output, parameters, self._variant)
        except Exception as error:
            if self.blamed is None:
                raise
            raise self.blamed.failure(error) from None
        return output

    def _allocated(self, device: memory.DeviceType) -> Batch:
        if self._storage is None:
            output = Batch.empty(self._shapes, self._dtype, device, self._layout)
            array: memory.Array = output.buffer if output.dense is None else output.dense
            self._storage = array.shape, output.offsets
        else:
            shape, offsets = self._storage
            array = memory.empty(shape, self._dtype, device)
            if offsets is None:
                output = Batch.from_array(array, self._layout)
            else:
                output = Batch.from_buffer(array, self._shapes, offsets, self._layout)
        if self._initial is not None:
            array.fill(self._initial)
        return output


class _View:
    def __init__(self, plan: Plan, slot: int) -> None:
        self._slot, self._layout = slot, str(plan.layout)
        self._shapes = np.ascontiguousarray(plan.shapes)
        self._rows = self._shapes.tolist()
        self._is_uniform = self._rows.count(self._rows[0]) == len(self._rows)

    def __call__(self, context: Context, results: list[Any]) -> Batch:
        data: Batch = results[self._slot]
        if data.dense is not None:
            if self._is_uniform:
                return Batch.from_array(data.dense.reshape(len(data), *self._rows[0]), self._layout)
            offsets = np.arange(len(data)) * (data.dense.size // len(data))
            return Batch.from_buffer(data.dense.reshape(-1), self._shapes, offsets, self._layout)
        if data.buffer is not None and data.offsets is not None:
            return Batch.from_buffer(data.buffer, self._shapes, data.offsets, self._layout)
        pairs = zip(data.samples, self._rows, strict=True)
        return Batch.from_samples([sample.reshape(shape) for sample, shape in pairs], self._layout)


def _retyped(plan: Retyped, slot: int, context: Context, results: list[Any]) -> Batch:
    data: Batch = results[slot]
    if data.dense is not None:
        return Batch.from_array(memory.viewed_as(data.dense, plan.dtype).reshape(len(data), plan.shapes[0, 0]))
    return Batch.from_samples([memory.viewed_as(sample, plan.dtype) for sample in data.samples])


def _handed_on(plan: Known, device: memory.DeviceType, context: Context, results: list[Any]) -> Batch:
    batch = plan.batch.cpu() if device == "cpu" else plan.batch.gpu()
    # A kept schedule hands out copies, since each gets the origin of its own run.
    return batch.with_layout(str(plan.layout)) if context.is_repeatable or batch._layout != plan.layout else batch


def _dense_shape(plan: Constant) -> tuple[int, ...] | None:
    """Return the shape of a constant's batch, if its rows are whole samples of one shape."""
    shape = plan.shapes[0].tolist()
    return (len(plan.shapes), *shape) if math.prod(shape) == plan.rows.shape[1] and are_alike(plan.shapes) else None


def _repeated(
    plan: Constant, shape: tuple[int, ...], device: memory.DeviceType, context: Context, results: list[Any]
) -> Batch:
    """Return a constant as one array. This needs no native code, which an install may lack."""
    array = memory.empty(shape, plan.dtype, "cpu")
    array.reshape(shape[0], plan.rows.shape[1])[:] = plan.rows
    batch = Batch.from_array(array, str(plan.layout))
    return batch if device == "cpu" else batch.gpu()
