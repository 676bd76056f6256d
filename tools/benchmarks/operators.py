"""Every operator of the registry on its drawn cases, beside DALI and the peers of its hint."""

import collections
import ctypes
import functools
import json
import platform
import re
import statistics
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any

import opdex

from .harness import THREADS, Contest, Result, Work

WORST = 12
RIVALS = {"dali": "DALI", "peer": "the fastest other peer"}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def time_operators(pattern: str, run: Callable[[Contest], Result], *, on_one_thread: bool, file: Path | None) -> None:
    """Print each case's ratio to DALI and to the fastest other peer, then the geometric means and the worst cases.

    `file` gets the cases as JSON: `operator`, `case`, `rate`, and where they were timed `dali`, `peer` and `peer_name`.
    """
    from tools.cases.subject import hint_of, operators

    _keep_freed_memory()
    rows = []
    for name in (record.name for record in operators() if re.search(pattern, record.name)):
        if reason := hint_of(name).not_timed:
            print(f"{name}: not timed. {reason}")
            continue
        for row in _timed(name, run, on_one_thread):
            cells = [f"{row[key]:5.2f} x {row.get(f'{key}_name', 'DALI')}" for key in RIVALS if key in row]
            print(f"{row['rate']:10,.0f}/s  {', '.join(cells) or 'no peer':30} {name}, {row['case']}", flush=True)
            rows.append(row)
    for key, rival in RIVALS.items():
        if found := sorted((row[key], row["operator"], row["case"]) for row in rows if key in row):
            mean, lost = statistics.geometric_mean(each[0] for each in found), sum(each[0] < 1 for each in found)
            print(f"\nGeometric mean of {len(found)} cases: {mean:.2f} x {rival}. {lost} are under 1.")
            for ratio, name, case in found[:WORST]:
                print(f"{ratio:6.2f}  {name}, {case}")
    if file:
        file.write_text(json.dumps(rows, indent=1))


def _keep_freed_memory() -> None:
    """Pipelines recycle their memory. Left alone, glibc makes a peer fault in each large output, or not, by chance."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in ((_M_TRIM_THRESHOLD, 1 << 30), (_M_MMAP_THRESHOLD, 1 << 25)):
            ctypes.CDLL(None).mallopt(option, size)


def _timed(name: str, run: Callable[[Contest], Result], on_one_thread: bool) -> Iterator[dict[str, Any]]:
    from tools.cases.drawing import words_for
    from tools.cases.subject import opened
    from tools.cases.timed import timed_cases

    with warnings.catch_warnings(action="ignore"), opened(name) as subject:
        for steps in timed_cases(subject):
            first = steps[0]
            words = " ".join(words_for(first.with_samples([0])).split())
            row = {"operator": name, "case": f"{first.size} {'changing' if steps[1:] else 'of'} {words:.110}"}
            ours = _pipeline(opdex, name, steps, on_one_thread)
            rivals = {"dali": _dali(subject, steps, on_one_thread, ours), "peer": _peers(subject, first)}
            for key, peers in rivals.items():
                if peers:
                    result = run(Contest(ours, peers, first.size, prefetched=0 if on_one_thread else 4))
                    row |= {"rate": result.rate, key: statistics.median(result.ratios)}
            if rivals["peer"]:
                row["peer_name"] = result.peer
            yield row if "rate" in row else row | {"rate": run(Contest(ours, {"itself": ours}, first.size)).rate}


def _pipeline(library: Any, name: str, steps: Sequence[Any], on_one_thread: bool) -> Work:
    from tools.cases.graphs import outputs_of

    # Work that is done ahead of time would count for the other contestant.
    in_step = {"exec_async": False, "exec_pipelined": False, "prefetch_queue_depth": 1} if on_one_thread else {}
    with library.Pipeline(steps[0].size, 1 if on_one_thread else THREADS, None, seed=1, **in_step) as pipe:
        pipe.set_outputs(*outputs_of(library, name, steps))
    return pipe.run


def _dali(subject: Any, steps: Sequence[Any], on_one_thread: bool, ours: Work) -> dict[str, Work]:
    """It only counts if it does the same work, as far as the shapes of the first step's outputs tell."""
    from nvidia import dali

    try:
        work = _pipeline(dali, subject.record.name, steps, on_one_thread)
        shapes = [batch.shape() for batch in work()]
    except Exception:  # It lacks the operator, a CPU kernel or this dtype.
        return {}
    if subject.record.kind != "random" and shapes != [list(batch.shape) for batch in ours()]:
        print(f"{subject.record.name}: DALI gives other shapes in the next case.")
        return {}
    return {"DALI": work}


def _peers(subject: Any, case: Any) -> dict[str, Work]:
    """They take one sample after the other. As in a pipeline, a step's outputs last until the next is done."""
    samples, last = subject.by_sample(case), collections.deque(maxlen=1)
    if "OpenCV" in subject.hint.peers:
        import cv2

        cv2.setNumThreads(1)
    return {
        name: functools.partial(lambda peer: last.append(list(starmap(peer, samples))), peer)
        for name, peer in subject.hint.peers.items()
        if peer(*samples[0]) is not None
    }
