import functools
import math

import numpy as np

from opdex import types
from opdex.runtime import Batch, kernel
from opdex.runtime.data.memory import Float64s
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.argument_rows import Frames, spread_over_axes
from opdex.schema import Input, Operator, Output, arg

from .._shared.dtypes import NUMBERS
from ._shared.signals import AXES, SIGNALS, SIGNALS_DOC, Signals, number_type_argument

MAX_WINDOW = 23


class Laplacian(Operator, name="laplacian", since="0.2", axes=AXES):
    """Find edges, as the sum of the second derivatives along all spatial axes.

    Each derivative is a Sobel filter: it takes differences along its own axis, and smooths along the others. The
    border is mirrored as in `gaussian_blur`. Many results are negative, so give unsigned images a signed `dtype`.

    >>> image = dynamic.decoders.image(np.fromfile("images/boats/0.jpg", np.uint8))
    >>> dynamic.laplacian(image).shape
    (240, 320, 3)
    >>> dynamic.laplacian(np.array([0, 1, 4, 9, 9], np.uint8), dtype=types.FLOAT).tolist()
    [2.0, 2.0, 2.0, -5.0, 0.0]
    """

    images = Input(f"Images, sequences of frames, volumes or signals. {SIGNALS_DOC}", dtype=NUMBERS, shape=SIGNALS)
    window_size: list[int] = arg(
        "The odd length of the filter that takes differences: one value for each spatial axis, or one for all.",
        default=[3],
        unit="pixels",
        range=(3, MAX_WINDOW),
        per_frame=True,
    )
    smoothing_size: list[int] | None = arg(
        "The odd length of the filter that smooths along each axis, in the same form. 1 does not smooth. Left out, "
        "each derivative smooths with its own `window_size`.",
        default=None,
        unit="pixels",
        range=(1, MAX_WINDOW),
        per_frame=True,
    )
    scale: list[float] = arg("Factor on each derivative, in the same form.", default=[1.0], per_frame=True)
    normalized_kernel: bool = arg(
        "In place of `scale`, use the factors that make each derivative of ``x**2`` equal 2.", default=False
    )
    dtype: types.DType | None = number_type_argument()
    edges = Output("The sum of the derivatives.", dtype="dtype | images", shape=SIGNALS)


def _binomial(size: int) -> Float64s:
    return np.array([math.comb(size - 1, at) for at in range(size)], np.float64)


@functools.lru_cache(maxsize=256)
def _derivatives(
    windows: tuple[int, ...], smoothings: tuple[int, ...], box: tuple[int, ...], is_normalized: bool
) -> Float64s:
    """Return the weights of each axis's derivative, in the middle of a box. A smoothing of 0 is its window."""
    derivatives = []
    for axis, window in enumerate(windows):
        lines = [_binomial(size or window) for size in smoothings]
        lines[axis] = _binomial(window - 2)
        total = math.prod(line.sum() for line in lines) if is_normalized else 1
        lines[axis] = np.convolve(lines[axis], [1, -2, 1]) / total
        padded = [np.pad(line, (size - len(line)) // 2) for line, size in zip(lines, box, strict=True)]
        derivatives.append(functools.reduce(np.multiply.outer, padded))
    return np.stack(derivatives)


@Laplacian.plan()
def laplacian(op: Laplacian, images: Plan) -> Plan:
    if op.normalized_kernel and "scale" in op.context.given:
        raise ValueError("give 'scale' or 'normalized_kernel', not both.")
    signals = Signals(images, op.dtype)
    frames = Frames(op.context, signals.images)
    windows = signals.odd_sizes("window_size", frames)
    smoothings = np.zeros_like(windows) if op.smoothing_size is None else signals.odd_sizes("smoothing_size", frames)
    scales = spread_over_axes("scale", frames.column("scale"), signals.count)
    # Weights of 0 cost nothing, so one box serves all rows.
    box = (int(np.maximum(windows, smoothings).max(initial=1)),) * signals.count
    weights = np.zeros((len(scales) if op.context.varying else 1, *box), np.float32)
    for row, window, smoothing, scale in zip(weights, windows.tolist(), smoothings.tolist(), scales, strict=False):
        derivatives = _derivatives(tuple(window), tuple(smoothing), box, op.normalized_kernel)
        row.flat = scale @ derivatives.reshape(signals.count, -1)
    if signals.count == 1:
        weights = weights[:, None]
    if frames.counts is None:
        filters = kernel.per_sample(weights)
    else:
        filters = kernel.known(Batch.from_samples(np.split(weights, frames.counts.cumsum()[:-1])))
    return signals.restored(kernel.correlate(signals.images, filters, dtype=signals.dtype, by_frame=frames.differ))
