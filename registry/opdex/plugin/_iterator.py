"""What the iterators of all frameworks share."""

import abc
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar, get_args, overload

from opdex.runtime import handover
from opdex.runtime.epochs import LastBatchPolicy, Policy, to_policy
from opdex.runtime.epochs_cursor import Cursor, EpochError, Loop, Place
from opdex.runtime.executor import Delivery
from opdex.runtime.memory import Array
from opdex.runtime.pipeline import Pipeline
from opdex.runtime.program import Skipped
from opdex.schema.errors import did_you_mean

from ._binding import checked_pipelines, leading_readers
from ._external import ExternalSupply
from ._supply import ReaderSupply, Supply

Value = TypeVar("Value")
Item = TypeVar("Item")

Extra: TypeAlias = Literal["index", "is_padding", "source"]
Pipelines: TypeAlias = Pipeline | Iterable[Pipeline]

if TYPE_CHECKING:

    class Outputs(dict[str, Value]):
        """One pipeline's batch: an array for each name, but for the extra "source", which is a list of names."""

        @overload
        def __getitem__(self, key: Literal["source"], /) -> list[str]: ...
        @overload
        def __getitem__(self, key: str, /) -> Value: ...
        def __getitem__(self, key: str, /) -> Any: ...

else:
    Outputs = dict


class BaseIterator(abc.ABC, Generic[Item]):
    """Runs pipelines epoch by epoch. A subclass turns arrays into its framework's."""

    def __init__(
        self,
        pipelines: Pipelines,
        output_map: Sequence[str],
        size: int,
        reader_name: str | None,
        auto_reset: bool | str | None,
        last_batch_padded: bool,
        last_batch_policy: Policy,
        extras: Iterable[Extra],
        even_steps: bool,
    ) -> None:
        self._pipelines = checked_pipelines(pipelines)
        self.output_map = [output_map] if isinstance(output_map, str) else list(output_map)
        self.extras = (extras,) if isinstance(extras, str) else tuple(extras)
        _check_keys(self._pipelines, self.output_map, self.extras)
        self.last_batch_policy = to_policy(last_batch_policy)
        self.batch_size = self._pipelines[0].batch_size
        self._supply = _supply(
            self._pipelines, reader_name, _checked_size(size), last_batch_padded, self.last_batch_policy, even_steps
        )
        self._cursor = Cursor(self._supply.num_shards)
        self._auto_reset = auto_reset not in (False, None, "no")
        self._loop: Loop | None = None

    @abc.abstractmethod
    def _convert(self, name: str, array: Array) -> Any:
        """Return a NumPy or CuPy array, which nothing else refers to, as the framework's."""

    @abc.abstractmethod
    def _item(self, outputs: list[Any]) -> Item:
        """Return what a step yields, given each pipeline's dict."""

    @property
    def size(self) -> int:
        """The samples in the reader's largest shard or, without a reader, the `size` that was given."""
        return self._supply.size

    _size = size  # Training scripts for DALI divide this by the batch size.

    @property
    def last_batch_padded(self) -> bool:
        """The reader's `pad_last_batch` or, without a reader, what was given."""
        return self._supply.last_batch_padded

    @property
    def epoch(self) -> int:
        """The epoch that the next batch belongs to. After `load_state_dict`, the one to go on with."""
        return self._cursor.epoch

    @property
    def skipped(self) -> list[Skipped]:
        """The samples that `on_error="skip"` has left out so far, with index, source, operator and cause."""
        return list(dict.fromkeys(sample for pipeline in self._pipelines for sample in pipeline.skipped))

    def __len__(self) -> int:
        """The number of steps in a whole epoch."""
        loop = self._loop
        length = self._supply.length(Place(loop.start.epoch if loop and not loop.has_ended else self.epoch))
        if length is None:
            raise TypeError(
                "This iterator has no len(): with no reader and size=-1, an epoch ends when the external source does."
            )
        return length

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Item]:
        """Start an epoch: the next one, the one given to `set_epoch`, or the rest of a restored one."""
        return Epoch(self, self._begin())

    def __next__(self) -> Item:
        """Return the next batch of the latest loop, or start one."""
        try:
            return self._take(self._loop or self._begin())
        except StopIteration:
            if self._auto_reset:
                self._loop = None
            raise

    def next(self) -> Item:
        return self.__next__()

    def reset(self) -> None:
        """Let `next(iterator)` go on to a new epoch, if this one is over. A `for` loop never needs it."""
        if self._loop and (self._loop.has_ended or self._loop.asked == self._loop.length):
            self._loop = None

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next loop. Naming the epoch of a restored state keeps the place in it."""
        self._cursor.set_epoch(epoch)
        self._loop = None

    def state_dict(self) -> dict[str, Any]:
        """Return the place after the last batch taken, as plain JSON values. One rank's state serves all ranks."""
        return self._supply.state(self._cursor.place)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Let the next loop start where a state was saved, on any number of shards. Other data is refused."""
        self._cursor.restore(self._supply.restore(state))
        self._loop = None

    def _begin(self) -> Loop:
        start = self._cursor.next_start()
        self._loop = self._cursor.begin(Loop(start, self._supply.split, self._supply.length(start)))
        return self._loop

    def _take(self, loop: Loop) -> Item:
        if loop is not self._cursor.loop and not loop.has_ended and loop.asked != loop.length:
            raise EpochError(
                "This loop cannot go on: a newer loop over the same iterator, or load_state_dict, has taken its place. "
                "For two loops at once, make two iterators, each with its own pipeline."
            )
        # The batches are gone after this line, so that `claim` sees who else holds their memory.
        unpacked = [self._arrays(delivery) for delivery in self._supply.take(loop)]
        names = [*self.output_map, *self.extras]
        outputs = []
        for arrays, extras in unpacked:
            handover.claim(arrays)
            values = zip(names, (*arrays, *extras), strict=True)
            outputs.append({name: one if type(one) is list else self._convert(name, one) for name, one in values})
        item = self._item(outputs)
        loop.taken = loop.asked
        return item

    def _arrays(self, delivery: Delivery) -> tuple[list[Array], list[Any]]:
        arrays = list(map(handover.array_of, self.output_map, delivery.outputs))
        return arrays, [_extra(name, delivery) for name in self.extras]


class Epoch(Iterator[Item]):
    """One loop over an iterator. `iter()` on it goes on where it is, as with any Python iterator."""

    def __init__(self, iterator: BaseIterator[Item], loop: Loop) -> None:
        self._iterator = iterator
        self._loop = loop

    def __next__(self) -> Item:
        return self._iterator._take(self._loop)


def _extra(name: str, delivery: Delivery) -> Any:
    origin = delivery.origin
    if name != "source":
        return (origin.indices if name == "index" else origin.is_padding).copy()
    # Without a reader, an operator such as io.file.read may know the files.
    origins = (origin, *(output.origin for output in delivery.outputs))
    return next((one for one in origins if one and one.source_at), origin).sources()


def _check_keys(pipelines: Sequence[Pipeline], output_map: Sequence[str], extras: Sequence[str]) -> None:
    for extra in extras:
        if extra not in get_args(Extra):
            raise ValueError(f"extras may hold {get_args(Extra)}, not {extra!r}.{did_you_mean(extra, get_args(Extra))}")
    for name, count in Counter([*output_map, *extras]).items():
        if count > 1:
            raise ValueError(f"The key {name!r} comes {count} times in output_map and extras. Keys must differ.")
    for number, pipeline in enumerate(pipelines):
        if (count := pipeline.executor.program.output_count) != len(output_map):
            raise ValueError(
                f"Pipeline {number} has {count} output{'s' * (count != 1)}, but the iterator has the keys "
                f"{list(output_map)}. Give output_map one name for each output."
            )


def _checked_size(size: Any) -> int:
    try:
        number = operator.index(size)
    except TypeError:
        advice = " For a reader's name, write reader_name=." if isinstance(size, str) else ""
        raise TypeError(f"size must be a whole number of samples, or -1, not {size!r}.{advice}") from None
    if number < 1 and number != -1:
        raise ValueError(f"size must be at least 1, or -1 for an epoch that ends with its source, not {size}.")
    return number


def _supply(
    pipelines: Sequence[Pipeline],
    reader_name: str | None,
    size: int,
    last_batch_padded: bool,
    policy: LastBatchPolicy,
    even_steps: bool,
) -> Supply:
    leads = leading_readers(pipelines, reader_name)
    if not leads:
        return ExternalSupply(pipelines, size, last_batch_padded, policy)
    supply = ReaderSupply(pipelines, leads, policy, even_steps)
    if size != -1:
        raise ValueError(
            f"size is for pipelines with no reader. Here it comes from the reader_meta of {leads[0].operator}: "
            f"epoch_size / number_of_shards, rounded up, is {supply.size}. Leave size out."
        )
    if last_batch_padded:
        raise ValueError(
            f"last_batch_padded is for pipelines with no reader. Here it comes from the pad_last_batch argument of "
            f"{leads[0].operator}, by way of reader_meta, and is {supply.last_batch_padded}. Set it there instead."
        )
    return supply
