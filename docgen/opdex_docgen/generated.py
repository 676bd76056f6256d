"""Writing generated files only where they changed, and reporting the stale ones."""

import difflib
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path

MAX_DIFF_LINES = 20


def _current(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def write_if_changed(path: Path, content: str | bytes) -> bool:
    """Write a file unless it has this content already, so that its time stamp means something."""
    data = content.encode() if isinstance(content, str) else content
    if _current(path) == data:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return True


def stale_diffs(files: Mapping[Path, str]) -> Iterator[str]:
    """Yield a short diff for each file that is missing or differs from its wanted text."""
    for path, wanted in files.items():
        current = _current(path)
        if current is None:
            yield f"{path} is missing."
        elif current != wanted.encode():
            old = current.decode(errors="replace").splitlines()
            lines = difflib.unified_diff(old, wanted.splitlines(), str(path), "generated", n=1, lineterm="")
            yield "\n".join((f"{path} is stale.", *itertools.islice(lines, MAX_DIFF_LINES)))
