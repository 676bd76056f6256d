import random

import pytest

from tests.support import require_program
from tools.fuzz.datasets import DATASETS
from tools.fuzz.mutation import mutants
from tools.fuzz.parsers import PARSERS

TARGETS = PARSERS | DATASETS


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    require_program("c++")
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_inputs_are_parsed_or_refused_without_a_fault(name, scratch):
    target = TARGETS[name]
    inputs = list(mutants(random.Random(0), target.seeds, target.words, 300 if name in DATASETS else 2000))
    assert 0 < target.run(inputs, scratch) < len(inputs)
