"""A place in an epoch as plain JSON values, with what it takes to refuse it over other data."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from opdex.schema import OpdexError

from .epochs import LastBatchPolicy, Leg, Sharding, Split
from .epochs_cursor import Place

FORMAT = 1

Count = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[int, msgspec.Meta(ge=1)]


class StateError(OpdexError, ValueError):
    """A saved state cannot be loaded here."""


class _Leg(msgspec.Struct, forbid_unknown_fields=True):
    steps: Positive
    num_shards: Positive
    batch_size: Positive
    last_batch_policy: Literal["PARTIAL", "FILL", "DROP"]
    even_steps: bool
    stick_to_shard: bool


class _Data(msgspec.Struct, forbid_unknown_fields=True):
    samples: Positive
    fingerprint: str
    shuffle_seed: int | None


class _State(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    epoch: Count
    done: list[_Leg]
    after_last_batch: bool
    reader: _Data | None
    seeds: dict[Count, Count]


def saved_state(place: Place, sharding: Sharding | None, fingerprint: str, seeds: Mapping[int, int]) -> dict[str, Any]:
    """Return a state. `sharding` is None without a reader, and `seeds` has each pipeline's by its `shard_id`."""
    done = [
        _Leg(steps, split.num_shards, split.batch_size, split.policy.name, split.even_steps, split.stick_to_shard)  # type: ignore[arg-type]
        for split, steps in place.done
    ]
    data = sharding and _Data(sharding.samples, fingerprint, sharding.shuffle_seed if sharding.random_shuffle else None)
    state = _State(FORMAT, place.epoch + place.is_over, done, place.is_over, data, dict(seeds))
    plain: dict[str, Any] = msgspec.to_builtins(state, str_keys=True)
    return plain


class Restored:
    """A state that fits the data. Making one changes nothing, so a refusal leaves the caller as it was."""

    def __init__(self, plain: Mapping[str, Any], sharding: Sharding | None, fingerprint: str) -> None:
        state = _parsed(plain)
        _check_data(state, sharding, fingerprint)
        self.seeds = state.seeds
        self._shuffle_seed = state.reader.shuffle_seed if state.reader else None
        done = tuple(Leg(_split(leg), leg.steps) for leg in state.done)
        self.place = Place(state.epoch - 1, is_over=True) if state.after_last_batch else Place(state.epoch, done)

    def sharding(self, own: Sharding) -> Sharding:
        """Return a reader's sharding with the order that the state was saved under."""
        return own if self._shuffle_seed is None else own._replace(shuffle_seed=self._shuffle_seed)


def _split(leg: _Leg) -> Split:
    policy = LastBatchPolicy[leg.last_batch_policy]
    return Split(leg.num_shards, leg.batch_size, policy, leg.even_steps, leg.stick_to_shard)


def _parsed(plain: Mapping[str, Any]) -> _State:
    if not isinstance(plain, Mapping) or "format" not in plain:
        raise StateError("This is not a state from state_dict(): that is a dict with the key 'format'.")
    if plain["format"] != FORMAT:
        raise StateError(
            f"The state has format {plain['format']!r}, but this opdex reads format {FORMAT}. "
            "Load it with the version that saved it."
        )
    try:
        state = msgspec.convert(plain, _State, str_keys=True)
    except msgspec.ValidationError as error:
        raise StateError(f"The state is damaged: {error}.") from None
    if state.after_last_batch and (state.done or not state.epoch):
        raise StateError("The state is damaged: 'after_last_batch' contradicts 'epoch' and 'done'.")
    for leg in state.done:
        if state.reader and leg.num_shards > state.reader.samples:
            raise StateError(f"The state is damaged: it has {leg.num_shards} shards of {state.reader.samples} samples.")
    return state


def _check_data(state: _State, sharding: Sharding | None, fingerprint: str) -> None:
    saved = state.reader
    if saved is None or sharding is None:
        if saved is not None or sharding is not None:
            then, now = ("with", "none") if saved else ("without", "one")
            raise StateError(f"The state was saved {then} a reader, but here there is {now}.")
        return
    advice = "To go on with other data, leave the state out and call set_epoch."
    if saved.samples != sharding.samples:
        raise StateError(
            f"The state was saved over a data set of {saved.samples} samples, but this one has {sharding.samples}. "
            + advice
        )
    if saved.fingerprint != fingerprint:
        raise StateError(
            f"The state was saved over another data set: both have {saved.samples} samples, but their files have "
            f"other names or come in another order. {advice}"
        )
    if state.done and (saved.shuffle_seed is not None) != sharding.random_shuffle:
        raise StateError(
            f"The state was saved in mid-epoch with random_shuffle={not sharding.random_shuffle}, but the reader has "
            f"random_shuffle={sharding.random_shuffle}. Keep the setting until the epoch is over."
        )
