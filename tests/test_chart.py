from xml.etree import ElementTree

from opdex_docgen.output.files import stale_diffs
from tools.chart import CHART, PAGE, chart_of

TABLE = """\
.. csv-table::
   :name: recipes

   Recipe, Times DALI, Spread
   "``a``, <b> & c", 2.0, 1.5 to 2.5
   Twice that, 4.0, 3.9 to 4.0
"""


def test_the_committed_chart_shows_the_figures_of_the_manual():
    assert list(stale_diffs({CHART: chart_of(PAGE.read_text())})) == [], "Run `make generate`."


def test_bars_are_as_long_as_their_ratios_and_labels_stay_text():
    rows = ElementTree.fromstring(chart_of(TABLE)).findall("{*}g")
    assert [row.find("{*}text").text for row in rows] == ["a, <b> & c", "Twice that"]
    assert [float(row.find("{*}rect").get("width")) for row in rows] == [200, 400]
