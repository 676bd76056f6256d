import io

import numpy as np
import pytest
from PIL import Image

from opdex import Pipeline, dynamic, fn, types
from opdex.runtime import OperatorError
from tests.operators.images.pictures import as_bytes, damaged_copies, encode, picture


def run(graph, files, shrinks=True, decoder=fn.decoders.image, numbers=(), **arguments):
    """The graph gets the decoded images, and a value for each list in `numbers`."""
    with Pipeline(batch_size=len(files), num_threads=1, seed=1, prefetch_queue_depth=1) as pipe:
        images = decoder(fn.external_source(lambda: files), shrink_for_resize=shrinks, **arguments)
        pipe.set_outputs(graph(images, *(fn.external_source([np.int32(each)], cycle=True) for each in numbers)))
    return [np.array(sample) for sample in pipe.run()[0]]


def ramps(height, width):
    """Return an image in which a shift by one pixel changes every value by 2.5 levels."""
    y, x = np.abs(np.mgrid[:height, :width] % 200 - 100) * 2.5
    return np.dstack([y, x, (x + y) / 2]).round().astype(np.uint8)


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize("size", [(80, 64), (40, 32), (20, 16)])
@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"subsampling": 1}, {"progressive": True}])
def test_a_resize_by_a_scale_of_libjpeg_gives_its_pixels(size, options):
    file = encode(noise(160, 128), **options)
    expected = Image.open(io.BytesIO(file))
    expected.draft("RGB", size[::-1])
    np.testing.assert_array_equal(run(lambda x: fn.resize(x, size=size), [file])[0], expected)


@pytest.mark.parametrize(("size", "factor"), [((81, 16), 1), ((20, 65), 1), ((41, 10), 2), ((5, 17), 4), ((3, 3), 8)])
def test_the_image_stays_at_least_as_large_as_the_resize_on_both_axes(size, factor):
    file = encode(noise(160, 128))
    small = Image.open(io.BytesIO(file))
    small.draft("RGB", (128 // factor, 160 // factor))
    expected = dynamic.resize(dynamic.tensor(np.asarray(small), layout="HWC"), size=size)
    np.testing.assert_array_equal(run(lambda x: fn.resize(x, size=size), [file])[0], expected)


@pytest.mark.parametrize(
    ("graph", "arguments"),
    [
        (lambda x: fn.resize(x, resize_shorter=35), {}),
        (lambda x: fn.resize(x, size=[60, 70], interp_type=types.INTERP_CUBIC, antialias=False), {}),
        (lambda x: fn.resize(x, size=[20, 23], roi_start=[291, 13], roi_end=[31, 250]), {}),
        (lambda x: fn.random_resized_crop(x, size=24, random_area=[0.4, 1]), {}),
        (lambda x: fn.resize(fn.flip(x[13:290, 5:], vertical=1), size=[30, 31])[3:, :-2], {}),
        (lambda x: fn.resize(fn.flip(x)[3:, 13:][..., :2], size=[30, 31]), {}),
        (lambda x: fn.resize(fn.transpose(x[3:, 13:], perm=[2, 0, 1]), size=[30, 31])[1], {}),
        (lambda x: fn.resize(x, size=24), {"decoder": fn.decoders.image_random_crop, "random_area": [0.4, 1]}),
        (lambda x: fn.resize(x, size=24), {"decoder": fn.decoders.image_crop, "crop": [203, 251]}),
        (lambda x: fn.resize(x, size=33), {"adjust_orientation": False, "output_type": types.YCbCr}),
    ],
)
def test_pixels_keep_their_places_in_every_orientation(graph, arguments):
    files = [encode(ramps(305, 322), orientation=number, quality=98, subsampling=0) for number in range(1, 9)]
    for small, exact in zip(run(graph, files, **arguments), run(graph, files, False, **arguments), strict=True):
        assert small.shape == exact.shape
        assert 0 < np.abs(small.astype(int) - exact)[1:-1, 1:-1].mean() < 2.5 / 2


@pytest.mark.parametrize("border", ["pad", "reflect_101"])
@pytest.mark.parametrize("subsampling", [0, 1, 2])
def test_a_sample_does_not_depend_on_its_batch(border, subsampling):
    def graph(images, outer, inner):
        for start, extent in ((outer, 120), (inner, 90)):
            images = fn.slice(images, start=start, shape=[extent, extent], out_of_bounds_policy=border)
        return fn.resize(images, size=[11, 20])

    jpeg, png = encode(noise(150, 171), orientation=6, subsampling=subsampling), encode(noise(150, 171), "PNG")
    files = [jpeg, jpeg, jpeg, jpeg, png]
    numbers = np.array([[21, -9, -9, 21, 21], [13, 13, 5, 50, 13]])[..., None].repeat(2, axis=2)
    together, exact = (run(graph, files, shrinks, numbers=numbers) for shrinks in (True, False))
    for sample, file in enumerate(files):
        np.testing.assert_array_equal(together[sample], run(graph, [file], numbers=numbers[:, [sample]])[0])
    # The others show padding, or are no JPEG file.
    assert list(map(np.array_equal, together, exact)) == [False, False, True, True, True]


@pytest.mark.parametrize(
    "graph",
    [
        lambda x: x,
        lambda x: fn.gaussian_blur(x, sigma=3),
        lambda x: fn.resize(fn.brightness(x, brightness=1.5), size=8),
        lambda x: fn.resize(x, size=8) + fn.resize(fn.flip(x), size=8),
        lambda x: fn.resize(x, size=fn.cast(x.shape()[:2] // 8, dtype=types.FLOAT)),
    ],
)
def test_the_result_is_exact_unless_a_resize_alone_reads_the_image(graph):
    files = [encode(noise(64, 80))]
    np.testing.assert_array_equal(run(graph, files), run(graph, files, False))


def test_damage_is_still_an_error():
    whole = encode(picture(np.random.default_rng(0), (240, 320, 3)), quality=90).tobytes()
    for content in damaged_copies(whole):
        with pytest.raises(OperatorError, match="JPEG data"):
            run(lambda x: fn.resize(x, size=20)[:2], [as_bytes(content)])
