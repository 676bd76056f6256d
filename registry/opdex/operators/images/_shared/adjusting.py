"""What `brightness`, `contrast` and `brightness_contrast` share."""

import numpy as np

from opdex import types
from opdex.runtime import kernel
from opdex.runtime.data.memory import Array
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.argument_rows import Frames
from opdex.schema import Input, Operator, Output, arg

from ..._shared.dtypes import white_of
from .axes import PIXEL_TYPES, pixel_type_argument

_SHAPE = "F? H W C? | F? D H W C"


class Adjusting(Operator):
    images = Input("Images, sequences of frames, or volumes.", dtype=PIXEL_TYPES, shape=_SHAPE)
    dtype: types.DType | None = pixel_type_argument()
    adjusted = Output("The new values, converted as by `cast`.", dtype="dtype | images", shape=_SHAPE)


class AdjustingBrightness(Adjusting):
    brightness: float = arg("Factor on all values. 0 gives black.", default=1.0, per_frame=True)
    brightness_shift: float = arg(
        "What is added last, as a fraction of white: the largest number of an integer `dtype`, and 1 for floats.",
        default=0.0,
        per_frame=True,
    )


class AdjustingContrast(Adjusting):
    contrast: float = arg("Factor on the distance from the center. 0 gives one gray.", default=1.0, per_frame=True)
    contrast_center: float | None = arg(
        "The value that `contrast` leaves as it is. Left out, it is the middle of the input's positive numbers: 128 "
        "for uint8, and 0.5 for floats.",
        default=None,
        per_frame=True,
    )


@np.errstate(all="ignore")
def adjust(op: Adjusting, images: Plan) -> Plan:
    """The plan of all three. An argument that an operator lacks changes nothing."""
    frames = Frames(op.context, images)

    def numbers(name: str, otherwise: float) -> Array:
        return np.array([otherwise] if op.context.values.get(name) is None else frames.numbers(name), np.float32)

    dtype = images.dtype if op.dtype is None else op.dtype
    center = numbers("contrast_center", 0.5 if images.dtype.kind == "f" else (white_of(images.dtype) + 1) / 2)
    brightness, contrast = numbers("brightness", 1), numbers("contrast", 1)
    offset = numbers("brightness_shift", 0) * white_of(dtype) + brightness * (center - contrast * center)
    return kernel.cast(images * frames.as_plan(brightness * contrast, images) + frames.as_plan(offset, images), dtype)
