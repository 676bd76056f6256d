from opdex import types
from opdex.runtime.kernel import Plan, spatial_extents
from opdex.runtime.kernel.argument_rows import per_axis
from opdex.schema import Input, Output, RandomOperator, arg

from ._shared.axes import MAX_EXTENT, PIXEL_TYPES, pixel_type_argument
from ._shared.resizing import Filtering, resampled
from ._shared.windows import RandomWindow, random_windows


class RandomResizedCrop(RandomOperator, RandomWindow, Filtering, name="random_resized_crop", since="0.1"):
    """Scale a window of random area, shape and place to a fixed size.

    All frames of a sequence share one window. In a pipeline, a `decoders.image` that feeds only this operator
    decodes only the window.

    >>> image = dynamic.decoders.image(np.fromfile("images/balloons/0.jpg", np.uint8))
    >>> rng = dynamic.random.RNG(seed=1)
    >>> dynamic.random_resized_crop(image, size=160, random_area=[0.2, 0.5], rng=rng).shape
    (160, 160, 3)
    """

    images = Input("Images, or sequences of frames.", dtype=PIXEL_TYPES, shape="F? H W C? | F? C H W | C F H W")
    size: list[int] = arg("The output's height and width, or one value for both.", unit="pixels", range=(1, MAX_EXTENT))
    dtype: types.DType | None = pixel_type_argument()
    resized = Output("The scaled windows.", dtype="dtype | images", shape="F? H' W' C? | F? C H' W' | C F H' W'")


@RandomResizedCrop.plan()
def random_resized_crop(op: RandomResizedCrop, images: Plan) -> Plan:
    starts, spans = random_windows(op, spatial_extents(images))
    return resampled(op, images, starts, spans, per_axis(op.context, "size", 2), op.dtype)
