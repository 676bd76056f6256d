"""A Sphinx extension that writes a project's own math as MathML, in place of MathJax from the network."""

from docutils import nodes
from docutils.utils.math import MathError, latex2mathml
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.typing import ExtensionMetadata
from sphinx.writers.html5 import HTML5Translator

_logger = logging.getLogger(__name__)


def _visit(translator: HTML5Translator, node: nodes.math | nodes.math_block) -> None:
    is_block = isinstance(node, nodes.math_block)
    tag = "div" if is_block else "span"
    try:
        content = latex2mathml.tex2mathml(node.astext(), as_block=is_block)
    except MathError as error:
        _logger.warning("The formula cannot be read: %s", error, location=node)
        content = translator.encode(node.astext())
    translator.body.append(f"{translator.starttag(node, tag, '')}{content}</{tag}>")
    raise nodes.SkipNode


def setup(app: Sphinx) -> ExtensionMetadata:
    # Sphinx takes the one renderer that is registered besides its own.
    app.add_html_math_renderer("mathml", (_visit, None), (_visit, None))
    return {"parallel_read_safe": True, "parallel_write_safe": True}
