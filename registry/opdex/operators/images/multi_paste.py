from typing import Any

import numpy as np
import numpy.typing as npt

from opdex import types
from opdex.runtime import Context, kernel
from opdex.runtime.data.batch import Int64s
from opdex.runtime.data.memory import Mask
from opdex.runtime.kernel import Plan, blame
from opdex.runtime.kernel.plan import check_castable
from opdex.runtime.kernel.roles import MixingOperator
from opdex.schema import Input, Output, arg

from ._shared.axes import MAX_EXTENT
from ._shared.pasting import pasted

MAX_REGIONS = 4096
_PIXELS: dict[str, Any] = {"default": None, "unit": "pixels", "range": (0, MAX_EXTENT), "per_frame": True}
_SHARES: dict[str, Any] = {"default": None, "unit": "fractions", "range": (0, 1), "per_frame": True}


class MultiPaste(MixingOperator, name="multi_paste", since="0.2"):
    """Paste regions of several images onto a black canvas, as for mosaics and CutMix.

    Each output gets one region from each input or, with `in_ids`, from any samples of one input. Later regions cover
    earlier ones. The anchors and shapes have a row (y, x) for each region, or one for all. With `per_frame` they may
    differ from frame to frame. An image among sequences is pasted into every frame.

    >>> boat = dynamic.decoders.image(np.fromfile("images/boats/0.jpg", np.uint8))
    >>> balloon = dynamic.decoders.image(np.fromfile("images/balloons/0.jpg", np.uint8))
    >>> dynamic.multi_paste(boat, balloon, shapes=[[240, 320], [140, 160]], out_anchors=[[0, 0], [20, 140]]).shape
    (240, 320, 3)
    >>> dynamic.multi_paste(boat, balloon[:100], output_size=[300, 320]).shape
    (300, 320, 3)
    >>> dynamic.multi_paste(boat, shapes=[0, 0]).shape  # An empty region leaves the canvas black.
    (240, 320, 3)

    Each sample of a batch beside the other:

    >>> dots = dynamic.batch([np.full((1, 1, 1), value, np.uint8) for value in (1, 2)])
    >>> ids = dynamic.batch([[0, 1], [1, 0]])
    >>> dynamic.multi_paste(dots, in_ids=ids, output_size=[1, 3], out_anchors=[[0, 0], [0, 2]]).at(1).tolist()
    [[[2], [0], [1]]]
    """

    images = Input("Images or sequences of frames, all of one type.", shape="F? H W C", variadic=True)
    in_ids: list[int] | None = arg(
        "For each region, the position in the batch of the sample that it comes from. There must be only one input.",
        default=None,
        range=(0, None),
        tensor=True,
    )
    output_size: list[int] | None = arg(
        "The canvas's height and width. Left out, all images must have one size, which the canvas gets.",
        default=None,
        unit="pixels",
        range=(0, MAX_EXTENT),
        tensor=True,
    )
    in_anchors: list[int] | None = arg("Each region's top left corner in its image. Left out, (0, 0).", **_PIXELS)
    in_anchors_rel: list[float] | None = arg(
        "`in_anchors` as shares of the image's size, which are rounded down.", excludes="in_anchors", **_SHARES
    )
    shapes: list[int] | None = arg("Each region's height and width. Left out, it is the rest of its image.", **_PIXELS)
    shapes_rel: list[float] | None = arg(
        "`shapes` as shares of the image's size, which are rounded up.", excludes="shapes", **_SHARES
    )
    out_anchors: list[int] | None = arg("Each region's top left corner on the canvas. Left out, (0, 0).", **_PIXELS)
    out_anchors_rel: list[float] | None = arg(
        "`out_anchors` as shares of the canvas's size, which are rounded down.", excludes="out_anchors", **_SHARES
    )
    dtype: types.DType | None = arg(
        "The output's element type, converted as by `cast`. Left out, it is the input's.", default=None
    )
    canvas = Output(
        "The canvases, with frames if an input or argument has them.", dtype="dtype | images", shape="F? H' W' C"
    )


@MultiPaste.plan()
def multi_paste(op: MultiPaste, *images: Plan) -> Plan:
    context, dtype = op.context, images[0].dtype if op.dtype is None else op.dtype
    if len(dtypes := {each.dtype for each in images}) > 1:
        names = " and ".join(sorted(map(str, dtypes)))
        raise TypeError(f"the inputs must have one type, not {names}. Cast them first.")
    check_castable(images[0].dtype, dtype)
    inputs, samples, is_used = _origins(op, len(images))
    # All arrays of shapes have the axes F, H, W and C last.
    shapes = np.ones((len(images), context.size, 4), np.int64)
    for own, each in zip(shapes, images, strict=True):
        own[:, -each.ndim :] = each.shapes
    sources = shapes[inputs, samples]
    canvas = _canvas(op, shapes, sources, is_used)
    by_frame = [batch.shapes[:, 0] for batch in context.varying.values() if batch.layout.startswith("F")]
    ndim = 4 if by_frame else max(each.ndim for each in images)
    if ndim == 4:
        counts = np.column_stack([canvas[:, 0], *by_frame, np.where(is_used, sources[..., 0], 1)])
        canvas[:, 0] = counts.max(axis=1)
        blame((counts != 1) & (counts != canvas[:, :1]), lambda _: "its inputs and arguments differ in their frames.")
    boxes = _boxes(context, sources, canvas, is_used)
    regions = [images[at] for at in inputs.tolist()]
    return pasted(regions, samples.T, boxes.transpose(0, 3, 1, 2, 4), canvas[:, -ndim:].copy(), dtype, context.threads)


def _origins(op: MultiPaste, count: int) -> tuple[Int64s, Int64s, Mask]:
    """Return each region's input and, in a row for each output, its sample and whether that output has the region."""
    size = op.context.size
    if op.in_ids is None:
        return np.arange(count), np.arange(size)[:, None].repeat(count, axis=1), np.ones((size, count), bool)
    if count > 1:
        raise ValueError(f"with 'in_ids' there must be one input, not {count}.")
    ids, lengths = (each.repeat(size // len(each), axis=0) for each in kernel.lists_of(op.context, "in_ids"))
    if ids.shape[1] > MAX_REGIONS:
        raise ValueError(f"argument 'in_ids' names {ids.shape[1]} regions. The limit is {MAX_REGIONS}.")
    if kernel.any_of(ids >= size):
        raise ValueError(f"argument 'in_ids' names sample {ids.max()}, but the batch has only {size}.")
    return np.zeros(ids.shape[1], np.int64), ids, np.arange(ids.shape[1]) < lengths[:, None]


def _canvas(op: MultiPaste, shapes: Int64s, sources: Int64s, is_used: Mask) -> Int64s:
    """An output without regions has the frames and channels of its own sample."""
    canvas: Int64s = np.where(
        is_used.any(axis=1, keepdims=True), sources.max(axis=1, initial=0, where=is_used[..., None]), shapes[0]
    )
    blame(is_used & (sources[..., 3] != canvas[:, 3:]), lambda _: "its regions differ in their number of channels.")
    if op.output_size is None:
        if kernel.any_of(shapes[..., 1:3] != shapes[0, 0, 1:3]):
            raise ValueError("the images differ in size, so give 'output_size'.")
    elif (sizes := op.context.column("output_size")).shape[1] < 2:
        raise ValueError("argument 'output_size' must have a height and a width.")
    else:
        canvas[:, 1:3] = sizes[:, :2]
    return canvas


def _boxes(context: Context, sources: Int64s, canvas: Int64s, is_used: Mask) -> Int64s:
    """Return the regions' starts, extents and starts on the canvas, each by frame, sample, region and axis."""
    frames = np.arange(canvas[:, 0].max())[:, None, None]
    boxes = np.zeros((3, len(frames), *sources.shape), np.int64)
    boxes[0, ..., 0], boxes[2, ..., 0] = frames * (sources[..., 0] > 1), frames
    boxes[1, ..., 0], boxes[1, ..., 3] = 1, sources[..., 3]
    starts, extents, corners = boxes[..., 1:3]
    sizes, canvas_sizes = sources[..., 1:3], canvas[:, None, 1:3]

    def pixels(name: str, wholes: Int64s, rounding: np.ufunc, otherwise: Any) -> Any:
        if name in context.given:
            return _pairs(context, name, is_used, len(frames))
        if f"{name}_rel" in context.given:
            shares = _pairs(context, f"{name}_rel", is_used, len(frames))
            return rounding(shares.astype(np.float32) * wholes.astype(np.float32))
        return otherwise

    starts[:] = pixels("in_anchors", sizes, np.floor, 0)
    extents[:] = pixels("shapes", sizes, np.ceil, sizes - starts)
    corners[:] = pixels("out_anchors", canvas_sizes, np.floor, 0)
    boxes *= (is_used & (frames < canvas[:, :1]))[..., None]
    _refuse_outside("image", starts, extents, sizes)
    _refuse_outside("canvas", corners, extents, canvas_sizes)
    return boxes


def _pairs(context: Context, name: str, is_used: Mask, frames: int) -> npt.NDArray[Any]:
    """Return an argument's (y, x) by frame, sample and region. If it has no frames, that axis has one item."""
    batch, needed = context.varying.get(name), 2 * is_used.sum(axis=1)
    if batch is None or not batch.layout.startswith("F"):
        items, lengths = kernel.lists_of(context, name)
        values = items[None]
    else:
        lengths = batch.shapes[:, 1:].prod(axis=1)
        values = np.zeros((frames, context.size, lengths.max()))
        for sample, rows in enumerate(context.per_sample(name)):
            values[: frames if len(rows) == 1 else len(rows), sample, : lengths[sample]] = rows
    if values.shape[2] in (1, 2) and not kernel.any_of(lengths != values.shape[2]):
        return values[:, :, None]
    blame(
        lengths != needed,
        lambda at: f"argument {name!r} must have 2 values, or 2 for each of {needed[at] // 2} regions.",
    )
    return values.reshape(*values.shape[:2], is_used.shape[1], 2)


def _refuse_outside(whole: str, starts: Int64s, extents: Int64s, sizes: Int64s) -> None:
    is_outside = (extents < 0) | (starts + extents > sizes)

    def cause(sample: int) -> str:
        frame, region, _ = np.argwhere(is_outside[:, sample])[0]
        start, extent = (tuple(each[frame, sample, region].tolist()) for each in (starts, extents))
        size = tuple(sizes[sample, region % sizes.shape[1]].tolist())
        return f"region {region}, of {extent} pixels at {start}, does not fit in its {whole} of {size}."

    if kernel.any_of(is_outside):
        blame(is_outside.any(axis=0), cause)
