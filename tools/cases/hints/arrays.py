import functools

import numpy as np

from opdex import dynamic, types

from ..data import photos, thumbnails
from ..hint import Hint, Known, Tolerance, call, meaningless


def _overflows(values, dtype):
    limits = np.iinfo(dtype) if dtype.kind in "iu" else None
    return limits and values is not None and (np.min(values) < limits.min or np.max(values) > limits.max)


_BYTES = tuple(range(256))

SATURATED_FILL = Known(
    "A fill value outside the output type's range saturates",
    lambda op, data, *others: _overflows(op.fill_value if hasattr(op, "fill_value") else op.fill_values, data.dtype),
    "value",
)
PER_SAMPLE_AXES = Known("ignores such an argument", lambda op, *inputs: op.src_dims is not None, "has (shape|rank)")
NEGATIVE_AXES = Known("count negative ``axes`` from the end", lambda op, data: op.axes is not None and min(op.axes) < 0)


def _flip_in_opencv(op, image):
    import cv2

    if op.input_layout == "HWC" and op.horizontal != op.vertical:
        return cv2.flip(image, op.horizontal)


def _normalize_in_numpy(op, data):
    axes = op.axes and tuple(op.axes)
    mean = data.mean(axes, np.float32, keepdims=True) if op.mean is None else np.float32(op.mean)
    return (data - mean) / (data.std(axes, np.float32, keepdims=True) if op.stddev is None else np.float32(op.stddev))


def _cast_in_numpy(op, data):
    if data.dtype.kind == "f" and op.dtype.kind in "iu":
        data = np.rint(data).clip(np.iinfo(op.dtype).min, np.iinfo(op.dtype).max)
    return data.astype(op.dtype)


def _joined_in_numpy(join):
    return {"NumPy": lambda op, *parts: None if op.axis is None else join(parts, op.axis)}


def _box(data, starts, sizes):
    """The fractions are those of the first axes."""
    return tuple(slice(int(a * n), int((a + b) * n)) for a, b, n in zip(starts, sizes, data.shape, strict=False))


def _erase_in_numpy(op, data):
    if op.normalized and len(op.anchor) == 2:
        erased = data.copy()
        erased[_box(data, op.anchor, op.shape)] = op.fill_value
        return erased


def _look_up_in_opencv(op, data):
    import cv2

    if data.dtype == np.uint8 and tuple(op.keys) == _BYTES:
        return cv2.LUT(data, _table(op.values, op.dtype))


@functools.cache
def _table(values, dtype):
    return np.array(values).astype(dtype)


def _one_hot_in_numpy(op, labels):
    if op.axis is None and labels.dtype.kind in "iu":
        return np.eye(op.num_classes, dtype=op.dtype).take(labels, axis=0, mode="clip")


def _pad_in_numpy(op, data):
    return (
        None if op.shape is None else np.pad(data, [(0, n - own) for n, own in zip(op.shape, data.shape, strict=True)])
    )


def _slice_in_numpy(op, data, *box):
    if op.rel_start is not None and op.rel_shape is not None:
        return data[_box(data, op.rel_start, op.rel_shape)].copy()


def _transpose_in_opencv(op, image):
    import cv2

    if image.ndim == 3 and image.shape[2] <= 4 and image.itemsize <= 4:
        way = {(1, 0, 2): cv2.transpose, (2, 0, 1): cv2.split}.get(op.perm)
        return way and way(image)


def _labels(pixels):
    return pixels % 4


def _pairs(rng, **arguments):
    images = thumbnails(rng)
    return [call(images, images, **arguments)]


def _clips():
    return dynamic.batch([np.stack([each[:128, :128]] * 16) for each in photos().samples], layout="FHWC")


_OF_SHAPE = Hint(timed=lambda rng: [call(shape=[375, 500, 3])])
_LIKE = Hint(timed=lambda rng: [call(photos())])

HINTS = {
    "cast": Hint(
        timed=lambda rng: [call(photos(), dtype=types.FLOAT), call(photos("float32"), dtype=types.UINT8)],
        peers={"NumPy": _cast_in_numpy},
    ),
    "cat": Hint(
        calls=lambda rng: _pairs(rng, axis_name="W"),
        timed=lambda rng: [call(photos(), photos(), axis=axis) for axis in (1, 2)],
        peers=_joined_in_numpy(np.concatenate),
    ),
    "constant": Hint(timed=lambda rng: [call(fdata=[0.5], shape=[375, 500, 3])]),
    "copy": Hint(peers={"NumPy": lambda op, data: data.copy()}),
    "element_extract": Hint(timed=lambda rng: [call(_clips(), element_map=[0, 7])]),
    "erase": Hint(
        calls=lambda rng: [call(thumbnails(rng), anchor=[3, 5], shape=[9, 7], axis_names="HW")],
        timed=lambda rng: [call(photos(), anchor=[0.2, 0.2], shape=[0.4, 0.4], normalized=True)],
        known=[
            SATURATED_FILL,
            NEGATIVE_AXES,
            meaningless("numbers for each box|out of range|named twice|but there are"),
        ],
        peers={"NumPy": _erase_in_numpy},
    ),
    "expand_dims": Hint(
        calls=lambda rng: [call(thumbnails(rng), axes=[0], new_axis_names="F")],
        known=[Known("an empty ``new_axis_names``", lambda op, data: not op.new_axis_names, "layout")],
    ),
    "flip": Hint(
        timed=lambda rng: [call(photos()), call(photos("float32"), horizontal=0, vertical=1)],
        peers={"OpenCV": _flip_in_opencv},
    ),
    "full": Hint(
        calls=lambda rng: [call([np.uint8([1, 2, 3])] * 2, shape=[4, 5, 3], layout="HWC")],
        timed=lambda rng: [call([np.uint8([1, 2, 3])] * 4, shape=[375, 500, 3])],
        known=[meaningless("does not broadcast")],
        peers={"NumPy": lambda op, value: np.full(op.shape, value)},
    ),
    "full_like": Hint(timed=lambda rng: [call(photos(), [np.uint8(7)] * 4)], known=[meaningless("does not broadcast")]),
    "lookup_table": Hint(
        timed=lambda rng: [
            call(photos(), keys=list(range(256)), values=rng.uniform(0, 255, 256).tolist(), dtype=dtype)
            for dtype in (types.UINT8, types.FLOAT)
        ],
        peers={"OpenCV": _look_up_in_opencv},
    ),
    "normalize": Hint(
        calls=lambda rng: [call(thumbnails(rng), axis_names="HW")],
        timed=lambda rng: [
            call(photos(), axes=[0, 1]),
            call(photos("float32")),
            call(photos("float32"), axes=[2]),
            call(photos(), mean=128.0, stddev=64.0),
        ],
        tolerance=Tolerance(levels=1, relative=1e-3),
        known=[Known("a given ``stddev`` of 0 yields", lambda op, data: not np.all(op.stddev), "value .*(inf|nan)")],
        peers={"NumPy": _normalize_in_numpy},
    ),
    "one_hot": Hint(
        calls=lambda rng: [call(thumbnails(rng, "HW").with_storage(_labels), num_classes=4, axis_name="C")],
        timed=lambda rng: [call(photos().with_storage(_labels), num_classes=4, dtype=types.UINT8)],
        peers={"NumPy": _one_hot_in_numpy},
    ),
    "ones": _OF_SHAPE,
    "ones_like": _LIKE,
    "pad": Hint(
        calls=lambda rng: [call(thumbnails(rng))],
        timed=lambda rng: [call(photos(), shape=shape) for shape in ([512, 640, 3], [512, 640, 4])],
        known=[SATURATED_FILL],
        peers={"NumPy": _pad_in_numpy},
    ),
    "reinterpret": Hint(
        calls=lambda rng: [call(thumbnails(rng), rel_shape=[1, -1], dtype=types.INT8)],
        timed=lambda rng: [call(photos("float32"), dtype=types.UINT8)],
        known=[PER_SAMPLE_AXES],
    ),
    "reshape": Hint(timed=lambda rng: [call(photos(), shape=[-1, 3])]),
    "sequence_rearrange": Hint(timed=lambda rng: [call(_clips(), new_order=list(range(15, -1, -2)))]),
    "slice": Hint(
        timed=lambda rng: [call(photos(), rel_start=[0.1, 0.1], rel_shape=[0.7, 0.7])],
        known=[SATURATED_FILL, meaningless("has no axis|but the slice has")],
        peers={"NumPy": _slice_in_numpy},
    ),
    "squeeze": Hint(known=[NEGATIVE_AXES, meaningless("out of range")]),
    "stack": Hint(
        calls=lambda rng: _pairs(rng, axis_name="F"),
        timed=lambda rng: [call(photos(), photos(), axis=axis) for axis in (3, 0)],
        peers=_joined_in_numpy(np.stack),
    ),
    "transpose": Hint(
        calls=lambda rng: [call(thumbnails(rng), perm=[2, 0, 1], output_layout="ABC")],
        timed=lambda rng: [
            call(photos(), perm=[2, 0, 1]),
            *(call(photos(dtype), perm=[1, 0, 2]) for dtype in ("uint8", "float32")),
        ],
        peers={"NumPy": lambda op, data: np.ascontiguousarray(data.transpose(op.perm)), "OpenCV": _transpose_in_opencv},
    ),
    "zeros": _OF_SHAPE,
    "zeros_like": _LIKE,
}
