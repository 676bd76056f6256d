from opdex import types
from opdex.runtime import kernel
from opdex.runtime.kernel import Filter, Plan
from opdex.schema import Input, Operator, Output

from ..images._shared.axes import FLAT, PIXEL_TYPES
from ..images._shared.warping import WARPED_FLAT, PixelOrigin, filter_argument, origin_argument

_MAP = "H' W' | F H' W'"


class Remap(Operator, name="experimental.remap", since="0.2"):
    """Take each pixel from the point that two maps give for it, as for undoing a lens's distortion.

    The output has the height and width of the maps. Everything outside the input is 0.

    >>> image = dynamic.decoders.image(np.fromfile("images/boats/0.jpg", np.uint8))
    >>> y, x = np.mgrid[:240, :320].astype(np.float32)
    >>> dynamic.experimental.remap(image, x + 12 * np.sin(y / 12), y, pixel_origin="center").shape
    (240, 320, 3)
    >>> dynamic.experimental.remap(np.array([[10, 20]], np.uint8), [[1.5, 1.0, 9.0]], [[0.5, 0.5, 0.5]]).tolist()
    [[20, 15, 0]]
    """

    images = Input("Images, or sequences of frames.", dtype=PIXEL_TYPES, shape=FLAT)
    mapx = Input(
        "For each pixel of the output, its x in the input. A sequence may have a map for each frame.",
        dtype="float32 | float64",
        shape=_MAP,
        unit="pixels",
    )
    mapy = Input("The same for y.", dtype="float32 | float64", shape=_MAP, unit="pixels")
    interp: types.InterpType = filter_argument()
    pixel_origin: PixelOrigin = origin_argument()
    remapped = Output("The new images.", dtype="images", shape=WARPED_FLAT)


@Remap.plan()
def remap(op: Remap, images: Plan, mapx: Plan, mapy: Plan) -> Plan:
    if op.pixel_origin == "center":
        mapx, mapy = mapx + 0.5, mapy + 0.5
    return kernel.remap(images, mapx, mapy, Filter(op.interp.value))
