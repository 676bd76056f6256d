"""The seeds of each parser of single files and records, and what must hold of what it accepts."""

import contextlib
import functools
import io
import struct
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import av
import numpy as np
import soundfile
import tifffile
from PIL import Image

from opdex import dynamic, types
from opdex.examples import SAMPLES
from opdex.operators.decoders._shared.containers import parts_of
from opdex.schema import shapes
from tools.samples.records import (
    RECORDIO_MAGIC,
    datum,
    example,
    field,
    image_record,
    npy_bytes,
    tensor_protos,
    tfrecord,
    varint,
)

from .datasets import TAR_SEEDS, TAR_WORDS, with_tar_checksums
from .running import Finding, Target, count_native, count_python, run_native


def _npy(data: bytes, scratch: Path) -> None:
    ours = dynamic.decoders.numpy(np.frombuffer(data, np.uint8)).array
    try:
        with warnings.catch_warnings(action="ignore"):
            theirs = np.load(io.BytesIO(data))
    except Exception:  # NumPy is stricter about Python's syntax, as in "(3)" and "(03,)".
        return
    assert (ours.dtype.name, ours.shape) == (theirs.dtype.name, theirs.shape)


def _wav(inputs: Sequence[bytes], scratch: Path) -> int:
    accepted = run_native("wav", inputs, scratch)
    for data, line in accepted:
        with contextlib.suppress(soundfile.LibsndfileError), soundfile.SoundFile(io.BytesIO(data)) as file:
            if not line.startswith(f"{file.samplerate} {file.frames} {file.channels};"):
                raise Finding(f"libsndfile reads {file}, and opdex {line}", data)
    return len(accepted)


def _shape(data: bytes, scratch: Path) -> None:
    text = data.decode(errors="replace")
    patterns = shapes.parse_shape(text)
    spelled = "|".join(" ".join(term.symbol + "?" * term.optional for term in pattern) for pattern in patterns)
    assert shapes.parse_shape(spelled) == patterns
    assert all(symbol in text for symbol in shapes.symbols_of(text))
    for ndim, layout in ((0, ""), (3, "HWC"), (4, "")):
        assert all(len(reading) == ndim for reading in shapes.readings(text, ndim, layout))


def _containers(data: bytes, scratch: Path) -> None:
    edges = [edge for part in parts_of(io.BytesIO(data)) for edge in (part.start, part.end)]
    assert edges == sorted(edges) and all(0 <= edge <= len(data) for edge in edges)


def _tiff(data: bytes, scratch: Path) -> None:
    for space in (types.ANY_DATA, types.RGB):
        dynamic.decoders.image(np.frombuffer(data, np.uint8), output_type=space, max_pixels=10_000)


def _image(data: bytes, scratch: Path) -> None:
    encoded = np.frombuffer(data, np.uint8)
    dynamic.decoders.image_crop(encoded, crop=[3, 3], max_pixels=100_000)
    decoded = dynamic.decoders.image(encoded, max_pixels=100_000)
    assert list(decoded.shape[:2]) == dynamic.peek_image_shape(encoded).tolist()[:2]


def _tar(inputs: Sequence[bytes], scratch: Path) -> int:
    return count_native("tar", list(map(with_tar_checksums, inputs)), scratch)


def _image_seed(format: str, mode: str = "RGB", **options: Any) -> bytes:
    file, pixels = io.BytesIO(), np.random.default_rng(0).integers(0, 256, (35, 41, 3), np.uint8)
    Image.fromarray(pixels).convert(mode).save(file, format, **options)
    return file.getvalue()


def _sound_seed(format: str, channels: int = 1) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, np.zeros((20, channels)), 8000, format=format)
    return file.getvalue()


def _video_seed(format: str, codec: str) -> bytes:
    file = io.BytesIO()
    with av.open(file, "w", format) as container:
        stream: Any = container.add_stream(codec, 25, width=16, height=16)
        frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def _tiff_seed(dtype: str, **options: Any) -> bytes:
    file = io.BytesIO()
    tifffile.imwrite(file, np.ones((3, 5, 3), dtype), **{"photometric": "rgb", **options})
    return file.getvalue()


def _lmdb_seeds() -> list[bytes]:
    """Return the sample database, and the same with small pages, where edits are likelier to hit structure."""
    whole = (SAMPLES / "records/lmdb/data.mdb").read_bytes()
    first, second, leaf = (bytearray(whole[at : at + 4096]) for at in range(0, 3 * 4096, 4096))
    first[40:44] = second[40:44] = struct.pack("<I", 256)
    leaf[16:22] = struct.pack("<3H", *(node - 4096 + 256 for node in struct.unpack("<3H", leaf[16:22])))
    return [whole, bytes(first[:256] + second[:256] + leaf[:32] + leaf[-224:])]


def _jpeg_seed(byte_order: str, progressive: bool) -> bytes:
    file, exif = io.BytesIO(), Image.Exif()
    exif.endian, exif[0x112] = byte_order, 6
    Image.new("RGB", (9, 9)).save(file, "JPEG", exif=exif, optimize=True, progressive=progressive)
    return file.getvalue()


_ARRAYS = (np.ones((2, 3), ">i2", "F"), np.float32(1), np.zeros((0, 2), "c16"), np.zeros(2, "i1,f4"), np.ones(9, "?"))
_SOUND_FORMATS = "WAV RF64 W64 AIFF CAF AU NIST FLAC OGG MP3 VOC AVR WVE MPC2K MAT4 MAT5 PVF"
_VIDEO_FORMATS = dict.fromkeys(("mp4", "matroska", "avi", "asf", "mpeg", "mpegts", "nut"), "mpeg2video")
_VIDEO_FORMATS |= {"flv": "flv", "ivf": "libvpx"}
_GIF = b"GIF89a\1\0\1\0\x80\0\0abcdef!\xfe\1x\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
_SIZES = [bytes(4), b"\xff" * 4, b"\0\0\0\1", b"\1\0\0\0", b"\xff" * 8]
_PROTOBUF_WORDS = [*(bytes([tag]) for tag in range(96)), varint(2**31), varint(-1), varint(2**63)]

PARSERS = {
    "npy": Target(
        [npy_bytes(array, version) for array in _ARRAYS for version in ((1, 0), (2, 0), (3, 0))],
        [*(bytes([letter]) for letter in b"()[]{},:'\" L-0129<>|Obiufc"), b"'shape':(1,),", b"True", b"'descr':'u1',"],
        functools.partial(count_python, _npy),
    ),
    "plain-npy": Target(
        [npy_bytes(array) for array in _ARRAYS],
        [*(bytes([letter]) for letter in b"(), -019"), b"1, " * 9, b"9" * 19],
        functools.partial(count_native, "npy"),
    ),
    "recordio": Target(
        [image_record(b"abcd" + RECORDIO_MAGIC * count + b"e", label) for count in range(3) for label in (1, [1, 2])],
        [RECORDIO_MAGIC, *(struct.pack("<I", position << 29 | size) for position in range(5) for size in (0, 1, 24))],
        functools.partial(count_native, "recordio"),
    ),
    "caffe": Target(
        [
            datum(data=b"jpeg", label=-1, encoded=1),
            datum(channels=3, height=2, width=2, data=bytes(12), label=1, encoded=0),
            datum(channels=1, height=1, width=2, float_data=[1, 2], label=1),
            datum(channels=2, height=1, width=4, float_data=bytes(32)),
        ],
        _PROTOBUF_WORDS,
        functools.partial(count_native, "caffe"),
    ),
    "caffe2": Target(
        [
            tensor_protos(b"jpeg", np.int32([-1])),
            tensor_protos(np.ones((2, 1, 3), np.uint8), np.float32([1, 2])),
            tensor_protos(np.ones((2, 2), np.uint8), np.int64([2**40])),
        ],
        _PROTOBUF_WORDS,
        functools.partial(count_native, "caffe2"),
    ),
    "example": Target(
        [example(text=[b"meow"], label=[-1], points=[0.0, 1.0]), example(label=[1]) + field(2, field(1, b"\n\1a"))],
        [*_PROTOBUF_WORDS, field(1, b"\1\2"), field(1, bytes(8))],
        functools.partial(count_native, "example"),
    ),
    "tfrecord": Target([tfrecord(b""), tfrecord(bytes(1600))], _SIZES, functools.partial(count_native, "tfrecord")),
    "jpeg": Target(
        [_jpeg_seed(order, progressive) for order in "<>" for progressive in (False, True)],
        [
            *(bytes([0xFF, marker]) for marker in b"\0\xc0\xc2\xd0\xd9\xda\xe1\xff"),
            b"Exif\0\0",
            b"\0\2",
            b"\1\x12",
            bytes(600),
        ],
        functools.partial(count_native, "jpeg"),
    ),
    "wav": Target([_sound_seed("WAV", channels) for channels in (1, 2)], [b"data", b"fmt ", *_SIZES], _wav),
    "containers": Target(
        [*map(_sound_seed, _SOUND_FORMATS.split()), *(_video_seed(*pair) for pair in _VIDEO_FORMATS.items()), _GIF],
        [b"data", b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN", b"Xing", b"YUV4MPEG2 \nFRAME\n", b"\xff\xf1", *_SIZES],
        functools.partial(count_python, _containers),
    ),
    "tiff": Target(
        [_tiff_seed("u1"), _tiff_seed(">f4", compression="zlib"), _tiff_seed("u2", photometric="minisblack")],
        [*(bytes([value]) for value in range(10)), *_SIZES],
        functools.partial(count_python, _tiff),
    ),
    "jpeg-scans": Target(
        [
            *(_image_seed("JPEG", subsampling=kind, restart_marker_blocks=kind) for kind in range(3)),
            _image_seed("JPEG", "L"),
        ],
        [*(bytes([0xFF, marker]) for marker in b"\0\xc4\xd0\xd1\xd9\xda\xdd"), b"\x11", b"\x22", b"\x41"],
        functools.partial(count_python, _image),
    ),
    "images": Target(
        [*(_image_seed("PNG", mode) for mode in ("RGB", "P", "LA")), *map(_image_seed, ("BMP", "WEBP", "PPM"))],
        [b"IDAT", b"IEND", b"eXIf", b"tRNS", b"VP8X", *_SIZES],
        functools.partial(count_python, _image),
    ),
    "tar": Target(TAR_SEEDS, TAR_WORDS, _tar),
    "lmdb": Target(_lmdb_seeds(), [bytes([value]) for value in range(32)], functools.partial(count_native, "lmdb")),
    "shapes": Target(
        [b"F? H W C | F? C H W", b"... H' W' 3", b"", b"M 4 | M 6", b"A? B? C? D? ... E? F? G? H?"],
        [b" ", b"|", b"?", b"'", b"...", b" X? ", b"7", "\u00a0é²".encode()],
        functools.partial(count_python, _shape),
    ),
}
