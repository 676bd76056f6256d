import re

import pytest

from opdex.runtime.native.paths import source_dir
from tests.native.nvrtc import compile_cuda, variants

CASES = [
    pytest.param(path, variant, id="-".join((path.stem, *map(str, variant.values()))))
    for path in sorted((source_dir() / "cuda").rglob("*.cu"))
    for variant in variants(path)
]


def test_the_sources_are_found():
    assert any(case.id.startswith("one_hot") for case in CASES)


@pytest.mark.parametrize(("path", "variant"), CASES)
def test_every_kernel_compiles_under_its_plain_name(path, variant):
    entries = re.findall(r"\.entry (\w+)", compile_cuda(path, variant))
    assert entries
    assert not [name for name in entries if name.startswith("_Z")], 'a kernel must be extern "C"'
