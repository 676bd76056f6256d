"""Iterators over external sources."""

import itertools
import threading

import pytest

from opdex import fn
from tests.plugin.loaders import GenericIterator, saved, take, xs
from tests.runtime.demo import pipeline_of

SEVEN = [[1, 2], [3, 4], [5, 6], [7]]
PADDED = [[1, 2], [3, 4], [5, 6], [7, 7]]


def over(*sources, batch=None, **options):
    pipelines = [pipeline_of(fn.external_source(source, batch=batch)) for source in sources]
    return GenericIterator(pipelines, ["x"], extras=["is_padding"], **options)


def wrapping():
    """Batches of 1 to 7, again and again, with no regard for where an epoch ends."""
    numbers = itertools.cycle(range(1, 8))
    return ([next(numbers), next(numbers)] for _ in itertools.count())


def test_without_size_an_epoch_ends_with_the_source():
    iterator = over(SEVEN)
    assert iterator
    assert (xs(iterator), xs(iterator, 2), xs(iterator), iterator.epoch) == (SEVEN, SEVEN[:2], SEVEN, 3)
    with pytest.raises(TypeError, match="no len"):
        len(iterator)


def test_a_callable_sees_each_epochs_number():
    def source(sample_info):
        if sample_info.idx_in_epoch >= 3:
            raise StopIteration
        return 10 * sample_info.epoch_idx + sample_info.idx_in_epoch

    iterator = over(source)
    assert (xs(iterator), xs(iterator)) == ([[0, 1], [2]], [[10, 11], [12]])


@pytest.mark.parametrize("size", [-1, 7])
@pytest.mark.parametrize(("policy", "expected"), [("PARTIAL", SEVEN), ("FILL", PADDED), ("DROP", SEVEN[:3])])
def test_the_policy_applies_to_a_short_last_batch(size, policy, expected):
    iterator = over(SEVEN, size=size, last_batch_policy=policy)
    steps = take(iterator)
    assert [step["x"] for step in steps] == xs(iterator) == expected
    assert steps[-1]["is_padding"][-1] == (policy == "FILL")


@pytest.mark.parametrize(
    ("policy", "padded", "last"),
    [
        ("PARTIAL", True, [[7]]),
        ("PARTIAL", False, [[7]]),
        ("FILL", True, [[7, 7]]),
        ("FILL", False, [[7, 1]]),
        ("DROP", True, []),
        ("DROP", False, []),
    ],
)
def test_size_cuts_an_endless_stream_into_whole_epochs(policy, padded, last):
    stream = itertools.cycle(PADDED) if padded else wrapping()
    iterator = over(stream, size=7, last_batch_padded=padded, last_batch_policy=policy)
    assert len(iterator) == 3 + len(last)
    for _ in range(4):
        steps = take(iterator)
        assert [step["x"] for step in steps] == SEVEN[:3] + last
        assert sum(sum(step["is_padding"]) for step in steps) == (policy == "FILL")


def test_size_is_the_sum_over_the_pipelines():
    iterator = over([[1, 2], [2, 2]], [[3, 4], [5, 5]], size=5, last_batch_padded=True)
    steps = [(step["x"], step["is_padding"]) for step in take(iterator)]
    assert steps == [([1, 2], [False, False]), ([3, 4], [False, False]), ([2], [True]), ([5], [False])]


@pytest.mark.parametrize("options", [{}, {"size": 7}])
def test_a_probe_loses_nothing_of_a_source_that_cannot_start_anew(options):
    iterator = over(iter(SEVEN), **options)
    for _ in range(2):
        next(iter(iterator))[0]["x"].zero_()
    assert xs(iterator) == SEVEN


def test_sources_that_end_at_different_steps_are_an_error():
    with pytest.raises(RuntimeError, match="pipeline 1 ended after 2 steps, but that of pipeline 0 has more"):
        take(over(SEVEN, SEVEN[:2]))


@pytest.mark.parametrize("options", [{"size": 6}, {"last_batch_policy": "DROP"}])
def test_batches_that_vary_are_an_error_where_they_would_lose_samples(options):
    varying = [[1, 2], [3], [4, 5], [6]]
    assert xs(over(varying)) == varying
    with pytest.raises(RuntimeError, match="gave 1 samples at step 1 and then went on"):
        take(over(varying, **options))


@pytest.mark.parametrize("options", [{}, {"size": 7}])
def test_a_source_that_can_start_anew_resumes(options):
    original, fresh = over(SEVEN, **options), over(SEVEN, **options)
    take(original, 2)
    fresh.load_state_dict(saved(original))
    assert (xs(fresh), xs(fresh)) == (SEVEN[2:], SEVEN)


def test_a_place_that_a_source_cannot_return_to_is_refused():
    original = over(SEVEN)
    take(original, 2)
    with pytest.raises(ValueError, match="cannot go back"):
        over(iter(SEVEN)).load_state_dict(saved(original))
    with pytest.raises(ValueError, match="number of pipelines"):
        over(SEVEN, SEVEN).load_state_dict(saved(original))
    with pytest.raises(ValueError, match="after 2 steps, more than size=2"):
        over(SEVEN, size=2).load_state_dict(saved(original))


def test_a_source_beside_a_reader_starts_anew_with_each_epoch():
    iterator = GenericIterator(pipeline_of(fn.external_source(PADDED), fn.demo.count(samples=5)), ["x", "number"])
    assert xs(iterator) == xs(iterator) == [[1, 2], [3, 4], [5]]


def test_what_a_source_gave_for_a_readers_short_batch_serves_the_next_epoch_after_a_break():
    numbers, has_run_ahead = itertools.count(), threading.Event()

    def source():
        if (number := next(numbers)) == 4:
            has_run_ahead.set()
        return number

    pipeline = pipeline_of(fn.external_source(source, batch=False), fn.demo.count(samples=5))
    iterator = GenericIterator(pipeline, ["x", "number"])
    take(iterator, 2)
    assert has_run_ahead.wait(30)
    assert xs(iterator) == [[4, 5], [6, 7], [8]]


def test_a_source_that_ends_before_the_reader_is_an_error():
    iterator = GenericIterator(pipeline_of(fn.external_source(SEVEN[:2]), fn.demo.count(samples=6)), ["x", "number"])
    with pytest.raises(RuntimeError, match="ended after 2 steps, but the reader's epoch has 3"):
        take(iterator)


def test_a_source_that_ends_before_size_ends_the_epoch():
    iterator = over(SEVEN[:2], size=7)
    assert xs(iterator) == xs(iterator) == SEVEN[:2]
