"""The files that describe a data set or a run, each read to its end by its reader. A refusal must name the file."""

import functools
import io
import itertools
import json
import os
import tarfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import soundfile
from PIL import Image

from opdex import dynamic, tfrecord
from opdex.runtime import OperatorError
from opdex.runtime.io import kept_index
from tools.samples import records

from .running import Target, count_python

readers = dynamic.readers

_MEMBERS = [("0.jpg", b"a"), ("README", b"b"), ("0.cls", b"c")]
_EXAMPLES = [records.tfrecord(records.example(label=[number])) for number in range(3)]
_FEATURES = {"label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1)}
_NUMBERS = [*b"0 1 2 -1 7 0.5 1e39 1e999 NaN".split(), *(b"9" * digits for digits in (9, 18, 19, 5000))]
_JSON_WORDS = [
    *_NUMBERS * 2,
    b"null",
    b"true",
    b'""',
    b'"7"',
    b'"\\u0000"',
    b'"\\ud800"',
    b"[]",
    b"[[]]",
    b"[0, 0]",
    b"{}",
]
_TEXT_WORDS = [*_NUMBERS, *(bytes([sign]) for sign in b' \t\r\n,;|"\\/'), "\ufeff".encode(), "\u00a0²".encode()]


@functools.cache
def _furnished(scratch: Path) -> Path:
    """Return a folder with the intact files that the damaged ones refer to."""
    (folder := scratch / "data").mkdir()
    Image.new("RGB", (4, 3)).save(folder / "a.jpg")
    soundfile.write(folder / "a.wav", np.zeros(800), 8000)
    records.write_tar(folder / "a.tar", _MEMBERS)
    records.write_tfrecords(folder / "a.tfrecord", _EXAMPLES)
    records.write_recordio(folder / "a.rec", [records.image_record(b"data", 1)] * 3)
    return folder


def _read(open_reader: Callable[[Path], Any], suffix: str, data: bytes, scratch: Path) -> None:
    (path := _furnished(scratch) / f"fuzzed{suffix}").write_bytes(data)
    try:
        list(open_reader(path).next_epoch(8))
    except OperatorError as error:
        # What a list names may be anywhere, and so may be to blame.
        is_named = str(path.parent) in str(error) or ": /" in str(error)
        assert is_named or "has no samples" in str(error), f"no file is named in: {error}"
        raise


def _reading(suffix: str, seeds: Sequence[bytes], words: Sequence[bytes], open_reader: Callable[[Path], Any]) -> Target:
    return Target(seeds, words, functools.partial(count_python, functools.partial(_read, open_reader, suffix)))


def _tar_seed(dialect: int, folder: str) -> bytes:
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=dialect) as tar:
        for name, kind in (("0.jpg", tarfile.REGTYPE), ("1.jpg", tarfile.LNKTYPE), ("2.jpg", tarfile.SYMTYPE)):
            info = tarfile.TarInfo(folder + name)
            info.type, info.size = kind, kind == tarfile.REGTYPE
            info.linkname = {tarfile.LNKTYPE: f"{folder[-90:]}0.jpg", tarfile.SYMTYPE: "1.jpg"}.get(kind, "")
            tar.addfile(info, io.BytesIO(b"a"))
        return file.getvalue() + bytes(1024)


TAR_SEEDS = [
    _tar_seed(tarfile.USTAR_FORMAT, "") * 2,
    _tar_seed(tarfile.GNU_FORMAT, "./" * 60),
    _tar_seed(tarfile.PAX_FORMAT, "é/"),
]
TAR_WORDS = [bytes(512), *(bytes([kind]) for kind in b"01257xgLKS./ "), b"10 size=9\n", b"18 GNU.sparse.a=1\n"]


def with_tar_checksums(data: bytes) -> bytes:
    """Mend the checksums, which would otherwise refuse every edit of a header."""
    blocks = [data[at : at + 512] for at in range(0, len(data), 512)]
    return b"".join(
        one[:148] + b"%06o\0 " % (sum(one[:148] + one[156:]) + 8 * 32) + one[156:] if one[257:262] == b"ustar" else one
        for one in blocks
    )


def _tar_file(path: Path) -> Any:
    path.write_bytes(with_tar_checksums(path.read_bytes()))
    return readers.Webdataset(paths=[path], ext=["jpg"], missing_component_behavior="skip")


def _npz_seed(save: Callable[..., None]) -> bytes:
    save(file := io.BytesIO(), x=np.arange(3), y=np.ones((1, 2), ">f4"))
    return file.getvalue()


def _coco_seed(segmentation: object, **more: object) -> bytes:
    objects = [{"image_id": 1, "category_id": 7, "iscrowd": 0, "segmentation": segmentation, **more}]
    images = [{"id": 1, "file_name": "a.jpg", "width": 4, "height": 3}]
    return json.dumps({"images": images, "annotations": objects, "categories": [{"id": 7, "name": "a"}]}).encode()


def _coco(path: Path) -> Any:
    masks = "pixelwise_masks" if path.stat().st_size % 2 else "polygon_masks"
    return readers.COCO(annotations_file=path, image_ids=True, ratio=True, **{masks: True})


def _kept_index(data: bytes, scratch: Path) -> None:
    """A damaged one is built anew, which counts as a refusal."""
    version = (1, 0, 0, 1)
    with (
        mock.patch.dict(os.environ, XDG_CACHE_HOME=str(scratch)),
        mock.patch.object(kept_index, "version_of", lambda path: version),
    ):
        kept_index.kept_index("fuzzed", "s3://a/b", version, lambda: _KEPT)
        (path,) = scratch.glob("opdex/indexes/*[0-9a-f]")
        path.write_bytes(data)
        build = mock.Mock(return_value=_KEPT)
        assert kept_index.kept_index("fuzzed", "s3://a/b", version, build) == _KEPT
    if build.called:
        raise ValueError("it was built anew.")


def _counting() -> Any:
    return readers.Dataset(dataset=range(9), random_shuffle=True, shuffle_seed=1, num_shards=2)


def _state_seed(steps: int) -> bytes:
    reader = _counting()
    list(itertools.islice(reader.next_epoch(2), steps))
    return json.dumps(reader.state_dict()).encode()


def _state(data: bytes, scratch: Path) -> None:
    (reader := _counting()).load_state_dict(json.loads(data))
    try:
        samples = [sample for (batch,) in reader.next_epoch(2) for sample in batch.tolist()]
    except ValueError as error:
        raise AssertionError(f"a state that was loaded fails later: {error}") from error
    assert len(set(samples)) == len(samples) and set(samples) <= set(range(9))


_KEPT = [["0.jpg", "0.cls"], [512, 1536]]
_RECORDS = b"".join(_EXAMPLES)
_SIZES = [bytes(4), b"\xff" * 4, b"\1\0\0\0", b"\xff" * 8]

DATASETS = {
    "tar-file": _reading(".tar", [*TAR_SEEDS, zlib.compress(TAR_SEEDS[2], wbits=31)], TAR_WORDS, _tar_file),
    "tar-index": _reading(
        ".idx",
        [b"v1.2 2\njpg 512 1 0.jpg\nREADME 1536 1 README cls 2560 1 0.cls\n", b"v1.1 1\njpg 512 1 cls 2560 1\n"],
        [*_TEXT_WORDS, b".", b"\\377", b"512"],
        lambda path: readers.Webdataset(paths=[path.with_name("a.tar")], index_paths=[path], ext=["jpg", "cls"]),
    ),
    "tfrecord-file": _reading(
        ".tfrecord",
        [_RECORDS, zlib.compress(_RECORDS) * 2, zlib.compress(_RECORDS, wbits=31)],
        [records.tfrecord(bytes(99))[:12], b"BZh9", b"\xfd7zXZ\0", b"]\0", *_SIZES],
        lambda path: readers.TFRecord(path=[path], features=_FEATURES),
    ),
    "tfrecord-index": _reading(
        ".idx",
        [b"".join(b"%d %d\n" % (number * len(record), len(record)) for number, record in enumerate(_EXAMPLES))],
        _TEXT_WORDS,
        lambda path: readers.TFRecord(path=[path.with_name("a.tfrecord")], index_path=[path], features=_FEATURES),
    ),
    "recordio-index": _reading(
        ".idx",
        [b"0\t0\n1\t36\nlast\t72\n"],
        _TEXT_WORDS,
        lambda path: readers.MXNet(path=[path.with_name("a.rec")], index_path=[path]),
    ),
    "npz": _reading(
        ".npz",
        [_npz_seed(np.savez), _npz_seed(np.savez_compressed)],
        [*(bytes([method]) for method in (1, 9, 12, 14, 99)), b"PK\1\2", b"PK\6\6", *_SIZES],
        lambda path: readers.Npz(files=[path], keys=["x", "y"]),
    ),
    "list": _reading(
        ".txt",
        [b"a.jpg 1\n\na.wav\t2\r\n", b'"a.jpg" "-0.5"\n'],
        _TEXT_WORDS,
        lambda path: readers.File(file_list=path),
    ),
    "csv": _reading(
        ".csv",
        [b"path,label,weight\na.jpg,1,0.5\na.wav,2,1\n", b'title\n;file;x\n0;"a.jpg";1,5\n', b'a.jpg\t"a ""cat"""\n'],
        [*_TEXT_WORDS, b"a.jpg", b"1,000", b"x" * 200_000],
        lambda path: readers.File(file_list=path),
    ),
    "nemo": _reading(
        ".json",
        [b'{"audio_filepath": "a.wav", "offset": 0.01, "duration": 0.05, "text": "a"}\n{"audio_filepath": "a.wav"}\n'],
        _JSON_WORDS,
        lambda path: readers.NemoAsr(manifest_filepaths=[path], read_text=True),
    ),
    "coco": _reading(
        ".json",
        [
            _coco_seed([[0, 0, 3, 0, 2, 2.5]], bbox=[0, 0, 3, 2.5]),
            _coco_seed([[0, 0, 3, 0, 2, 2.5]]),
            _coco_seed({"counts": [2, 7, 3], "size": [3, 4]}),
            _coco_seed({"counts": "273", "size": [3, 4]}),
        ],
        [*_JSON_WORDS, b'"2o`PPPP3"', b"[1e300, -1e300, 0, 0, 1, 1e18]"],
        _coco,
    ),
    "kept-index": Target(
        [zlib.compress(json.dumps(_KEPT).encode(), 1)], _SIZES, functools.partial(count_python, _kept_index)
    ),
    "state": Target([_state_seed(steps) for steps in range(4)], _JSON_WORDS, functools.partial(count_python, _state)),
}
