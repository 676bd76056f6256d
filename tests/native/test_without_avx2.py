import os
import subprocess
import sys

from tests.support import ROOT


def test_the_code_for_machines_without_avx2_passes_too():
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "tests/operators/arrays",
        "tests/runtime/kernel/test_pointwise.py",
        "-k",
        "(float16 or round or uint8) and not dali",
        "-p",
        "no:cacheprovider",
    ]
    result = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"OPDEX_VECTOR_BITS": "128"}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout
