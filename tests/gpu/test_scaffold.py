import os
import subprocess
import sys

import pytest

from tests.support import require


@pytest.mark.skipif("OPDEX_SANITIZER" in os.environ, reason="it would instrument pip and the compiler too")
@pytest.mark.parametrize("native", [False, True], ids=["CuPy", "CUDA"])
def test_a_new_plugins_tests_pass_on_the_gpu(tmp_path, monkeypatch, native):
    require("jinja2")
    monkeypatch.chdir(tmp_path)
    name = "with_cuda" if native else "with_cupy"
    write = f"from opdex_docgen.scaffold import write_plugin; write_plugin({name!r}, native={native})"
    subprocess.run([sys.executable, "-c", write], check=True)
    if native:
        pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "--no-index"]
        subprocess.run([*pip, "--target", "installed", f"./{name}"], check=True)
    folder = tmp_path / "installed" if native else tmp_path / name / "src"
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    done = subprocess.run([sys.executable, "-m", "pytest", "-p", name, f"{name}/tests"], capture_output=True, text=True)
    assert " 6 passed" in done.stdout, done.stdout
