"""What holds for every built-in operator: one way to compute, and a file of its name that is imported on demand."""

import subprocess
import sys

import pytest

from opdex.runtime.call.intrinsics import INTRINSICS
from opdex.runtime.io.feeding import ExternalOperator
from opdex.runtime.kernel.roles import SideEffectOperator
from opdex_docgen.sources import load_source

BUILT_IN = set(load_source("opdex.operators").declarations.values())


def printed_by(program):
    prelude = """
import sys
def imported():
    files = (name.removeprefix("opdex.operators.") for name in sys.modules if name.startswith("opdex.operators."))
    return sorted(name for name in files if "." in name and "._" not in f".{name}")
"""
    done = subprocess.run([sys.executable, "-c", prelude + program], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_every_operator_but_sources_of_data_and_those_with_side_effects_has_a_plan():
    others = {
        each.record.name
        for each in (*BUILT_IN, *INTRINSICS.declarations.values())
        if not all(kernel.plans for kernel in each.kernels.values())
        and not (each.record.kind == "reader" or issubclass(each.cls, ExternalOperator | SideEffectOperator))
    }
    # The join of branches gets other inputs in each step: those of the branches that have samples.
    assert others == {"_merge"}


def test_every_operator_is_declared_in_a_file_of_its_name():
    files = {each.record.name: each.site.module.rpartition(".")[2] for each in BUILT_IN}
    assert not {name: file for name, file in files.items() if file != name.rpartition(".")[2]}


@pytest.mark.parametrize(
    ("program", "files"),
    [
        ("from opdex import fn", []),
        ("from opdex import fn; fn.resize", ["images.resize"]),
        ("from opdex import ops; ops.CropMirrorNormalize", ["images.crop_mirror_normalize"]),
        ("from opdex import fn; fn.experimental.remap", ["experimental.dilate", "experimental.remap"]),
        ("from opdex.dynamic.random import uniform", ["random.beta", "random.uniform"]),
    ],
)
def test_a_look_up_imports_its_own_file_and_at_most_one_to_find_the_module(program, files):
    assert printed_by(f"{program}\nprint(imported())") == f"{files}\n"


DECLARING = """
from opdex.schema import Operator, Output
class Mine(Operator, name="one_hot"):
    "Take a name."
    result = Output("Anything.")
"""


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("print(fn.file_reader.__name__)", "file_reader"),
        ("print(dir(fn))", "'erase'"),
        ("from opdex.schema import REGISTRY; print(REGISTRY.modules())", "'reductions'"),
        ("fn.resze", "Did you mean 'resize'?"),
        (DECLARING, "operator 'one_hot' is already declared"),
    ],
)
def test_what_needs_every_operator_finds_those_that_were_not_imported(program, expected):
    assert expected in printed_by(f"from opdex import fn\n{program}").splitlines()[-1]


def test_an_operator_that_is_first_looked_up_while_a_registry_collects_stays_in_the_process():
    program = """
from opdex import fn
from opdex.schema import Registry
with Registry().collecting() as own:
    fn.flip
print(len(own), fn.flip.__name__)
"""
    assert printed_by(program) == "0 flip\n"
