"""Every GPU kernel against its CPU twin, on the cases of tools/cases."""

import os

import pytest

from opdex.runtime import MissingDependencyError
from tests.gpu.twins import twin_differences
from tools.cases.subject import operators

# A case may need a kernel variant of its own, which takes half a second to compile.
CASES = 2 if "OPDEX_SANITIZER" in os.environ else 5 * int(os.environ.get("OPDEX_ROUNDS", 1))
# A source's callback is used up by the first device, and a cache needs a reader before it.
LEFT_OUT = ("external_source", "cache")
RECORDS = [record for record in operators() if "cpu" in record.devices and record.name not in LEFT_OUT]


@pytest.mark.parametrize(
    ("name", "device"), [(record.name, device) for record in RECORDS for device in record.devices if device != "cpu"]
)
def test_operator_equals_its_twin(name, device):
    try:
        assert twin_differences(name, device, CASES) == []
    except MissingDependencyError as error:
        pytest.skip(str(error))
