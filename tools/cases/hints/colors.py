import numpy as np

from opdex import types

from ..data import photos, thumbnails
from ..hint import Hint, Known, Tolerance, call
from .images import ROUNDED, is_plain

FOLLOWS_BGR = [Known("follow ``image_type=BGR``", lambda op, image: op.image_type != types.RGB)]
SPACES = [types.RGB, types.BGR, types.GRAY, types.YCbCr]


# These two peers are only timed, so any numbers will do.
MIXING = np.float32([[0.9, 0.2, -0.1, 3], [0.1, 1.1, -0.2, 3], [-0.1, 0.3, 0.8, 3]])


def _twist_in_opencv(op, image):
    import cv2

    return cv2.transform(image, MIXING)


def _adjust_in_opencv(op, image):
    import cv2

    if is_plain(op, image):
        return cv2.addWeighted(image, 1.2, image, 0, -20)


def _convert_in_opencv(op, image):
    import cv2

    code = f"COLOR_{op.image_type.name}2{op.output_type.name}".replace("YCbCr", "YCrCb")
    if is_plain(op, image) and hasattr(cv2, code):
        return cv2.cvtColor(image, getattr(cv2, code))


def _by_channel(function, image):
    import cv2

    return function(image) if image.shape[2] == 1 else cv2.merge([function(each) for each in cv2.split(image)])


def _equalize_in_opencv(op, image):
    import cv2

    if is_plain(op, image):
        return _by_channel(cv2.equalizeHist, image)


def _clahe_in_opencv(op, image):
    import cv2

    if is_plain(op, image):
        equalized = cv2.createCLAHE(op.clip_limit, (op.tiles_x, op.tiles_y)).apply
        if not op.luma_only or image.shape[2] != 3:
            return _by_channel(equalized, image)
        lightness, *others = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2Lab))
        return cv2.cvtColor(cv2.merge([equalized(lightness), *others]), cv2.COLOR_Lab2RGB)


def _debayer_in_opencv(op, image):
    import cv2

    target = {"bilinear_ocv": "RGB", "edgeaware_ocv": "RGB_EA", "gray_ocv": "GRAY"}.get(op.algorithm)
    if is_plain(op, image) and target:
        return cv2.cvtColor(image, getattr(cv2, f"COLOR_BayerBGGR2{target}"))


def _distort_in_opencv(op, image):
    import cv2

    if is_plain(op, image):
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(op.quality)])[1]
        return cv2.imdecode(encoded, cv2.IMREAD_COLOR)


def _conversion(images, source, target):
    if source is types.GRAY:
        images = images.with_samples([each[..., :1].copy() for each in images.samples])
    return call(images, image_type=source, output_type=target)


def _has_edges_on_pixels(op, image):
    # With a power of two, DALI's sums are exact.
    places = np.add.outer([op.shift_x, op.shift_y], [0, op.ratio * op.tile])
    return op.angle == 0 and np.log2(op.tile) % 1 and np.isclose(places, places.round(), atol=1e-4).any()


def _mosaics(images):
    evens = [each[..., each.shape[-3] % 2 :, each.shape[-2] % 2 :, :1].copy() for each in images.samples]
    return images.with_samples(evens)


def _on_photos(in_opencv, tolerance=ROUNDED, known=(), **arguments):
    peers = {"OpenCV": in_opencv}
    return Hint(timed=lambda rng: [call(photos(), **arguments)], tolerance=tolerance, known=known, peers=peers)


HINTS = {
    "brightness": _on_photos(_adjust_in_opencv, brightness=1.2),
    "brightness_contrast": _on_photos(_adjust_in_opencv, brightness=1.2, contrast=0.8),
    "clahe": Hint(
        calls=lambda rng: [
            call(thumbnails(rng), tiles_x=3, tiles_y=2, clip_limit=20.0, luma_only=each) for each in (True, False)
        ],
        timed=lambda rng: [
            call(photos(), tiles_x=8, tiles_y=8, clip_limit=2.0, luma_only=each) for each in (True, False)
        ],
        tolerance=Tolerance(levels=2, outliers=0.01),
        peers={"OpenCV": _clahe_in_opencv},
    ),
    "color_space_conversion": Hint(
        calls=lambda rng: [_conversion(thumbnails(rng), a, b) for a in SPACES for b in SPACES if a is not b],
        timed=lambda rng: [
            _conversion(photos(), SPACES[source], SPACES[target]) for source, target in ((0, 2), (0, 1), (0, 3), (2, 0))
        ],
        tolerance=ROUNDED,
        peers={"OpenCV": _convert_in_opencv},
    ),
    "color_twist": _on_photos(_twist_in_opencv, hue=20.0, contrast=1.2, known=FOLLOWS_BGR),
    "contrast": _on_photos(_adjust_in_opencv, contrast=0.8),
    "debayer": Hint(
        calls=lambda rng: [call(_mosaics(thumbnails(rng, layout)), blue_position=[0, 1]) for layout in ("HWC", "FHWC")],
        timed=lambda rng: [
            call(_mosaics(photos()), blue_position=[0, 0], algorithm=each)
            for each in ("bilinear_ocv", "edgeaware_ocv", "gray_ocv")
        ],
        tolerance=Tolerance(levels=2),
        peers={"OpenCV": _debayer_in_opencv},
    ),
    "equalize": _on_photos(_equalize_in_opencv, Tolerance()),
    "grid_mask": Hint(
        calls=lambda rng: [call(thumbnails(rng), tile=8), call(thumbnails(rng), tile=7, angle=0.6, shift_x=1.3)],
        timed=lambda rng: [call(photos(), tile=60, angle=0.3)],
        tolerance=Tolerance(outliers=0.01),
        known=[
            Known("follows the layout, where DALI", lambda op, image: op.input_layout != "HWC"),
            Known("sums of floats move some by a pixel", _has_edges_on_pixels, "value"),
        ],
    ),
    "hsv": _on_photos(_twist_in_opencv, hue=20.0, saturation=0.8),
    "hue": _on_photos(_twist_in_opencv, hue=20.0, known=FOLLOWS_BGR),
    "jpeg_compression_distortion": _on_photos(_distort_in_opencv, Tolerance(), quality=50),
    "saturation": _on_photos(_twist_in_opencv, saturation=0.8, known=FOLLOWS_BGR),
}
