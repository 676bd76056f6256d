"""CPU time of `opdex lint`, start-up included, beside the autodoc baseline of bench_docs.py.

python tools/bench_lint.py                      # the baseline alone takes about a minute
python tools/bench_lint.py --baseline-seconds 45
"""

import argparse
import os
import tempfile
from pathlib import Path

from bench_docs import DECLARATION, OPDEX, baseline_seconds, cpu_cost

REPEATS = 3


def lint_seconds(source: str | Path) -> float:
    """Return the best of a few runs, each with an empty cache of sources."""
    times = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["XDG_CACHE_HOME"] = cache
            times.append(cpu_cost([*OPDEX, "lint", source], allowed=(0, 1)).seconds)
    return min(times)


def declared(folder: Path, count: int) -> Path:
    path = folder / f"operators_{count}.py"
    head = "from typing import Literal\nfrom opdex.schema import Input, Operator, Output, arg\n"
    path.write_text(head + "".join(DECLARATION.format(index=index, name=f"scale{index}") for index in range(count)))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--baseline-seconds", type=float, help="an earlier measurement on this machine")
    baseline = parser.parse_args().baseline_seconds or baseline_seconds()
    dali = lint_seconds("dali")
    print(f"{'autodoc baseline':<24}{baseline:6.1f} s")
    print(f"{'lint dali':<24}{dali:6.1f} s, 1/{baseline / dali:.0f} of the baseline")
    print(f"{'lint onnx':<24}{lint_seconds('onnx'):6.1f} s")
    with tempfile.TemporaryDirectory() as scratch:
        for count in (1, 200, 2000):
            print(f"{f'lint of {count} declared':<24}{lint_seconds(declared(Path(scratch), count)):6.1f} s")


if __name__ == "__main__":
    main()
