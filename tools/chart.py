"""Draw the manual's chart of speeds from the table beneath it: `python -m tools.chart`."""

import csv
import math
import re
from pathlib import Path

import jinja2

from opdex_docgen.output.files import write_if_changed

PAGE = Path(__file__).parent.parent / "docs" / "performance.rst"
CHART = PAGE.parent / "_static" / "speed.svg"

_TABLE = re.compile(r"^   :name: recipes\n\n((?:   .+\n)+)", re.MULTILINE)


def chart_of(page: str) -> str:
    """Return an SVG picture with a bar for each row of the table that is named `recipes`."""
    (table,) = _TABLE.findall(page)
    bars = [
        (row["Recipe"].replace("``", ""), float(row["Times DALI"]), *map(float, row["Spread"].split(" to ")))
        for row in csv.DictReader(table.splitlines(), skipinitialspace=True)
    ]
    template = Path(__file__).with_suffix(".svg.jinja").read_text()
    return jinja2.Template(template, autoescape=True, trim_blocks=True, keep_trailing_newline=True).render(
        bars=bars, longest=math.ceil(max(highest for *_, highest in bars))
    )


if __name__ == "__main__":
    write_if_changed(CHART, chart_of(PAGE.read_text()))
