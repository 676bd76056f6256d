"""Write the sample tar, LMDB and RecordIO files: `python -m tools.samples.records`.

Tests, benchmarks and fuzzers write their files with these functions too.
"""

import io
import shutil
import struct
import tarfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from opdex.examples import SAMPLES

RECORDIO_MAGIC = struct.pack("<I", 0xCED7230A)

_DATUM_FIELDS = {"channels": 1, "height": 2, "width": 3, "data": 4, "label": 5, "float_data": 6, "encoded": 7}


def npy_bytes(array: Any, version: tuple[int, int] | None = None) -> bytes:
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(array), version)
    return stream.getvalue()


def write_tar(path: Path, members: Iterable[tuple[str, bytes]], mode: Any = "w", **options: Any) -> Path:
    with tarfile.open(path, mode, **options) as tar:
        for name, data in members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return path


def varint(value: int) -> bytes:
    value %= 2**64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def datum(**fields: int | bytes | list[float]) -> bytes:
    """Return a Caffe `Datum`. A list of floats is written one by one, and bytes in their place are a packed list."""
    message = b""
    for name, value in fields.items():
        tag = _DATUM_FIELDS[name] << 3
        if isinstance(value, int):
            message += varint(tag) + varint(value)
        elif isinstance(value, bytes):
            message += varint(tag | 2) + varint(len(value)) + value
        else:
            message += b"".join(varint(tag | 5) + struct.pack("<f", item) for item in value)
    return message


def write_lmdb(path: Path, values: Iterable[bytes]) -> Path:
    import lmdb

    with lmdb.open(str(path), map_size=2**32, lock=False, sync=False) as database, database.begin(write=True) as edit:
        for number, value in enumerate(values):
            edit.put(b"%08d" % number, value)
    return path


def image_record(data: bytes, label: float | Sequence[float]) -> bytes:
    """Return a framed RecordIO record, split wherever an aligned word of it is the magic number."""
    labels = list(label) if isinstance(label, Sequence) else []
    whole = struct.pack(f"<IfQQ{len(labels)}f", len(labels), 0 if labels else label, 0, 0, *labels) + data
    cuts = (4 * np.flatnonzero(np.frombuffer(whole, "V4", len(whole) // 4) == np.void(RECORDIO_MAGIC))).tolist()
    parts = [whole[start + 4 : stop] for start, stop in zip([-4, *cuts], [*cuts, len(whole)], strict=True)]
    positions = [1, *[2] * (len(parts) - 2), 3] if cuts else [0]
    return b"".join(
        RECORDIO_MAGIC + struct.pack("<I", position << 29 | len(part)) + part + bytes(-len(part) % 4)
        for position, part in zip(positions, parts, strict=True)
    )


def write_recordio(path: Path, records: Sequence[bytes]) -> Path:
    """Write framed records, and their index beside them."""
    path.write_bytes(b"".join(records))
    offsets = np.cumsum([0, *map(len, records[:-1])])
    path.with_suffix(".idx").write_text("".join(f"{key}\t{offset}\n" for key, offset in enumerate(offsets)))
    return path


def main() -> None:
    folder = SAMPLES / "records"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    members = []
    for number in range(3):
        members.append((f"{number}.npy", (SAMPLES / f"arrays/{number}.npy").read_bytes()))
        members.append((f"{number}.txt", b"array %d" % number))
    write_tar(folder / "arrays.tar", members)
    planes = [bytes(range(label, label + 24)) for label in range(3)]
    write_lmdb(
        folder / "lmdb",
        (datum(channels=3, height=2, width=4, data=data, label=label, encoded=0) for label, data in enumerate(planes)),
    )
    notes = (b"meow", b"purr", b"woof")
    write_recordio(folder / "notes.rec", [image_record(data, label) for label, data in enumerate(notes)])


if __name__ == "__main__":
    main()
