import fractions

import numpy as np
import pytest

from opdex import OperatorError, dynamic, fn, types
from tests.runtime.demo import pipeline_of
from tests.support import require

av = require("av")
cv2 = require("cv2")
FRAMES = 30


def texture(height, width):
    noise = np.random.default_rng(0).integers(0, 256, (height // 4, width // 4, 3), np.uint8)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


def write(path, codec="libx264", stamps=range(FRAMES), **options):
    path.parent.mkdir(exist_ok=True)
    wide = texture(48, 200)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25, options={"g": "7", **options}, width=64, height=48)
        for number, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(wide[:, 2 * number :][:, :64]), format="rgb24")
            frame.pts, frame.time_base = stamp, fractions.Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def decoded(path, format="rgb24"):
    with av.open(str(path)) as container:
        return np.array([frame.to_ndarray(format=format) for frame in container.decode(video=0)])


def epoch(**arguments):
    return [[np.asarray(output) for output in sample] for sample in dynamic.readers.Video(**arguments).next_epoch()]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write(tmp_path_factory.mktemp("video") / "my clip.mp4", bf="2")


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"bf": "3"}),
        ("open.mp4", "libx264", {"x264-params": "open-gop=1:bframes=3:b-adapt=0"}),
        ("uneven.mkv", "libx264", {"stamps": [number + number**2 // 9 for number in range(FRAMES)]}),
        ("trimmed.mp4", "libx264", {"stamps": range(-4, FRAMES)}),
        ("a.ts", "libx264", {"bf": "2"}),
        ("a.h264", "libx264", {"bf": "2"}),
        ("a.mpg", "mpeg2video", {"bf": "2"}),
        ("a.avi", "mpeg4", {}),
        ("reordered.avi", "libx264", {"bf": "2"}),
        ("a.webm", "libvpx-vp9", {"deadline": "realtime"}),
    ],
)
def test_sequences_are_exactly_the_frames_of_a_plain_decode(tmp_path, name, codec, options):
    path = write(tmp_path / name, codec, **options)
    expected = decoded(path)
    samples = epoch(filenames=[path], sequence_length=3, stride=2, step=1, enable_frame_num="sequence")
    assert [numbers.tolist() for _, numbers in samples] == [[at, at + 2, at + 4] for at in range(len(expected) - 4)]
    for frames, numbers in samples:
        np.testing.assert_array_equal(frames, expected[numbers])


def test_padding_is_black_and_marked(clip):
    arguments = {"pad_sequences": True, "enable_frame_num": "sequence", "enable_timestamps": True}
    *_, (frames, label, numbers, times) = epoch(filenames=[clip], labels=[7], sequence_length=4, **arguments)
    assert (label.tolist(), numbers.tolist()) == ([7], [28, 29, -1, -1])
    np.testing.assert_allclose(times, [1.12, 1.16, -1, -1])
    assert frames[1].any() and not frames[2:].any()


@pytest.mark.parametrize(
    ("columns", "arguments", "first", "end"),
    [
        ("", {}, 0, 30),
        ("0.2 0.4", {}, 5, 10),
        ("0.21 0.43", {}, 6, 10),
        ("0.21 0.43", {"file_list_include_preceding_frame": True}, 5, 11),
        ("-0.2", {}, 25, 30),
        ("1 99", {}, 25, 30),
        ("3 -20", {"file_list_frame_num": True}, 3, 10),
    ],
)
def test_a_list_file_chooses_a_part(tmp_path, clip, columns, arguments, first, end):
    (tmp_path / "list.txt").write_bytes(f"\ufeff{clip}\t4 {columns}\r\n\r\n".encode())
    samples = epoch(file_list=tmp_path / "list.txt", sequence_length=1, enable_frame_num=True, **arguments)
    assert [(label.item(), number.item()) for _, label, number in samples] == [(4, at) for at in range(first, end)]


def test_class_folders_give_labels_in_a_pipeline(tmp_path):
    for name in ("cats/a.mp4", "dogs/b:c.mkv"):
        write(tmp_path / name)
    frames, labels = pipeline_of(*fn.readers.video(file_root=tmp_path, sequence_length=15), batch_size=4).run()
    assert (labels.tolist(), frames.layout) == ([[0], [0], [1], [1]], "FHWC")
    assert frames.sources[3].endswith("b:c.mkv, from frame 15")


def test_color_spaces_and_float_frames(clip):
    ((frames,),) = epoch(
        filenames=clip, sequence_length=FRAMES, image_type=types.YCbCr, dtype=types.FLOAT, normalized=True
    )
    np.testing.assert_allclose(frames, decoded(clip, "yuv444p").transpose(0, 2, 3, 1) / 255, atol=1e-6)


def test_video_resize_is_video_then_resize(clip):
    reader = dynamic.readers.VideoResize(filenames=[clip], sequence_length=3, resize_x=dynamic.tensor(108))
    reader.get_metadata(batch_size=7)
    (frames,) = next(reader.next_epoch(batch_size=2))
    expected = dynamic.resize(dynamic.batch(decoded(clip)[:6].reshape(2, 3, 48, 64, 3), layout="FHWC"), resize_x=108)
    assert frames.shape == [(3, 81, 108, 3)] * 2
    np.testing.assert_array_equal(frames, expected)


def test_a_file_that_shrinks_is_an_error(tmp_path):
    path = write(tmp_path / "a.mkv")
    reader = dynamic.readers.Video(filenames=[path], sequence_length=FRAMES)
    reader.get_metadata()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(OperatorError, match=r"a\.mkv"):
        reader()


def test_a_name_is_a_file_and_never_a_protocol(clip):
    with pytest.raises(OperatorError, match="No such file"):
        epoch(filenames=[f"concat:{clip}"], sequence_length=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sequence_length": 31}, "longest video has 30"),
        ({"labels": [1, 2]}, "1 filenames, but 2 labels"),
        ({"normalized": True}, "needs dtype"),
        ({"filenames": [__file__]}, "test_video.py"),
    ],
)
def test_bad_arguments_and_files_are_named(clip, arguments, message):
    with pytest.raises(OperatorError, match=message):
        epoch(**{"filenames": [clip], "sequence_length": 2} | arguments)


@pytest.mark.parametrize(
    "arguments", [{}, {"preset": 1, "output_grid": 8}, {"enable_temporal_hints": True, "output_grid": 1}]
)
def test_flow_finds_a_known_shift(arguments):
    scene = texture(140, 180)
    frames = np.array([scene[10 + 2 * step :, 20 - 3 * step :][:101, :130] for step in range(3)])
    flow, grid = np.asarray(dynamic.optical_flow(frames, **arguments)), arguments.get("output_grid", 4)
    assert flow.shape == (2, -(-101 // grid), -(-130 // grid), 2)
    np.testing.assert_allclose(np.median(flow, axis=(1, 2)), [[3, -2]] * 2, atol=0.3)


def test_hints_find_a_shift_that_is_too_large_without():
    scene = texture(64, 200)
    frames, hints = np.array([scene[:, 30:130], scene[:, :100]]), np.full((1, 1, 1, 2), [29, 0], np.float32)
    flow = np.asarray(dynamic.optical_flow(frames, hints, enable_external_hints=True))
    np.testing.assert_allclose(np.median(flow[0, :, :15], axis=(0, 1)), [30, 0], atol=0.5)


@pytest.mark.parametrize("size", [(1, 1), (17, 900), (900, 9)])
def test_flow_takes_tiny_and_narrow_frames(size):
    assert not np.asarray(dynamic.optical_flow(np.zeros((2, *size, 3), np.uint8))).any()
