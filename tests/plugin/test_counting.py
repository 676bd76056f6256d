"""What callable sources are asked for, where `size` or a reader ends the epochs."""

import itertools

import pytest

from opdex import OperatorError, fn
from tests.plugin.loaders import GenericIterator, saved, take, xs
from tests.runtime.demo import pipeline_of


def numbers(kind, end=None, error=StopIteration):
    """Return the keywords of a source that gives the numbers below `end`, in batches of two."""

    def batch(step):
        if end and 2 * step >= end:
            raise error
        return list(range(2 * step, 2 * step + 2)[: end and end - 2 * step])

    def sample(sample_info):
        if end and sample_info.idx_in_epoch >= end:
            raise error
        return sample_info.idx_in_epoch

    return {
        "step": {"source": batch},
        "batch_info": {"source": lambda info: batch(info.iteration), "batch_info": True},
        "sample_info": {"source": sample},
        "parallel": {"source": sample, "parallel": True},
    }[kind]


def sized(settings, size, **options):
    return GenericIterator(pipeline_of(fn.external_source(**settings)), ["x"], size=size, **options)


def samples(iterator):
    return list(itertools.chain(*xs(iterator)))


each_kind = pytest.mark.parametrize("kind", ["step", "batch_info", "sample_info", "parallel"])


@each_kind
@pytest.mark.parametrize(("size", "end"), [(6, None), (5, None), (6, 8), (5, 14), (6, 11), (6, 6), (7, 7)])
def test_a_callable_counts_on_until_it_ends_also_when_resumed(kind, size, end):
    iterator, jumping, resumed = (sized(numbers(kind, end), size) for _ in range(3))
    expected = [[number % (end or 99) for number in range(epoch * size, (epoch + 1) * size)] for epoch in range(6)]
    assert [samples(iterator) for _ in range(5)] == expected[:5]
    for epoch in (5, 1, 0):
        jumping.set_epoch(epoch)
        assert samples(jumping) == expected[epoch]
    take(iterator, 2)
    resumed.load_state_dict(saved(iterator))
    assert samples(resumed) == expected[5][4:]


@each_kind
def test_a_pass_that_ends_in_the_last_batch_is_one_epoch(kind):
    iterator = sized(numbers(kind, 6), 5)
    assert [samples(iterator) for _ in range(3)] == [[0, 1, 2, 3, 4]] * 3


def test_with_last_batch_padded_the_count_is_in_whole_batches():
    iterator = sized(numbers("step", 8), 5, last_batch_padded=True)
    assert [samples(iterator) for _ in range(3)] == [[0, 1, 2, 3, 4], [6, 7, 0, 1, 2], [4, 5, 6, 7, 0]]


@each_kind
def test_an_index_error_ends_a_pass_only_at_the_end_of_the_first_epoch(kind):
    fitting, longer = sized(numbers(kind, 4, IndexError), 4), sized(numbers(kind, 6, IndexError), 4)
    assert samples(fitting) == samples(fitting) == samples(longer) == [0, 1, 2, 3]
    with pytest.raises(OperatorError, match="IndexError"):
        samples(longer)


def test_a_source_that_slices_one_epoch_of_data_starts_again():
    iterator = sized({"source": lambda step: [0, 1, 2, 3][2 * step : 2 * step + 2]}, 4)
    assert samples(iterator) == samples(iterator) == [0, 1, 2, 3]


def test_a_callable_that_keeps_its_own_position_loses_no_batch():
    batches = itertools.count()
    iterator = sized({"source": lambda step: [next(batches)] * 2}, 4)
    assert [samples(iterator)[::2] for _ in range(3)] == [[0, 1], [2, 3], [4, 5]]


def test_a_run_from_a_state_of_format_1_counts_from_zero_in_each_epoch():
    first, second = sized(numbers("step"), 4), sized(numbers("step"), 4)
    first.load_state_dict({"format": 1, "epoch": 2, "done": [], "after_last_batch": False, "reader": None, "seeds": {}})
    second.load_state_dict(saved(first))
    assert samples(first) == samples(first) == samples(second) == [0, 1, 2, 3]


@pytest.mark.parametrize(("kind", "second"), [("step", [4, 5, 6]), ("sample_info", [0, 1, 2])])
def test_beside_a_reader_only_a_source_that_is_not_told_the_epoch_counts_on(kind, second):
    iterator = GenericIterator(pipeline_of(fn.external_source(**numbers(kind)), fn.demo.count(samples=3)), ["x", "y"])
    assert (samples(iterator), samples(iterator)) == ([0, 1, 2], second)


def test_run_ends_with_a_callable_that_outlasts_a_readers_epoch():
    pipeline = pipeline_of(fn.external_source(**numbers("step", 10)), fn.demo.count(samples=4))
    for _ in range(2):
        assert [pipeline.run()[0].tolist()[0] for _ in range(5)] == [0, 2, 4, 6, 8]
        with pytest.raises(StopIteration):
            pipeline.run()
        pipeline.reset()


def test_without_a_size_the_loop_after_a_break_starts_a_pass_of_the_next_epoch():
    source = fn.external_source(lambda info: [10 * info.epoch_idx + info.iteration] * 2, batch_info=True)
    loader = GenericIterator(pipeline_of(source), ["x"])
    assert [samples(itertools.islice(loader, 2)) for _ in range(2)] == [[0, 0, 1, 1], [10, 10, 11, 11]]
