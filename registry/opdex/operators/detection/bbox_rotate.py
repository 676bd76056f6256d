from collections.abc import Sequence
from typing import Literal

import numpy as np

from opdex.runtime import Batch
from opdex.runtime.data.memory import Array
from opdex.runtime.kernel import CppKernel, Plan
from opdex.runtime.kernel.argument_rows import Frames, per_axis
from opdex.schema import Input, Operator, Output, arg

from .._shared.dtypes import rounded
from ..images._shared.axes import MAX_EXTENT
from ..images._shared.rotations import flat_turns, rotated_canvas
from ._shared.boxes import KeptBoxes

_ROTATE = CppKernel("ops/bbox_rotate.cpp", cost=32, splits=None)


class BBoxRotate(Operator, name="bbox_rotate", since="0.2"):
    """Move bounding boxes along with an image that `rotate` turns.

    Give both operators the same `angle`, `size` and `keep_size`. The boxes stay upright, and are cut to the turned
    image. One that has no area is left out.

    >>> dynamic.bbox_rotate([[0.0, 0.0, 0.25, 0.5]], angle=90, input_shape=[100, 200]).tolist()
    [[0.0, 0.75, 0.5, 1.0]]

    A box that is turned out of the image goes, and its label with it:

    >>> boxes = [[0.0, 0.0, 0.1, 0.1], [0.4, 0.4, 0.6, 0.6]]
    >>> boxes, labels = dynamic.bbox_rotate(boxes, [7, 9], angle=40, input_shape=[100, 100], keep_size=True)
    >>> labels.tolist()
    [9]
    """

    axes = {"M": "boxes in this image"}
    boxes = Input("The boxes in the image before it is turned.", dtype="float32", shape="M 4")
    labels = Input("A label, or any other data, for each box.", shape="M ...", optional=True)
    angle: float = arg("How far the image turns, counterclockwise.", unit="degrees", tensor=True)
    input_shape: Sequence[int] = arg(
        "The shape of the image before it is turned.", range=(1, MAX_EXTENT), unit="pixels", tensor=True
    )
    shape_layout: str = arg("The letters of the first axes in `input_shape`, with ``H`` and ``W``.", default="HW")
    size: Sequence[float] | None = arg(
        "Height and width of the turned image, or one value for both. Left out, it grows to hold the input.",
        default=None,
        range=(1, MAX_EXTENT),
        unit="pixels",
        tensor=True,
    )
    keep_size: bool = arg("The turned image has the input's size. `size` wins over it.", default=False)
    bbox_layout: Literal["xyXY", "xyWH"] = arg(
        "A box is left, top, right, bottom; or left, top, width, height.", default="xyXY"
    )
    bbox_normalized: bool = arg("Boxes are in fractions of their image's size, and not in pixels.", default=True)
    mode: Literal["expand", "fixed", "halfway"] = arg(
        """The size of a turned box.

        - ``"expand"``: it encloses the old box's corners, so it may be larger than its object.
        - ``"fixed"``: it keeps its sides, which change places near a quarter turn. That suits round objects.
        - ``"halfway"``: the mean of those two.
        """,
        default="expand",
    )
    remove_threshold: float = arg(
        "Leave out a box that has less than this share of its area inside the turned image.", default=0.1, range=(0, 1)
    )
    kept = Output("The kept boxes in the turned image, in the same form.", dtype="float32", shape="M' 4", name="boxes")
    kept_labels = Output("The labels of the kept boxes.", dtype="labels", shape="M' ...", when="labels", name="labels")


@BBoxRotate.plan("cpu", peeks=True)
def bbox_rotate(op: BBoxRotate, boxes: Batch, labels: Batch | None = None) -> tuple[Plan, ...]:
    context = op.context
    geometry = _geometry(op) if context.varying else context.cached("geometry", lambda: _geometry(op), context.size)
    kept = KeptBoxes(boxes, labels)
    _ROTATE.launch(context.threads, kept.counts, (*kept.arrays, op, boxes, *geometry))
    return tuple(kept.plans()[:-1])


def _geometry(op: BBoxRotate) -> list[Array]:
    """Return each sample's matrix, and the width and height of its image and of its canvas."""
    shapes, axes = op.context.column("input_shape"), [op.shape_layout.find(letter) for letter in "HW"]
    if min(axes) < 0 or max(axes) >= shapes.shape[1]:
        raise ValueError(
            f"'shape_layout' ({op.shape_layout!r}) must name H and W among the {shapes.shape[1]} axes of 'input_shape'."
        )
    images, frames = shapes.take(axes, axis=1), Frames(op.context, None)
    turns = flat_turns(frames)
    if op.size is not None:
        canvases = rounded(per_axis(op.context, "size", 2))
    else:
        canvases = images if op.keep_size else rotated_canvas(frames, turns, images)
    return [np.ascontiguousarray(each) for each in (turns, images[:, ::-1], canvases[:, ::-1])]
