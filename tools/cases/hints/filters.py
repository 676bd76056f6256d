import numpy as np

from opdex import dynamic, types

from ..data import TIMED_SAMPLES, photos, thumbnails
from ..hint import Hint, Known, call, meaningless
from .images import ROUNDED, is_plain

COLOR_IMAGE = Known(
    "three axes without a layout as a color image", lambda op, image: image.ndim == 3 and image.shape[-1] <= 4
)


def _blur_in_opencv(op, image):
    import cv2

    if op.input_layout == "HWC" and op.sigma:
        return cv2.GaussianBlur(image, (2 * int(np.ceil(3 * op.sigma[0])) + 1,) * 2, op.sigma[0])


def _weights(rng, *shape):
    return np.float32(rng.uniform(-0.5, 1, shape) * 4 / np.prod(shape[-2:]))


def _filter_in_opencv(op, image, weights, *fills):
    import cv2

    if is_plain(op, image) and op.mode == "same" and not fills:
        return cv2.filter2D(image, -1, weights)


def _laplacian_in_opencv(op, image):
    import cv2

    if op.input_layout == "HWC" and op.dtype == types.FLOAT and len(op.window_size) == 1:
        return cv2.Laplacian(image, cv2.CV_32F, ksize=int(op.window_size[0]))


def _filters(rng):
    yield call(thumbnails(rng), [_weights(rng, *shape) for shape in ((3, 3), (2, 5), (4, 1))])
    yield call(thumbnails(rng, "CHW"), _weights(rng, 3, 4, 4), anchor=[0, 3], border="wrap")
    yield call(thumbnails(rng), _weights(rng, 3, 5, 3), np.uint8([0, 90, 255]), border="constant")
    yield call(thumbnails(rng), _weights(rng, 3, 6, 3), mode="valid")
    clips = thumbnails(rng, "FHWC")
    yield call(clips, dynamic.batch([_weights(rng, len(each), 3, 2) for each in clips.samples], layout="F**"))


def _box(op, values, otherwise):
    """Return an argument that gives the width first for each axis of an image, or None if it differs by frame."""
    if np.ndim(values) < 2:
        width, height = np.broadcast_to(values, 2)
        return [{"H": height, "W": width}.get(axis, otherwise) for axis in op.input_layout]


def _extremes_in_scipy(name):
    def extremes(op, image):
        from scipy import ndimage

        sizes, anchors = _box(op, op.mask_size, 1), _box(op, op.anchor, 0)
        if sizes and anchors and image.dtype != np.float16:
            sizes, anchors = np.array(sizes), np.array(anchors)
            anchors = np.where(anchors < 0, sizes // 2, anchors) * op.iterations
            sizes = (sizes - 1) * op.iterations + 1
            mode = {"reflect": "reflect", "reflect_101": "mirror", "wrap": "wrap"}.get(op.border_mode, "nearest")
            return getattr(ndimage, name)(image, sizes, mode=mode, origin=anchors - sizes // 2)

    return extremes


def _median_in_scipy(op, image):
    from scipy import ndimage

    if (sizes := _box(op, op.window_size, 1)) and image.dtype != np.float16 and image.size * np.prod(sizes) < 10**6:
        return ndimage.median_filter(image, sizes, mode="nearest")


def _suits_opencv(op, image):
    return is_plain(op, image) and image.shape[-1] in (1, 3)


def _median_in_opencv(op, image):
    import cv2

    if _suits_opencv(op, image) and len(set(op.window_size)) == 1 and (op.window_size[0] < 7 or image.itemsize == 1):
        return cv2.medianBlur(image, int(op.window_size[0])).reshape(image.shape)


def _morphology(name, in_scipy):
    def in_opencv(op, image):
        import cv2

        if _suits_opencv(op, image) and op.border_mode == "constant":
            size, anchor = (np.broadcast_to(each, 2).tolist() for each in (op.mask_size, op.anchor))
            box = np.ones(size[::-1], np.uint8)
            return getattr(cv2, name)(image, box, anchor=anchor, iterations=op.iterations).reshape(image.shape)

    return Hint(
        calls=lambda rng: [call(thumbnails(rng), mask_size=[5, 2], anchor=[0, 1], iterations=2)],
        timed=lambda rng: [call(photos(), mask_size=side) for side in (3, 15)],
        peers={"OpenCV": in_opencv, "SciPy": _extremes_in_scipy(in_scipy)},
    )


HINTS = {
    "experimental.dilate": _morphology("dilate", "maximum_filter"),
    "experimental.erode": _morphology("erode", "minimum_filter"),
    "experimental.median_blur": Hint(
        calls=lambda rng: [
            call(thumbnails(rng), window_size=size)
            for size in ([5, 3], 7, dynamic.batch(np.int32([[1, 9], [3, 3], [5, 5]])))
        ],
        fixed=["window_size"],
        timed=lambda rng: [call(photos(), window_size=side) for side in (3, 5, 9)],
        peers={"OpenCV": _median_in_opencv, "SciPy": _median_in_scipy},
    ),
    "filter": Hint(
        calls=_filters,
        timed=lambda rng: [call(photos(), _weights(rng, TIMED_SAMPLES, side, side)) for side in (3, 7, 15)],
        tolerance=ROUNDED,
        known=[meaningless("differs by frame, but")],
        peers={"OpenCV": _filter_in_opencv},
    ),
    "gaussian_blur": Hint(
        calls=lambda rng: [call(thumbnails(rng), sigma=1.5), call(thumbnails(rng, "FHWC"), sigma=0.8, window_size=5)],
        timed=lambda rng: [call(photos(), sigma=1.5)],
        tolerance=ROUNDED,
        known=[COLOR_IMAGE],
        peers={"OpenCV": _blur_in_opencv},
    ),
    "laplacian": Hint(
        calls=lambda rng: [
            call(thumbnails(rng, "FHWC"), window_size=5, dtype=types.FLOAT),
            call(thumbnails(rng), window_size=[3, 7], smoothing_size=[5, 1], scale=[0.1, 0.3]),
            call(thumbnails(rng, "DHWC"), window_size=[3, 5, 3], normalized_kernel=True),
        ],
        timed=lambda rng: [call(photos(), window_size=side, dtype=types.FLOAT) for side in (3, 11)],
        tolerance=ROUNDED,
        known=[
            COLOR_IMAGE,
            Known("rounds to float16 on the way", lambda op, image: image.dtype == np.float16, "value"),
        ],
        peers={"OpenCV": _laplacian_in_opencv},
    ),
}
