import numpy as np

from opdex.runtime import kernel
from opdex.runtime.kernel import Plan, channel_counts
from opdex.schema import Input, Operator, Output, arg

from ._shared.axes import PIXEL_TYPES
from ._shared.cropping import CROPPABLE, Bounds, crop_boxes, cut, cut_and_filled, needs_filling
from ._shared.normalizing import Normalization, normalized
from ._shared.windows import CropWindow


class CropMirrorNormalize(Operator, CropWindow, Normalization, Bounds, name="crop_mirror_normalize", since="0.1"):
    """Turn images into a model's input: crop, mirror, normalize, cast and reorder the axes, in one pass.

    Each value becomes ``scale * (value - mean) / std + shift``. Without a window, the whole image is used. In a
    pipeline, a `resize` that feeds only this operator computes only the window.

    >>> image = dynamic.decoders.image(np.fromfile("images/boats/0.jpg", np.uint8))
    >>> result = dynamic.crop_mirror_normalize(image, crop=[224, 224], mirror=1, mean=128, std=64)
    >>> result.shape, result.layout, result.dtype
    ((3, 224, 224), 'CHW', dtype('float32'))
    >>> dynamic.crop_mirror_normalize(np.array([[[0], [64]]], np.uint8), mirror=1, mean=128, std=64).tolist()
    [[[-1.0, -2.0]]]

    The first slice of a volume:

    >>> volume = dynamic.tensor(np.array([10, 20, 30], np.uint8).reshape(3, 1, 1, 1), layout="DHWC")
    >>> dynamic.crop_mirror_normalize(volume, crop_d=1, crop_pos_z=0, output_layout="CDHW").tolist()
    [[[[10.0]]]]
    """

    images = Input("Images, sequences of frames, or volumes.", dtype=PIXEL_TYPES, shape=CROPPABLE)
    mirror: int = arg("Swap left and right, if it is not 0.", default=0, tensor=True)
    pad_output: bool = arg(
        "Add channels until their number is a power of two, which tensor cores prefer. They hold `fill_values`, or 0 "
        "if that has only a value for each channel of the input.",
        default=False,
    )
    normalized = Output(
        "The normalized windows, with their axes in the order of `output_layout`.", dtype="dtype", shape="..."
    )


@CropMirrorNormalize.plan()
def crop_mirror_normalize(op: CropMirrorNormalize, images: Plan) -> Plan:
    starts, shapes = crop_boxes(op, images, op.out_of_bounds_policy)
    if "mirror" in op.context.given:
        is_reversed = np.zeros(shapes.shape, bool)
        is_reversed[:, images.layout.index("W")] = op.context.column("mirror")
        starts = np.where(is_reversed, images.shapes - starts - shapes, starts)
        images = kernel.flip(images, is_reversed)
    # Fill values are not normalized, so they come last.
    is_filled = needs_filling(op, images, shapes)
    corners, sizes = (np.maximum(starts, 0), np.minimum(shapes, images.shapes)) if is_filled else (starts, shapes)
    is_cut = kernel.any_of(sizes != images.shapes)
    result = normalized(op, cut(op, images, corners, sizes, images.dtype) if is_cut else images)
    if op.pad_output and "C" in result.layout:
        widened = result.shapes.copy()
        widened[:, result.layout.index("C")] = 2 ** np.ceil(np.log2(np.maximum(channel_counts(result), 1)))
        if 1 < len(op.fill_values) == channel_counts(result).max():
            added = widened[:, result.layout.index("C")].max() - len(op.fill_values)
            op.fill_values = [*op.fill_values, *[0.0] * added]
        result = cut_and_filled(op, result, np.zeros_like(widened), widened, result.dtype)
    if not is_filled:
        return result
    order = [images.layout.index(letter) for letter in result.layout]
    sizes = np.maximum(shapes.take(order, axis=1), result.shapes)
    return cut_and_filled(op, result, np.minimum(starts, 0).take(order, axis=1), sizes, result.dtype)
