"""Several steps in flight."""

import threading
import time

import numpy as np
import pytest

from opdex import OperatorError, fn
from opdex.runtime.execution import pace
from tests.runtime.demo import Numbers, failing_on, pipeline_of, take


@pytest.fixture(autouse=True)
def every_step_is_slow(monkeypatch):
    monkeypatch.setattr(pace, "SLOW_SECONDS", -1)


def dawdle(op, x):
    """Let later steps overtake earlier ones."""
    time.sleep(0.003 * (x.item() % 6 == 0))


def waiting_for_the_next(number):
    """Return a call that blocks at a number until it has seen the next."""
    has_seen_next = threading.Event()

    def call(op, x):
        if x == number + 1:
            has_seen_next.set()
        assert x != number or has_seen_next.wait(30)

    return call


@pytest.mark.parametrize("on_error", ["raise", "skip"])
def test_a_step_starts_while_the_one_before_is_running_and_comes_after_it(monkeypatch, on_error):
    monkeypatch.setattr(Numbers, "parallel", on_error == "skip")
    numbers = fn.demo.parallel_spy(fn.demo.count(samples=9), call=waiting_for_the_next(4))
    pipeline = pipeline_of(numbers, batch_size=1, num_threads=2, on_error=on_error)
    assert (take(pipeline, 9), pipeline.skipped) == ([[number] for number in range(9)], [])


def test_beside_a_busy_consumer_steps_overlap_even_on_one_thread(monkeypatch):
    monkeypatch.setattr(pace, "BUSY_SECONDS", -1)
    numbers = fn.demo.parallel_spy(fn.demo.count(samples=9), call=waiting_for_the_next(4))
    assert take(pipeline_of(numbers, batch_size=1, num_threads=1), 9) == [[number] for number in range(9)]


def test_one_more_step_starts_when_a_busy_consumer_takes_the_last_one_that_is_ready(monkeypatch):
    monkeypatch.setattr(pace, "BUSY_SECONDS", -1)
    monkeypatch.setattr(Numbers, "parallel", True)
    started, late_steps = [], threading.Barrier(4)

    def call(op, x):
        started.append(x.item())
        if x > 4:
            late_steps.wait(30)

    pipeline = pipeline_of(fn.demo.parallel_spy(fn.demo.count(samples=99), call=call), batch_size=1)
    take(pipeline, 5)
    late_steps.wait(30)
    pipeline.close()
    assert sorted(started) == list(range(8))


@pytest.mark.parametrize(("on_error", "bad"), [("raise", ()), ("raise", (6, 13)), ("skip", (1, 6, 7, 12, 13, 14))])
def test_serial_kernels_and_data_sets_see_the_calls_of_a_single_thread(monkeypatch, on_error, bad):
    def calls(**settings):
        log = []
        monkeypatch.setattr(Numbers, "load", lambda self, op, index: log.append(("load", index)) or np.int64(index))
        numbers = fn.demo.count(samples=24)
        for name in ("first", "second"):
            numbers = fn.demo.parallel_spy(numbers, call=dawdle)
            numbers = fn.demo.spy(numbers, call=lambda op, x, name=name: log.append((name, x.item())))
        numbers = fn.demo.parallel_spy(fn.demo.parallel_spy(numbers, call=dawdle), call=failing_on(*bad))
        pipeline, results = pipeline_of(numbers, num_threads=4, on_error=on_error, **settings), []
        for _ in range(12):
            try:
                results += take(pipeline, 1)
            except OperatorError as error:
                results.append(dict(error.failures))
        pipeline.close()
        return log, results, pipeline.skipped

    expected, *outcome = calls(exec_async=False)
    log, *overlapped = calls(prefetch_queue_depth=4)
    assert (log[: len(expected)], overlapped) == (expected, outcome)


def test_a_step_that_fails_before_its_turn_does_not_let_later_ones_jump_the_queue(monkeypatch):
    monkeypatch.setattr(Numbers, "parallel", True)
    seen = []
    numbers = fn.demo.parallel_spy(fn.demo.parallel_spy(fn.demo.count(samples=99), call=dawdle), call=failing_on(7))
    numbers = fn.demo.spy(numbers, call=lambda op, x: seen.append(x.item()))
    pipeline = pipeline_of(numbers, batch_size=1, num_threads=4, prefetch_queue_depth=4)
    take(pipeline, 7)
    with pytest.raises(OperatorError, match="7 is bad"):
        pipeline.run()
    take(pipeline, 2)
    assert seen[:9] == [0, 1, 2, 3, 4, 5, 6, 8, 9]


def test_fused_random_operators_give_the_same_batches_however_many_steps_run():
    def batches(**settings):
        def source(info):
            return np.random.default_rng(info.idx_in_epoch).integers(0, 255, (20 + info.iteration % 3, 30, 3), np.uint8)

        images = fn.random_resized_crop(fn.external_source(source, batch=False, layout="HWC"), size=16)
        images = fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), std=64.0)
        return take(pipeline_of(images * fn.random.uniform(), batch_size=3, seed=1, **settings), 30)

    assert batches(num_threads=4, prefetch_queue_depth=6) == batches(exec_async=False)


def test_closing_wakes_a_consumer_that_waits_on_another_thread():
    has_started, may_end, errors = threading.Event(), threading.Event(), []
    pipeline = pipeline_of(fn.demo.spy(fn.demo.count(), call=lambda op, x: (has_started.set(), may_end.wait(30))))

    def consume():
        try:
            pipeline.run()
        except RuntimeError as error:
            errors.append(str(error))
        may_end.set()

    consumer = threading.Thread(target=consume)
    consumer.start()
    has_started.wait(30)
    pipeline.close()
    consumer.join(30)
    assert errors == ["The pipeline was closed or restarted while it was being read."]
