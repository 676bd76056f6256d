"""Plugins are loaded once in a process, so each test has processes of its own."""

import json

import pytest

from tests.environments import Environment


def declaring(*names):
    classes = (
        f'''
class Op{number}(Operator, name="{name}"):
    """Double the values."""
    data = Input("Any values.", shape="...")
    doubled = Output("Twice the values.", shape="...")

Op{number}.kernel("cpu")(lambda op, data: data * 2)
'''
        for number, name in enumerate(names)
    )
    return "from opdex.schema import Input, Operator, Output\n" + "".join(classes)


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "env").inherit()


def look_up(environment, *names, first=""):
    """Return what each name in `dynamic` makes of 1, or its error; and the warnings."""
    done = environment.run_python(
        f"""
        {first}
        from opdex import dynamic
        for name in {names}:
            try:
                print(eval(f"dynamic.{{name}}")([1]).tolist())
            except Exception as error:
                print(type(error).__name__, error)
        """
    )
    return done.stdout.splitlines(), done.stderr


def test_built_in_operators_load_no_plugin(environment):
    environment.add_plugin("acme", declaring("acme.double"))
    done = environment.run_python(
        """
        import importlib.util, pickle, sys
        from opdex import Pipeline, dynamic, fn, ops
        from opdex.fn.readers import file

        importlib.util.find_spec("opdex.dynamic.pytorch.nodes")
        dynamic.one_hot([0], num_classes=1), ops.readers.File, pickle.loads(pickle.dumps(file)), hasattr(fn, "_x")
        with Pipeline(batch_size=1) as pipe:
            pipe.set_outputs(fn.one_hot(fn.external_source([[0]]), num_classes=1))
        pipe.run()
        print("acme" in sys.modules, "acme" in dir(fn), "acme" in sys.modules)
        """
    )
    assert done.stdout == "False True True\n"


@pytest.mark.parametrize("first", ["", "import acme", "import other", "from opdex.fn.acme import double"])
def test_a_plugin_may_use_the_apis_and_other_plugins_while_it_is_imported(environment, first):
    uses = "from opdex import fn\nfn.one_hot, fn.other.double, dir(fn)\n"
    environment.add_plugin("acme", uses + declaring("acme.double") + "fn.acme.double\n")
    environment.add_plugin("other", declaring("other.double", "readers.other"))
    assert look_up(environment, "acme.double", "other.double", "readers.other", first=first) == (["[2]"] * 3, "")


BROKEN = {
    "raising": (declaring("raising.half") + "raise RuntimeError('no\\nlicence')", "RuntimeError: no licence"),
    "exiting": ("import sys; sys.exit(3)", "SystemExit: 3"),
    "missing": (None, "ModuleNotFoundError: No module named 'missing'"),
    "needy": ("import absent", "ModuleNotFoundError: No module named 'absent'"),
    "garbled": ("def", "SyntaxError"),
    "usurping": (declaring("one_hot"), "NameTakenError"),
    "nested": ("from opdex import fn; dir(fn); 1 / 0", "ZeroDivisionError"),
}


@pytest.fixture
def with_broken_plugins(environment):
    for name, (text, _) in BROKEN.items():
        environment.add_plugin(name, text)
    environment.add_plugin("sound", declaring("sound.double"))
    return environment


def assert_each_is_reported_once(text):
    for name, (_, cause) in BROKEN.items():
        assert text.count(f"The plugin {name!r} is left out: {cause}") == 1, text


def test_broken_plugins_are_reported_by_name_and_leave_nothing_behind(with_broken_plugins):
    (sound, half), warnings = look_up(with_broken_plugins, "sound.double", "raising.half")
    assert sound == "[2]"
    assert half.startswith("AttributeError")
    assert_each_is_reported_once(half)
    assert_each_is_reported_once(warnings)
    assert "exiting.py:1: PluginWarning" in warnings


def test_commands_go_on_without_broken_plugins(with_broken_plugins):
    done = with_broken_plugins.run("opdex export")
    names = {operator["name"] for operator in json.loads(done.stdout)["operators"]}
    assert ({"sound.double", "one_hot"} <= names, "raising.half" in names) == (True, False)
    assert_each_is_reported_once(done.stderr)
    assert "sound.double" in with_broken_plugins.run("opdex table operations sound").stdout
    assert "RuntimeError: no licence" in with_broken_plugins.run("opdex lint raising", status=2).stderr.splitlines()[-1]


def test_what_a_broken_plugin_imported_stays_for_the_others(environment):
    environment.add_plugin("broken", "import common, sound; 1 / 0")
    environment.add_plugin("sound", "import common\n" + declaring("sound.double"))
    environment.add_module("common", declaring("common.double"))
    environment.add_module("suite.__init__", declaring("suite.shared"))
    environment.add_plugin("suite_bad", declaring("suite.bad") + "1 / 0", module="suite.bad")
    environment.add_plugin("suite_good", declaring("suite.good"), module="suite.good")
    environment.add_plugin("inside", None, module="opdex.absent")
    names = "sound.double", "common.double", "suite.shared", "suite.good", "suite.bad", "one_hot"
    (*sound, bad, built_in), _ = look_up(environment, *names)
    assert sound == ["[2]"] * 4
    assert "unknown operator" in bad
    assert "num_classes" in built_in


def test_warnings_as_errors_cost_no_sound_plugin_its_place(with_broken_plugins):
    first = "import warnings; warnings.simplefilter('error')"
    (warning, sound), _ = look_up(with_broken_plugins, "sound.double", "sound.double", first=first)
    assert (warning.split()[0], sound) == ("PluginWarning", "[2]")


@pytest.mark.parametrize("claim", ["shared.double", "shared.double.more"])
def test_plugins_that_claim_one_name_are_an_error_and_none_gets_it(environment, claim):
    environment.add_plugin("first", declaring("shared.double"))
    environment.add_plugin("second", declaring(claim))
    environment.add_plugin("sound", declaring("sound.double"))
    environment.add_plugin("third", declaring("shared.double"))
    (sound, *errors), _ = look_up(environment, "sound.double", "shared.double", "shared.double")
    assert sound == "[2]"
    errors.append(environment.run_python("import opdex.fn.shared", status=1).stderr.splitlines()[-1])
    errors.append(environment.run("opdex table operations", status=2).stderr.splitlines()[-1])
    for error in errors:
        assert "The plugins 'first' and 'second' claim one name" in error
        assert "The plugins 'first' and 'third' claim one name" in error


def test_a_clash_names_a_plugin_that_was_imported_directly(environment):
    for name in ("first", "second"):
        environment.add_plugin(name, declaring("shared.double"))
    (error,), _ = look_up(environment, "absent", first="import second")
    assert "The plugins 'second' and 'first' claim one name" in error


def test_threads_all_wait_for_a_slow_plugin(environment):
    environment.add_plugin("broken", "1 / 0")
    environment.add_plugin("slow", "import time; time.sleep(0.2)\n" + declaring("slow.double"))
    done = environment.run_python(
        """
        from concurrent.futures import ThreadPoolExecutor
        from opdex import dynamic

        print(list(ThreadPoolExecutor(4).map(lambda number: dynamic.slow.double(number).tolist(), range(4))))
        """
    )
    assert (done.stdout, done.stderr.count("'broken' is left out")) == ("[0, 2, 4, 6]\n", 1)
