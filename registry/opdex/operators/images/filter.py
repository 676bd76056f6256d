from typing import Literal

import numpy as np

from opdex import types
from opdex.operators._old_names import old_name
from opdex.runtime import kernel
from opdex.runtime.kernel import Plan, blame
from opdex.runtime.kernel.argument_rows import Frames, spread_over_axes
from opdex.runtime.kernel.images import spatial_axes
from opdex.schema import Input, Operator, Output, arg

from .._shared.bounds import border_of
from .._shared.dtypes import NUMBERS
from ._shared.axes import IMAGES
from ._shared.signals import AXES, Signals, number_type_argument

_SHAPE = f"X Y Z | {IMAGES} | F? X Y Z? C? | F? C X Y Z?"
_FILTERED = (
    "X' Y' Z' | F? H' W' C? | F? D' H' W' C? | F? C D'? H' W' | C F D'? H' W' | F? X' Y' Z'? C? | F? C X' Y' Z'?"
)


class Filter(
    Operator,
    name="filter",
    since="0.2",
    aliases=[old_name("experimental.filter")],
    axes={**AXES, "Q": "slices of the filter", "R": "rows of the filter", "S": "columns of the filter"},
):
    """Replace each pixel by a weighted sum of the pixels around it.

    The filter is laid over the image as it is, without being mirrored: this is a correlation. Frames and channels never
    mix, and the sum is computed in float32. With `per_frame`, the filter, the fill value and the anchor may differ
    from frame to frame.

    >>> image = dynamic.decoders.image(np.fromfile("images/mountains/0.jpg", np.uint8))
    >>> sharpen = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)
    >>> dynamic.filter(image, sharpen).shape
    (240, 320, 3)
    >>> row, pair = np.array([[1, 2, 3]], np.uint8), np.array([[1, 10]], np.float32)
    >>> dynamic.filter(row, pair, np.uint8(7), border="constant").tolist()
    [[17, 21, 32]]

    A volume takes a filter of three axes:

    >>> volume = dynamic.tensor(np.ones((4, 5, 6, 1), np.uint8), layout="DHWC")
    >>> dynamic.filter(volume, np.ones((3, 3, 3), np.float32), mode="valid").shape
    (2, 3, 4, 1)
    """

    images = Input(
        "What to filter. Without a layout, three axes are a volume if the filter has three, and else a color image.",
        dtype=NUMBERS,
        shape=_SHAPE,
    )
    filter = Input("The weights, with an axis for each spatial one.", dtype=NUMBERS, shape="Q? R S | F Q? R S")
    fill_value = Input(
        'What lies outside with ``border="constant"``. Left out, it is 0.', dtype=NUMBERS, shape="F?", optional=True
    )
    anchor: list[int] = arg(
        "The index of the weight that lies on the pixel itself: one for each axis, or one for all. -1 is "
        '``size // 2``. It has no effect with ``mode="valid"``.',
        default=[-1],
        range=(-1, None),
        per_frame=True,
    )
    border: Literal[
        "reflect_101",
        "reflect_1001",
        "wrap",
        "clamp",
        "constant",
        "reflect101",
        "101",
        "reflect1001",
        "1001",
        "reflect",
        "const",
    ] = arg(
        """What lies outside. Before a row ``abcd``, it is:

        - ``dcb`` with ``"reflect_101"``, ``"reflect101"`` or ``"101"``;
        - ``cba`` with ``"reflect_1001"``, ``"reflect1001"``, ``"1001"`` or ``"reflect"``;
        - ``bcd`` with ``"wrap"``, and ``aaa`` with ``"clamp"``;
        - `fill_value` with ``"constant"`` or ``"const"``.
        """,
        default="reflect_101",
    )
    mode: Literal["same", "valid"] = arg(
        'With ``"valid"``, the output has only the places where the whole filter lies inside the input.', default="same"
    )
    dtype: types.DType | None = number_type_argument()
    filtered = Output("The sums.", dtype="dtype | images", shape=_FILTERED)


@Filter.plan()
def filter_(op: Filter, images: Plan, weights: Plan, fills: Plan | None = None) -> Plan:
    has_frames = weights.layout.startswith("F")
    count = weights.ndim - has_frames
    signals = Signals(images, op.dtype, is_volume=count == 3)
    if count != signals.count:
        raise ValueError(f"the input has {signals.count} spatial axes, but the filter has {count}.")
    images, sizes = signals.images, weights.shapes[:, -count:]
    fills = kernel.constant(0.0) if fills is None else fills
    if (fills.shapes == 1).all():
        fills = fills.with_layout("")
    frames = Frames(op.context, images, weights, fills)
    frames.check("input 'filter'", weights)
    frames.check("input 'fill_value'", fills)
    anchors = spread_over_axes("anchor", frames.column("anchor"), count) if op.mode == "same" else 0
    border = border_of(op.border)
    sums = kernel.correlate(images, weights, anchors, border, fills, signals.dtype, by_frame=frames.differ)
    if op.mode == "valid":
        shapes = images.shapes.copy()
        shapes[:, spatial_axes(images.layout)] -= sizes - 1
        blame(
            kernel.spatial_extents(images) < sizes,
            lambda at: f"shape {images.shape[at]} has no room for a filter of {sizes[at].tolist()} pixels.",
        )
        sums = kernel.window(sums, np.zeros_like(shapes), shapes)
    return signals.restored(sums)
