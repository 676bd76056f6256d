"""Calling the user's function on samples or batches, and turning what it returns into batches."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from opdex.runtime import Batch
from opdex.runtime.data import memory
from opdex.runtime.data.attributes import NO_LAYOUT
from opdex.runtime.data.handover import claim
from opdex.runtime.data.interchange import to_array
from opdex.runtime.data.memory import Array
from opdex.runtime.data.wrapping import checked_layout
from opdex.runtime.kernel.roles import BatchDependence, OpaqueOperator, SideEffectOperator
from opdex.schema import Input, Output, arg


class Calling(SideEffectOperator, OpaqueOperator, BatchDependence):
    inputs = Input("What the function gets, in this order.", variadic=True, optional=True)
    function: Callable[..., Any] = arg("Returns one result, or a tuple of `num_outputs` results.")
    num_outputs: int = arg(
        "How many results `function` returns. With 0, it is only called.", default=1, range=(0, None)
    )
    output_layouts: str | list[str] | None = arg(
        "The names of a result's axes, for all outputs or for each. Outputs past the end of a list have none.",
        default=None,
    )
    results = Output("What the function returned.", per="num_outputs")

    @classmethod
    def batch_dependence(cls, values: Mapping[str, Any]) -> str:
        return "its function gets the whole batch." if values.get("batch_processing", True) else ""


def called(
    op: Calling, inputs: Sequence[Batch], per_batch: bool, lend: Callable[[Array], Any], take: Callable[[Any], Any]
) -> tuple[Batch, ...]:
    """Return the outputs. `lend` turns a sample into what the function takes, and `take` a result into an array.

    The function gets copies, since other operators read the same inputs. A result is copied if the function keeps it.
    """

    def arrays_of(results: Sequence[Any]) -> list[Array]:
        return [to_array(take(result)) for result in results]

    def of_sample(sample: int) -> list[Array]:
        arrays = arrays_of(results_of(op, *[lend(copied(batch.at(sample))) for batch in inputs]))
        claim(arrays)
        return arrays

    columns: list[Any]
    if per_batch:
        lent = ([lend(copied(sample)) for sample in batch.samples] for batch in inputs)
        columns = [arrays_of(_samples_of(op, result, take)) for result in results_of(op, *lent)]
        for column in columns:
            claim(column)
    else:
        columns = list(zip(*op.context.map(of_sample, parallel=False), strict=True))
    return labelled(op, list(map(Batch.from_samples, columns)))


def results_of(op: Calling, *arguments: Any) -> Sequence[Any]:
    """Call the function, and return one result for each output."""
    returned = op.function(*arguments)
    if not op.num_outputs:
        return ()
    is_several = isinstance(returned, tuple) or (op.num_outputs > 1 and isinstance(returned, list))
    results = () if returned is None else returned if is_several else (returned,)
    if len(results) != op.num_outputs:
        count = f"{len(results)} result{'s' * (len(results) != 1)}" if results else "nothing"
        raise TypeError(f"num_outputs is {op.num_outputs}, but the function returned {count}.")
    return results


def labelled(op: Calling, outputs: Sequence[Batch]) -> tuple[Batch, ...]:
    """Return the outputs with their `output_layouts`."""
    given = op.output_layouts or []
    layouts = [given] * len(outputs) if isinstance(given, str) else [*given, *[""] * (len(outputs) - len(given))]
    if len(layouts) > len(outputs):
        raise ValueError(f"argument 'output_layouts' has {len(layouts)} items, but there are {len(outputs)} outputs.")
    pairs = zip(outputs, layouts, strict=True)
    return tuple(batch.with_layout(checked_layout(layout, batch.ndim) or NO_LAYOUT) for batch, layout in pairs)


def copied(original: Array) -> Array:
    """Return a copy in recycled memory, which spares the page faults of a new allocation."""
    copy = memory.empty(original.shape, original.dtype, "cpu" if isinstance(original, np.ndarray) else "gpu")
    copy[...] = original
    return copy


def _samples_of(op: Calling, result: Any, take: Callable[[Any], Any]) -> Sequence[Any]:
    if not isinstance(result, list | tuple):
        whole = to_array(take(result))
        result = [whole[row, ...] for row in range(len(whole) if whole.ndim else 0)]
    if len(result) != op.context.size:
        raise ValueError(f"the function returned {len(result)} samples for a batch of {op.context.size}.")
    return list(result)
