"""Run the benchmarks whose names match a pattern, and print each ratio with its spread."""

import argparse
import functools
import re
import statistics
import tempfile
import time
from pathlib import Path

from . import against, harness, operators


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the names")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--gpu", action="store_true", help="run the GPU benchmarks, not the CPU ones")
    modes.add_argument("--reports", action="store_true", help="run the other measurements, such as the doc tools'")
    modes.add_argument("--operators", action="store_true", help="time each operator on cases from its declaration")
    modes.add_argument("--cpu-time", action="store_true", help="the same by CPU time on one thread, for a busy machine")
    modes.add_argument("--against", metavar="PYTHON", help="compare with the opdex that another Python imports")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the operators' results to a file")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--seconds", type=float, help="length of one turn")
    options = parser.parse_args()
    usual = 0.02 if options.cpu_time else 0.1 if options.operators or options.against else 0.5
    seconds, clock = options.seconds or usual, time.process_time if options.cpu_time else time.perf_counter
    run = functools.partial(harness.run, turns=options.turns, seconds=seconds, clock=clock)
    if options.operators or options.cpu_time:
        operators.time_operators(options.pattern, run, on_one_thread=options.cpu_time, file=options.json)
        return
    harness.load()
    chosen = [each for each in harness.BENCHMARKS if each.gpu == options.gpu and re.search(options.pattern, each.name)]
    if options.against:
        against.compare(options.against, [each.name for each in chosen], options.turns, seconds)
        return
    if options.reports:
        for name, measure in harness.REPORTS.items():
            if re.search(options.pattern, name):
                with tempfile.TemporaryDirectory() as scratch:
                    print(f"{name}: {measure(Path(scratch))}", flush=True)
        return
    print(f"{'work':52} {'opdex/s':>10} {'peer/s':>10} {'ratio':>6}  {'spread':15} target  peer")
    for benchmark in chosen:
        with tempfile.TemporaryDirectory() as scratch, benchmark.prepare(Path(scratch)) as contest:
            result = run(contest)
        ratio = statistics.median(result.ratios)
        spread = f"{min(result.ratios):.2f} to {max(result.ratios):.2f}"
        verdict = f"{benchmark.target:g}x" + "!" * (ratio < benchmark.target)
        rates = f"{result.rate:10,.0f} {result.peer_rate:10,.0f}"
        print(f"{benchmark.name:52} {rates} {ratio:6.2f}  {spread:15} {verdict:7} {result.peer}", flush=True)


main()
