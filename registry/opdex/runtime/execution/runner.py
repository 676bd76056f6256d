"""A built pipeline: its executor, its seeds and its cursor. Iterators and `run` take turns with it."""

from collections.abc import Iterator, Sequence

from ..graph.nodes import Node
from ..io.feeding import Quota
from ..io.read_ahead import announced
from ..io.reading import shardings_of
from ..sampling.cursor import Cursor, Loop
from ..sampling.epochs import Step
from ..sampling.picking import Picker
from ..sampling.sharding import Sharding
from .executor import Executor
from .steps import Converter, StepOutputs


class Runner:
    def __init__(self, executor: Executor, cursor: Cursor, seed: int, is_seeded: bool) -> None:
        self.executor = executor
        self.program = executor.program
        self.cursor = cursor
        self.is_seeded = is_seeded
        """The user chose the seed."""
        self.owner: object = None
        """Stands for the consumer whose steps the executor has."""
        self.follows_format_1 = False
        """The run began from a state of format 1, and keeps that release's rules for fillers and callable sources."""
        self.reseed(seed)

    def reseed(self, seed: int) -> None:
        self.seed = seed
        readers = self.program.readers
        self.shardings = dict(zip(readers, shardings_of(list(readers.values()), seed), strict=True))

    def shardings_led_by(self, lead: Node | None) -> dict[Node, Sharding]:
        return {} if lead is None else {lead: self.shardings[lead]} | self.shardings

    def reader(self, name: str) -> Node:
        """Return the node of the reader with this `name=`."""
        for node, reader in self.program.readers.items():
            if reader.values["name"] == name:
                return node
        raise ValueError(f"The pipeline has no reader named {name!r}. {self.program.list_readers()}")

    def is_ready(self, loop: Loop, owner: object) -> bool:
        """Tell whether the executor's next step is the one that a consumer's loop needs."""
        queue = self.executor.queue
        if queue is None or owner is not self.owner or (step := queue.next_step) is None:
            return False
        # A loop that opens in mid-epoch has a plan of its own, in which the numbers may mean other samples.
        if self.cursor.has_loaded_state or (loop.start.done and not loop.asked):
            return False
        return step[:3] == (loop.start.epoch, loop.start.restarts, loop.first + loop.asked)

    def start(
        self, loop: Loop, steps: Iterator[Step], lead: Node | None, quota: Quota, convert: Converter | None
    ) -> None:
        """Drop what is prefetched, and go on with the next step of a loop."""
        self.executor.stop()
        quota = quota._replace(counts_on=not self.follows_format_1)
        self.executor.sources.restart(self.cursor.move_to(loop.step(loop.asked), loop.split if lead else None), quota)
        self.cursor.serve(loop)
        shardings = self.shardings_led_by(lead)
        datasets = {node: self.program.readers[node].dataset for node in shardings}
        steps = announced(
            steps, shardings, datasets, caching.likely_read if (caching := self.program.caching) else None
        )
        self.executor.start(steps, self.seed, Picker(shardings, self.follows_format_1), convert)

    def take(self, loop: Loop) -> StepOutputs:
        self.cursor.serve(loop)
        return self.executor.take(is_first=not loop.asked)

    def offsets_at(self, target: Step) -> Sequence[int | None]:
        """Return how far each source has come at a step, where a state needs to tell."""
        move = self.cursor.move_to(target)
        return [fetcher.offset_after(move) for fetcher in self.executor.sources.fetchers.values()]
