"""The reStructuredText of a guide."""

from . import figures
from .overview import Overview
from .rendering import render


def guide_text(name: str) -> str:
    return render(f"{name}.rst.jinja", plan=Overview, figures=figures)
