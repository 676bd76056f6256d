import textwrap

import pytest

from opdex_docgen.sources import load_source
from tests.support import require


@pytest.fixture(scope="session")
def dali():
    require("nvidia.dali")
    return load_source("dali")


@pytest.fixture(scope="session")
def onnx():
    require("onnx")
    return load_source("onnx")


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file into the working directory, which is an empty one."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, text=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write_file
