"""Small registries, and the checks that every built site must pass."""

import contextlib
import html.parser
import json
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

from opdex.schema import OperatorRecord, Registry, to_json
from opdex.schema.records import Binding
from opdex.schema.registry import OPDEX
from tests.support import require, require_program, run_opdex

DECLARATIONS = '''
from typing import Literal

from opdex.schema import Alias, Deprecated, Input, Operator, Output, arg

TOKEN = "not for the site"


class Threshold(Operator, name="demo.threshold", since="0.1", aliases=[Alias("thresh", Deprecated("0.2"))]):
    """Mark the pixels that are brighter than `level`.

    The share is :math:`\\\\frac{a}{b}`. See `invert`, :opdex:arg:`invert.top` and :class:`elsewhere.Thing`.

    >>> dynamic.demo.threshold([[10, 200]], level=128).tolist()
    [[False, True]]
    """

    image = Input("Gray image.", dtype="uint8", shape="F? H W")
    level: int = arg("Lowest value that is bright.", default=128, tensor=True, formerly="lvl", range=(0, 255))
    mode: Literal["above", "below"] = arg("Which side to mark.", default="above")
    with_count: bool = arg("Also count the pixels.", default=False)
    mask = Output("True where the pixel is bright.", dtype="bool", shape="F? H W")
    count = Output("Number of bright pixels.", dtype="int64", shape="", when="with_count")


@Threshold.kernel("cpu")
def threshold(op, image):
    return image >= op.level


class Invert(Operator, name="invert"):
    """Turn light into dark."""

    image = Input("Gray image.")
    top: int = arg("The value of white.", default=255)
    inverted = Output("The negative.")


class Secret(Operator, name="internal.secret_operator", hidden=True):
    """Do what nobody should see."""

    nothing = Output("Nothing.")
'''


def record(name, doc="Does a thing.", **fields):
    blank = {"devices": ("cpu",), "inputs": (), "outputs": (), "arguments": (), "deprecated": None, "hidden": False}
    return OperatorRecord(name=name, doc=doc, **blank | {"bindings": (Binding("fn", name),)} | fields)


def export(path, *operators, library=OPDEX):
    path.write_text(to_json(Registry(operators, library)), encoding="utf-8")
    return path


def build(source, folder, *options):
    result = run_opdex("docs", source, "-o", folder, *options)
    assert result.exit_code == 0, result.output
    return result


def article(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser").select_one("article, div.body")


def words(element):
    return " ".join(element.get_text().split())


class _Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.ids, self.links, self.loads = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        for name, value in attrs:
            if name == "id":
                self.ids.append(value)
            elif name in ("href", "src", "action"):
                (self.links if tag == "a" else self.loads).append(value)


def link_faults(site):
    """Return each dead link, dead or doubled anchor, and thing loaded from the network, in pages and the sidebar."""
    site = site.resolve()
    pages = {path: _Page(path) for path in site.rglob("*.html") if "_static" not in path.parts}
    faults = [f"{path}: an id is there twice" for path, page in pages.items() if len(set(page.ids)) < len(page.ids)]
    for path, page in pages.items():
        faults += [f"{path} loads {address}" for address in page.loads if urlsplit(address).netloc]
        for address in {*page.links, *page.loads}:
            url = urlsplit(address)
            if url.scheme in ("http", "https", "ftp", "mailto"):
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            if url.scheme or not target.is_file() or (url.fragment and unquote(url.fragment) not in pages[target].ids):
                faults.append(f"{path}: dead link {address}")
    for tree in site.glob("_static/opdex-operators.js"):
        addresses = map(json.loads, re.findall(r'"address":("[^"]*")', tree.read_text()))
        faults += [f"sidebar: dead link {each}" for each in addresses if not (site / unquote(each)).is_file()]
    return faults


@contextlib.contextmanager
def chromium():
    program = require_program("chromium")
    with require("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@contextlib.contextmanager
def visiting(browser, path: Path, suffix="", **options):
    """Open a page from disk. It may raise no error, and ask the network for nothing."""
    faults = []
    with browser.new_context(**options) as context:
        context.route(re.compile("^https?:"), lambda route: (faults.append(route.request.url), route.abort()))
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.goto(path.as_uri() + suffix)
        yield page
    assert faults == []
