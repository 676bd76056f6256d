"""Which epoch a loop starts, and where in it. Iterators and dynamic readers share these rules."""

import dataclasses
import operator
from typing import NamedTuple

from opdex.schema import OpdexError

from .epochs import Leg, Split


class EpochError(OpdexError, RuntimeError):
    """It is not clear which epoch, or which loop, is meant."""


class Place(NamedTuple):
    """A point between two steps. It is the same on every rank."""

    epoch: int
    done: tuple[Leg, ...] = ()
    is_over: bool = False
    """The epoch's last batch is taken, but its loop has not ended yet."""

    def after(self, split: Split, steps: int) -> "Place":
        if not steps:
            return self
        if self.done and self.done[-1].split == split:
            return Place(self.epoch, (*self.done[:-1], Leg(split, self.done[-1].steps + steps)))
        return Place(self.epoch, (*self.done, Leg(split, steps)))


@dataclasses.dataclass(slots=True)
class Loop:
    """One pass over an epoch, or over its rest."""

    start: Place
    split: Split
    length: int | None
    """None if only an external source knows."""
    asked: int = 0
    """The steps that it has been through, failed ones included."""
    taken: int = 0
    """The steps up to the last one that gave a batch. A saved state tries a failed step again."""
    has_ended: bool = False

    def require_step(self) -> None:
        """Raise `StopIteration` if no step is left."""
        if self.has_ended or self.asked == self.length:
            self.has_ended = True
            raise StopIteration


class Cursor:
    """Follows a user's loops, `set_epoch` and restored states."""

    def __init__(self, num_shards: int) -> None:
        self.loop: Loop | None = None
        """The latest one."""
        self._is_sharded = num_shards > 1
        self._chosen: Place | None = Place(0)
        self._restored_end: Place | None = None

    def begin(self, loop: Loop) -> Loop:
        """Follow a loop that starts at `next_start()`."""
        self.loop, self._chosen = loop, None
        return loop

    def next_start(self) -> Place:
        if (place := self._upcoming()) is not None:
            return place
        assert self.loop is not None
        epoch = self.loop.start.epoch
        raise EpochError(
            f"Epoch {epoch} was left after {self.loop.asked} of {self.loop.length} steps. With several shards, this "
            "rank cannot know what the others did, so they might not read the same epoch. Call "
            f"set_epoch({epoch + 1}) on every rank to go on, or set_epoch({epoch}) to start this one again."
        )

    def set_epoch(self, epoch: int) -> None:
        try:
            epoch = operator.index(epoch)
        except TypeError:
            raise TypeError(f"set_epoch takes an integer, not {epoch!r}.") from None
        if epoch < 0:
            raise ValueError(f"set_epoch takes an epoch of 0 or more, not {epoch}.")
        # A resumed script calls this with the epoch that it was in, and must not lose its place by that.
        upcoming = self._upcoming()
        places = (upcoming, self._restored_end if self._follows_restored_end(upcoming) else None)
        self._chosen = next((place for place in places if place and place.epoch == epoch), Place(epoch))
        self._restored_end = None

    def restore(self, place: Place) -> None:
        self.loop = None
        self._chosen, self._restored_end = (Place(place.epoch + 1), place) if place.is_over else (place, None)

    @property
    def place(self) -> Place:
        """What a state holds."""
        place, loop = self._chosen, self.loop
        if place is None:
            assert loop is not None
            if loop.has_ended:
                place = Place(loop.start.epoch + 1)
            # With uneven steps, another shard may still have one to take.
            elif loop.taken == loop.length and (loop.split.even_steps or not self._is_sharded):
                place = Place(loop.start.epoch, is_over=True)
            else:
                place = loop.start.after(loop.split, loop.taken)
        return self._restored_end if self._restored_end and self._follows_restored_end(place) else place

    @property
    def epoch(self) -> int:
        """The epoch of the next batch, in the running loop or in a new one."""
        loop = self.loop
        is_running = self._chosen is None and loop is not None and not loop.has_ended and loop.asked != loop.length
        place = self.place if is_running else self.next_start()
        return place.epoch + place.is_over

    def _follows_restored_end(self, place: Place | None) -> bool:
        return self._restored_end is not None and place == Place(self._restored_end.epoch + 1)

    def _upcoming(self) -> Place | None:
        loop = self.loop
        if self._chosen is not None or loop is None:
            return self._chosen
        if not loop.has_ended and self._was_a_look(loop):
            return loop.start
        is_complete = loop.has_ended or loop.asked == loop.length
        return Place(loop.start.epoch + 1) if is_complete or not self._is_sharded else None

    def _was_a_look(self, loop: Loop) -> bool:
        # Where the first batch is also the last, it ends the epoch only if mistaking a look for that loses nothing.
        ends_epoch = loop.length == 1 and not self._is_sharded and not loop.start.done
        return loop.asked == 0 or (loop.asked == 1 and not ends_epoch)
