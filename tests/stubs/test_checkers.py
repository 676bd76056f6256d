import subprocess
import sys

from tests.stubs.checkers import assert_verdicts, configure, mistakes_in, program, programs_in
from tests.support import ROOT, require, run_opdex


def suite(library):
    return {f"{name}.py": program(name, library) for name in ("mistakes", "valid", f"valid_{library}")}


def test_the_suite_has_its_stated_size():
    assert len(mistakes_in(program("mistakes", "opdex"))) >= 25
    assert len(programs_in(program("valid", "opdex"))) >= 15
    assert len(program("script", "dali").splitlines()) == 50


def test_dali_stubs_are_clean_and_catch_just_the_mistakes(checker, dali_typings, tmp_path):
    configure(tmp_path, dali_typings)
    assert_verdicts(checker, tmp_path, suite("dali"), dali_typings.rglob("*.pyi"))


def test_shipped_stubs_are_clean_and_catch_just_the_mistakes(checker, tmp_path):
    configure(tmp_path)
    shipped = [path for face in ("fn", "ops", "dynamic") for path in (ROOT / "registry/opdex" / face).rglob("*.pyi")]
    assert_verdicts(checker, tmp_path, suite("opdex"), shipped)


def test_a_plugins_stubs_type_its_operators_and_keep_the_rest_of_opdex(checker, acme, tmp_path):
    assert run_opdex("stubs", acme, "-o", tmp_path / "typings").exit_code == 0
    configure(tmp_path, "typings")
    own = (path for path in (tmp_path / "typings").rglob("*.pyi") if "acme" in path.relative_to(tmp_path).parts)
    stubs = [tmp_path / "typings/opdex/__init__.pyi", *own]
    assert_verdicts(checker, tmp_path, {"user.py": program("acme_user", "opdex")}, stubs)


def test_stubtest_finds_the_shipped_stubs_true_to_the_runtime(tmp_path):
    require("mypy")
    configure(tmp_path)
    command = [sys.executable, "-m", "mypy.stubtest", "--concise", "--mypy-config-file", "mypy.ini"]
    run = subprocess.run(
        [*command, "opdex.fn", "opdex.ops", "opdex.dynamic"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
