"""Declaring an operator where there is no source file, and doing it again."""

import sys
import textwrap

import pytest

from tests.environments import Environment
from tests.support import require

DECLARATION = '''
class {name}(Operator, name="demo.scale"):
    """Multiply the values."""
    data = Input("Any values.", shape="...")
    factor: int = arg("What to multiply by.", default={default})
    scaled = Output("The products.", shape="...")
'''
KERNEL = """
@{name}.kernel("cpu")
def scale(op, data):
    return {result}
"""
SHOW = """
def show():
    with opdex.Pipeline(batch_size=1) as pipe:
        data = fn.external_source([[1]])
        pipe.set_outputs(fn.demo.scale(data), ops.demo.Scale()(data))
    print("got", dynamic.demo.scale(1).tolist(), *(batch.tolist()[0] for batch in pipe.run()))
"""


def cell(template, **values):
    return template.format(**{"name": "Scale", "default": 2, "result": "data * op.factor"} | values)


CELLS = [
    "import opdex\nfrom opdex import dynamic, fn, ops\nfrom opdex.schema import Input, Operator, Output, arg",
    SHOW,
    *[cell(DECLARATION) + cell(KERNEL), "show()"] * 2,
    *[cell(KERNEL, result="data * op.factor + 10"), "show()"] * 2,
    cell(DECLARATION, default=3),
    "show()",
    cell(KERNEL),
    "show()",
    cell(DECLARATION, default="'many'"),
    "show()",
    cell(DECLARATION, name="Renamed", default=4) + cell(KERNEL, name="Renamed"),
    "show()",
    "def declare(number):" + textwrap.indent(cell(DECLARATION, default="number") + cell(KERNEL), "    "),
    "declare(5); declare(6); show()",
    "print('doc', 'What to multiply by.' in fn.demo.scale.__doc__)",
]


def assert_each_change_took_effect(done):
    results = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("got ")]
    assert results == [[str(value)] * 3 for value in (2, 2, 12, 12, 3, 3, 4, 6)], done.stdout + done.stderr
    assert "doc True" in done.stdout
    printed = done.stdout + done.stderr
    assert printed.count("Traceback (most recent call last)") == 2, printed
    assert "kernel" in printed
    assert "'many'" in printed


def test_an_operator_can_be_declared_again_at_the_prompt(tmp_path):
    # At the prompt, an empty line ends a statement.
    typed = "\n\n".join(CELLS).replace("\n\n    @", "\n    @") + "\n"
    assert_each_change_took_effect(Environment(tmp_path / "env").run([sys.executable, "-i"], input=typed))


@pytest.mark.parametrize("names", [{}, {"__file__": "script.py"}], ids=["plain", "editor that sets __file__"])
def test_a_notebooks_cells_can_be_run_again(tmp_path, names):
    require("IPython")
    program = f"""
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance(colors="nocolor")
shell.push({names!r})
for cell in {CELLS!r}:
    shell.run_cell(cell, store_history=True)
"""
    done = Environment(tmp_path / "env").run([sys.executable, "-c", program], IPYTHONDIR=str(tmp_path))
    assert_each_change_took_effect(done)


def test_a_script_may_not_declare_one_name_twice(tmp_path):
    (tmp_path / "script.py").write_text(CELLS[0] + cell(DECLARATION) + cell(DECLARATION, name="Other"))
    done = Environment(tmp_path / "env").run([sys.executable, "script.py"], status=1)
    assert "'demo.scale' is already declared" in done.stderr
