"""A cache changes no result, spares all that led to its value, and is refused where it would."""

import numpy as np
import pytest

from opdex import OperatorError, Pipeline, dynamic, fn, ops, types
from opdex.plugin.pytorch import DALIGenericIterator, LastBatchPolicy
from tests.runtime.cache.epochs import SAMPLES, STEPS, built, read, seen, small, steps, uncached, usual
from tests.support import require

ROOM_FOR_SOME = 20_000, 6000


def augmented(cache):
    files, labels = read(random_shuffle=True)
    before = fn.random.uniform()
    image = fn.random_resized_crop(cache(small(files)), size=8)
    return fn.noise.gaussian(fn.flip(image, horizontal=fn.random.coin_flip())), labels, before, fn.noise.shot(labels)


def nested(cache):
    files, labels = read(random_shuffle=True)
    return cache(fn.resize(cache(fn.decoders.image(files)), size=[8, 8])), labels


def both_levels(cache):
    files, labels = read(random_shuffle=True)
    inner = cache(small(files))
    return cache(fn.flip(inner)), inner, labels + 1


def a_list(cache):
    files, labels = read(random_shuffle=True)
    image = small(files)
    return *cache([image, fn.reductions.mean(image), image > 100, fn.cast(image, dtype=types.FLOAT16)]), labels


def chosen_by_label(cache):
    files, labels = read(random_shuffle=True)
    image = small(files)
    if labels[0] == 0:
        image = fn.flip(image)
    elif image.shape()[0] > 16:
        image = image[2:, ::2]
    return cache(image), labels


def two_readers(cache):
    (files, labels), (others, _) = read(random_shuffle=True, seed=3), read(random_shuffle=True, seed=4)
    return fn.noise.gaussian(cache(small(files))), fn.noise.gaussian(cache(small(others, 8))), labels


def in_step(cache):
    (files, labels), (others, _) = read(), read()
    return cache(small(files) + small(others)), labels


def mixture(cache):
    files, labels = fn.readers.mixture(datasets=[read(dir_filters=["a"]), read(dir_filters=["b"])], random_shuffle=True)
    return fn.noise.gaussian(cache(small(files))), labels


def named(cache):
    files, _ = read(random_shuffle=True)
    return cache(small(files)).source_info(), cache(files.source_info()), cache(fn.pad(files, shape=[2000]))


def mixed_afterwards(cache):
    image, labels = usual(cache, random_shuffle=True)
    order = fn.batch_permutation()
    return fn.pad(fn.permute_batch(image, indices=order)), fn.permute_batch(labels, indices=order)


def read_by_name(cache):
    names, labels = fn.readers.dataset(dataset=[(f"photos/{'ab'[at % 2]}/{at}.jpg", at) for at in range(SAMPLES)])
    image = cache(small(fn.io.file.read(names)), key="1")
    return image, image.source_info(), labels


SPARING = [usual, augmented, nested, both_levels, a_list, chosen_by_label, two_readers, in_step, mixture, named]
SPARING += [mixed_afterwards, read_by_name]


def in_a_branch(cache):
    files, labels = read(random_shuffle=True)
    image = fn.decoders.image(files)
    if labels[0] == 0:
        image = cache(fn.resize(image, size=[8, 8]))
    return image


def shared_input(cache):
    files, labels = read(random_shuffle=True)
    image = fn.decoders.image(files)
    return cache(fn.resize(image, size=[8, 8])), fn.random_resized_crop(image, size=4), labels


def independent(cache):
    (files, _), (_, labels) = read(random_shuffle=True, seed=3), read(random_shuffle=True, seed=4)
    return cache(small(files) + labels[0])


def repeated(cache):
    image, labels = usual(cache, weights=[5, 0, 1] * 4, samples_per_epoch=10)
    return fn.noise.gaussian(image), labels


def rotating(cache):
    image, labels = usual(cache, random_shuffle=True, num_shards=5, shard_id=1)
    return fn.noise.gaussian(image), labels


def origin_of_a_constant(cache):
    files, _ = read(random_shuffle=True)
    return fn.noise.gaussian(cache(np.float32(2) * small(files)))


@pytest.mark.parametrize("graph", SPARING)
def test_later_epochs_give_the_same_without_reading(graph, folder, ran):
    expected, pipeline = steps(uncached(graph), 3 * STEPS), built(graph, folder=folder)
    assert steps(pipeline) == expected[:STEPS]
    ran.clear()
    assert steps(pipeline, 2 * STEPS) == expected[STEPS:]
    assert not [name for name in ran if name.startswith(("readers.", "decoders.", "resize", "io."))]


@pytest.mark.parametrize("graph", [*SPARING, in_a_branch, shared_input, independent, repeated, rotating])
def test_a_cache_that_holds_only_some_samples_changes_nothing(graph, folder):
    pipeline = built(graph, folder=folder, max_bytes=ROOM_FOR_SOME[folder is None])
    assert steps(pipeline, 4 * STEPS) == steps(uncached(graph), 4 * STEPS)


def test_a_value_keeps_the_draws_of_its_first_input():
    assert steps(built(origin_of_a_constant), 2 * STEPS) == steps(uncached(origin_of_a_constant), 2 * STEPS)


def test_only_what_does_not_fit_is_computed_again(folder, ran):
    pipeline = built(usual, folder=folder, max_bytes=ROOM_FOR_SOME[folder is None])
    steps(pipeline)
    ran.clear()
    steps(pipeline, 2 * STEPS)
    assert ran["readers.file"] == ran["resize"] == 2 * (SAMPLES - 4)


def test_an_inner_cache_serves_what_the_outer_has_no_room_for(ran):
    def graph(cache):
        files, labels = read()
        return cache(fn.resize(cache(fn.decoders.image(files)), size=[8, 8]), max_bytes=1500), labels

    steps(pipeline := built(graph))
    ran.clear()
    steps(pipeline)
    assert ran["readers.file"] == 0 < ran["resize"] < SAMPLES


def test_steps_in_flight_change_nothing(folder):
    pipeline = built(augmented, {"exec_async": True, "prefetch_queue_depth": 4}, folder=folder)
    assert steps(pipeline, 5 * STEPS) == steps(uncached(augmented), 5 * STEPS)
    pipeline.close()


def test_a_resumed_run_goes_on_as_it_would_have(folder):
    steps(first := built(augmented, folder=folder), 4)
    assert steps(built(augmented, {"checkpoint": first.checkpoint()}, folder=folder), 4) == steps(first, 4)


def test_a_state_from_a_run_without_the_cache_resumes_with_it():
    steps(first := uncached(augmented), 4)
    assert steps(built(augmented, {"checkpoint": first.checkpoint()}), 4) == steps(first, 4)


@pytest.mark.parametrize("graph", [augmented, chosen_by_label, mixed_afterwards, nested])
def test_the_same_samples_are_skipped(graph, folder, tmp_path):
    for number in (0, 2, 4, 6, 7):
        next(tmp_path.glob(f"photos/*/{number}.jpg")).write_bytes(b"no image")
    settings = {"on_error": "skip", "batch_size": 2}
    plain, pipeline = uncached(graph, settings), built(graph, settings, folder=folder)
    assert steps(pipeline, 18) == steps(plain, 18)
    assert pipeline.skipped == plain.skipped


def test_fillers_are_marked_and_have_draws_of_their_own():
    require("torch")

    def graph(cache):
        files, labels = read(name="photos")
        return fn.noise.gaussian(cache(fn.resize(fn.decoders.image(files), size=[4, 4]))), labels

    def epochs(pipeline):
        options = {"reader_name": "photos", "last_batch_policy": LastBatchPolicy.FILL, "extras": ["is_padding"]}
        loader = DALIGenericIterator(pipeline, ["image", "label"], **options)
        return [{name: value.tolist() for name, value in batch.items()} for _ in range(3) for (batch,) in loader]

    assert epochs(built(graph, {"batch_size": 5})) == epochs(uncached(graph, {"batch_size": 5}))


def test_writing_into_an_output_leaves_the_cache_as_it_was(folder):
    def graph(cache):
        image, labels = usual(cache)
        return image, fn.reshape(image, shape=[-1]), image[1], labels

    pipeline, expected = built(graph, folder=folder), steps(uncached(graph))
    for step in expected * 3:
        outputs = pipeline.run()
        assert list(map(seen, outputs)) == step
        for sample in (sample for batch in outputs for sample in batch.samples):
            sample[...] = 7


@pytest.mark.parametrize("dtype", ["bool", "uint64", "float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(), (0, 3), (5,)])
def test_every_bit_of_a_value_is_kept(dtype, shape, folder):
    noise = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 256, 480, np.uint8).view(dtype)
    rows = np.resize(noise, (SAMPLES, *shape))

    def graph(cache):
        return cache(fn.readers.dataset(dataset=rows))

    assert steps(built(graph, folder=folder, key="1"), 2 * STEPS) == steps(uncached(graph), 2 * STEPS)


def test_rows_that_took_their_form_from_another_batch_still_meet():
    def graph(cache):
        rows = [{"boxes": [], "score": 1}] * 4 + [{"boxes": [[1, 2]], "score": 0.5}] * 4
        boxes, score = fn.readers.dataset(dataset=rows, random_shuffle=True, fields=["boxes", "score"])
        return cache(boxes), score

    steps(built(graph, {"batch_size": 1, "seed": 2}, folder="kept", key="1"), 8)
    boxes, scores = built(graph, {"batch_size": 8}, folder="kept", key="1").run()
    assert sorted(zip(scores.tolist(), boxes.shape, strict=True)) == [(0.5, (1, 2))] * 4 + [(1, (0, 2))] * 4


@pytest.mark.parametrize("rows", [[1, 2.5, 3, 4, 5, 6.5, 7], [1, True, False, True, True, 2], [[1], [2.5, 1], [3]] * 3])
def test_python_numbers_get_the_dtype_that_their_batch_has_without_the_cache(rows, folder):
    def graph(cache):
        data = [{"kept": row, "beside": row} for row in rows]
        kept, beside = fn.readers.dataset(dataset=data, random_shuffle=True)
        return cache(cache(kept)), beside

    settings = {"batch_size": 2}
    assert steps(built(graph, settings, folder=folder, key="1"), 20) == steps(uncached(graph, settings), 20)


def test_results_of_integers_and_of_floats_do_not_meet_in_a_batch():
    def graph(cache):
        return cache(fn.readers.dataset(dataset=[1, 2.5]) * 2)

    steps(built(graph, {"batch_size": 1}, folder="kept", key="1"), 2)
    with pytest.raises(OperatorError, match=r"differ in dtype.*convert them with float"):
        built(graph, {"batch_size": 2, "on_error": "skip"}, folder="kept", key="1").run()


def test_the_class_api_has_it(ran):
    with Pipeline(4, exec_async=False) as pipeline:
        pipeline.set_outputs(ops.Cache(max_bytes=10**6)(small(read()[0])))
    steps(pipeline, 3 * STEPS)
    assert ran["resize"] == SAMPLES


def test_dynamic_mode_says_where_it_is():
    with pytest.raises(AttributeError, match=r"fn\.cache"):
        dynamic.cache  # noqa: B018


def after_a_random_branch(files):
    image = small(files)
    if fn.random.coin_flip():
        image = fn.flip(image)
    return image


def of_either_reader(files):
    others, labels = read()
    return files if labels[0] == 0 else others


REFUSED = [
    (lambda files: fn.decoders.image_random_crop(files), r"image_random_crop at .*test_graphs.py:\d+, because that is"),
    (lambda files: fn.rotate(small(files), angle=fn.random.uniform(seed=1) * 2), "random.uniform .* random"),
    (after_a_random_branch, "random.coin_flip"),
    (lambda files: files + fn.external_source(lambda: np.ones(4)), "external_source .* nothing tells"),
    (lambda files: fn.permute_batch(files, indices=[1, 0, 3, 2]), "mixes the samples"),
    (lambda files: fn.pad(files), "largest sample"),
    (lambda files: fn.pad(small(files), shape=[30, 30, -1]), "largest sample"),
    (lambda files: small(files) * fn.pad(files).shape(), "largest sample"),
    (lambda files: fn.normalize(files, batch=True), "whole batch"),
    (lambda files: fn.decoders.image(files, output_type=types.ANY_DATA), "Give it 'dtype'"),
    (lambda files: fn.python_function(files, function=list, batch_processing=True), "whole batch"),
    (lambda files: fn.dump_image(small(files)), "side effects"),
    (lambda files: fn.ones(shape=[2]), "no reader"),
    (of_either_reader, "different readers"),
]


@pytest.mark.parametrize(("value", "message"), REFUSED)
def test_a_value_that_the_sample_does_not_decide_is_refused_even_with_a_key(value, message):
    with pytest.raises(OperatorError, match=f"^cache: .*{message}"):
        built(lambda cache: cache(value(read()[0])), key="1")


@pytest.mark.parametrize(
    "value",
    [
        lambda: fn.python_function(read()[0], function=np.sort),
        lambda: fn.io.file.read(read()[0].source_info()),
        lambda: fn.readers.dataset(dataset=range(9)),
        lambda: fn.readers.mixture(datasets=[read()[1], np.ones((3, 1))]),
        lambda: fn.demo.count(samples=9),
        lambda: fn.demo.spy(read()[1], call=print),
    ],
)
def test_what_opdex_cannot_check_needs_a_key(value):
    with pytest.raises(OperatorError, match=r'opdex cannot tell .* key="\.\.\."'):
        built(lambda cache: cache(value()))
    built(lambda cache: cache(value()), key="1")


def test_a_plugins_operator_needs_a_key_only_in_a_folder():
    def graph(cache):
        return cache(fn.demo.threshold(small(read()[0])[..., 0]))

    assert steps(built(graph), 2 * STEPS) == steps(uncached(graph), 2 * STEPS)
    with pytest.raises(OperatorError, match="whether its code changes from run to run"):
        built(graph, folder="kept")


@pytest.mark.parametrize(("preserve", "expected"), [(False, SAMPLES), (True, 2 * SAMPLES)])
def test_a_key_lets_a_python_function_be_skipped_unless_it_is_preserved(preserve, expected):
    calls = []

    def graph(cache):
        return cache(fn.python_function(read()[1], function=lambda one: calls.append(1) or one, preserve=preserve))

    steps(built(graph, key="1"), 2 * STEPS)
    assert len(calls) == expected
