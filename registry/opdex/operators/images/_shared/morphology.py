"""What `dilate` and `erode` share."""

from typing import Literal

import numpy as np

from opdex.runtime import kernel
from opdex.runtime.kernel import Border, Combination, Plan
from opdex.runtime.kernel.argument_rows import Frames
from opdex.runtime.kernel.filtering import MAX_NEIGHBORS
from opdex.schema import Input, Operator, arg

from ..._shared.bounds import border_of
from .axes import FLAT, PIXEL_TYPES
from .planes import width_and_height


class Morphology(Operator):
    images = Input("Images, masks, or sequences of frames.", dtype=PIXEL_TYPES, shape=FLAT)
    mask_size: list[int] = arg(
        "The width and then the height of the box, or one value for both.",
        default=[3, 3],
        unit="pixels",
        range=(1, MAX_NEIGHBORS),
        per_frame=True,
    )
    anchor: list[int] = arg(
        "The column and then the row of the box that lies on the pixel itself. -1 is ``size // 2``.",
        default=[-1, -1],
        unit="pixels",
        range=(-1, None),
        per_frame=True,
    )
    iterations: int = arg(
        "How often to do it. Each further time widens the box by as much as it reaches from its anchor.",
        default=1,
        range=(0, MAX_NEIGHBORS),
    )
    border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"] = arg(
        'What lies outside. With ``"constant"`` or ``"replicate"``, it has no effect. Before a row ``abcd`` lies '
        '``cba`` with ``"reflect"``, ``dcb`` with ``"reflect_101"``, and ``bcd`` with ``"wrap"``.',
        default="constant",
    )


def extremes(op: Morphology, images: Plan, combination: Combination) -> Plan:
    frames = Frames(op.context, images)
    sizes, anchors = width_and_height("mask_size", frames), width_and_height("anchor", frames)
    frames.blame(anchors >= sizes, "argument 'anchor' must be less than 'mask_size'.")
    anchors = np.where(anchors < 0, sizes // 2, anchors) * op.iterations
    # In a box that holds its own pixel, repeating the edge changes no extreme: it is as if nothing lay outside.
    border = Border.edge if op.border_mode == "constant" else border_of(op.border_mode)
    return kernel.rank_filter(
        images, combination, (sizes - 1) * op.iterations + 1, anchors, border, by_frame=frames.differ
    )
