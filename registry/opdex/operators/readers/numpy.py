"""`readers.numpy`: arrays from `.npy` files."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from opdex.operators._old_names import old_name
from opdex.runtime import Batch, Dataset, kernel
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.spans import whole_files
from opdex.runtime.io.storage import REMOTE_HEAD_BYTES
from opdex.runtime.kernel.schedule import Schedule
from opdex.schema import Group, Output, Reader, any_of, arg

from .._shared.npy import arrays_in
from ..arrays._shared.regions import BoxArguments, region
from ._shared.listed_files import (
    Listed,
    ListedFiles,
    TableColumns,
    files_argument,
    filter_argument,
    labelled_files,
    list_argument,
    root_argument,
    unlabelled_files,
)

_MAX_KNOWN_REGIONS = 1 << 14
_BOUNDS = BoxArguments("roi_start", "rel_roi_start", "roi_end", "rel_roi_end", "roi_shape", "rel_roi_shape")


class Region(Group, title="Region"):
    roi_start: list[int] | None = arg(
        "First index of the region to read, on each of `roi_axes`. Without any start, it is 0.",
        default=None,
        unit="elements",
        tensor=True,
    )
    rel_roi_start: list[float] | None = arg(
        "The region's start as a fraction of each axis, in place of `roi_start`.",
        excludes="roi_start",
        default=None,
        unit="fractions of the extent",
        tensor=True,
    )
    roi_end: list[int] | None = arg(
        "The index after the region's last, on each of `roi_axes`. Without any end or shape, the region goes to the "
        "array's end.",
        default=None,
        unit="elements",
        tensor=True,
    )
    rel_roi_end: list[float] | None = arg(
        "The region's end as a fraction of each axis, in place of `roi_end`.",
        excludes="roi_end",
        default=None,
        unit="fractions of the extent",
        tensor=True,
    )
    roi_shape: list[int] | None = arg(
        "The region's extents, in place of its end.",
        excludes=["roi_end", "rel_roi_end"],
        default=None,
        unit="elements",
        range=(0, None),
        tensor=True,
    )
    rel_roi_shape: list[float] | None = arg(
        "The region's extents as a fraction of each axis, in place of its end.",
        excludes=["roi_end", "rel_roi_end", "roi_shape"],
        default=None,
        unit="fractions of the extent",
        range=(0, None),
        tensor=True,
    )
    roi_axes: list[int] | None = arg(
        "The axes that the region's numbers are for, in their order. The others are read whole. Left out, the "
        "region has a number for every axis.",
        default=None,
    )
    out_of_bounds_policy: Literal["error", "pad", "trim_to_shape"] = arg(
        "What to do where the region lies outside the array: fail, fill that part with `fill_value`, or leave it out.",
        default="error",
    )
    fill_value: float = arg(
        'The value outside the array, when `out_of_bounds_policy` is ``"pad"``.',
        default=0.0,
    )


class Numpy(
    Reader,
    Region,
    TableColumns,
    name="readers.numpy",
    since="0.1",
    aliases=[old_name("numpy_reader", class_name="NumpyReader")],
):
    """Read arrays, or a region of each, from ``.npy`` files.

    The files come from `files`, from `file_list`, or else from the folder `file_root`, at any depth. The arrays of
    a batch must have one dtype and one number of axes. Files of objects or of a structured dtype are refused, and
    nothing is ever unpickled. On the GPU, the arrays are read on the CPU and then uploaded.

    >>> reader = dynamic.readers.Numpy(file_root="arrays")
    >>> (first,) = next(reader.next_epoch())
    >>> first.tolist()
    [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]

    With a region, the rest of the file is not read:

    >>> dynamic.readers.Numpy(files=["arrays/1.npy"], roi_start=[1, 0], rel_roi_end=[1.0, 0.5])().tolist()
    [[104, 105], [108, 109]]
    >>> dynamic.readers.Numpy(
    ...     files=["arrays/1.npy"], roi_start=[2, 2], roi_shape=[1, 3], out_of_bounds_policy="pad", fill_value=-1
    ... )().tolist()
    [[110, 111, -1]]

    With `labels`, each array has a label:

    >>> _, label = dynamic.readers.Numpy(files=["arrays/1.npy", "arrays/2.npy"], labels=[7, 3])()
    >>> label.tolist()
    [7]
    >>> _, split, weight = dynamic.readers.Numpy(file_list="notes/arrays.csv", columns=["split", "weight"])()
    >>> bytes(split.tolist()), weight.tolist()
    (b'train', [0.5])

    An iterator takes its length and its shard from the reader that ``reader_name`` names:

    >>> from opdex.plugin.pytorch import GenericIterator
    >>> @opdex.pipeline_def(batch_size=4)
    ... def training():
    ...     return fn.readers.numpy(file_root="arrays", random_shuffle=True, name="train")
    >>> [len(step[0]["array"]) for step in GenericIterator(training(), ["array"], reader_name="train")]
    [4, 4, 2]
    """

    axes = {"L": "numbers or bytes of text in the label"}

    file_root: Path | None = root_argument()
    file_list: Path | None = list_argument()
    files: list[str | Path] | None = files_argument()
    file_filter: str = filter_argument("*.npy")
    labels: Literal[True] | list[int | float] | None = arg(
        "The label of each of `files`. With ``True``, the labels come from the class folders in `file_root` or from "
        "`file_list`, as those of `readers.file` do.",
        default=None,
        since="0.2",
    )
    array = Output("The array or its region, with the file's dtype, in native byte order and C layout.", shape="...")
    label = Output(
        "The file's label, or one of its `columns`, as `readers.file` gives it.",
        dtype="int32 | int64 | float32 | float64 | uint8",
        shape="1 | L",
        when=any_of("labels", "columns"),
        per="columns",
        since="0.2",
    )


class _Arrays(ListedFiles):
    def read_ahead(self, indices: Int64s) -> None:
        # What else is needed of a file is only known from its header.
        self.files.expect(indices, REMOTE_HEAD_BYTES)

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        return self._arrays(op, indices), *self.labels_of(op.context, indices)

    def _arrays(self, op: Any, indices: Int64s) -> Batch:
        context, given = op.context, op.context.given
        arrays = arrays_in(context, self.files.hold(whole_files(indices), context.threads))
        if names := [name for name in _BOUNDS if name in given]:
            starts, shapes = _regions(op, names, arrays.shapes)
            if op.out_of_bounds_policy == "pad":
                padded = kernel.window(
                    kernel.Source.of(arrays, 0), starts, shapes, kernel.Outside(fills=np.array([[op.fill_value]]))
                )
                return Schedule([padded], 1).run(context, [arrays])[0]
            arrays = arrays.box(starts, shapes)
        return arrays.as_output(context)


def _regions(op: Numpy, names: list[str], shapes: Int64s) -> tuple[Int64s, Int64s]:
    # Working them out takes as long as reading a few files, and shapes come again in each epoch.
    known: dict[bytes, bytes] = {} if op.context.varying else op.context.state.setdefault(Region, {})
    count, ndim = shapes.shape
    keys = np.ndarray(count, (np.void, 8 * ndim), shapes).tolist()
    try:
        boxes = np.ndarray((count, 2, ndim), np.int64, b"".join(map(known.__getitem__, keys)))
        return boxes[:, 0], boxes[:, 1].copy()
    except KeyError:
        pass
    _check_lengths(op, names, ndim)
    axes = kernel.axis_lists(op.context, "roi_axes", None, "", ndim)
    starts, extents = region(*_BOUNDS.corners(op.context, axes, shapes), axes, shapes, op.out_of_bounds_policy)
    if len(known) < _MAX_KNOWN_REGIONS:
        known.update(zip(keys, map(np.ndarray.tobytes, np.hstack((starts, extents))), strict=True))
    return starts, extents


def _check_lengths(op: Numpy, names: list[str], ndim: int) -> None:
    axes = op.roi_axes or range(ndim)
    if not all(-ndim <= axis < ndim for axis in axes) or len({axis % ndim for axis in axes}) < len(axes):
        raise ValueError(f"'roi_axes' is {list(axes)}, but must name different axes out of the arrays' {ndim}.")
    for name in names:
        value = getattr(op, name)
        for length in value.shapes.prod(axis=1).tolist() if isinstance(value, Batch) else [len(value)]:
            if length not in (1, len(axes)):
                whose = "'roi_axes' has" if op.roi_axes else "without 'roi_axes' it needs one for each axis:"
                raise ValueError(f"{name!r} has {length} numbers, but {whose} {len(axes)}.")


@Numpy.kernel("cpu", "gpu")
def open_arrays(op: Numpy) -> Dataset:
    if op.labels is None and op.columns is None:
        return _Arrays(Listed(unlabelled_files(op)))
    if op.files is None and op.labels not in (None, True):
        raise ValueError("'labels' must be True, or a list that goes with 'files'.")
    return _Arrays(labelled_files(op, None if op.labels is True else op.labels, [op.file_filter]))
