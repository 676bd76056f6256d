"""What a kernel can ask about the batch that it runs on, as `op.context`."""

from collections.abc import Callable, Container, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import numpy.typing as npt

from opdex.schema import ArgumentRecord, OperatorRecord, OutputRecord

from ..data.batch import Batch
from ..data.memory import DeviceType
from ..data.origin import Origin, counted
from ..device.threads import parallel_map
from ..errors import MissingDependencyError, SampleError, StorageError
from ..sampling import keys
from .argument_checks import convert

if TYPE_CHECKING:
    from ..call.invocation import Invocation
    from .plan import Plan

Result = TypeVar("Result")

DEFERRED = "deferred outputs"
"""The key in an operator's state under which fusion leaves `Context.deferred`."""

_ITEM_TYPES: dict[str, type[np.generic]] = {"bool": np.bool_, "int": np.int64, "float": np.float64}
_UINT64 = np.dtype(np.uint64)


class StageError(Exception):
    """One of several fused operators has failed."""

    def __init__(self, stage: "Invocation", error: Exception, origin: Origin | None) -> None:
        self.stage, self.error, self.origin = stage, error, origin


class Context:
    """One run of one operator.

    In a batch kernel, an argument that differs per sample is a `Batch` on `op`. `column` and `per_sample` give any
    argument's checked values, however it came.
    """

    __slots__ = (
        "_invocation",
        "_key",
        "fallible",
        "given_origin",
        "is_repeatable",
        "layouts",
        "size",
        "threads",
        "values",
        "varying",
    )

    def __init__(
        self,
        invocation: "Invocation",
        size: int,
        threads: int,
        origin: Origin | None,
        key: int,
        varying: Mapping[str, Batch],
    ) -> None:
        self._invocation = invocation
        self.given_origin = origin
        self.size = size
        """The number of samples."""
        self.threads = threads
        self._key = key
        self.is_repeatable = not varying
        """Nothing has been asked for yet that another batch of the same shapes could answer differently."""
        self.fallible: tuple[tuple[Context, Plan], ...] = ()
        """The plans of this run that can fail on their data, each with the context of its operator."""
        self.varying = varying
        """The arguments that differ per sample, on the CPU."""
        self.values: dict[str, Any] = {**invocation.values, **varying}
        self.layouts: tuple[str, ...] = ()
        """Each input's layout: its own, or else the one that its declared shape implies, or else empty."""

    @property
    def record(self) -> OperatorRecord:
        return self._invocation.record

    @property
    def outputs(self) -> tuple[OutputRecord, ...]:
        """The outputs that this call has."""
        return self._invocation.outputs

    @property
    def device(self) -> DeviceType:
        """Where the outputs go."""
        return self._invocation.output_device

    @property
    def given(self) -> Container[str]:
        """The names of the arguments that the caller gave."""
        return self._invocation.given

    @property
    def deferred(self) -> Container[int]:
        """The numbers of the outputs that may be `Deferred`, since one plan alone takes each."""
        outputs: Container[int] = self._invocation.state.get(DEFERRED, ())
        return outputs

    @property
    def state(self) -> dict[Any, Any]:
        """A cache that lasts from batch to batch, for what follows from the arguments that do not vary."""
        return self._invocation.state

    @property
    def origin(self) -> Origin:
        self.is_repeatable = False
        return self.given_origin or counted(self.size)

    @property
    def key(self) -> int:
        """The random key of the whole batch."""
        self.is_repeatable = False
        return self._key

    @property
    def streams(self) -> npt.NDArray[np.int64]:
        """The number of each sample's random stream: its index or, in dynamic mode, its position in the batch."""
        # A dynamic batch may hold one sample several times, so as to augment it in several ways.
        if self._invocation.checker.api == "dynamic":
            return np.arange(self.size)
        origin = self.origin
        return origin.indices if origin.streams is None else origin.streams

    @property
    def keys(self) -> keys.Keys:
        """A random key for each sample, which depends only on the seed, the operator, the epoch and its stream."""
        return keys.spread(self.key, self.streams)

    def uniform(self, count: int, first: int = 0) -> npt.NDArray[np.float64]:
        """Return a row of `count` random numbers in [0, 1) for each sample, starting at its draw number `first`."""
        return keys.uniform(self.keys, count, first)

    def cached(self, name: str, make: Callable[[], Result], made_for: object = None) -> Result:
        """Return what `make` gives, and keep it for later batches until `made_for` changes.

        Apart from that, it may depend only on the arguments that do not vary.
        """
        kept: tuple[object, Result] | None = self.state.get(name)
        if kept is None or kept[0] != made_for:
            kept = self.state[name] = made_for, make()
        return kept[1]

    def of_stage(self, stage: "Invocation", origin: Origin | None, varying: Mapping[str, Batch]) -> "Context":
        """Return the context of one of the operators that are fused in this run."""
        return Context(stage, self.size, self.threads, origin, self._key, varying)

    def failure(self, error: Exception) -> StageError:
        """Return an error that names this operator, whichever others it is fused with."""
        return StageError(self._invocation, error, self.given_origin)

    def operator(self, **overrides: Any) -> Any:
        """Return an instance of the operator's class, with the arguments as its attributes."""
        op: Any = object.__new__(self._invocation.cls)
        op.__dict__ = {**self.values, **overrides, "context": self}
        return op

    def per_sample(self, name: str) -> list[Any]:
        """Return an argument's value for each sample. One that differs per frame is an array with a row for each."""
        if name not in self.varying:
            return [self.values[name]] * self.size
        argument, samples = self.argument(name), self.varying[name].samples
        if argument.per_frame and self.varying[name].layout.startswith("F"):
            return self.map(lambda at: np.array([convert(argument, row) for row in samples[at]]), parallel=False)
        try:
            return [convert(argument, sample) for sample in samples]
        except ValueError:
            # A value out of range is one sample's fault, where a wrong type is the program's.
            return self.map(lambda at: convert(argument, samples[at]), parallel=False)

    def column(self, name: str) -> npt.NDArray[Any]:
        """Return a numeric argument as bool, int64 or float64: one item for each sample, or one row if it is a list."""
        is_list, dtype = self.argument(name).type.kind == "list", self.item_type(name)
        batch = self.varying.get(name)
        if batch is None:
            return _as_array(name, self.values[name], dtype)[None].repeat(self.size, axis=0)
        if batch.is_dense_tensor():
            rows = batch.as_array().reshape(self.size, -1)
            if (is_list or rows.shape[1] == 1) and self.accepts(name, rows):
                column: npt.NDArray[Any] = (rows if is_list else rows[:, 0]).astype(dtype)
                return column
        values = self.per_sample(name)
        if is_list and len({len(value) for value in values}) > 1:
            raise ValueError(f"argument {name!r} must have the same length for every sample.")
        return _as_array(name, values, dtype)

    def item_type(self, name: str) -> type[np.generic]:
        """Return what holds the numbers of a numeric argument: bool, int64 or float64."""
        declared = self.argument(name).type
        return _ITEM_TYPES[(declared.items[0] if declared.kind == "list" else declared).kind]

    def accepts(self, name: str, numbers: npt.NDArray[Any]) -> bool:
        """Tell whether a numeric argument takes all these numbers as they are. If not, `per_sample` has the say."""
        argument, wanted = self.argument(name), self.item_type(name)
        if numbers.dtype.kind not in ("biuf" if wanted is np.float64 else "biu") or numbers.dtype == _UINT64:
            return False
        low, high = (0, 1) if wanted is np.bool_ else (argument.minimum, argument.maximum)
        if low is None and argument.unit:
            low = -np.inf  # Only NaN fails this.
        is_high_enough = low is None or np.count_nonzero(numbers >= low) == numbers.size
        return is_high_enough and (high is None or np.count_nonzero(numbers <= high) == numbers.size)

    def map(self, function: Callable[[int], Result], *, parallel: bool = True) -> list[Result]:
        """Return `function` of each sample's position in the batch. What it raises is blamed on that sample."""
        causes: dict[int, BaseException] = {}

        def guarded(sample: int) -> Any:
            try:
                return function(sample)
            except Exception as error:
                causes[sample] = error

        if parallel and self.threads > 1 and self.size > 1:
            results = parallel_map(guarded, self.size, self.threads)
        else:
            results = [guarded(sample) for sample in range(self.size)]
        for cause in causes.values():
            if isinstance(cause, MissingDependencyError | MemoryError | StorageError):
                raise cause
        if causes:
            raise SampleError(causes)
        return results

    def argument(self, name: str) -> ArgumentRecord:
        return self._invocation.arguments[name]


def _as_array(name: str, values: Any, dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    try:
        return np.array(values, dtype)
    except OverflowError:
        raise ValueError(f"argument {name!r} must be below 2**63.") from None
