"""What the examples in operators' docs have at hand: a few names, and small sample files."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SAMPLES = Path(__file__).with_name("samples")
"""Sample files of each format. Examples name them relative to this folder, as in `file_root="arrays"`."""


def scope() -> dict[str, Any]:
    """Return the names that every example may use."""
    import numpy as np

    import opdex

    return {"opdex": opdex, "np": np} | {name: getattr(opdex, name) for name in ("fn", "ops", "dynamic", "types")}


@contextlib.contextmanager
def sample_folder() -> Iterator[Path]:
    """Work in a scratch copy of the sample files, where an example may write too."""
    with tempfile.TemporaryDirectory(prefix="opdex-") as scratch:
        shutil.copytree(SAMPLES, scratch, dirs_exist_ok=True)
        with contextlib.chdir(scratch):
            yield Path(scratch)
