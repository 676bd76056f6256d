import os

import numpy as np
import pytest

import opdex
from opdex import fn, types
from opdex.operators.decoders._shared import decoding
from opdex.runtime import OperatorError, kernel
from opdex.runtime.call import observe
from opdex.runtime.kernel import NativeKernel
from opdex.schema import Input, Operator, Output
from tests.operators.images.pictures import choice, encode, pictures


def files(rng):
    def one():
        noise = rng.integers(0, 256, (*rng.integers(40, 160, 2), 3), np.uint8)
        return encode(noise, choice(rng, "JPEG", "JPEG", "PNG"), int(rng.integers(1, 9)))

    return [one() for _ in range(4)]


def random_chain(rng, samples, layout):
    source = fn.external_source(lambda: samples, layout=layout)
    if not layout:
        options = choice(rng, {}, {}, {"output_type": types.GRAY}, {"dtype": types.UINT16})
        source = choice(
            rng,
            lambda: fn.decoders.image(source, **options),
            lambda: fn.decoders.image_random_crop(source, **options),
            lambda: fn.decoders.image_crop(
                source, crop=[33, 40], crop_pos_x=fn.random.uniform(range=[0, 1]), **options
            ),
        )()
    filtering = {"interp_type": choice(rng, *types.InterpType), "dtype": choice(rng, None, None, types.FLOAT)}
    sizing = choice(
        rng,
        {"resize_shorter": fn.random.uniform(range=[20, 90])},
        {"size": [-31.5, 24] if "D" not in layout else 25},
        {"size": 40, "roi_start": 0.9, "roi_end": -0.1, "roi_relative": True, "antialias": False},
    )
    if "D" in layout or rng.random() < 0.6:
        images = fn.resize(source, **sizing, **filtering)
    else:
        images = fn.random_resized_crop(source, size=[30, 70], **filtering)
    window = {
        "crop": choice(rng, [17, 20], [1, 1], None, [17, 100]),
        "crop_pos_y": fn.random.uniform(range=[0, 1]),
        "out_of_bounds_policy": choice(rng, "pad", "trim_to_shape"),
    }
    normalization = {
        "mirror": fn.random.coin_flip(),
        "mean": 100.3,
        "std": 0.7,
        "dtype": choice(rng, types.FLOAT, types.FLOAT, types.FLOAT16, types.INT8),
        "output_layout": choice(rng, "CHW", "HWC", ""),
        "pad_output": bool(rng.random() < 0.2),
    }
    return choice(
        rng,
        lambda: fn.crop_mirror_normalize(images, **window, **normalization),
        lambda: fn.crop_mirror_normalize(images, **window, **normalization),
        lambda: fn.crop(images, **window, dtype=choice(rng, None, types.FLOAT16)),
        lambda: images,
    )()


def random_run(rng, samples, layout, device="cpu"):
    """Return a few image operators in any order."""
    if layout:
        images = fn.external_source(lambda: samples, layout=layout, device=device)
    else:
        images = fn.decoders.image(fn.external_source(lambda: samples), device="cpu" if device == "cpu" else "mixed")
    coin, share = fn.random.coin_flip, lambda: fn.random.uniform(range=[0, 1])

    def window():
        size = rng.integers(3, 30, 2 + ("D" in layout or "F" in layout)).tolist()
        policy = choice(rng, "trim_to_shape", "trim_to_shape", "pad", "reflect")
        return {"crop": size, "crop_pos_x": share(), "crop_pos_y": share(), "out_of_bounds_policy": policy}

    steps = [
        lambda x: fn.flip(x, horizontal=coin(), vertical=coin(), depthwise=coin()),
        lambda x: fn.flip(x),
        lambda x: fn.crop(x, **window()),
        lambda x: fn.resize(x, size=int(rng.integers(5, 40)), interp_type=choice(rng, *types.InterpType)),
        lambda x: fn.resize(x, size=21, interp_type=types.INTERP_NN),
        lambda x: fn.gaussian_blur(x, sigma=1.2),
        lambda x: fn.crop_mirror_normalize(x, **window(), mirror=coin(), mean=9.5, std=1.3, output_layout=""),
        lambda x: fn.cast(x * share() + 3, dtype=types.UINT8),
        *[lambda x: fn.color_twist(x, hue=share() * 90)] * (not layout),
        *[lambda x: fn.rotate(x, angle=30)] * ("D" not in layout),
    ]
    for _ in range(rng.integers(2, 6)):
        images = choice(rng, *steps)(images)
    return choice(
        rng,
        lambda: images,
        lambda: fn.transpose(images, perm=rng.permutation(len(layout) or 3).tolist()),
        lambda: fn.crop_mirror_normalize(images, **window(), pad_output=True, fill_values=7),
    )()


def outputs(build, size=4):
    with opdex.Pipeline(batch_size=size, num_threads=2, seed=5) as pipe:
        built = build()
        pipe.set_outputs(*built if isinstance(built, tuple) else (built,))
    return [
        (batch.layout, batch.dtype, batch.shape, [sample.tobytes() for sample in batch.samples]) for batch in pipe.run()
    ]


def assert_unchanged_by_fusion(build, size=4):
    with observe.recording():
        unfused = outputs(build, size)
    assert outputs(build, size) == unfused


@pytest.mark.parametrize("layout", ["", "HWC", "FCHW", "DHWC"])
def test_fusion_changes_no_bit(layout):
    for seed in range(8 if layout else 70):
        rng = np.random.default_rng(seed)
        samples = pictures(rng, layout, choice(rng, "uint8", "int16", "float32"), count=4) if layout else files(rng)
        assert_unchanged_by_fusion(lambda: random_chain(np.random.default_rng(seed), samples, layout))  # noqa: B023


@pytest.mark.parametrize("width", [2, 30, 200])
def test_a_blur_rounds_alike_in_a_narrow_window_and_in_whole_rows(width):
    samples = list(np.random.default_rng(0).random((4, 12, 214, 3), np.float32))

    def build():
        blurred = fn.gaussian_blur(fn.external_source(lambda: samples, layout="HWC"), window_size=11)
        return fn.crop(blurred, crop=[12, width], crop_pos_x=0.0)

    assert_unchanged_by_fusion(build)


@pytest.fixture
def sizes(monkeypatch):
    """The sizes of the windows that are decoded, for each batch."""
    decode, seen = decoding.decode_into, []
    monkeypatch.setattr(decoding, "decode_into", lambda *given: seen.append(given[3].sizes.tolist()) or decode(*given))
    return seen


def test_the_validation_recipe_decodes_little_more_than_its_window(sizes):
    source = [encode(np.zeros((400, 800, 3), np.uint8))]

    def build():
        images = fn.resize(fn.decoders.image(fn.external_source(lambda: source)), resize_shorter=200)
        return fn.crop_mirror_normalize(images, crop=[100, 100])

    outputs(build, 1)
    assert sizes[0] == [[206, 206]]


@pytest.fixture
def passes(monkeypatch):
    """The shapes that each launch writes, other than a decoder's and those of random numbers."""
    launch, seen = NativeKernel.launch, []

    def noted(kernel, threads, output, *rest):
        seen.extend([list(output.shape)] * (output.ndim > 1))
        launch(kernel, threads, output, *rest)

    monkeypatch.setattr(NativeKernel, "launch", noted)
    return seen


def run_once(build, source):
    with opdex.Pipeline(batch_size=len(source), prefetch_queue_depth=1, seed=1) as pipe:
        pipe.set_outputs(build(fn.decoders.image(fn.external_source([source]))))
    return pipe.run()[0]


def test_decode_flip_resize_crop_and_normalize_take_one_pass_over_a_window(sizes, passes):
    def build(images):
        images = fn.resize(fn.flip(images, vertical=1), resize_shorter=200)
        images = fn.crop(fn.flip(images, horizontal=fn.random.coin_flip()), crop=[120, 120])
        return fn.crop_mirror_normalize(images, crop=[100, 100], mean=128, std=64)

    run_once(build, [encode(np.zeros((400, 800, 3), np.uint8))])
    assert (sizes, passes) == ([[[206, 206]]], [[(3, 100, 100)]])


def test_a_window_reaches_the_decoder_through_colors_arithmetic_and_a_blur(sizes, passes):
    def build(images):
        images = fn.gaussian_blur(fn.color_twist(images, hue=20), window_size=5)
        return fn.crop(fn.brightness_contrast(images, contrast=2) / 255 - 0.5, crop=[10, 20])

    run_once(build, [encode(np.zeros((400, 800, 3), np.uint8))])
    assert (sizes, passes) == ([[[18, 28]]], [[(18, 28, 3)], [(10, 20, 3)], [(10, 20, 3)]])


def test_normalizing_into_a_padded_window_takes_one_pass(passes):
    def build(images):
        return fn.crop_mirror_normalize(images, crop=[3, 4], out_of_bounds_policy="pad", fill_values=-1, std=2)

    result = run_once(build, [encode(np.uint8([[[2] * 3, [4] * 3]]), "PNG")])
    assert result.at(0).tolist() == [[[-1] * 4, [-1, 1, 2, -1], [-1] * 4]] * 3
    assert len(passes) == 1


def test_a_plan_may_read_two_windows_of_one_decoded_image(registry):
    class Edges(Operator, name="demo.edges"):
        """Subtract each column from the next."""

        image = Input("The pixels.", shape="H W C")
        result = Output("The differences.", dtype="image", shape="H W' C")

    @Edges.plan()
    def edges(op, image):
        left, shapes = np.zeros_like(image.shapes), image.shapes - [0, 1, 0]
        return kernel.window(image, left + np.array([0, 1, 0]), shapes) - kernel.window(image, left, shapes)

    result = run_once(fn.demo.edges, [encode(np.uint8([[[1] * 3, [3] * 3, [7] * 3]]), "PNG")])
    assert result.at(0)[0, :, 0].tolist() == [2, 4]


def test_the_filters_of_plans_are_those_of_interp_type():
    names = {one.value: one.name.removeprefix("INTERP_").replace("NN", "nearest").lower() for one in types.InterpType}
    assert {one.value: one.name for one in kernel.Filter} == names


def test_an_image_that_two_fused_operators_read_is_decoded_once(sizes):
    run_once(lambda images: fn.resize(images, size=9) + fn.crop(images, crop=[9, 9]), files(np.random.default_rng(0)))
    assert len(sizes) == 1


@pytest.mark.parametrize("layout", ["", "HWC", "FHWC", "CHW", "DHWC"])
def test_no_run_of_operators_changes_a_bit(layout):
    for seed in range(12 if layout else 40):
        rng = np.random.default_rng(seed)
        samples = pictures(rng, layout, choice(rng, "uint8", "int32", "float32"), count=4) if layout else files(rng)
        assert_unchanged_by_fusion(lambda: random_run(np.random.default_rng(seed), samples, layout))  # noqa: B023


def test_a_damaged_file_in_a_fused_run_is_blamed_on_the_decoder_and_can_be_skipped(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    whole = encode(noise).tobytes()
    # Its header is sound, so the fault shows only once the pixels are decoded.
    for name, content in {"a": whole, "b": whole[:1000] + whole[-1000:], "c": whole}.items():
        (tmp_path / f"{name}.jpg").write_bytes(content)

    def pipeline(**options):
        with opdex.Pipeline(batch_size=3, **options) as pipe:
            encoded, _ = fn.readers.file(files=sorted(map(str, tmp_path.iterdir())))
            pipe.set_outputs(fn.crop_mirror_normalize(fn.resize(fn.flip(fn.decoders.image(encoded)), size=20)))
        return pipe

    with pytest.raises(OperatorError, match=r"^decoders.image: .*b.jpg: the JPEG data is damaged"):
        pipeline().run()
    (batch,) = pipeline(on_error="skip").run()
    assert {os.path.basename(source) for source in batch.sources} == {"a.jpg", "c.jpg"}


def test_values_that_something_else_reads_stay_whole():
    samples = files(np.random.default_rng(0))

    def build():
        images = fn.decoders.image(fn.external_source(lambda: samples))
        resized, sizes = fn.resize(images, size=30, save_attrs=True)
        return fn.crop(resized, crop=[9, 9]), sizes, fn.crop(fn.resize(images, size=20), crop=[9, 9]), images

    assert_unchanged_by_fusion(build)


@pytest.mark.parametrize(
    ("length", "size", "crop", "message"),
    [
        (300, 20, 9, "^decoders.image: sample 1: .*truncated"),
        (None, [1, 2, 3], 9, "^resize: argument 'size'"),
        (None, 20, 21, "^crop_mirror_normalize: sample 0: a window"),
    ],
)
def test_an_error_names_the_operator_that_was_written(length, size, crop, message):
    data = encode(np.zeros((30, 30, 3), np.uint8), "TIFF")

    def build():
        images = fn.resize(fn.decoders.image(fn.external_source(lambda: [data, data[:length]])), size=size)
        return fn.crop_mirror_normalize(images, crop=[crop, crop])

    with pytest.raises(OperatorError, match=message):
        outputs(build, 2)
