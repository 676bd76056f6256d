"""Our Huffman decoder stands in for libjpeg-turbo's own, through its internals. Pillow has the library unchanged."""

import io

import numpy as np
import pytest
from PIL import Image

from opdex import dynamic
from opdex.runtime import OperatorError
from tests.operators.images.pictures import as_bytes, encode, picture


def decode(content):
    return np.asarray(dynamic.decoders.image(as_bytes(content)))


@pytest.fixture(scope="module")
def image():
    """Flat, smooth and noisy parts, and the highest contrast: blocks that end anywhere, and codes of every length."""
    rng = np.random.default_rng(0)
    noise, checks = rng.integers(0, 256, (70, 333, 3), np.uint8), rng.integers(0, 2, (9, 42, 3), np.uint8) * 255
    parts = picture(rng, noise.shape), noise, checks.repeat(8, 0).repeat(8, 1)[:, :333], noise // 128 * 255
    return Image.fromarray(np.vstack([*parts, np.zeros((400, 333, 3), np.uint8)]))


@pytest.mark.parametrize("quality", [20, 85, 100])
@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {}),
        ("RGB", {"subsampling": 0, "optimize": True}),
        ("RGB", {"subsampling": 1, "restart_marker_blocks": 1}),
        ("RGB", {"keep_rgb": True, "restart_marker_rows": 3}),
        ("L", {"restart_marker_blocks": 50}),
    ],
)
def test_pixels_are_those_of_libjpeg_turbo(image, mode, options, quality):
    content = encode(image.convert(mode), quality=quality, **options).tobytes()
    expected = np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))
    np.testing.assert_array_equal(decode(content), expected)
    window = dynamic.decoders.image_slice(as_bytes(content), start=[100, 230], shape=[50, 60])
    np.testing.assert_array_equal(window, expected[230:290, 100:150])


def test_filling_bytes_before_a_restart_marker_change_nothing(image):
    whole = encode(image, restart_marker_rows=1).tobytes()
    np.testing.assert_array_equal(decode(whole.replace(b"\xff\xd3", b"\xff\xff\xff\xd3")), decode(whole))


def test_a_restart_marker_out_of_turn_is_damage(image):
    with pytest.raises(OperatorError, match="instead of RST3"):
        decode(encode(image, restart_marker_rows=1).tobytes().replace(b"\xff\xd3", b"\xff\xd5"))


def test_a_code_that_the_table_lacks_is_damage(image):
    whole = encode(image).tobytes()
    middle = whole.index(b"\xff\0", len(whole) // 2)
    with pytest.raises(OperatorError, match="bad Huffman code"):
        decode(whole[:middle] + b"\xff\0" * 8 + whole[middle:])
