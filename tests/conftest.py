import os

import pytest
from hypothesis import HealthCheck, settings

from opdex.schema import Registry
from opdex.schema.registry import OPDEX
from tests.support import shared_folder

settings.register_profile(
    "opdex", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("opdex")
os.environ.setdefault("JAX_PLATFORMS", "cpu")


@pytest.fixture
def registry():
    """An empty registry that receives the test's declarations."""
    with Registry(library=OPDEX).collecting() as collected:
        yield collected


@pytest.fixture(scope="session")
def test_data():
    return shared_folder("data")
