"""What `color_twist`, `hsv`, `hue` and `saturation` share: one matrix for each sample or frame."""

import functools
from typing import Any

import numpy as np

from opdex import types
from opdex.runtime import kernel
from opdex.runtime.data.memory import Float64s
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.argument_rows import Frames
from opdex.schema import Input, Operator, Output, arg

from .axes import PIXEL_TYPES

_SHAPE = "F? H W 3 | F? D H W 3"
_RGB_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])


def hue_argument() -> Any:
    return arg("How far to turn the hue.", default=0.0, unit="degrees", per_frame=True)


def saturation_argument() -> Any:
    return arg("Factor on the saturation. 0 gives gray.", default=1.0, per_frame=True)


def image_type_argument() -> Any:
    return arg("The order of the channels.", default=types.RGB, choices=[types.RGB, types.BGR])


class Twisting(Operator):
    images = Input("Color images, sequences of frames, or volumes.", dtype=PIXEL_TYPES, shape=_SHAPE)
    twisted = Output("The changed images. Integers are held to their range.", dtype="dtype | images", shape=_SHAPE)


@functools.cache
def _yiq_to_rgb() -> Float64s:
    return np.linalg.inv(_RGB_TO_YIQ).astype(np.float64)


def twist(op: Twisting, images: Plan) -> Plan:
    """The plan of all four. An argument that an operator lacks changes nothing."""
    values = op.context.values
    images = images.with_layout(images.layout or ("HWC", "FHWC", "FDHWC")[images.ndim - 3])
    frames = Frames(op.context, images)

    def column(name: str, neutral: float) -> Float64s:
        return frames.column(name)[:, 0] if name in values else frames.repeated(np.full(op.context.size, neutral))

    hue, saturation, contrast = np.radians(column("hue", 0)), column("saturation", 1), column("contrast", 1)
    brightness = column("value" if "value" in values else "brightness", 1)
    turn = np.zeros((len(hue), 3, 3))
    turn[:, 0, 0] = 1
    turn[:, 1, 1] = turn[:, 2, 2] = saturation * np.cos(hue)
    turn[:, 1, 2] = saturation * np.sin(hue)
    turn[:, 2, 1] = -turn[:, 1, 2]
    mixes = _yiq_to_rgb() @ turn @ _RGB_TO_YIQ * (contrast * brightness)[:, None, None]
    matrices = np.empty((len(hue), 3, 4), np.float32)
    matrices[..., :3] = mixes[:, ::-1, ::-1] if values.get("image_type") is types.BGR else mixes
    matrices[..., 3] = ((0.5 if images.dtype.kind == "f" else 128) * (1 - contrast) * brightness)[:, None]
    return kernel.mix_colors(images, matrices, values["dtype"], by_frame=frames.differ)
