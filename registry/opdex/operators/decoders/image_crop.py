from opdex.runtime import Batch
from opdex.runtime.kernel import Plan
from opdex.schema import Input, Operator, Output, arg

from ..images._shared.windows import CropWindow, placed_windows
from ._shared.decoding import DECODED_TYPES, Decoding, checked_headers, decoded, older_names


class ImageCrop(Operator, CropWindow, Decoding, name="decoders.image_crop", since="0.1", aliases=older_names("_crop")):
    """Decode a window of a given size from image files.

    The result is that of `decoders.image` and then `crop`. On the CPU, little more than the window of a JPEG file is
    decoded.

    >>> encoded = np.fromfile("images/boats/0.jpg", np.uint8)
    >>> dynamic.decoders.image_crop(encoded, crop=[200, 180], crop_pos_x=0.3).shape
    (200, 180, 3)
    """

    encoded = Input("The bytes of one file.", dtype="uint8", shape="N")
    axes = {"N": "bytes in the file"}
    crop_d: float = arg("An image has no depth to crop.", default=0.0, unit="pixels", tensor=True, hint=True)
    crop_pos_z: float = arg(
        "An image has no depth to move along.", default=0.5, unit="fractions", tensor=True, hint=True
    )
    image = Output("The pixels of the window.", dtype=DECODED_TYPES, shape="H W C")


@ImageCrop.plan("cpu", peeks=True)
@ImageCrop.plan("mixed", peeks=True, tolerance=0.1)
def image_crop(op: ImageCrop, encoded: Batch) -> Plan:
    headers = checked_headers(op, encoded)
    windows = placed_windows(op, headers.extents)
    windows.refuse_outside(headers.extents, "Use decoders.image, and then resize it or crop it with padding.")
    return decoded(op, headers, windows)
