import re

from opdex.schema import Deprecated
from opdex.schema.values import ValueType


def test_every_operator_is_there_once_under_its_domain(onnx):
    from onnx.defs import get_all_schemas_with_history

    assert len(onnx) == len({(schema.domain, schema.name) for schema in get_all_schemas_with_history()})
    assert "Conv" in onnx and "ai.onnx.ml.TreeEnsemble" in onnx and "TreeEnsemble" not in onnx


def test_an_operator_that_came_back_is_not_deprecated(onnx):
    operator = onnx["GroupNormalization"]
    assert operator.deprecated is None
    assert [(step.version, step.deprecated) for step in operator.history] == [("18", True), ("21", False)]


def test_a_deprecation_names_its_replacement_in_the_same_domain(onnx):
    assert onnx["Scatter"].deprecated == Deprecated("11", "ScatterElements")
    assert onnx["ai.onnx.ml.TreeEnsembleRegressor"].deprecated.replacement == "ai.onnx.ml.TreeEnsemble"


def test_history_says_what_each_version_changed(onnx):
    notes = {step.version: step.doc for step in onnx["Split"].history}
    assert onnx["Split"].since == "1"
    assert notes["18"] == "New argument `num_outputs`."
    assert "now also stands for `bfloat16`" in notes["13"]


def test_defaults_are_plain_values(onnx):
    assert onnx["LayerNormalization"].argument("epsilon").default == 1e-05
    assert onnx["Conv"].argument("auto_pad").default == "NOTSET"
    assert onnx["RNN"].argument("activations").default == ("Tanh", "Tanh")
    assert onnx["Conv"].argument("pads").default is None
    assert onnx["Conv"].argument("pads").type == ValueType("list", (ValueType("int"),))
    assert onnx["Cast"].argument("to").required


def test_fields_carry_their_type_constraint_and_arity(onnx):
    pool = onnx["MaxPool"]
    assert pool.inputs[0].type_name == "T" and {"float32", "float64"} <= set(pool.inputs[0].dtypes)
    assert [variable.name for variable in pool.type_variables] == ["T", "I"]
    assert [output.optional for output in pool.outputs] == [False, True]
    assert onnx["Split"].outputs[0].variadic and onnx["Concat"].inputs[0].variadic
    assert "seq(float32)" in onnx["SequenceAt"].inputs[0].dtypes


def test_docs_are_markdown_with_no_link_to_a_file_that_is_not_there(onnx):
    assert "](https://github.com/onnx/onnx/blob/v" in onnx["Add"].doc
    for operator in onnx:
        assert operator.markup == "markdown" and not operator.doc.startswith(" ")
        for field in (operator, *operator.inputs, *operator.outputs, *operator.arguments):
            assert not re.search(r"\]\((?!https://)[^)]*\.md", field.doc)


def test_a_location_is_relative_to_the_repository(onnx):
    assert onnx["Conv"].location.file == "onnx/defs/nn/defs.cc"
