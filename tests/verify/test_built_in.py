import pytest

from opdex import _native
from opdex_docgen.sources import load_source
from opdex_docgen.verify import verifiable, verify_operator
from tests.support import missing, run_opdex

BUILT_IN = load_source("opdex")


@pytest.mark.parametrize("name", verifiable(BUILT_IN))
def test_a_built_in_operator_does_what_its_docs_say(name):
    result = verify_operator(BUILT_IN, name)
    assert [finding.text for finding in result.findings] == []
    if result.status == "skipped":
        reason = result.skipped[0].reason
        # CI has every extra, but no GPU.
        (pytest.skip if "GPU" in reason else missing)(reason)


def test_made_up_inputs_never_make_an_operator_allocate_gigabytes(monkeypatch):
    sizes = []
    monkeypatch.setattr(
        _native.core, "recycled_bytes", lambda size, _: sizes.append(size) or bytearray(min(size, 2**28))
    )
    assert run_opdex("verify", "opdex.operators", "-k", "resize").exit_code == 0
    assert 0 < max(sizes) <= 2**27
