"""The headers of .npy files, in formats 1.0 to 3.0: a magic string, a length, and a Python dict literal."""

import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from opdex import _native
from opdex.runtime import Context, kernel
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.remote.ranges import PartlyFetched
from opdex.runtime.io.spans import HeldSpans
from opdex.runtime.kernel.plan import DType, check_castable
from opdex.runtime.kernel.structs import Table
from opdex.schema.values import DTYPES

from .unread import StoredArray, Unread

MAX_HEADER_BYTES = 1 << 20
MAX_AXES = 32
MAX_ELEMENTS = 1 << 48
"""Even an empty array's other extents are multiplied together, for its strides."""

_MAGIC = b"\x93NUMPY"
_TYPES = {code: np.dtype(name) for name in DTYPES for code in (name, np.dtype(name).str[1:])}
_ITEM = r"""\s*+(?:'(\w+)'|"(\w+)")\s*+:\s*+('[^']*'|"[^"]*"|\([^)]*\)|\w+)\s*+"""
_DICT = re.compile(rf"\s*\{{{_ITEM},{_ITEM},{_ITEM}(?:,\s*)?\}}\s*", re.ASCII)
_STRUCTURED = re.compile(r"""descr['"]\s*:\s*(\[[^}]{0,200}\]|\[.{0,200})""")
# Python 2 wrote an L after long integers.
_EXTENTS = re.compile(r"\(\s*+(?:[0-9]{1,40}L?\s*+(?:,\s*+|(?=\))))*+\)", re.ASCII)
_DIGITS = re.compile("[0-9]+")


class Header(NamedTuple):
    dtype: DType
    is_swapped: bool
    offset: int
    shape: list[int]
    strides: list[int]


def arrays_in(context: Context, spans: HeldSpans, dtype: DType | None = None) -> Unread:
    """Return the arrays of .npy files. Without a `dtype` to convert them to, all must have the same."""
    found = None if isinstance(spans, PartlyFetched) else _native.formats.plain_arrays(spans, StoredArray.numpy_dtype)
    if found is None or (dtype is not None and found[-1].kind == "c"):
        found = _checked_arrays(context, spans, dtype)
    arrays, shapes, strides, stored = found
    batch = Unread(context, spans, arrays, shapes, strides, stored if dtype is None else dtype)
    batch.is_converted = dtype is not None
    return batch


def _checked_arrays(context: Context, spans: HeldSpans, dtype: DType | None) -> tuple[Table, Int64s, Int64s, DType]:
    sizes = spans.sizes().tolist()
    headers = context.map(lambda span: _header(spans, span, sizes[span]), parallel=False)
    kinds = [(len(header.shape), header.dtype if dtype is None else dtype) for header in headers]
    (((ndim, usual), _),) = Counter(kinds).most_common(1)

    def check(sample: int) -> None:
        if kinds[sample][0] != ndim:
            raise ValueError(f"its array has {kinds[sample][0]} dimensions, but others of the batch have {ndim}.")
        if kinds[sample][1] != usual:
            raise ValueError(
                f"its dtype is {kinds[sample][1]}, but others of the batch have {usual}. "
                "To cast each file, give decoders.numpy a 'dtype'."
            )
        check_castable(headers[sample].dtype, usual)

    context.map(check, parallel=False)
    dtypes, is_swapped, offsets, shapes, strides = zip(*headers, strict=True)
    codes = list(map(kernel.dtype_code, dtypes))
    arrays = StoredArray.table(len(sizes), span=range(len(sizes)), offset=offsets, dtype=codes, is_swapped=is_swapped)
    return arrays, np.array(shapes, np.int64), np.array(strides, np.int64), usual


def _header(spans: HeldSpans, span: int, size: int) -> Header:
    start, offset = _text_span(spans.read(span, 0, 16), size)
    items = _items(spans.read(span, start, offset - start).decode("latin-1"))
    dtype = _dtype(items["descr"])
    shape = _shape(items["shape"], dtype, size - offset)
    strides, step = shape.copy(), dtype.itemsize
    for axis in range(len(shape))[:: 1 if items["fortran_order"] == "True" else -1]:
        strides[axis], step = step, step * shape[axis]
    # np.save can append to an open file, and np.load then gives one array with each call.
    if spans.read(span, offset + step, len(_MAGIC)) == _MAGIC:
        raise ValueError("it holds several arrays, one after the other. Save each in a file of its own.")
    return Header(dtype, items["descr"][1] == ">" and dtype.itemsize > 1, offset, shape, strides)


def _items(text: str) -> dict[str, str]:
    """Return the values in the header, as they are written."""
    groups = found.groups() if (found := _DICT.fullmatch(text)) else ()
    items = {groups[at] or groups[at + 1]: groups[at + 2] for at in range(0, len(groups), 3)}
    if items.keys() != {"descr", "fortran_order", "shape"} or items["fortran_order"] not in ("True", "False"):
        if fields := _STRUCTURED.search(text):
            raise ValueError(
                f"it holds the structured dtype {_shown(fields[1])}. Save each field as an array of its own."
            )
        raise ValueError(f"its header is not a dict of 'descr', 'fortran_order' and 'shape': {_shown(text.strip())}")
    return items


def _text_span(head: bytes, size: int) -> tuple[int, int]:
    """Return where the header's text starts and ends."""
    if size == 0:
        raise ValueError("it is empty.")
    if head.startswith(b"PK"):
        raise ValueError("it is a zip or .npz archive, not a .npy file. Unzip it first.")
    if not _MAGIC.startswith(head[:6]):
        raise ValueError(f'it is not a .npy file: it starts with "{_shown(head[:16].decode("latin-1"))}".')
    start = 10 if head[6:7] == b"\1" else 12
    if size >= start and head[6:8] not in (b"\1\0", b"\2\0", b"\3\0"):
        raise ValueError(f"it has .npy format {head[6]}.{head[7]}, and only 1.0, 2.0 and 3.0 exist.")
    end = start + int.from_bytes(head[8:start], "little")
    if end > size:
        raise ValueError(f"it holds {size} bytes, but its header needs {end}. The file is truncated.")
    if end > MAX_HEADER_BYTES:
        raise ValueError(f"its header has {end} bytes; the limit is {MAX_HEADER_BYTES}.")
    return start, end


def _dtype(descr: str) -> DType:
    code = descr[1 + descr.startswith(("<", ">", "|", "="), 1) : -1] if descr[0] in "'\"" else ""
    if code.startswith("O"):
        raise ValueError(
            f"it holds Python objects (dtype object, {_shown(descr)}), which are never unpickled. Save numbers."
        )
    if (dtype := _TYPES.get(code)) is None:
        raise ValueError(
            f"its dtype {_shown(descr)} is not supported. Save booleans, integers, floats or complex numbers."
        )
    return dtype


def _shape(text: str, dtype: DType, available: int) -> list[int]:
    if not _EXTENTS.fullmatch(text):
        fault = "whose extents are not all counts" if text[0] == "(" else "which is not a tuple"
        raise ValueError(f"its header has the shape {_shown(text)}, {fault}.")
    shape = list(map(int, _DIGITS.findall(text)))
    if len(shape) > MAX_AXES:
        raise ValueError(f"its array has more than {MAX_AXES} axes.")
    if (needed := math.prod(shape) * dtype.itemsize) > available:
        raise ValueError(
            f"it holds {available} bytes of data, but shape {_shown(text)} of {dtype} needs {needed}. "
            "The file is truncated."
        )
    if math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise ValueError(f"its header has the shape {_shown(text)}, which is too large.")
    return shape


def _shown(text: str) -> str:
    """Return a piece of the header that is fit for a message."""
    return re.sub("[^ -~]", "?", text[:200]) + "..." * (len(text) > 200)
