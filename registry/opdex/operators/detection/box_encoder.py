from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from opdex import types
from opdex.runtime import kernel
from opdex.runtime.kernel import CppKernel, Native, Plan, Work
from opdex.schema import Input, Operator, Output, arg

from .._shared.finite import check_finite
from ._shared.boxes import check_labels

_BEST_ANCHORS = CppKernel("ops/box_encoder.cpp", "best_anchors", cost=4096, per_block=1)
_MATCH = CppKernel("ops/box_encoder.cpp", "match_anchors", cost=64)
_ENCODE = CppKernel("ops/box_encoder.cpp", "encode_boxes")


class BoxEncoder(Operator, name="box_encoder", since="0.2"):
    """Turn an image's boxes into a target for each anchor of a single-shot detector.

    Each box gets the anchor that it overlaps most. Every other anchor gets the box that overlaps it most, if that is
    by more than `criteria`. Overlap is the intersection over the union, and of equals the last wins. A box without an
    area gets no anchor.

    >>> halves = [0, 0, 0.5, 1, 0.5, 0, 1, 1]
    >>> boxes, labels = dynamic.box_encoder([[0.5, 0.25, 1.0, 0.75]], [7], anchors=halves)
    >>> boxes.tolist(), labels.tolist()
    ([[0.25, 0.5, 0.5, 1.0], [0.75, 0.5, 0.5, 0.5]], [0, 7])
    >>> offsets, _ = dynamic.box_encoder([[0.75, 0.0, 1.25, 1.0]], [7], anchors=halves, offset=True)
    >>> offsets.tolist()
    [[0.0, 0.0, 0.0, 0.0], [0.5, 0.0, 0.0, 0.0]]
    """

    axes = {"M": "boxes in this image", "A": "anchors"}
    boxes = Input("Left, top, right and bottom of each box, in the anchors' unit.", dtype="float32", shape="M 4")
    labels = Input("The class of each box. Keep 0 for the background.", dtype="int32 | int64", shape="M | M 1")
    anchors: Sequence[float] = arg("Left, top, right and bottom of each anchor, in one flat list.")
    criteria: float = arg("The overlap that an anchor must exceed to get a box.", default=0.5, range=(0, 1))
    offset: bool = arg(
        "Give each box relative to its anchor: the distance between the centers over the anchor's size, and the "
        "logarithm of the ratio of the sizes. An anchor without a box gets zeros.",
        default=False,
    )
    means: Sequence[float] = arg("With `offset`, these are subtracted from the four numbers.", default=(0.0,) * 4)
    stds: Sequence[float] = arg("With `offset`, the four numbers are then divided by these.", default=(1.0,) * 4)
    scale: float = arg("A factor for boxes and anchors alike, which cancels out.", default=1.0, hint=True)
    encoded = Output(
        "For each anchor, the center's x and y, the width and the height of its box, or else of the anchor itself.",
        dtype="float32",
        shape="A 4",
        name="boxes",
    )
    encoded_labels = Output("The label of each anchor's box, or else 0.", dtype="labels", shape="A", name="labels")


@BoxEncoder.plan()
def box_encoder(op: BoxEncoder, boxes: Plan, labels: Plan) -> tuple[Plan, Plan]:
    anchors, moments = op.context.cached("tables", lambda: (_anchor_rows(op), _moments(op)))
    counts = boxes.shapes[:, :1]
    check_labels(labels, counts[:, 0])
    shapes = np.full((len(counts), 2), (anchors.shape[1], 4))
    best = Native(counts, types.INT32, "", Work(_BEST_ANCHORS, (boxes, anchors, anchors.shape[1])))
    matches = Native(shapes[:, :1], types.INT32, "", Work(_MATCH, (boxes, best, anchors, float(op.criteria))))
    encoded = Native(shapes, boxes.dtype, "", Work(_ENCODE, (boxes, matches, anchors, int(op.offset), moments)))
    # An anchor without a box has the index -1, which picks the last label.
    background = kernel.per_sample(np.zeros_like(counts), labels.dtype)
    return encoded, kernel.take(kernel.join([kernel.reshape(labels, counts), background], 0), matches)


def _anchor_rows(op: BoxEncoder) -> npt.NDArray[np.float32]:
    if not op.anchors or len(op.anchors) % 4:
        raise ValueError(f"argument 'anchors' needs four numbers for each anchor, but has {len(op.anchors)}.")
    corners = np.array(op.anchors, np.float32).reshape(-1, 4).T
    sizes = corners[2:] - corners[:2]
    if not (is_box := ((sizes > 0) & np.isfinite(sizes)).all(axis=0)).all():
        wrong = int(is_box.argmin())
        raise ValueError(
            f"anchor {wrong} has no area: it is {list(op.anchors[4 * wrong : 4 * wrong + 4])}. Give each anchor as "
            "left, top, right and bottom."
        )
    return np.ascontiguousarray([*corners, sizes[0] * sizes[1]])


def _moments(op: BoxEncoder) -> npt.NDArray[np.float32]:
    check_finite(op, "means", "stds", "scale")
    if len(op.means) != 4 or len(op.stds) != 4 or not all(op.stds):
        raise ValueError("arguments 'means' and 'stds' need four numbers each, and none of 'stds' may be 0.")
    return np.array([op.means, op.stds], np.float32)
