"""Keeping the index of a COCO annotations file on disk, without letting it go stale."""

from __future__ import annotations

import hashlib
import io
import os
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from opdex.runtime.io.storage import Location, folder_of, is_absolute, open_file, prefix_of
from opdex.runtime.urls import without_secrets
from opdex.schema.files import write_own_file

from .coco_index import Index, Selection, index_of

if TYPE_CHECKING:
    from ..coco import COCO

FILE_NAME = "opdex-coco.index"
_MAGIC, _FORMAT = b"opdex COCO index ", b"1\n"
_ADVICE = "Save them anew from 'annotations_file', without 'preprocessed_annotations'."


class Stored(msgspec.Struct):
    """An index, and what it was made from."""

    source: str
    digest: str
    selection: Selection
    index: Index


def opened_index(op: COCO) -> tuple[Index, str]:
    """Return the index that the arguments ask for, and the path of its annotations file."""
    stored = _read(op.preprocessed_annotations) if op.preprocessed_annotations else None
    if op.preprocessed_annotations and not stored and not op.annotations_file:
        raise ValueError(
            f"{op.preprocessed_annotations} has no {FILE_NAME}, and DALI's own files are not read. {_ADVICE}"
        )
    source = os.fspath(op.annotations_file or (stored.source if stored else ""))
    if not source:
        raise ValueError("give 'annotations_file', or 'preprocessed_annotations'.")
    selection = Selection.of(op, stored.selection if stored else None)
    digest = _digest(source) if stored or op.save_preprocessed_annotations else ""
    if stored and selection == stored.selection and (digest == stored.digest or not (digest or op.annotations_file)):
        index, digest = stored.index, stored.digest
    elif stored and not digest and not op.annotations_file:
        raise ValueError(
            f"the annotations in {op.preprocessed_annotations} were saved with other arguments, and their source "
            f"{source} is gone. Give 'annotations_file', or the arguments that they were saved with."
        )
    else:
        index = index_of(source, op.file_root, selection)
    if op.save_preprocessed_annotations:
        whole_path = without_secrets(source) if is_absolute(source) else os.path.abspath(source)
        folder = op.save_preprocessed_annotations_dir or op.preprocessed_annotations or folder_of(source)
        _write(folder, Stored(whole_path, digest, selection, index))
    return index, source


def digest_of(index: Index) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(index, enc_hook=_array_bytes)).hexdigest()


def _digest(source: str) -> str:
    """Return a hash of a file's contents, or "" if it is gone. A size and a time would miss some changes."""
    try:
        with open_file(source) as file:
            return hashlib.sha256(file.read()).hexdigest()
    except FileNotFoundError:
        return ""


def _header(body: bytes | memoryview) -> bytes:
    return _MAGIC + _FORMAT + zlib.crc32(body).to_bytes(4, "little")


def _write(folder: Location, stored: Stored) -> None:
    if "://" in os.fspath(folder):
        raise ValueError(f"preprocessed annotations can be saved only in a local folder, not in {folder}.")
    body = msgspec.msgpack.encode(stored, enc_hook=_array_bytes)
    write_own_file(Path(folder, FILE_NAME), _header(body) + body, lambda current: current.startswith(_MAGIC))


def _read(folder: Location) -> Stored | None:
    try:
        with open_file(path := prefix_of(folder) + FILE_NAME) as file:
            header, body = file.read(len(_header(b""))), file.read()
    except FileNotFoundError:
        return None
    if header != _header(body):
        raise ValueError(f"{path} is damaged, or from a later version of opdex. {_ADVICE}")
    return msgspec.msgpack.decode(body, type=Stored, dec_hook=lambda _, content: np.load(io.BytesIO(content)))


def _array_bytes(array: Any) -> bytes:
    np.save(file := io.BytesIO(), array)
    return file.getvalue()
