"""Timing opdex beside its peer. The two take turns, so that a busy moment on the machine hits both."""

import contextlib
import functools
import importlib
import pkgutil
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

THREADS = 2
BATCH_SIZE = 32

Clock = Callable[[], float]
Work = Callable[[], object]
"""Does one unit of work to its end, such as one batch. On a GPU, that includes waiting for the device."""


@dataclass(frozen=True)
class Contest:
    """The same work in opdex and in a peer. `peers` may hold several settings of the peer: the fastest counts."""

    opdex: Work
    peers: Mapping[str, Work]
    items: int = BATCH_SIZE
    """Items in one unit of work."""
    prefetched: int = 4
    """Units that may be ready before a turn starts. They are taken before the clock runs."""


@dataclass(frozen=True)
class Benchmark:
    name: str
    target: float
    gpu: bool
    prepare: Callable[[Path], contextlib.AbstractContextManager[Contest]]


@dataclass(frozen=True)
class Result:
    peer: str
    rate: float
    peer_rate: float
    ratios: list[float]


BENCHMARKS: list[Benchmark] = []
REPORTS: dict[str, Callable[[Path], str]] = {}


def benchmark(
    name: str, *, target: float = 1, gpu: bool = False
) -> Callable[[Callable[[Path], Iterator[Contest]]], None]:
    """Register a generator that gets a scratch folder, yields one `Contest`, and then cleans up."""
    return lambda prepare: BENCHMARKS.append(Benchmark(name, target, gpu, contextlib.contextmanager(prepare)))


def report(name: str) -> Callable[[Callable[[Path], str]], None]:
    """Register a measurement without a peer, such as memory or scaling. It returns its own line of text."""
    return lambda measure: REPORTS.__setitem__(name, measure)


def load() -> None:
    """Import this package's modules, which register their benchmarks and reports."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name != "__main__":
            importlib.import_module(f"{__package__}.{module.name}")


def rate(contest: Contest, work: Work, seconds: float, clock: Clock = time.perf_counter) -> float:
    """Return the items a second of one contestant's turn."""
    for _ in range(contest.prefetched):
        work()
    units, start = 0, clock()
    # Steps that run at once also end at once. A turn that stopped between two of them would count one too few.
    while (elapsed := clock() - start) < seconds or not units or units % max(contest.prefetched, 1):
        work()
        units += 1
    # Lets a pipeline fill its queue, so that it is not still at work in the next contestant's turn.
    # DALI's readers read a batch ahead even in a pipeline that prefetches none.
    time.sleep(max(min(contest.prefetched * elapsed / units, seconds), elapsed / units))
    return units * contest.items / elapsed


def run(contest: Contest, turns: int, seconds: float, clock: Clock = time.perf_counter) -> Result:
    """Return the median rates, and the ratio in each turn."""
    turn = functools.partial(rate, contest, seconds=seconds, clock=clock)
    for work in (contest.opdex, *contest.peers.values()):
        work()
    peer = max(contest.peers, key=lambda name: turn(contest.peers[name]) if len(contest.peers) > 1 else 0)
    ours, theirs = zip(*((turn(contest.opdex), turn(contest.peers[peer])) for _ in range(turns)), strict=True)
    ratios = [mine / other for mine, other in zip(ours, theirs, strict=True)]
    return Result(peer, statistics.median(ours), statistics.median(theirs), ratios)
