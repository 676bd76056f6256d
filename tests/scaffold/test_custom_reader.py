"""A plugin's reader, which says only how long it is and what sample i is."""

import json

import pytest

from tests.environments import Environment
from tests.support import require

PLUGIN = '''
import numpy as np
from opdex.schema import Output, Reader, arg

class Squares(Reader, name="acme.squares", since="0.1"):
    """Count the squares of the first numbers.

    >>> [square.tolist() for (square,) in dynamic.acme.Squares(count=3).next_epoch()]
    [0, 1, 4]
    """

    count: int = arg("How many squares there are.", unit="samples")
    square = Output("The sample's index times itself.", dtype="int64", shape="")

class Items:
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return np.int64(index * index)

Squares.kernel("cpu")(lambda op: Items(op.count))
'''
TRAINING = """
import json
from opdex import fn, ops, pipeline_def
from opdex.plugin.pytorch import GenericIterator

@pipeline_def(batch_size=2)
def squares(**options):
    return fn.acme.squares(count=11, name="train", **options), ops.acme.Squares(count=11, **options)()

def loader(**options):
    return GenericIterator(squares(**options), ["x", "y"], reader_name="train")

def epoch(loader):
    return [value for (batch,) in loader for value in batch["x"].tolist()]

shards = [loader(num_shards=3, shard_id=shard_id, random_shuffle=True) for shard_id in range(3)]
stopped, resumed = loader(random_shuffle=True, seed=5), loader(random_shuffle=True, seed=6)
first = next(stopped)[0]["x"].tolist()
resumed.load_state_dict(json.loads(json.dumps(stopped.state_dict())))
print(json.dumps({
    "steps": [len(shard) for shard in shards],
    "epochs": [[value for shard in shards for value in epoch(shard)] for _ in range(2)],
    "resumed": first + epoch(resumed),
    "whole": epoch(loader(random_shuffle=True, seed=5)),
}))
"""


@pytest.fixture
def environment(tmp_path):
    environment = Environment(tmp_path / "env").inherit()
    environment.add_plugin("acme", PLUGIN)
    return environment


def test_it_is_sharded_shuffled_and_resumed_under_its_reader_name(environment):
    require("torch")
    seen = json.loads(environment.run_python(TRAINING).stdout)
    squares = [number**2 for number in range(11)]
    first, second = seen["epochs"]
    assert seen["steps"] == [2, 2, 2]
    assert sorted(first) == sorted(second) == sorted(seen["whole"]) == squares
    assert len({tuple(order) for order in (first, second, seen["whole"], squares)}) == 4
    assert seen["resumed"] == seen["whole"]


def test_it_has_its_place_in_both_guides(environment, tmp_path):
    environment.run("opdex verify acme && opdex docs acme -o site")
    for guide in ("reader_name", "sharding"):
        article = (tmp_path / "site" / "guides" / f"{guide}.html").read_text().partition("<article")[2]
        assert "operators/acme.squares.html" in article.partition("</article>")[0]
    assert "shard_id" in (tmp_path / "site" / "operators" / "acme.squares.html").read_text()
