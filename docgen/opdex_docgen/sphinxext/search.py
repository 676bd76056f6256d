"""Search, for the opdex theme: an operator is found by each word of its name."""

import functools
import re

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.search.en import SearchEnglish

_WORD_OF_A_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


class _English(SearchEnglish):
    def __init__(self, options: dict[str, str]) -> None:
        super().__init__(options)
        # Sphinx stems each word again on every page, in pure Python, which would take a fifth of a build.
        self.stemmer.stemWord = functools.cache(self.stemmer.stemWord)

    def split(self, input: str) -> list[str]:
        return [part for word in super().split(input) for part in _with_parts(word)]


@functools.cache
def _with_parts(word: str) -> tuple[str, ...]:
    parts = _WORD_OF_A_NAME.findall(word) if word.isascii() else []
    return (word, *(part for part in parts if len(part) > 1)) if len(parts) > 1 else (word,)


def set_language(app: Sphinx, config: Config) -> None:
    if config.html_theme == "opdex":
        app.add_search_language(_English)
