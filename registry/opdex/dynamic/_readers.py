"""Readers in dynamic mode."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Generic, TypeVar, overload

from opdex.faces import with_signature
from opdex.runtime import eager, epochs
from opdex.runtime.arguments import Checker
from opdex.runtime.batch import Batch
from opdex.runtime.epochs import LastBatchPolicy, Step
from opdex.runtime.reading import ReaderInvocation
from opdex.runtime.rng import get_default_rng
from opdex.schema import OperatorRecord
from opdex.schema.declaration import Declaration
from opdex.schema.helptext import help_text

Sample = TypeVar("Sample", covariant=True)
Batches = TypeVar("Batches", covariant=True)


class Reader(Generic[Sample, Batches]):
    """Base of the classes in `dynamic.readers`. Their stubs say what an epoch yields, by sample and by batch."""

    _checker: ClassVar[Checker]

    def _configure(self, keywords: Mapping[str, Any]) -> None:
        for name, value in keywords.items():
            if isinstance(value, Batch):
                raise ValueError(
                    f"{self._checker.label}: argument {name!r} is a Batch, but the constructor takes one value for "
                    "all samples. Give a tensor here, or give the batch to the call."
                )
        self._given = self._checker.check(keywords)
        if "batch_size" in self._given:
            raise TypeError(f"{self._checker.label}: 'batch_size' goes to next_epoch or to the call.")
        # A required argument that may differ per sample can still come with the call.
        pending = {one.name: None for one in self._checker.record.arguments if one.required and one.tensor}
        self._invocation = ReaderInvocation(self._checker, pending | self._given, ())
        self._seed = get_default_rng()() >> 11
        self._epoch = 0
        self._calls: tuple[int, Iterator[Step]] | None = None

    def get_metadata(self, batch_size: int | None = None) -> dict[str, Any]:
        """Return the length and sharding, as `Pipeline.reader_meta` does. They do not depend on `batch_size`."""
        return self._invocation.meta()

    @overload
    def next_epoch(self, batch_size: None = None) -> Iterator[Sample]: ...
    @overload
    def next_epoch(self, batch_size: int) -> Iterator[Batches]: ...
    def next_epoch(self, batch_size: int | None = None) -> Iterator[Any]:
        """Yield a tuple of outputs for each sample of the next epoch or, with `batch_size`, for each batch."""
        self._checker.check({"batch_size": batch_size})
        sharding = self._invocation.sharding(self._seed)
        steps = epochs.plan_epoch(sharding, batch_size or 1, LastBatchPolicy.PARTIAL, self._epoch)
        self._epoch += 1
        return (self._read(self._invocation, step, batch_size, {}) for step in steps)

    def _call(self, keywords: Mapping[str, Any]) -> Any:
        checker = self._checker
        given = checker.check(keywords)
        merged = checker.merged(self._given, given)
        for name in given:
            if name != "batch_size" and not self._invocation.arguments[name].tensor:
                raise TypeError(f"{checker.label}: argument {name!r} goes to the constructor, not to the call.")
        varying = {name: value.cpu() for name, value in given.items() if isinstance(value, Batch)}
        sizes = {*map(len, varying.values()), given.get("batch_size")} - {None}
        if len(sizes) > 1:
            raise ValueError(f"{checker.label}: got batches of {' and of '.join(map(str, sizes))} samples.")
        batch_size = next(iter(sizes), None)
        invocation = ReaderInvocation(checker, merged, ())
        invocation.dataset = self._invocation.dataset
        size = batch_size or 1
        if self._calls is None:
            self._calls = size, epochs.endless_steps(invocation.sharding(self._seed), size)
        if self._calls[0] != size:
            raise ValueError(f"{checker.label}: it was called with batches of {self._calls[0]}, and now of {size}.")
        outputs = self._read(invocation, next(self._calls[1]), batch_size, varying)
        return outputs[0] if len(outputs) == 1 else outputs

    def _read(
        self, invocation: ReaderInvocation, step: Step, batch_size: int | None, varying: Mapping[str, Batch]
    ) -> tuple[Any, ...]:
        assert step.origin is not None
        origin = invocation.named(step.origin)
        outputs = invocation.run((), len(origin.indices), eager.get_num_threads(), origin, 0, varying)
        return outputs if batch_size else tuple(batch[0] for batch in outputs)


def reader_class(declaration: Declaration, record: OperatorRecord) -> type[Reader[Any, Any]]:
    def __init__(self: Reader[Any, Any], *positional: Any, **keywords: Any) -> None:
        inputs, keywords = self._checker.by_keyword(positional, keywords)
        if inputs:
            raise TypeError(f"{self._checker.label} takes its arguments by keyword.")
        self._configure(keywords)

    def __call__(self: Reader[Any, Any], **keywords: Any) -> Any:
        return self._call(keywords)

    with_signature(__call__, declaration, record, "dynamic", "call")
    __call__.__doc__ = (
        "Read the next sample or, with `batch_size` or a batch as an argument, the next batch.\n\n"
        "Calls go on from epoch to epoch, and fill each last batch. An argument given here applies to this call "
        f"alone, and must not be given to the constructor too.\n\n{__call__.__doc__}"
    )
    members = {
        "__doc__": help_text(record, "dynamic"),
        "__init__": with_signature(__init__, declaration, record, "dynamic", "constructor"),
        "__call__": __call__,
        "_checker": Checker(declaration, record, "dynamic", Batch),
    }
    return type("Reader", (Reader,), members)
