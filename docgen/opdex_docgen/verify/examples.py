"""Running an operator's examples as doctests."""

import contextlib
import doctest
import re
import traceback
import warnings
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import NamedTuple

from opdex import examples
from opdex.runtime import MissingDependencyError
from opdex.schema import OperatorRecord, Registry

MAX_SHOWN = 400

_last_reachable: list[tuple[Registry, Registry, tuple[int, int]]] = []


class Mishap(NamedTuple):
    """A statement that failed, or that could not run here."""

    line: int
    source: str
    message: str
    is_skip: bool = False


class _Runner(doctest.DocTestRunner):
    def __init__(self) -> None:
        super().__init__(verbose=False, optionflags=doctest.FAIL_FAST)
        self.mishaps: list[Mishap] = []

    def note(self, test: doctest.DocTest, example: doctest.Example, message: str, *, is_skip: bool = False) -> None:
        line = (test.lineno or 0) + example.lineno
        self.mishaps.append(Mishap(line, example.source.strip().partition("\n")[0], message, is_skip))

    def report_failure(
        self, out: Callable[[str], object], test: doctest.DocTest, example: doctest.Example, got: str
    ) -> None:
        want = example.want
        if example.exc_msg and got.startswith("Traceback"):
            want, got = (
                example.exc_msg,
                re.split(r"\n(?=\S)", got.rpartition("(most recent call last):")[2], maxsplit=1)[-1],
            )
        if missing := re.match(rf"[\w.]*{MissingDependencyError.__name__}: (.*)", got):
            self.note(test, example, missing[1], is_skip=True)
        else:
            self.note(test, example, f"should give {_shown(want)}, but gives {_shown(got)}")

    def report_unexpected_exception(
        self,
        out: Callable[[str], object],
        test: doctest.DocTest,
        example: doctest.Example,
        exc_info: tuple[type[BaseException], BaseException, TracebackType],
    ) -> None:
        error = exc_info[1]
        if isinstance(error, MissingDependencyError):
            self.note(test, example, str(error), is_skip=True)
        elif isinstance(error, NameError) and any(mishap.is_skip for mishap in self.mishaps):
            self.note(test, example, "it builds on an example that was skipped.", is_skip=True)
        else:
            self.note(test, example, f"raises {traceback.format_exception_only(error)[-1].strip()[:MAX_SHOWN]}")


def _shown(output: str) -> str:
    text = output.removesuffix("\n")
    return repr(text[:MAX_SHOWN] + "..." * (len(text) > MAX_SHOWN)) if text else "nothing"


def _reachable(registry: Registry) -> Registry:
    """Return a source's operators with those that it imported from its sibling modules, which examples may call."""
    # Making it for each operator would cost the square of their number. An example may have declared more, though.
    for source, reachable, revisions in _last_reachable:
        if source is registry and revisions == (registry.revision, reachable.revision):
            return reachable
    reachable = Registry(library=registry.library)
    for holder in (*{id(each.registry): each.registry for each in registry.declarations.values()}.values(), registry):
        for name, declaration in holder.declarations.items():
            reachable.put(holder[name])
            reachable.declarations[name] = declaration
    _last_reachable[:] = [(registry, reachable, (registry.revision, reachable.revision))]
    return reachable


@contextlib.contextmanager
def example_setting(registry: Registry) -> Iterator[Registry]:
    """Put a source's operators and the sample files at hand, and yield the operators."""
    with _reachable(registry).collecting() as reachable, examples.sample_folder():
        yield reachable


def run_examples(record: OperatorRecord, after: Callable[[int, bool], None] = lambda *_: None) -> list[Mishap]:
    """Run the examples in order and in one scope, as doctest runs a docstring's. Each stops at its first failure.

    `after` is told the position of each example that has run, and whether it passed.
    """
    runner = _Runner()
    scope = {"__name__": "__main__", **examples.scope()}
    for position, example in enumerate(record.examples):
        try:
            test = doctest.DocTestParser().get_doctest(example.code + "\n", {}, record.name, None, example.line)
        except ValueError as error:
            runner.mishaps.append(
                Mishap(example.line, example.code.partition("\n")[0], f"is no valid doctest: {error}")
            )
            continue
        test.globs = scope
        for statement in test.examples:
            if statement.options.get(doctest.SKIP):
                runner.note(test, statement, "it is marked +SKIP.", is_skip=True)
        with warnings.catch_warnings():
            if record.deprecated:  # Its own examples cannot avoid the warning.
                warnings.simplefilter("ignore", DeprecationWarning)
            results = runner.run(test, out=lambda text: None, clear_globs=False)
        after(position, not results.failed)
    scope.clear()  # Pipelines that the examples left running stop here.
    return runner.mishaps
