import enum
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from opdex.operators._old_names import old_name
from opdex.runtime import Batch, require
from opdex.runtime.kernel import CppKernel, Member, Native, Plan, Struct, Work, blame, filled
from opdex.runtime.kernel.argument_rows import Frames, spread_over_axes
from opdex.schema import Input, Operator, Output, arg

from ._shared.planes import planes_of

_DEBAYER = CppKernel("ops/debayer.cpp")


class Demosaicing(enum.IntEnum):
    """How a pixel's missing colors are found."""

    bilinear_ocv = 0
    edgeaware_ocv = 1
    gray_ocv = 2
    default_npp = 3


class Mosaic(Struct):
    """One frame of `debayer`."""

    red = Member("The row and the column of its first red pixel.", np.int32, (2,))
    method = Member("How the missing colors are found.", Demosaicing)


class Debayer(Operator, name="debayer", since="0.2", aliases=[old_name("experimental.debayer")]):
    """Make color images from a camera's raw ones, in which each pixel has seen only red, green or blue.

    >>> raw = np.tile(np.array([[200, 100], [100, 50]], np.uint8), (2, 3))
    >>> image = dynamic.debayer(raw, blue_position=[0, 0])
    >>> image.shape, image[0, 0].tolist()
    ((4, 6, 3), [200, 100, 50])
    """

    mosaics = Input(
        "Raw images or sequences of them, with one channel and an even height and width.",
        dtype="uint8 | uint16",
        shape="F? H W 1?",
    )
    blue_position: list[int] = arg(
        "The row and the column of the blue pixel in the 2 by 2 tile that starts at pixel (1, 1), as OpenCV counts. "
        "That is the place of the red pixel in the image's first tile: ``[0, 0]`` if the image starts with a red "
        "pixel, and ``[1, 1]`` if with a blue one.",
        unit="pixels",
        range=(0, 1),
        per_frame=True,
    )
    algorithm: Literal["default", "bilinear_ocv", "edgeaware_ocv", "default_npp", "vng_ocv", "gray_ocv"] = arg(
        """How a pixel's missing colors are found.

        - ``"bilinear_ocv"`` or ``"default"``: the mean of the nearest pixels of that color.
        - ``"edgeaware_ocv"``: the same, but green comes from the direction in which green changes less.
        - ``"default_npp"``: green comes from the direction in which the pixel's own color changes less.
        - ``"vng_ocv"``: a variable number of gradients, for uint8 only. OpenCV does it on the CPU, so it needs the
          ``video`` extra.
        - ``"gray_ocv"``: as the first, but the output has one gray channel.
        """,
        default="default",
    )
    images = Output("Red, green and blue pixels, or gray ones.", dtype="mosaics", shape="F? H W C'")


@Debayer.plan()
def debayer(op: Debayer, mosaics: Plan) -> Plan:
    mosaics = mosaics.with_layout(mosaics.layout or "FHWC"[-mosaics.ndim :])
    planes, frames = planes_of(mosaics), Frames(op.context, mosaics)
    counts, heights, widths, channels = planes.shapes.T
    blame(channels != 1, lambda at: f"a raw image has 1 channel, not {channels[at]}. A sequence needs the layout FHW.")
    blame((heights | widths) % 2 == 1, lambda at: f"its height and width must be even, not {mosaics.shape[at]}.")
    reds = spread_over_axes("blue_position", frames.column("blue_position"), 2).astype(np.int32)
    reds, firsts = reds if frames.differ else reds.repeat(counts, axis=0), counts.cumsum() - counts
    layout = mosaics.layout.removesuffix("C") + "C"
    shapes = planes.shapes[:, -len(layout) :].copy()
    shapes[:, -1] = 1 if op.algorithm == "gray_ocv" else 3
    if op.algorithm == "vng_ocv":
        if mosaics.dtype != np.uint8:
            raise TypeError(f"algorithm 'vng_ocv' takes only uint8, not {mosaics.dtype}.")
        return filled(op, _by_gradients, shapes, mosaics.dtype, planes, reds, firsts, layout=layout)
    method = Demosaicing["bilinear_ocv" if op.algorithm == "default" else op.algorithm]
    table = Mosaic.table(len(reds), red=reds, method=method)
    return Native(shapes, mosaics.dtype, layout, Work(_DEBAYER, (planes, table, firsts)))


def _by_gradients(op: Debayer, output: Batch, planes: Batch, reds: npt.NDArray[Any], firsts: npt.NDArray[Any]) -> None:
    cv2, raw = require("cv2", "video"), planes.to_device("cpu")
    codes = [[getattr(cv2, f"COLOR_Bayer{tile}2RGB_VNG") for tile in row] for row in (("BG", "GB"), ("GR", "RG"))]

    def images_of(sample: int) -> npt.NDArray[np.uint8]:
        images = np.empty((*raw.at(sample).shape[:3], 3), np.uint8)
        for frame, (row, column) in enumerate(reds[firsts[sample] :][: len(images) if images.size else 0]):
            cv2.cvtColor(raw.at(sample)[frame], codes[row][column], images[frame])
        return images.reshape(output.shape[sample])

    made = Batch.from_samples(op.context.map(images_of)).to_device(output.device)
    for target, images in zip(output.samples, made.samples, strict=True):
        target[...] = images
