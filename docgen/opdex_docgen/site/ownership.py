"""Which files of an output folder are opdex's. Only those are ever overwritten or removed."""

import html
from collections.abc import Iterable
from pathlib import Path

from opdex.schema import OpdexError

WORK_FOLDER = ".opdex"
_HEAD_BYTES = 2048


def page_mark(page: str) -> str:
    """Return the tag that marks a page as generated. It holds the page's name, so a user's copy of it is theirs."""
    return f'<meta name="opdex-page" content="{html.escape(page)}"/>'


def _is_own_page(folder: Path, page: str) -> bool:
    path = folder / f"{page}.html"
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return page_mark(page).encode() in file.read(_HEAD_BYTES)


def refuse_to_overwrite(folder: Path, pages: Iterable[str], assets: Iterable[str]) -> None:
    """Raise if writing these pages, or into a folder that holds no site yet these assets, would destroy a file."""
    paths = [folder / f"{page}.html" for page in pages if not _is_own_page(folder, page)]
    claim = folder / WORK_FOLDER / ".gitignore"
    if not claim.exists() and not _is_own_page(folder, "index"):
        paths += [folder / asset for asset in assets]
    for path in paths:
        if path.exists() or path.is_symlink():
            raise OpdexError(
                f"{path} was not written by opdex, and would be overwritten. Move it, or choose another -o."
            )
    claim.write_text("*\n")


def remove_other_pages(folder: Path, pages: set[str]) -> None:
    """Remove the generated pages that are not among these, and the folders that this leaves empty."""
    for path in list(folder.rglob("*.html")):
        page = path.relative_to(folder).as_posix().removesuffix(".html")
        if page not in pages and _is_own_page(folder, page):
            path.unlink()
            if not any(path.parent.iterdir()):
                path.parent.rmdir()
