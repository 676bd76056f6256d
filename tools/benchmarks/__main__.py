"""Run the benchmarks whose names match a pattern, and print each ratio with its spread."""

import argparse
import importlib
import pkgutil
import re
import statistics
import tempfile
from pathlib import Path

from . import harness


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the names")
    parser.add_argument("--gpu", action="store_true", help="run the GPU benchmarks, not the CPU ones")
    parser.add_argument("--reports", action="store_true", help="run the measurements that have no peer")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="length of one turn")
    options = parser.parse_args()
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name != "__main__":
            importlib.import_module(f"{__package__}.{module.name}")

    if options.reports:
        for name, measure in harness.REPORTS.items():
            if re.search(options.pattern, name):
                with tempfile.TemporaryDirectory() as scratch:
                    print(f"{name}: {measure(Path(scratch))}", flush=True)
        return
    print(f"{'work':52} {'opdex/s':>10} {'peer/s':>10} {'ratio':>6}  {'spread':15} target  peer")
    for benchmark in harness.BENCHMARKS:
        if benchmark.gpu == options.gpu and re.search(options.pattern, benchmark.name):
            with tempfile.TemporaryDirectory() as scratch, benchmark.prepare(Path(scratch)) as contest:
                result = harness.run(contest, options.turns, options.seconds)
            ratio = statistics.median(result.ratios)
            spread = f"{min(result.ratios):.2f} to {max(result.ratios):.2f}"
            verdict = f"{benchmark.target:g}x" + "!" * (ratio < benchmark.target)
            rates = f"{result.rate:10,.0f} {result.peer_rate:10,.0f}"
            print(f"{benchmark.name:52} {rates} {ratio:6.2f}  {spread:15} {verdict:7} {result.peer}", flush=True)


main()
