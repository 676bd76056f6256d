"""Every registered operator gives the same results through fn, ops and dynamic, on the calls that its examples make."""

import doctest
import functools

import numpy as np
import pytest

import opdex
from opdex import Batch, examples, fn
from opdex.catalog import complete_registry
from opdex.runtime import MissingDependencyError
from opdex.runtime.call import observe
from opdex.runtime.sampling import keys
from tests.runtime.demo import pipeline_of
from tests.support import missing, require

REGISTRY = complete_registry()
# A recorded call holds neither what feed_input gave, nor the reader that a cache needs.
NOT_REPLAYED = {"experimental.inputs.video", "cache"}
SEED = 11


class SameDraws(opdex.dynamic.random.RNG):
    """Gives the key that `seed=SEED` gives in a pipeline's first epoch."""

    def __call__(self):
        return keys.derive(SEED, 0)


def calls_in_examples(record):
    code = "\n".join(example.code for example in record.examples)
    if "torch" in code:
        require("torch")
    test = doctest.DocTestParser().get_doctest(code, examples.scope(), record.name, None, 0)
    with observe.recording() as calls:
        try:
            for example in test.examples:
                if example.exc_msg is None:
                    exec(example.source, test.globs)
        except MissingDependencyError as error:
            missing(str(error))
        test.globs.clear()
    return list({repr(call.arguments): call for call in calls if call.operator == record.name}.values())


def each_of(result):
    return tuple(result.values()) if isinstance(result, dict) else result if isinstance(result, tuple) else (result,)


def outputs_through(api, record, call):
    bound = functools.reduce(getattr, record.binding(api).name.split("."), getattr(opdex, api))
    size = len(call.outputs[0])
    arguments = {name: value for name, value in call.arguments.items() if name not in ("seed", "batch_size")}
    varying = {name: arguments.pop(name) for name in list(arguments) if isinstance(arguments[name], Batch)}
    if record.kind == "random":
        arguments |= {"rng": SameDraws()} if api == "dynamic" else {"seed": SEED}
    if record.kind == "reader":
        arguments["seed"] = SEED
    if api == "dynamic":
        inputs = [Batch.from_samples(batch.samples, batch.layout) for batch in call.inputs]
        if record.kind == "reader":
            result = bound(**arguments)(batch_size=size, **varying)
        else:
            result = bound(*inputs, batch_size=size, **arguments, **varying)
        return each_of(result)
    inputs = [fn.external_source([batch]) for batch in call.inputs]
    varying = {name: fn.external_source([batch]) for name, batch in varying.items()}
    result = bound(*inputs, **arguments, **varying) if api == "fn" else bound(**arguments)(*inputs, **varying)
    return pipeline_of(*each_of(result), batch_size=size).run()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", [record.name for record in REGISTRY if record.name not in NOT_REPLAYED])
def test_the_three_apis_agree(name):
    record = REGISTRY[name]
    original = REGISTRY[record.alias_of or name]
    with examples.sample_folder():
        calls = calls_in_examples(original)
        assert calls, "no example calls the operator"
        for call in calls:
            expected = outputs_through("fn", original, call)
            for binding in record.bindings:
                for ours, wanted in zip(outputs_through(binding.api, record, call), expected, strict=True):
                    assert (ours.dtype, ours.layout, ours.shape) == (wanted.dtype, wanted.layout, wanted.shape)
                    for sample, wanted_sample in zip(ours.samples, wanted.samples, strict=True):
                        np.testing.assert_array_equal(sample, wanted_sample)
