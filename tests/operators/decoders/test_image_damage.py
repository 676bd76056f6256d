import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile

from opdex import dynamic, fn, types
from opdex.runtime import OperatorError
from tests.operators.images.pictures import JPEG_KINDS, as_bytes, damaged_copies, encode, picture
from tests.operators.readers.reading import first_batch


@pytest.fixture(scope="module")
def image():
    return Image.fromarray(picture(np.random.default_rng(0), (240, 320, 3)))


def decode(content, **arguments):
    return np.asarray(dynamic.decoders.image(as_bytes(content), **arguments))


@pytest.mark.parametrize(("mode", "options"), JPEG_KINDS)
def test_a_jpeg_file_that_is_damaged_in_the_middle_is_refused_whichever_part_is_decoded(image, mode, options):
    whole = encode(image.convert(mode), **options).tobytes()
    corner = {"crop": [8, 8], "crop_pos_x": 0, "crop_pos_y": 0}
    dynamic.decoders.image_crop(as_bytes(whole), **corner)
    for content in damaged_copies(whole):
        with pytest.raises(OperatorError, match="JPEG data"):
            decode(content)
        with pytest.raises(OperatorError, match="JPEG data"):
            dynamic.decoders.image_crop(as_bytes(content), **corner)


@pytest.mark.parametrize(
    "graph",
    [
        lambda files: fn.random_resized_crop(fn.decoders.image(files), size=8, random_area=[0.01, 0.02]),
        lambda files: fn.crop(fn.resize(fn.decoders.image(files), size=200), crop=[8, 8], crop_pos_y=0),
        lambda files: fn.decoders.image_random_crop(files, random_area=[0.01, 0.02], output_type=types.GRAY),
    ],
)
def test_damage_does_not_slip_through_a_fused_decoder_in_any_epoch(image, tmp_path, graph):
    path, whole = tmp_path / "photo.jpg", encode(image, quality=95).tobytes()

    def run():
        return first_batch(lambda: graph(fn.readers.file(files=[path])[0]), 2)

    path.write_bytes(whole)
    run()
    path.write_bytes(whole[:-6000] + np.random.default_rng(0).bytes(4096).replace(b"\xff", b"\1") + whole[-1904:])
    for _ in range(2):
        with pytest.raises(OperatorError, match=r"photo\.jpg: the JPEG data is damaged"):
            run()


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize(
    "untidy",
    [
        lambda data: data[:-2] + bytes(5000) + data[-2:],
        lambda data: data[:-2] + b"padding " * 9 + data[-2:],
        lambda data: data[:-2] + b"\xff" * 50 + data[-2:],
        lambda data: data.replace(b"\xff\xdb", bytes(range(200)) + b"\xff\xdb", 1),
        lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
        lambda data: data + bytes(5000) + b"more",
    ],
)
def test_warnings_that_cost_no_pixel_pass(image, untidy, options):
    whole = encode(image, **options).tobytes()
    np.testing.assert_array_equal(decode(untidy(whole)), decode(whole))


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"optimize": True, "subsampling": 0},
        {"restart_marker_blocks": 77},
        {"progressive": True},
        {"progressive": True, "restart_marker_blocks": 77},
    ],
)
def test_leftovers_before_the_end_marker_pass_but_the_same_bytes_in_the_middle_do_not(image, mode, options):
    whole = encode(image.convert(mode), **options).tobytes()
    leftovers = np.random.default_rng(0).bytes(2000).replace(b"\xff", b"\xff\0")
    untidy = whole[:-2] + leftovers + whole[-2:]
    np.testing.assert_array_equal(decode(untidy), decode(whole))
    np.testing.assert_array_equal(*(dynamic.decoders.image_crop(as_bytes(one), crop=[8, 8]) for one in (untidy, whole)))
    for at in range(1000, len(whole) - 1000, 997):
        for inserted in (leftovers, whole[at - 300 : at]):
            with pytest.raises(OperatorError, match="JPEG data"):
                decode(whole[:at] + inserted + whole[at:])


def test_leftovers_may_follow_an_early_scan_but_not_replace_the_last_one(image):
    whole = encode(image, progressive=True).tobytes()
    last, leftovers = whole.rindex(b"\xff\xc4"), bytes(range(255)) * 4
    np.testing.assert_array_equal(decode(whole[:last] + leftovers + whole[last:]), decode(whole))
    with pytest.raises(OperatorError, match="JPEG data is damaged"):
        decode(whole[:last] + leftovers + whole[-2:])


@pytest.mark.parametrize(
    "graph",
    [
        lambda image: fn.slice(image, start=[0, 0], shape=[0, 0], axes=[0, 1]),
        lambda image: fn.slice(image, start=[900, 900], shape=[4, 4], axes=[0, 1], out_of_bounds_policy="pad"),
        lambda image: fn.resize(image, size=8)[0:0],
        lambda image: image * 0,
        lambda image: image.shape(),
        lambda image: fn.random.uniform(fn.crop(image, crop=[4, 4])),
    ],
)
@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_damage_is_an_error_also_if_no_pixel_is_read(image, tmp_path, graph, format):
    path, whole = tmp_path / "photo", encode(image, format).tobytes()
    path.write_bytes(whole[:-6000] + bytes(4096) + whole[-1904:])
    with pytest.raises(OperatorError, match=f"photo: the {format} data is damaged"):
        first_batch(lambda: graph(fn.decoders.image(fn.readers.file(files=[path])[0])), 2)


@pytest.mark.parametrize("options", [{"optimize": True}, {"progressive": True}])
def test_the_zeros_of_a_flat_area_are_no_damage(options):
    pixels = np.full((1200, 1200), 200, np.uint8)
    pixels[-16:] = picture(np.random.default_rng(0), (16, 1200))
    content = encode(pixels, **options).tobytes()
    assert bytes(1024) in content
    assert (decode(content)[:1000] == 200).all()


@pytest.mark.parametrize("is_lenient", [False, True])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "PPM", "JPEG2000", "AVIF"])
def test_a_file_that_is_cut_short_is_refused_whatever_pillow_was_told(image, format, is_lenient, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", is_lenient)
    whole = encode(image.crop((0, 0, 96, 64)), format).tobytes()
    for size in (len(whole) // 2, len(whole) - 40):
        with pytest.raises(OperatorError, match=r"truncated|cut short"):
            decode(whole[:size])


@pytest.mark.parametrize(
    ("format", "mode"),
    [("BMP", mode) for mode in ("1", "L", "P", "RGBA")] + [("PPM", mode) for mode in ("1", "L", "I;16", "F")],
)
def test_uncompressed_pixels_are_never_filled_in(image, format, mode, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    whole = encode(image.convert("L").convert(mode), format).tobytes()
    assert decode(whole).shape == (240, 320, 3)
    for size in (len(whole) // 2, len(whole) - 1):
        with pytest.raises(OperatorError, match=r"truncated|cut short"):
            decode(whole[:size])


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_tiff_file_that_lacks_the_value_of_its_last_tag_is_refused(image, mode):
    whole = encode(image.crop((0, 0, 96, 64)).convert(mode), "TIFF", compression="tiff_lzw").tobytes()
    with pytest.raises(OperatorError, match=r"cut short.*BitsPerSample"):
        decode(whole[:-1])


@pytest.mark.parametrize("layout", [{}, {"byteorder": ">"}, {"bigtiff": True}])
def test_a_broken_tiff_tag_is_refused_only_if_it_changes_the_pixels(layout):
    values = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    file = io.BytesIO()
    tifffile.imwrite(file, values, compression="zlib", predictor=True, datetime=True, **layout)
    tags = tifffile.TiffFile(io.BytesIO(file.getvalue())).pages.first.tags

    def without_type(name):
        at = tags[name].offset + 2
        return file.getvalue()[:at] + bytes(2) + file.getvalue()[at + 2 :]

    np.testing.assert_array_equal(decode(without_type("DateTime")), values)
    with pytest.raises(OperatorError, match="Predictor tag"):
        decode(without_type("Predictor"))


def test_a_thumbnail_does_not_stand_in_for_a_tiff_page_that_was_cut_off(image):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(np.asarray(image)[::8, ::8], subfiletype=1, metadata=None)
        only_thumbnail = file.getvalue()
        writer.write(np.asarray(image), metadata=None)
    assert decode(only_thumbnail).shape == (30, 40, 3)
    np.testing.assert_array_equal(decode(file.getvalue()), image)
    with pytest.raises(OperatorError, match="page after its thumbnail"):
        decode(file.getvalue()[: len(only_thumbnail)])


@pytest.mark.parametrize("format", ["PNG", "GIF", "JPEG2000"])
def test_a_file_that_lacks_its_middle_is_refused_though_pillow_was_told_to_fill_in(image, format, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    whole = encode(image.crop((0, 0, 96, 64)), format).tobytes()
    assert decode(whole).shape == (64, 96, 3)
    with pytest.raises(OperatorError, match="damaged"):
        decode(whole[: len(whole) // 2] + whole[len(whole) // 2 + 700 :])


def test_a_wrong_checksum_on_a_note_in_a_png_file_is_no_error(image):
    whole = encode(image, "PNG").tobytes()
    np.testing.assert_array_equal(decode(whole[:-12] + b"\0\0\0\3tEXta\0b1234" + whole[-12:]), image)


def test_the_checksums_of_a_png_file_are_checked(image):
    content = bytearray(encode(image, "PNG", compress_level=0))
    content[1000] ^= 1
    with pytest.raises(OperatorError, match=r"PNG data is damaged.*checksum"):
        decode(content)


@pytest.mark.parametrize("end", [b"", b"\0\0\0\0IE", b"\0\0\0\x40tEXtcut", bytes(100)])
def test_a_png_file_with_all_its_pixels_needs_no_end_marker(image, end):
    np.testing.assert_array_equal(decode(encode(image, "PNG").tobytes()[:-12] + end), image)


def test_a_png_file_that_stops_between_chunks_of_pixels_is_refused(image):
    whole = encode(image, "PNG").tobytes()
    assert whole.count(b"IDAT") > 1
    with pytest.raises(OperatorError, match="cut short"):
        decode(whole[: whole.rindex(b"IDAT") - 4])
