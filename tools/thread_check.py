"""Run native tests under ThreadSanitizer, on a copy of the package. It needs Linux and GCC.

python tools/thread_check.py [--families core arrays ...] [--tests tests/native/test_threads.py ...]
"""

import argparse
import os
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path

from build_native import ROOT, build, families

TESTS = ["tests/native/test_threads.py", "tests/operators"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--families", nargs="+", default=families())
    parser.add_argument("--tests", nargs="+", default=TESTS)
    options = parser.parse_args()
    runtime = subprocess.check_output(["c++", "-print-file-name=libtsan.so"], text=True).strip()
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(shutil.copytree(ROOT / "registry" / "opdex", Path(scratch) / "opdex"))
        for family in options.families:
            module = build(family, ROOT / "build" / "thread-check", "-fsanitize=thread -g1", release_flags="-O1")
            shutil.copy(module, package / "_native")
        environment = os.environ | {
            "LD_PRELOAD": runtime,
            "TSAN_OPTIONS": "halt_on_error=1",
            "PYTHONPATH": os.pathsep.join([scratch, str(ROOT / "docgen"), *site.getsitepackages()]),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        # -S keeps an editable install out of the way. The sanitizer cannot follow a fork, and on some kernels it needs
        # addresses that are not randomized. The tests that are left out start a program of their own, or run
        # libraries with threads that the sanitizer cannot see into.
        python = ["setarch", "-R", sys.executable, "-S"]
        pytest = [
            "-m",
            "pytest",
            "-qs",
            "-k",
            "not (forked or daemon or avx2 or fuzzers or dali or video or torch)",
            *options.tests,
        ]
        raise SystemExit(subprocess.run([*python, *pytest], cwd=ROOT, env=environment).returncode)


if __name__ == "__main__":
    main()
