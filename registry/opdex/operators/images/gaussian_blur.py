import numpy as np

from opdex import types
from opdex.runtime import kernel
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.argument_rows import Frames, spread_over_axes
from opdex.schema import Input, Operator, Output, arg

from .._shared.dtypes import NUMBERS
from ._shared.signals import AXES, SIGNALS, SIGNALS_DOC, Signals, number_type_argument

MAX_WINDOW = 8191


class GaussianBlur(Operator, name="gaussian_blur", since="0.1", axes=AXES):
    """Smooth images, sequences of frames, volumes or signals with a Gaussian filter.

    Give `sigma`, `window_size` or both. Frames and channels never mix. At the border the image is mirrored, without
    repeating its last pixel. With `per_frame`, both arguments may differ from frame to frame.

    >>> image = dynamic.decoders.image(np.fromfile("images/mountains/0.jpg", np.uint8))
    >>> dynamic.gaussian_blur(image, sigma=3).shape
    (240, 320, 3)
    >>> dynamic.gaussian_blur(np.array([[0, 0, 100, 0, 0]], np.uint8), window_size=3).tolist()
    [[0, 24, 52, 24, 0]]
    """

    images = Input(f"What to smooth. {SIGNALS_DOC}", dtype=NUMBERS, shape=SIGNALS)
    sigma: list[float] = arg(
        "The filter's standard deviation: one value for each spatial axis, or one for all. Where it is 0, it is "
        "``0.3 * (radius - 1) + 0.8`` for the radius of the window.",
        default=[0.0],
        unit="pixels",
        range=(0, (MAX_WINDOW - 1) // 6),
        per_frame=True,
    )
    window_size: list[int] = arg(
        "The filter's odd length, in the same form as `sigma`. Where it is 0, it is ``2 * ceil(3 * sigma) + 1``.",
        default=[0],
        unit="pixels",
        range=(0, MAX_WINDOW),
        per_frame=True,
    )
    dtype: types.DType | None = number_type_argument()
    blurred = Output("The smoothed images.", dtype="dtype | images", shape=SIGNALS)


@GaussianBlur.plan()
def gaussian_blur(op: GaussianBlur, images: Plan) -> Plan:
    signals = Signals(images, op.dtype)
    frames = Frames(op.context, signals.images)
    sigmas, windows = (
        spread_over_axes("sigma", frames.column("sigma"), signals.count),
        signals.odd_sizes("window_size", frames),
    )
    if ((sigmas == 0) & (windows == 0)).any():
        raise ValueError("give 'sigma' or 'window_size' for each axis. A window of 1 leaves an axis as it is.")
    radii = np.where(windows > 0, windows // 2, np.ceil(3 * sigmas.astype(np.float32)))
    sigmas = np.where(sigmas > 0, sigmas, 0.3 * (radii - 1) + 0.8)
    sigmas, radii = signals.for_images(sigmas), signals.for_images(radii)
    blurred = kernel.gaussian_filter(signals.images, sigmas, radii, signals.dtype, by_frame=frames.differ)
    return signals.restored(blurred)
