"""Which threads run the steps."""

import math
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from opdex import OperatorError, fn
from opdex.runtime.execution import pace, prefetch
from tests.runtime.demo import Numbers, failing_on, pipeline_of, take


@pytest.fixture
def hurried(monkeypatch):
    """Every step counts as quick, and the consumer as one that is back at once."""
    monkeypatch.setattr(pace, "SLOW_SECONDS", math.inf)
    monkeypatch.setattr(pace, "HURRIED_SECONDS", math.inf)
    monkeypatch.setattr(prefetch, "IDLE_SECONDS", 60)
    monkeypatch.setattr(Numbers, "parallel", True)


@pytest.mark.parametrize(
    ("task", "pauses", "computes", "expected"),
    [
        (1e-4, [1e-5], True, (1, True)),
        (1e-4, [1e-2], True, (1, False)),
        (1e-4, [1e-5, 1e-5, 1e-2], True, (1, False)),
        (1e-1, [1e-5], True, (2, False)),
        (1e-1, [1e-1], False, (2, False)),
        (1e-1, [1e-1], True, (4, False)),
    ],
)
def test_the_threads_follow_the_tasks_and_the_consumer(monkeypatch, task, pauses, computes, expected):
    now = 0.0
    monkeypatch.setattr(pace, "time", SimpleNamespace(perf_counter=lambda: now, thread_time=lambda: now * computes))
    followed, choices = pace.Pace(2, consumer_may_help=True), []
    for pause in pauses * 40:
        now += pause
        followed.note_arrival()
        followed.note_task(task)
        followed.note_departure()
        choices.append((followed.threads, followed.consumer_helps))
    assert set(choices[-10:]) == {expected}


@pytest.mark.parametrize(("spy", "helps"), [("parallel_spy", True), ("spy", False)])
def test_a_hurried_consumer_runs_steps_without_serial_nodes_but_keeps_its_settings_to_itself(hurried, spy, helps):
    seen = {}

    def call(op, x):
        seen[x.item()] = threading.current_thread() is threading.main_thread(), np.geterr()["divide"]

    with np.errstate(divide="raise"):
        pipeline = pipeline_of(getattr(fn.demo, spy)(fn.demo.count(samples=99), call=call), batch_size=1)
        assert take(pipeline, 9) == [[number] for number in range(9)]
    pipeline.close()
    assert seen[8] == (helps, "warn")


def test_an_error_comes_at_its_step_when_the_consumer_runs_them(hurried):
    pipeline = pipeline_of(fn.demo.parallel_spy(fn.demo.count(samples=99), call=failing_on(6)), batch_size=1)
    take(pipeline, 6)
    with pytest.raises(OperatorError, match="6 is bad"):
        pipeline.run()
    assert take(pipeline, 2) == [[7], [8]]
    pipeline.close()


def test_steps_are_made_ahead_when_a_hurried_consumer_stays_away(hurried, monkeypatch):
    monkeypatch.setattr(prefetch, "IDLE_SECONDS", 0.05)
    is_made = threading.Event()
    numbers = fn.demo.parallel_spy(fn.demo.count(samples=99), call=lambda op, x: x == 10 and is_made.set())
    pipeline = pipeline_of(numbers, batch_size=1)
    take(pipeline, 9)
    assert is_made.wait(30)
