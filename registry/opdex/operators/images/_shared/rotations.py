"""The rotation matrices that the arguments `angle` and `axis` ask for, and the canvas that holds a turned image."""

import numpy as np

from opdex.runtime.data.batch import Int64s
from opdex.runtime.data.memory import Float64s
from opdex.runtime.kernel.argument_rows import Frames

_CANVAS_SLACK = 0.01
"""The part of a pixel that may be cut off, so that rounding errors do not add a row."""
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3))
"""The cross product of each unit vector with each."""
_NO_TURN, _QUARTER_TURN = np.eye(2), np.array([[0.0, -1.0], [1.0, 0.0]])


def rotations(frames: Frames, *, has_axis: bool) -> Float64s:
    """Return a matrix for each row: 3 by 3 about `axis` by the right-hand rule, or else 2 by 2 from x towards y."""
    degrees = frames.column("angle")[..., None]
    if degrees.shape[1] != 1:
        raise ValueError(f"argument 'angle' must have 1 value for each frame, not {degrees.shape[1]}.")
    # In float32, as in DALI: at 45 degrees the rounding decides on the size of a turned image.
    radians = (degrees.astype(np.float32) * np.float32(np.pi / 180)).astype(np.float64)
    waves = np.array([np.cos(radians), np.sin(radians)])
    cos, sin = np.where(degrees % 90, waves, np.rint(waves))
    if not has_axis:
        return np.asarray(cos * _NO_TURN + sin * _QUARTER_TURN)
    axis = frames.column("axis")
    if axis.shape[1] != 3:
        raise ValueError(f"argument 'axis' must have 3 values, not {axis.shape[1]}.")
    frames.blame(~axis.any(axis=1), "argument 'axis' must not be all zeros.")
    axis = axis / np.linalg.norm(axis, axis=1, keepdims=True)
    cross = (axis @ _CROSS).transpose(1, 0, 2)
    return np.asarray(cos * np.eye(3) + sin * cross + (1 - cos) * axis[:, :, None] * axis[:, None])


def flat_turns(frames: Frames) -> Float64s:
    """Return matrices that turn a flat image counterclockwise. With y pointing down, that is from y towards x."""
    return rotations(frames, has_axis=False).transpose(0, 2, 1)


def rotated_canvas(frames: Frames, turns: Float64s, extents: Int64s) -> Int64s:
    """Return the size that holds each turned input. An axis is odd if its source is, which blurs less."""
    shares, lengths = np.abs(turns), frames.repeated(extents)[:, ::-1]
    sizes = frames.gathered(np.maximum, np.ceil((shares @ lengths[..., None])[..., 0] - _CANVAS_SLACK).astype(np.int64))
    sources = (shares + 1e-12 * np.eye(extents.shape[1])).argmax(axis=2)
    is_odd = frames.gathered(np.add, 2 * (lengths[np.arange(len(lengths))[:, None], sources] % 2) - 1) > 0
    canvas: Int64s = sizes + (sizes % 2 != is_odd)
    return canvas[:, ::-1]
