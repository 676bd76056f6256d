"""Every operator that DALI has too, on the cases of tools/cases. OPDEX_ROUNDS=20 draws twenty times as many."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from tests.gpu.twins import twin_differences
from tests.support import ROOT, require
from tools.cases import comparing, differential
from tools.cases.hint import Tolerance, all_hints
from tools.cases.subject import hint_of, opened, operators
from tools.cases.timed import timed_cases

require("nvidia.dali")
NAMES = [record.name for record in operators()]


@pytest.fixture(scope="module")
def fresh_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.mark.parametrize("name", [name for name in NAMES if not hint_of(name).not_compared])
def test_operator_equals_dali(name, fresh_process):
    if name not in differential.dali_registry():
        pytest.skip("DALI has no such operator")
    seeds = range(int(os.environ.get("OPDEX_ROUNDS", 1)))
    reports = [fresh_process.submit(differential.compare, name, seed).result() for seed in seeds]
    compared, never_given = sum(each.compared for each in reports), set.intersection(*(e.never_given for e in reports))
    print(f"{name}: {compared} cases compared. Arguments that none has: {sorted(never_given)}")
    if findings := [finding for report in reports for finding in report.findings]:
        pytest.fail("\n".join([f"{len(findings)} differences:", *findings[:12]]), pytrace=False)
    if compared < reports[0].needed:
        advice = f"Only {compared} cases were compared. Give it calls in tools/cases/hints. Some that were left out:"
        pytest.fail("\n".join([advice, *reports[0].left_out[:8]]), pytrace=False)


def test_every_known_difference_is_in_the_manual():
    manual = " ".join((ROOT / "docs/load/dali-differences.rst").read_text().split())
    known = [differential.ADDED_LAYOUT, *(each for hint in all_hints().values() for each in hint.known)]
    assert {each.manual for each in known if each.manual not in manual} == set()


def test_every_hint_is_for_an_operator():
    assert set(all_hints()) <= set(NAMES)


@pytest.mark.parametrize(
    ("sample", "layout", "words"),
    [
        (np.uint8([1, 3]), "W", "value 3, not 2"),
        (np.int8([1, 2]), "W", "dtype int8"),
        (np.uint8([1]), "W", "shape (1,)"),
        (np.uint8([1, 2]), "H", "layout 'H'"),
    ],
)
def test_a_planted_difference_is_found(sample, layout, words):
    ours, theirs = [comparing.Output([sample], layout)], [comparing.Output([np.uint8([1, 2])], "W")]
    (finding,) = comparing.differences(ours, theirs, comparing.in_values, Tolerance())
    assert words in finding


@pytest.mark.parametrize(("mean", "deviation", "differs"), [(0, 1, False), (0.2, 1, True), (0, 1.15, True)])
def test_distributions_are_told_apart(mean, deviation, differs):
    rng = np.random.default_rng(0)
    ours, theirs = rng.normal(mean, deviation, (500, 30)), rng.normal(0, 1, (500, 30))
    assert bool(comparing.in_distribution(list(ours), list(theirs), Tolerance())) == differs


@pytest.mark.parametrize("name", ["flip", "random.normal", "decoders.image", "readers.numpy"])
def test_the_twin_check_passes_with_the_cpu_as_its_own_twin(name):
    assert twin_differences(name, "cpu", 4) == []


def test_the_twin_check_reports_a_device_that_refuses():
    assert twin_differences("flip", "mixed", 4)


def test_timed_cases_vary_in_size_dtype_and_channels():
    with opened("flip") as subject:
        batches = [steps[0].inputs[0] for steps in timed_cases(subject)]
    for fact in (len, lambda batch: batch.dtype, lambda batch: batch.shape[0][0], lambda batch: batch.shape[0][-1]):
        assert len(set(map(fact, batches))) > 1


def test_the_last_timed_case_has_other_shapes_and_arguments_in_each_step():
    with opened("bbox_paste") as subject:
        steps = timed_cases(subject)[-1]
    assert len({step.inputs[0].shapes.tobytes() for step in steps}) == len(steps) > 1
    assert len({step.arguments["ratio"].as_array().tobytes() for step in steps}) == len(steps)
