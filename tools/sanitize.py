"""Run the kernels' tests under a sanitizer, on a copy of the package. It needs Linux and GCC.

python tools/sanitize.py address|thread [--tests tests/operators/images ...]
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

LIBRARIES = {"address": "libasan.so", "thread": "libtsan.so"}
TESTS = ["tests/native/test_threads.py", "tests/runtime/kernel", "tests/operators"]
# These start a program of their own, or run libraries with threads that a sanitizer cannot see into.
LEFT_OUT = "forked or parallel_source or daemon or avx2 or fuzzers or dali or video or torch"
# These fork worker processes, in which the thread sanitizer lets no thread start.
FORKING = (
    "test_a_batch_method_is_used",
    "test_a_per_sample_callable_loses_no_sample",
    "test_each_worker_opens_for_itself",
    "test_random_transforms_repeat_in_no_worker",
    "test_readers_of_different_kinds_mix",
    "test_workers_end_with_the_pipeline",
)
# The sanitizer does not see the atomics and locks of code that was built without it: glibc's when it frees the
# variables of an ended thread, DALI's and Arrow's.
SUPPRESSED = "_dl_deallocate_tls", "libdali", "libarrow", "libparquet"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sanitizer", choices=LIBRARIES)
    parser.add_argument("--tests", nargs="+", default=TESTS)
    options = parser.parse_args()
    # The sanitizer wraps C++'s `throw`, which must be loaded when it starts.
    libraries = [_path_of(LIBRARIES[options.sanitizer]), _path_of("libstdc++.so")]
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(shutil.copytree(ROOT / "registry" / "opdex", Path(scratch) / "opdex"))
        for family in families():
            module = build(family, ROOT / "build" / options.sanitizer, f"-fsanitize={options.sanitizer} -g1", "-O1")
            shutil.copy(module, package / "_native")
        (suppressions := Path(scratch) / "suppressions").write_text("".join(f"race:{name}\n" for name in SUPPRESSED))
        environment = os.environ | {
            "LD_PRELOAD": " ".join(libraries),
            # Python keeps memory to its end, and tests ask for more than there is.
            "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
            # GCC's sanitizer guesses the size of a library's thread-local block, and dies when it guesses wrong.
            "TSAN_OPTIONS": "halt_on_error=1:allocator_may_return_null=1:intercept_tls_get_addr=0"
            f":suppressions={suppressions}",
            "PYTHONPATH": os.pathsep.join([scratch, str(ROOT / "docgen"), *site.getsitepackages()]),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        # -S keeps an editable install out of the way. On some kernels, a sanitizer needs addresses that are not random.
        python = ["setarch", "-R", sys.executable, "-S"]
        left_out = " or ".join([LEFT_OUT, *(FORKING if options.sanitizer == "thread" else ())])
        pytest = ["-m", "pytest", "-qs", "-k", f"not ({left_out})", *options.tests]
        raise SystemExit(subprocess.run([*python, *pytest], cwd=ROOT, env=environment).returncode)


def _path_of(library: str) -> str:
    return subprocess.check_output(["c++", f"-print-file-name={library}"], text=True).strip()


if __name__ == "__main__":
    main()
