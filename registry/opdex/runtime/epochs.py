"""The epoch plan: one pure function that decides what every shard reads."""

import enum
import itertools
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias, overload

import numpy as np
import numpy.typing as npt

from opdex.schema import OpdexError

from . import keys
from .origin import Origin
from .shuffling import Int64s, permuted

# Steps are worked out about this many samples at a time, so neither a step nor the start of an epoch costs much.
_BLOCK_SAMPLES = 8192


class PlanError(OpdexError, ValueError):
    """No epoch can be made from these settings."""


class LastBatchPolicy(enum.Enum):
    """What becomes of a shard's last batch when its samples do not fill it."""

    FILL = 0
    """It is filled with repeats, which are marked as padding."""
    DROP = 1
    """It is left out."""
    PARTIAL = 2
    """It stays short, so that every sample comes exactly once."""


Policy: TypeAlias = LastBatchPolicy | Literal["PARTIAL", "FILL", "DROP"]


def to_policy(value: object) -> LastBatchPolicy:
    """Return the policy that a value is or names."""
    try:
        return LastBatchPolicy[str(getattr(value, "name", value)).upper()]
    except KeyError:
        raise ValueError(f"last_batch_policy must be LastBatchPolicy.PARTIAL, FILL or DROP, not {value!r}.") from None


class Sharding(NamedTuple):
    """A reader's part in the plan."""

    samples: int
    num_shards: int = 1
    shard_id: int = 0
    stick_to_shard: bool = False
    pad_last_batch: bool = False
    random_shuffle: bool = False
    shuffle_seed: int = 0

    @property
    def part(self) -> tuple[int, int, int, bool]:
        """What decides the positions that the reader takes from an epoch's order."""
        return self.samples, self.num_shards, self.shard_id, self.stick_to_shard


class Split(NamedTuple):
    """How samples are dealt out to shards and steps. It is the same on every rank."""

    num_shards: int
    batch_size: int
    policy: LastBatchPolicy = LastBatchPolicy.PARTIAL
    even_steps: bool = True
    stick_to_shard: bool = False

    def span(self, samples: int, shard: int) -> range:
        """Return a shard's positions."""
        return range(shard * samples // self.num_shards, (shard + 1) * samples // self.num_shards)

    def steps(self, samples: int, shard: int) -> int:
        drops = self.policy is LastBatchPolicy.DROP
        if self.even_steps:
            size = samples // self.num_shards if drops else -(-samples // self.num_shards)
        else:
            size = len(self.span(samples, shard))
        return size // self.batch_size if drops else -(-size // self.batch_size)

    def read_after(self, samples: int, shard: int, steps: int) -> int:
        """Return how many of its own samples a shard has read after some steps."""
        size, total = len(self.span(samples, shard)), self.steps(samples, shard)
        if self.policy is LastBatchPolicy.PARTIAL and steps < total and self.batch_size > 1:
            size = max(size - 1, 0)  # One sample is kept back, so that the last batch is not empty.
        return min(size, min(steps, total) * self.batch_size)

    def check(self, samples: int) -> None:
        """Refuse settings that leave a shard without a batch at some step of a whole epoch."""
        shards, smallest = self.num_shards, samples // self.num_shards
        if not smallest:
            raise PlanError(f"{samples} samples are too few for num_shards={shards}. Use fewer shards.")
        if self.policy is LastBatchPolicy.DROP and smallest < self.batch_size:
            holder = "the data set" if shards == 1 else f"the smallest of {shards} shards"
            raise PlanError(
                f"With DROP an epoch would have zero steps: {holder} holds {smallest} samples, and batch_size is "
                f"{self.batch_size}. Use a smaller batch, PARTIAL or FILL."
            )
        if self.policy is LastBatchPolicy.PARTIAL and self.even_steps and self.batch_size == 1 and samples % shards:
            raise PlanError(
                f"With PARTIAL and batch_size=1, {shards} shards of {samples} samples cannot take the same number of "
                f"steps: some hold {smallest} samples and some {smallest + 1}. Use FILL, DROP, or even_steps=False."
            )


class Leg(NamedTuple):
    """Steps of an epoch that every shard has taken under one split."""

    split: Split
    steps: int


class Step(NamedTuple):
    """One batch to make."""

    epoch: int
    number: int
    """Its place in the epoch."""
    origin: Origin | None
    """The samples to read, or None in a pipeline without a reader."""
    plan: "EpochPlan | None" = None


class _Rest:
    """The samples that a leg left unread: the tails of its shards, one after another."""

    def __init__(self, samples: int, leg: Leg) -> None:
        split = leg.split
        tails = [
            split.span(samples, shard)[split.read_after(samples, shard, leg.steps) :]
            for shard in range(split.num_shards)
        ]
        self._ends = np.cumsum([len(tail) for tail in tails])
        self._shifts = np.array([tail.stop for tail in tails]) - self._ends
        self.samples = int(self._ends[-1])

    def before_leg(self, positions: Int64s) -> Int64s:
        """Return where some of these samples stood when the leg began."""
        shifted: Int64s = positions + self._shifts[self._ends.searchsorted(positions, side="right")]
        return shifted


class EpochPlan(Sequence[Step]):
    """The steps that one shard has to take in one epoch. Each is worked out when it is asked for."""

    def __init__(self, sharding: Sharding, split: Split, epoch: int, done: tuple[Leg, ...]) -> None:
        self._sharding = sharding
        self._split = split
        self._epoch = epoch
        self._done = done
        opening = done[0].split if done else split
        # The order of an epoch is settled at its start, whatever split takes over later.
        self._shuffled_parts = opening if opening.stick_to_shard else opening._replace(num_shards=1)
        goes_on = bool(done) and done[-1].split == split
        self._rests: list[_Rest] = []
        self._samples = sharding.samples
        for leg in done[:-1] if goes_on else done:
            self._rests.insert(0, _Rest(self._samples, leg))
            self._samples = self._rests[0].samples
        self.shard = (sharding.shard_id + (0 if split.stick_to_shard else epoch)) % split.num_shards
        """The part of the epoch's order that this plan reads."""
        self.numbers = range(done[-1].steps if goes_on else 0, split.steps(self._samples, self.shard))
        """The numbers of its steps."""
        self._block_steps = max(1, _BLOCK_SAMPLES // split.batch_size)
        self._block: tuple[int, list[Origin]] = (-1, [])

    def reordered(self, sharding: Sharding) -> "EpochPlan":
        """Return the plan that takes the same positions from another reader's order."""
        shuffled = self._sharding._replace(random_shuffle=sharding.random_shuffle, shuffle_seed=sharding.shuffle_seed)
        return EpochPlan(shuffled, self._split, self._epoch, self._done)

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, place: int) -> Step: ...
    @overload
    def __getitem__(self, place: slice) -> list[Step]: ...
    def __getitem__(self, place: int | slice) -> Step | list[Step]:
        if isinstance(place, slice):
            return [self._step(number) for number in self.numbers[place]]
        return self._step(self.numbers[place])

    def __iter__(self) -> Iterator[Step]:
        return map(self._step, self.numbers)

    def _step(self, number: int) -> Step:
        return Step(self._epoch, number, self.origin(number), self)

    def origin(self, number: int) -> Origin:
        """Return the samples of the step with this number."""
        wanted, row = divmod(number, self._block_steps)
        block, origins = self._block
        if block != wanted:
            first = wanted * self._block_steps
            origins = self._origins(range(first, min(first + self._block_steps, self.numbers.stop)))
            self._block = wanted, origins
        return origins[row]

    def _origins(self, numbers: range) -> list[Origin]:
        split = self._split
        bounds = range(numbers.start * split.batch_size, numbers.stop * split.batch_size + 1, split.batch_size)
        starts, stops = list(bounds[:-1]), list(bounds[1:])
        if split.policy is LastBatchPolicy.PARTIAL:
            # Only the last two batches can be short.
            for number in range(max(numbers.start, self.numbers.stop - 2), numbers.stop):
                start, stop = (split.read_after(self._samples, self.shard, steps) for steps in (number, number + 1))
                # The rest of a resumed epoch may be too small to go round. A shard with nothing gets one filler.
                starts[number - numbers.start], stops[number - numbers.start] = start, max(stop, start + 1)
        first = starts[0]
        indices, is_padding = self._samples_at(np.arange(first, stops[-1], dtype=np.int64))
        cuts = (slice(start - first, stop - first) for start, stop in zip(starts, stops, strict=True))
        return [Origin(indices[cut], is_padding[cut]) for cut in cuts]

    def _samples_at(self, offsets: Int64s) -> tuple[Int64s, npt.NDArray[np.bool_]]:
        """Return the samples at some offsets into the shard. Those past its end are fillers."""
        span = self._split.span(self._samples, self.shard)
        positions = offsets + span.start
        is_padding = positions >= span.stop
        if is_padding[-1]:
            positions = (
                positions.clip(max=span.stop - 1) if self._sharding.pad_last_batch else positions
            ) % self._samples
        for rest in self._rests:
            positions = rest.before_leg(positions)
        return self._shuffled(positions) if self._sharding.random_shuffle else positions, is_padding

    def _shuffled(self, positions: Int64s) -> Int64s:
        samples, parts = self._sharding.samples, self._shuffled_parts
        indices = np.empty_like(positions)
        pending = np.ones(len(positions), np.bool_)
        while pending.any():
            part = ((int(positions[pending.argmax()]) + 1) * parts.num_shards - 1) // samples
            span = parts.span(samples, part)
            inside = (positions >= span.start) & (positions < span.stop)
            key = keys.derive(self._sharding.shuffle_seed, self._epoch, part)
            indices[inside] = span.start + permuted(positions[inside] - span.start, len(span), key)
            pending &= ~inside
        return indices


def split_of(sharding: Sharding, batch_size: int, policy: LastBatchPolicy, even_steps: bool = True) -> Split:
    """Return a reader's split, or raise `PlanError` if it cannot make an epoch."""
    split = Split(sharding.num_shards, batch_size, policy, even_steps, sharding.stick_to_shard)
    split.check(sharding.samples)
    return split


def plan_epoch(
    sharding: Sharding,
    batch_size: int,
    policy: LastBatchPolicy,
    epoch: int,
    even_steps: bool = True,
    done: tuple[Leg, ...] = (),
) -> EpochPlan:
    """Return one shard's steps in an epoch or, after the legs that are `done`, in the rest of it."""
    return EpochPlan(sharding, split_of(sharding, batch_size, policy, even_steps), epoch, done)


def endless_steps(sharding: Sharding, batch_size: int, first_epoch: int = 0, first_step: int = 0) -> Iterator[Step]:
    """Yield the steps of a bare `pipe.run()`: FILL, epoch after epoch."""
    split = split_of(sharding, batch_size, LastBatchPolicy.FILL)
    return steps_from(sharding, split, first_epoch, (Leg(split, first_step),))


def steps_from(sharding: Sharding, split: Split, first_epoch: int, done: tuple[Leg, ...]) -> Iterator[Step]:
    """Yield the rest of one epoch, and then every later one."""
    for epoch in itertools.count(first_epoch):
        yield from EpochPlan(sharding, split, epoch, done if epoch == first_epoch else ())


def reader_meta(sharding: Sharding) -> dict[str, int]:
    """Return a reader's length and sharding, under DALI's names."""
    padded = -(-sharding.samples // sharding.num_shards) * sharding.num_shards
    return {
        "epoch_size": sharding.samples,
        "epoch_size_padded": padded if sharding.pad_last_batch else sharding.samples,
        "number_of_shards": sharding.num_shards,
        "shard_id": sharding.shard_id,
        "pad_last_batch": sharding.pad_last_batch,
        "stick_to_shard": sharding.stick_to_shard,
    }
