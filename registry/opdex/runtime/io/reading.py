"""Readers at run time. A reader is a length and a way to load sample i; the epoch plan tells it which."""

import abc
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from opdex.schema import Reader
from opdex.schema.bases import Sharding as ShardingArguments

from ..call.arguments import Checker
from ..call.invocation import Invocation, run_per_sample
from ..data.batch import Batch
from ..data.memory import DeviceType
from ..data.origin import Origin
from ..kernel.context import Context
from ..sampling import keys
from ..sampling.blocks import Blocked
from ..sampling.mixing import with_length
from ..sampling.once import computed_once
from ..sampling.orders import Order, Shuffled, plain_order
from ..sampling.sharding import Sharding
from ..sampling.weights import Weights, balanced, weighted_order
from ..urls import without_secrets
from .classes import classes_of
from .settings import SourceSettings

# Up to this many samples, a fingerprint covers every name. Beyond that it covers as many, evenly spread.
_FINGERPRINTED_NAMES = 65536
_COMPARED_NAMES = 64
ORDER_ARGUMENTS = frozenset({*ShardingArguments.__fields__, "name", "device"})


class Dataset(abc.ABC):
    """What a reader's kernel returns. Any object with `len()` and `[i]` will do too.

    Define `__len__` and either `load` or, to fill a whole batch at once, `load_batch`.
    """

    parallel = False
    """`load` and `load_batch` may run on several threads at once, for different batches too."""
    samples_ahead = 0
    """How many samples before their turn `read_ahead` hears of them. With 0, it is never called."""
    has_stamps = False
    """`stamps` tells of every change to a sample. Otherwise `fn.cache` asks its user for a key."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    def load(self, op: Any, index: int) -> Any:
        """Return one sample's outputs. `op` has that sample's arguments."""
        raise NotImplementedError(f"{type(self).__name__} defines neither load nor load_batch.")

    def load_batch(self, op: Any, indices: npt.NDArray[np.int64]) -> Batch | tuple[Batch, ...]:
        """Return the outputs of some samples, or raise `SampleError` for those that fail."""
        wanted = indices.tolist()
        return run_per_sample(op.context, lambda op, sample: self.load(op, wanted[sample]), parallel=self.parallel)

    def read_ahead(self, indices: npt.NDArray[np.int64]) -> None:  # noqa: B027
        """Start to fetch a batch that is to come, without waiting for it. It may never be loaded."""

    def source(self, index: int) -> str:
        """Return the name of a sample's file, for errors and for the `source` extra."""
        return ""

    def fingerprint(self) -> str:
        """Return text that tells this data set from another of its size, and stays the same when it is moved.

        A saved state is refused if this differs. It comes from the `source` names, without their common folder.
        """
        count = min(len(self), _FINGERPRINTED_NAMES)
        names = [without_secrets(self.source(at * len(self) // count)).replace(os.sep, "/") for at in range(count)]
        folder = os.path.commonprefix(names).rfind("/") + 1  # noqa: RUF071 (cut back to a whole folder)
        joined = os.fsencode("\0".join([name[folder:] for name in names]))
        return f"{zlib.crc32(joined):08x}"

    def stamps(self, indices: npt.NDArray[np.int64], threads: int) -> Sequence[object]:
        """Return, without loading them, what decides each sample's outputs besides the reader's arguments.

        `fn.cache` compares the `repr` of a stamp, so make it of numbers, text and tuples, such as a file's path and
        version. A sample whose stamp is None is not cached.
        """
        return [()] * len(indices)

    def order(self, shuffle_seed: int | None) -> Order:
        """Return the order to read the samples in. The seed is None unless the reader shuffles."""
        return plain_order(len(self), shuffle_seed)

    def whole_output(self, output: int) -> npt.NDArray[Any] | None:
        """Return one output of all samples, if that is quicker than loading them. `weights="balanced"` asks for it."""
        return None

    def meta(self) -> Mapping[str, Any]:
        """Return what `reader_meta` should tell besides the sharding."""
        return {}

    def start_workers(self, settings: SourceSettings) -> None:  # noqa: B027
        """Start any worker processes. A pipeline calls this as it is built, and whenever it starts its threads."""

    def close(self) -> None:  # noqa: B027
        """End any worker processes."""


def joined_stamps(*parts: Iterable[object]) -> list[object]:
    """Return each sample's stamps from all the parts as one, which is None if any of them is."""
    return [None if None in stamps else stamps for stamps in zip(*parts, strict=True)]


class InferringReader(Reader):
    """Base of a reader with an output that is `counted_by_data`."""

    @classmethod
    def inferred(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return the arguments that it finds for itself."""
        raise NotImplementedError


class _Items(Dataset):
    def __init__(self, items: Any) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def load(self, op: Any, index: int) -> Any:
        return self._items[index]

    def source(self, index: int) -> str:
        return str(self._items.source(index)) if hasattr(self._items, "source") else ""


class ReaderInvocation(Invocation):
    """A reader with checked arguments. Its data set is opened once, when it is first needed."""

    def __init__(
        self, checker: Checker, given: Mapping[str, Any], devices: Sequence[DeviceType], made_at: str = ""
    ) -> None:
        self.inferred: Mapping[str, Any] = {}
        if issubclass(cls := checker.declaration.cls, InferringReader):
            checker.check_complete(given, len(devices))
            try:
                self.inferred = cls.inferred(given)
            except (TypeError, ValueError) as error:
                raise ValueError(f"{checker.label}: {error}") from error
        super().__init__(checker, {**given, **self.inferred}, devices, made_at)

    @computed_once
    def dataset(self) -> Dataset:
        try:
            opened = self.open()
            dataset = opened if isinstance(opened, Dataset) else _Items(opened)
            samples, shards, shard_id = len(dataset), self.values["num_shards"], self.values["shard_id"]
            if shard_id >= shards:
                raise ValueError(f"shard_id is {shard_id}, but must be less than num_shards, which is {shards}.")
            if samples == 0:
                raise ValueError("the data set has no samples.")
            if (length := self.values["samples_per_epoch"] or samples) < shards:
                raise ValueError(f"{length} samples are too few for num_shards={shards}. Use fewer shards.")
        except Exception as error:
            raise self.explained(error) from error
        return dataset

    @computed_once
    def fingerprint(self) -> str:
        return self.dataset.fingerprint()

    @computed_once
    def weights(self) -> Weights | None:
        given, samples = self.values["weights"], len(self.dataset)
        if given is None:
            return None
        try:
            if not isinstance(given, str):
                return Weights(np.asarray(given).copy(), samples)
            if given != "balanced":
                raise ValueError(f"'weights' must be \"balanced\" or a number for each sample, not {given!r}.")
            return Weights(balanced(classes_of(self)), samples)
        except (TypeError, ValueError) as error:
            raise self.explained(error) from error

    @property
    def is_shuffled(self) -> bool:
        values = self.values
        return bool(values["random_shuffle"] or values["shuffle_after_epoch"] or values["weights"] is not None)

    def order(self, shuffle_seed: int | None, in_step: Sequence["ReaderInvocation"] = ()) -> Order:
        """Return the order of its epochs. Readers that are `in_step` share the blocks and weights that any has."""
        order = self.dataset.order(shuffle_seed)
        if isinstance(order, Shuffled | Blocked):
            others = (reader.dataset.order(shuffle_seed) for reader in in_step)
            order = next((other for other in others if isinstance(other, Blocked)), order)
        weights = next((reader.weights for reader in (self, *in_step) if reader.weights), None)
        length = self.values["samples_per_epoch"] or order.length
        return weighted_order(order, weights, length) if weights else with_length(order, length)

    @property
    def is_reentrant(self) -> bool:
        return self.dataset.parallel

    def sharding(self, fallback_seed: int) -> Sharding:
        """Return the reader's part in the epoch plan. `fallback_seed` is the pipeline's."""
        values = self.values
        shuffle_seed, seed = values["shuffle_seed"], values["seed"]
        if shuffle_seed is None:
            # Users give each rank its own seed, and that must not make ranks disagree on the order.
            shuffle_seed = 0 if values["num_shards"] > 1 else fallback_seed if seed is None or seed < 0 else seed
        return Sharding(
            order=self.order(shuffle_seed if self.is_shuffled else None),
            num_shards=values["num_shards"],
            shard_id=values["shard_id"],
            stick_to_shard=values["stick_to_shard"],
            pad_last_batch=values["pad_last_batch"],
        )

    def identity(self) -> tuple[Any, ...]:
        """Return what is equal for two readers only if they read the same data."""
        samples = len(self.dataset)
        names = [self.dataset.source(index) for index in range(0, samples, -(-samples // _COMPARED_NAMES))]
        if any(names):
            # Readers of one archive or table may take different parts of each sample.
            data = [*map(os.path.realpath, names), *(self.values.get(output.per) for output in self.outputs)]
        else:
            data = [_compared(value) for name, value in self.values.items() if name not in ORDER_ARGUMENTS]
        return self.record.name, samples, *(output.name for output in self.outputs), *data

    def meta(self) -> dict[str, Any]:
        return {**self.sharding(0).meta(), **self.dataset.meta()}

    def named(self, origin: Origin) -> Origin:
        """Return the origin as one of this reader's data set."""
        return Origin(origin.indices, origin.is_padding, None, origin.streams, self.dataset)

    def compute(self, context: Context, inputs: Sequence[Batch]) -> Any:
        return self.dataset.load_batch(context.operator(), context.origin.indices)


def _compared(value: object) -> object:
    """A data set's `repr` may be huge, or may leave out what tells it from another."""
    if isinstance(value, tuple):
        return tuple(map(_compared, value))
    return value if isinstance(value, str | os.PathLike | int | float | np.dtype) else id(value)


def shardings_of(readers: Sequence[ReaderInvocation], pipeline_seed: int) -> list[Sharding]:
    """Return the shardings of one pipeline's readers. Those with one size and one seed have one order."""
    shardings = _seeded_shardings(readers, pipeline_seed)
    kinds = [(len(reader.dataset), one.samples, one.order.seed) for reader, one in zip(readers, shardings, strict=True)]
    for number, (reader, kind) in enumerate(zip(readers, kinds, strict=True)):
        in_step = [other for other, other_kind in zip(readers, kinds, strict=True) if other_kind == kind]
        if reader.is_shuffled and len(in_step) > 1:
            shardings[number] = shardings[number]._replace(order=reader.order(kind[-1], in_step))
    return shardings


def _seeded_shardings(readers: Sequence[ReaderInvocation], pipeline_seed: int) -> list[Sharding]:
    """Return shardings with a `shuffle_seed` for each order that the readers ask for."""
    shardings = [reader.sharding(pipeline_seed) for reader in readers]
    undecided = {
        number: sharding.order.seed
        for number, (reader, sharding) in enumerate(zip(readers, shardings, strict=True))
        if sharding.order.seed is not None and reader.values["shuffle_seed"] is None
    }
    if len(undecided) < 2:
        return shardings
    unseeded: list[tuple[Any, ...]] = []
    orders: dict[tuple[int | None, int], int] = {}
    for number, shuffle_seed in undecided.items():
        seed, sharding, twins = readers[number].values["seed"], shardings[number], 0
        if seed is None or seed < 0:
            # Unseeded readers of different files, such as images and masks, stay in step.
            identity = readers[number].identity()
            seed, twins = None, unseeded.count(identity)
            unseeded.append(identity)
        # Seeds may differ from rank to rank, so on several shards it only counts which readers have the same one.
        variant = orders.setdefault((seed, twins), len(orders)) if sharding.num_shards > 1 else twins
        if variant:
            shardings[number] = sharding.with_seed(keys.derive(shuffle_seed, variant) >> 11)
    return shardings
