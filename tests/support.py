"""What tests need from outside the project. Without it they skip, except in CI, where they fail."""

import importlib
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def require(module):
    try:
        return importlib.import_module(module)
    except ImportError as error:
        missing(f"{module} is not installed: {error}")


def require_program(name):
    return shutil.which(name) or missing(f"{name} is not on PATH")


def shared_folder(name):
    """Return `data`, the folder that OPDEX_TEST_DATA names, or a folder beside it such as `cases`."""
    if "OPDEX_TEST_DATA" not in os.environ:
        pytest.skip("OPDEX_TEST_DATA is not set")
    data = Path(os.environ["OPDEX_TEST_DATA"])
    return data if name == "data" else data.parent / name


def run_opdex(*arguments):
    """Run the command in this process, and return click's result."""
    from click.testing import CliRunner

    from opdex_docgen.cli import main

    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
