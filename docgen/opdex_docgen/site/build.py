"""Bringing a site up to date."""

import hashlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from opdex.schema import OpdexError

from ..pictures import runnable
from .ownership import WORK_FOLDER
from .subject import Subject

if TYPE_CHECKING:
    from ..pictures.album import Album

_GENERATORS = ("guides", "markup", "pictures", "site", "sphinxext")

Progress = Callable[[str, int, int], None]
"""Is told the stage, and how many of how many pages it has done."""


class Built(NamedTuple):
    pages_written: int
    warnings: list[str]


class _State(msgspec.Struct):
    """What the last finished build was made by and from, and the size of each file that it left."""

    generator: str = ""
    subject: str = ""
    files: dict[str, int] = {}


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def _generator_digest() -> str:
    package = Path(__file__).parent.parent
    parts = [*package.glob("*.py"), *(path for name in _GENERATORS for path in (package / name).rglob("*.*"))]
    files = sorted(path for path in parts if path.suffix != ".pyc")
    stamps = [(path.name, path.stat().st_mtime_ns) for path in files]
    return _digest(stamps, [version(name) for name in ("opdex", "sphinx", "pydata-sphinx-theme", "docutils")])


def declaring_files(subject: Subject) -> list[Path]:
    declarations = subject.registry.declarations.values()
    return sorted({Path(path) for declaration in declarations for path in declaration.paths.values()})


def _album(subject: Subject, folder: Path) -> "Album | None":
    if not runnable(subject.registry):
        return None
    from ..pictures.album import album_of

    return album_of(subject.registry, folder / WORK_FOLDER / "pictures")


def _subject_digest(subject: Subject, album: "Album | None") -> str:
    code = [path.read_bytes() for path in declaring_files(subject) if path.is_file()]
    registry, pictures = subject.registry, album and album.figures
    return _digest(registry.library, list(registry), subject.title, subject.source_url, subject.changes, code, pictures)


def _read_state(path: Path) -> _State:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_State)
    except (FileNotFoundError, msgspec.DecodeError):
        return _State()


def _sizes(folder: Path, names: list[str]) -> dict[str, int]:
    return {name: (folder / name).stat().st_size for name in names if (folder / name).is_file()}


def build_site(subject: Subject, folder: Path, progress: Progress = lambda *_: None) -> Built:
    """Write the pages that are missing or stale, and remove those of operators that are gone."""
    if folder.exists() and not folder.is_dir():
        raise OpdexError(f"{folder} is a file. Give -o a folder.")
    state_path = folder / WORK_FOLDER / "state.json"
    album = _album(subject, folder)
    last, wanted = _read_state(state_path), _State(_generator_digest(), _subject_digest(subject, album))
    is_intact = last.generator == wanted.generator and _sizes(folder, list(last.files)) == last.files
    if is_intact and last.subject == wanted.subject:
        return Built(0, [])

    from .project import run_sphinx

    # Sphinx saves what it has read before it writes, so after an interrupted build it must start afresh.
    state_path.unlink(missing_ok=True)
    built, files = run_sphinx(subject, album, folder.resolve(), progress, afresh=not is_intact)
    wanted.files = _sizes(folder, files)
    state_path.write_bytes(msgspec.json.encode(wanted))
    return built
