import collections

import numpy as np
import pytest
from PIL import Image

from opdex.runtime.call.invocation import Invocation
from tests.runtime.cache.epochs import SAMPLES


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    """Small images of several sizes, in two classes."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for number in range(SAMPLES):
        (folder := tmp_path / "photos" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (20 + number, 40 - number, 3), np.uint8)).save(folder / f"{number}.jpg")


@pytest.fixture
def ran(monkeypatch):
    """How many samples each operator has run on. Fused ones count under the last one's name."""
    counts, run = collections.Counter(), Invocation.run

    def counted(self, inputs, size, *others):
        counts[self.record.name] += size
        return run(self, inputs, size, *others)

    monkeypatch.setattr(Invocation, "run", counted)
    return counts


@pytest.fixture(params=[None, "kept"], ids=["memory", "folder"])
def folder(request):
    return request.param
