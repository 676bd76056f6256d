"""What a rule is: a function that yields faults, with a code, a name and its own docs."""

import inspect
import itertools
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from .corpus import Corpus, Passage
from .text import Text

MAX_PER_TEXT = 50


class Fault(NamedTuple):
    passage: Passage
    subject: str
    """The offending words. With the rule and the place, they identify the fault in a baseline."""
    message: str


Check = Callable[[Corpus], Iterable[Fault]]


class Rule(NamedTuple):
    code: str
    name: str
    summary: str
    explanation: str
    """Why it matters and how it is judged, in reStructuredText."""
    bad: str
    good: str
    language: str
    check: Check


def rule(code: str, *, bad: str, good: str, language: str = "python") -> Callable[[Check], Rule]:
    """Make a rule that is named after a function and documented by its docstring. `good` mends the example `bad`."""

    def make(check: Check) -> Rule:
        summary, _, explanation = (inspect.getdoc(check) or "").partition("\n\n")
        examples = (textwrap.dedent(example).strip() for example in (bad, good))
        return Rule(
            code,
            check.__name__.replace("_", "-"),
            summary,
            explanation,
            next(examples),
            next(examples),
            language,
            check,
        )

    return make


def in_each_text(corpus: Corpus, faults_of: Callable[[Text], Iterable[tuple[str, str]]]) -> Iterator[Fault]:
    """Look at each different text once, and yield its (subject, message) pairs for every passage that has it."""
    for text, passages in corpus.sharing.items():
        for subject, message in itertools.islice(faults_of(text), MAX_PER_TEXT):
            yield from (Fault(passage, subject, message) for passage in passages)
