import textwrap

import pytest


@pytest.fixture
def versions(tmp_path):
    """Write two versions of a file of declarations: the text, and the text with some replacements."""

    def write(text, *replacements):
        old = new = textwrap.dedent(text)
        for before, after in zip(replacements[::2], replacements[1::2], strict=True):
            assert before in new
            new = new.replace(before, after)
        paths = []
        for folder, source in (("old", old), ("new", new)):
            (tmp_path / folder).mkdir(exist_ok=True)
            paths.append(tmp_path / folder / "acme.py")
            paths[-1].write_text(source)
        return paths

    return write
