"""Holding an operator's drawn cases against DALI on the CPU or, where DALI has no kernel there, against its peers."""

import contextlib
import dataclasses
import functools
import math
import os
import re
import signal
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import starmap
from typing import Any

import numpy as np

import opdex
from opdex.schema import Registry
from opdex_docgen.sources import load_source
from opdex_docgen.verify.trial import Trial
from opdex_docgen.verify.worker import Send, Step, StoppedError, Worker

from . import comparing
from .comparing import Output
from .drawing import draw, words_for
from .graphs import outputs_of
from .hint import Known
from .subject import Subject, opened

CASES = 60
RANDOM_CASES = 10
MIN_DRAWS, MAX_DRAWS, DRAWN_ELEMENTS = 60, 500, 2_000_000
"""A random operator runs on each case about as often as gives this many elements."""
MIN_COMPARED = {"stateless": 8, "random": 3, "reader": 2}
ADDED_LAYOUT = Known("where DALI's has none", finding=r"has layout '.+', not ''")
"""It holds for every operator, and the values are still compared."""
_DALI_CPU_SECONDS, _DALI_SECONDS, _DALI_BYTES = 2, 60, 2**30

Result = list[Output] | str
"""The outputs, or why there are none."""


@dataclasses.dataclass
class Report:
    needed: int
    compared: int = 0
    findings: list[str] = dataclasses.field(default_factory=list)
    left_out: list[str] = dataclasses.field(default_factory=list)
    """For each case that works in opdex and was not compared, the reason."""
    never_given: set[str] = dataclasses.field(default_factory=set)
    """The arguments that no compared case has."""


@functools.cache
def dali_registry() -> Registry:
    return load_source("dali")


def has_dali_kernel(name: str) -> bool:
    """Tell whether DALI has the operator on the CPU."""
    record = dali_registry().get(name)
    return record is not None and "cpu" in record.devices


def arguments_dali_lacks(subject: Subject) -> set[str]:
    theirs = dali_registry()[subject.record.name]
    return {each.name for each in subject.record.arguments if not theirs.argument(each.name)}


def compare(name: str, seed: int = 0) -> Report:
    """It forks, so call it in a process without other libraries' threads."""
    with warnings.catch_warnings(action="ignore"), opened(name, seed) as subject:
        is_random, extras = subject.record.kind == "random", arguments_dali_lacks(subject)
        working, refused = draw(subject, RANDOM_CASES if is_random else CASES, extras)
        runs = [*(_repeated(subject, case) if is_random else case for case in working), *refused]
        names = {each.name for each in subject.exercise.variations.arguments}
        report = Report(MIN_COMPARED[subject.record.kind], never_given=names - extras)
        with _reference(subject, runs) as reference:
            for position, (case, run) in enumerate(zip([*working, *refused], runs, strict=True)):
                _judge(subject, case, run, reference(position), report)
        return report


def _repeated(subject: Subject, case: Trial) -> Trial:
    """Return many draws for the last sample. The first leads, to show an operator that takes its values for all."""
    last = case.with_samples([case.size - 1])
    elements = sum(math.prod(batch.shape[0]) for batch in (*last.inputs, *subject.exercise.run(last).outputs))
    return case.with_samples(
        [0] + [case.size - 1] * int(np.clip(DRAWN_ELEMENTS / (elements + 1), MIN_DRAWS, MAX_DRAWS))
    )


def _judge(subject: Subject, case: Trial, run: Trial, theirs: Result, report: Report) -> None:
    if isinstance(theirs, str):
        report.left_out += [f"{theirs}\n    for {words_for(case)}"] * subject.exercise.works(case)
        return
    ours = result_of(opdex, subject.record.name, run)
    if isinstance(ours, str):
        findings = [f"opdex refuses: {ours}"]
    else:
        comparison = comparing.in_distribution if subject.record.kind == "random" else comparing.in_values
        found = comparing.differences(ours, theirs, comparison, subject.hint.tolerance)
        findings = [each for each in found if not re.search(ADDED_LAYOUT.finding, each)]
    if not findings:
        report.compared += 1
        report.never_given -= set(case.arguments)
    for finding in findings:
        matching = (each for each in subject.hint.known if re.search(each.finding, finding))
        if known := next((each for each in matching if any(starmap(each.when, subject.by_sample(case)))), None):
            report.left_out.append(f"Known: {known.manual}")
        else:
            report.findings.append(f"{finding}\n    for {words_for(case)}")


def result_of(library: Any, name: str, case: Trial) -> Result:
    try:
        with library.Pipeline(case.size, 1, None, seed=1, prefetch_queue_depth=1) as pipe:
            pipe.set_outputs(*outputs_of(library, name, [case]))
        return [Output([np.array(sample) for sample in batch], str(batch.layout())) for batch in pipe.run()]
    except Exception as error:
        # Both libraries say where the operator was made: DALI before the cause, and opdex after it.
        cause = str(error).rpartition("encountered:")[2].partition("The operator was made at")[0]
        return textwrap.shorten(cause, 240)


@contextlib.contextmanager
def _reference(subject: Subject, cases: Sequence[Trial]) -> Iterator[Callable[[int], Result]]:
    """Yield a function that gives the other library's result for the case at a position."""
    if not has_dali_kernel(subject.record.name):
        yield lambda position: _result_of_peers(subject, cases[position])
        return
    from nvidia import dali

    def job(send: Send, position: int) -> None:
        send(Step(None, memory=_DALI_BYTES))
        # The signal ends a loop without end, and does not depend on the machine's load.
        signal.setitimer(signal.ITIMER_PROF, _DALI_CPU_SECONDS)
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)  # DALI's warnings would bury the report.
        send(result_of(dali, subject.record.name, cases[position]))

    def result(position: int) -> Result:
        try:
            (found,) = worker.messages(position)
        except StoppedError as error:
            return f"DALI {error}"
        return found

    with Worker(job, _DALI_SECONDS) as worker:
        yield result


def _result_of_peers(subject: Subject, case: Trial) -> Result:
    for peer in subject.hint.peers.values() if subject.exercise.works(case) else ():
        rows = [peer(*each) for each in subject.by_sample(case)]
        if all(row is not None for row in rows):
            columns = zip(*(row if isinstance(row, tuple) else (row,) for row in rows), strict=True)
            return [Output(list(map(np.asarray, column)), None) for column in columns]
    return "DALI has no CPU kernel, and no peer in the hints takes the call."
