import shutil

import pytest

from tests.stubs.checkers import CHECKERS, PROGRAMS
from tests.support import require, run_opdex


@pytest.fixture(params=CHECKERS)
def checker(request):
    require(request.param)
    return request.param


@pytest.fixture(scope="session")
def dali_typings(tmp_path_factory):
    require("nvidia.dali")
    folder = tmp_path_factory.mktemp("dali") / "typings"
    assert run_opdex("stubs", "dali", "-o", folder).exit_code == 0
    return folder


@pytest.fixture
def acme(tmp_path):
    """The file of a plugin."""
    return shutil.copy(PROGRAMS / "acme.txt", tmp_path / "acme.py")
