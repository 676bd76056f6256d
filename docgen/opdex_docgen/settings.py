"""The `[tool.opdex]` table of the nearest pyproject.toml."""

import tomllib
from pathlib import Path
from typing import Any

from opdex.schema import OpdexError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise OpdexError(f"{path} is not valid TOML in UTF-8: {error}") from error


def find_settings() -> tuple[Path | None, dict[str, Any]]:
    """Return the nearest pyproject.toml that has the table, from the working directory upwards, and the table."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = folder / "pyproject.toml"
        if path.is_file() and (table := read_toml(path).get("tool", {}).get("opdex")) is not None:
            return path, table
    return None, {}
