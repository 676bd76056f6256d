import numpy as np

from opdex.runtime.data.memory import Float64s
from opdex.runtime.kernel import Plan, spatial_extents
from opdex.runtime.kernel.argument_rows import Frames
from opdex.schema import Input, Operator, Output, arg

from ._shared.axes import PIXEL_TYPES
from ._shared.rotations import flat_turns, rotated_canvas, rotations
from ._shared.warping import WARPABLE, WARPED, Warping, given_size, warped


class Rotate(Operator, Warping, name="rotate", since="0.1"):
    """Turn images, sequences of frames, or volumes about their center.

    The output grows to hold the whole input, unless `keep_size` or `size` is given. With `per_frame`, `angle` and
    `axis` may differ from frame to frame.

    >>> image = dynamic.decoders.image(np.fromfile("images/boats/1.jpg", np.uint8))
    >>> dynamic.rotate(image, angle=20, fill_value=255).shape
    (292, 352, 3)
    >>> dynamic.rotate(np.array([[1, 2], [3, 4]], np.uint8), angle=90).tolist()
    [[2, 4], [1, 3]]
    """

    images = Input("What to turn. Four axes without a layout are a sequence.", dtype=PIXEL_TYPES, shape=WARPABLE)
    angle: float = arg(
        "How far to turn: counterclockwise for an image, and by the right-hand rule about `axis` for a volume.",
        unit="degrees",
        per_frame=True,
    )
    axis: list[float] | None = arg(
        "The direction (x, y, z) to turn a volume about. A volume needs it, and its length does not matter.",
        default=None,
        per_frame=True,
    )
    keep_size: bool = arg("Keep the input's size, and so cut off the corners. `size` wins over it.", default=False)
    rotated = Output("The turned images.", dtype="dtype | images", shape=WARPED)


@Rotate.plan()
def rotate(op: Rotate, images: Plan) -> Plan:
    frames, extents = Frames(op.context, images), spatial_extents(images)
    turns = _turns(op, frames, extents.shape[1])
    sizes = extents if op.keep_size else rotated_canvas(frames, turns, extents)
    sizes = given_size(op, sizes)
    source_centers, target_centers = (frames.repeated(each)[:, ::-1, None] / 2 for each in (extents, sizes))
    back = turns.transpose(0, 2, 1)
    return warped(op, images, frames, np.concatenate([back, source_centers - back @ target_centers], axis=2), sizes)


def _turns(op: Rotate, frames: Frames, count: int) -> Float64s:
    """Return the matrices that take the input's (x, y, z) to the output's."""
    if count == 2:
        return flat_turns(frames)
    if op.axis is None:
        raise ValueError("a volume needs the argument 'axis', with 3 values.")
    return rotations(frames, has_axis=True)
