from opdex.runtime import kernel
from opdex.runtime.kernel import Combination, Plan
from opdex.runtime.kernel.argument_rows import Frames
from opdex.schema import Input, Operator, Output, arg

from ..images._shared.axes import FLAT, PIXEL_TYPES
from ..images._shared.planes import width_and_height

MAX_WINDOW = 255


class MedianBlur(Operator, name="experimental.median_blur", since="0.2"):
    """Remove specks and keep edges: replace each pixel by the median of a box around it.

    Outside the image, its border pixels are repeated.

    >>> image = dynamic.decoders.image(np.fromfile("images/mountains/0.jpg", np.uint8))
    >>> dynamic.experimental.median_blur(image, window_size=9).shape
    (240, 320, 3)
    >>> dynamic.experimental.median_blur(np.array([[1, 1, 99, 1, 8, 8]], np.uint8)).tolist()
    [[1, 1, 1, 8, 8, 8]]
    """

    images = Input("Images or sequences of frames.", dtype=PIXEL_TYPES, shape=FLAT)
    window_size: list[int] = arg(
        "The odd width and then the odd height of the box, or one value for both.",
        default=[3, 3],
        unit="pixels",
        range=(1, MAX_WINDOW),
        per_frame=True,
    )
    blurred = Output("The medians, for each channel on its own.", dtype="images", shape=FLAT)


@MedianBlur.plan()
def median_blur(op: MedianBlur, images: Plan) -> Plan:
    frames = Frames(op.context, images)
    sizes = width_and_height("window_size", frames)
    frames.blame(sizes % 2 == 0, "argument 'window_size' must be odd.")
    return kernel.rank_filter(images, Combination.median, sizes, by_frame=frames.differ)
