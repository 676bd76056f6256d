"""What `sphere`, `water` and `jitter` share: each moves the pixels of an image, and keeps its size."""

import numpy as np

from opdex import types
from opdex.runtime import kernel
from opdex.runtime.kernel import Filter, Outside, Plan
from opdex.schema import Group, Input, Output, arg

from .axes import FLAT, PIXEL_TYPES
from .warping import filter_argument


class Displacing(Group, title="Sampling"):
    images = Input("Images, or sequences of frames.", dtype=PIXEL_TYPES, shape=FLAT)
    mask: int = arg("If it is 0, the image stays as it is.", default=1, tensor=True)
    interp_type: types.InterpType = filter_argument(types.INTERP_NN)
    fill_value: float = arg("The value of everything outside the input.", default=0.0)
    displaced = Output("The distorted images.", dtype="images", shape=FLAT)


def displaced(op: Displacing, images: Plan, xs: Plan, ys: Plan) -> Plan:
    """Return the images at the points (`xs`, `ys`), except for those that `mask` leaves as they are."""
    if kernel.any_of(stays := op.context.column("mask") == 0):
        centers, mask = np.arange(xs.shapes.max(), dtype=np.float32)[None] + 0.5, kernel.per_sample(stays)
        xs = kernel.where(mask, kernel.along(xs, 1, centers), xs)
        ys = kernel.where(mask, kernel.along(ys, 0, centers), ys)
    outside = Outside(fills=kernel.fill_as([[op.fill_value]], images.dtype))
    return kernel.remap(images, xs, ys, Filter(op.interp_type.value), outside)
