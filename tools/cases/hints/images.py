import numpy as np

from opdex import dynamic, types

from ..data import photos, thumbnails, volumes
from ..hint import Hint, Known, Tolerance, call, meaningless

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
SHEAR = [1, 0.2, -20, 0.1, 0.9, 5]
ROUNDED = Tolerance(levels=1, relative=1e-4)
RESAMPLED = Tolerance(levels=1, relative=1e-3)
WARPED = Tolerance(levels=1, relative=1e-3, outliers=0.02)


def _uses(op, filter):
    return any(
        each in (filter, filter.value) for each in (op.interp_type, op.min_filter, op.mag_filter) if each is not None
    )


FRACTIONAL_SIZE = Known(
    "round a ``size`` that differs per sample", lambda op, *inputs: isinstance(op.size, np.ndarray) and any(op.size % 1)
)
FILTERS = [
    Known("``INTERP_GAUSSIAN`` is symmetric", lambda op, image: _uses(op, types.INTERP_GAUSSIAN), "value"),
    Known("lies exactly between two takes the later one", lambda op, image: _uses(op, types.INTERP_NN), "value"),
]


def _flips_an_unsized_axis(op, image):
    is_backward = op.roi_start is not None and np.greater(op.roi_start, op.roi_end).any()
    return is_backward and (op.size is None or not np.all(op.size))


UNSIZED_FLIP = Known("A backward region flips an axis", _flips_an_unsized_axis, "value")


def is_plain(op, image):
    """Tell whether OpenCV takes the image, and the result has its dtype."""
    return op.input_layout == "HWC" and image.dtype in (np.uint8, np.float32) and getattr(op, "dtype", None) is None


def _warp_in_opencv(op, image, matrix, size, is_inverse=True):
    import cv2

    flags = op.interp_type.value | cv2.WARP_INVERSE_MAP * is_inverse
    border = cv2.BORDER_REPLICATE if op.fill_value is None else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, matrix, size, flags=flags, borderMode=border)


def _warp_affine_in_opencv(op, image, *matrices):
    if is_plain(op, image) and not matrices and op.size is None:
        return _warp_in_opencv(op, image, np.reshape(op.matrix, (2, 3)), image.shape[1::-1], op.inverse_map)


def _rotate_in_opencv(op, image):
    import cv2

    if is_plain(op, image) and op.size is None and not op.keep_size:
        extents = np.array(image.shape[1::-1])
        matrix = cv2.getRotationMatrix2D((extents - 1) / 2, float(op.angle), 1)
        size = np.ceil(np.abs(matrix[:, :2]) @ extents)
        matrix[:, 2] += (size - extents) / 2
        return _warp_in_opencv(op, image, matrix, size.astype(int), False)


def _plain_size(op, image):
    if is_plain(op, image) and op.size is not None and op.roi_start is None:
        return int(op.size[0]), int(op.size[-1])


def _resize_in_opencv(op, image):
    import cv2

    if (size := _plain_size(op, image)) and op.interp_type.value <= cv2.INTER_CUBIC:
        # Its other filters do not antialias.
        is_widened = op.antialias and op.interp_type != types.INTERP_NN and size[0] < len(image)
        return cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA if is_widened else op.interp_type.value)


def _resize_in_torch(op, image):
    import torch

    if (size := _plain_size(op, image)) and op.interp_type == types.INTERP_LINEAR:
        torch.set_num_threads(1)
        planes = torch.from_numpy(image).permute(2, 0, 1)[None]
        return torch.nn.functional.interpolate(planes, size, mode="bilinear", antialias=op.antialias)


def _crop_in_numpy(op, image):
    if op.input_layout == "HWC" and op.crop is not None:
        height, width = map(int, op.crop)
        top, left = (image.shape[0] - height) // 2, (image.shape[1] - width) // 2
        return image[top : top + height, left : left + width].copy()


def _crops(rng):
    yield call(thumbnails(rng), crop=[12, 15])
    yield call(thumbnails(rng), crop_h=9, crop_w=14, crop_pos_x=0.3)
    yield call(thumbnails(rng), crop=[25, 40], out_of_bounds_policy="pad")
    yield call(thumbnails(rng, "DHWC"), crop_d=4, crop_h=9, crop_w=14)


def _matrices(rng, count):
    return np.float32(np.eye(count, count + 1) + rng.uniform(-0.3, 0.3, (3, count, count + 1)))


HINTS = {
    "crop": Hint(
        calls=_crops,
        timed=lambda rng: [call(photos(), crop=[224, 224])],
        peers={"NumPy": _crop_in_numpy},
        known=[
            Known(
                "round ``fill_values`` for an integer type", lambda op, image: np.mod(op.fill_values, 1).any(), "value"
            )
        ],
    ),
    "crop_mirror_normalize": Hint(
        calls=lambda rng: [*_crops(rng), call(thumbnails(rng), mean=MEAN, std=STD, output_layout="HWC")],
        timed=lambda rng: [
            call(photos(), crop=[224, 224], mean=MEAN, std=STD, mirror=1, **others)
            for others in ({}, {"output_layout": "HWC", "pad_output": True, "dtype": types.FLOAT16})
        ],
        tolerance=ROUNDED,
        known=[Known("pads with NaN", lambda op, image: op.scale == 0, "not nan"), meaningless("'std' must not be 0")],
    ),
    "random_resized_crop": Hint(
        calls=lambda rng: [call(thumbnails(rng), size=[9, 12]), call(thumbnails(rng, "FHWC"), size=7)],
        timed=lambda rng: [call(photos(), size=224)],
        tolerance=RESAMPLED,
        known=FILTERS,
    ),
    "resize": Hint(
        calls=lambda rng: [
            call(thumbnails(rng), size=[13, 40]),
            call(thumbnails(rng), resize_shorter=14),
            call(thumbnails(rng), size=[17, 11], roi_start=[0.1, 0.2], roi_end=[0.9, 0.7], roi_relative=True),
            call(thumbnails(rng, "DHWC"), resize_x=9, resize_y=12, resize_z=5),
        ],
        timed=lambda rng: [
            call(photos(), size=224),
            call(photos(), size=224, antialias=False),
            call(photos(), size=224, interp_type=types.INTERP_NN),
            call(photos(), size=700, interp_type=types.INTERP_CUBIC),
            call(volumes(), size=48),
        ],
        tolerance=RESAMPLED,
        known=[*FILTERS, UNSIZED_FLIP],
        peers={"OpenCV": _resize_in_opencv, "torch": _resize_in_torch},
    ),
    "rotate": Hint(
        calls=lambda rng: [
            call(thumbnails(rng), angle=20.0),
            call(thumbnails(rng, "FHWC"), angle=-70.0, size=[15, 22], fill_value=9),
            call(thumbnails(rng, "DHWC"), angle=20.0, axis=[1, 2, 3]),
        ],
        timed=lambda rng: [
            call(photos(), angle=20.0, fill_value=0),
            call(photos(), angle=20.0, interp_type=types.INTERP_NN),
            call(volumes(), angle=20.0, axis=[1, 2, 3]),
        ],
        tolerance=WARPED,
        known=[FRACTIONAL_SIZE],
        peers={"OpenCV": _rotate_in_opencv},
    ),
    "warp_affine": Hint(
        calls=lambda rng: [
            call(thumbnails(rng), matrix=_matrices(rng, 2)[0].ravel().tolist()),
            call(thumbnails(rng, "FHWC"), matrix=dynamic.batch(_matrices(rng, 2))),
            call(thumbnails(rng), _matrices(rng, 2), size=[15, 22]),
            call(thumbnails(rng, "DHWC"), _matrices(rng, 3)),
        ],
        timed=lambda rng: [call(photos(), matrix=SHEAR)],
        tolerance=WARPED,
        known=[FRACTIONAL_SIZE],
        peers={"OpenCV": _warp_affine_in_opencv},
    ),
}
