"""The manual: a Sphinx project that uses opdex's extension as any other would."""

from importlib.metadata import version as installed_version

project = html_title = "opdex"
version = release = installed_version("opdex")

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_design",
    "opdex_docgen.sphinxext",
    "opdex_docgen.sphinxext.mathml",
    "opdex_docgen.sphinxext.command_line",
    "opdex_docgen.lint.manual",
    "opdex_docgen.guides",
    "opdex_docgen.pictures",
]

opdex_source = "opdex"
opdex_pages = "library"
opdex_title = "Built-in operators"

html_theme = "opdex"
html_theme_options = {"header_links_before_dropdown": 6}
html_sidebars = {"*": [], "library/**": ["opdex-operators.html"]}
html_copy_source = False
html_use_index = False
