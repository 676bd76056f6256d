import numpy as np

from opdex import dynamic, types

from ..data import photos, thumbnails, volumes
from ..hint import Hint, Known, Tolerance, call, meaningless
from .images import FILTERS, RESAMPLED, UNSIZED_FLIP, WARPED, is_plain

ROUNDED = Tolerance(levels=1, relative=1e-5)
COARSE_POINTS = Known("round it to a 32nd of a pixel", lambda op, image, *others: image.dtype == np.int16, "value")
TO_GRAY = [0.299, 0.587, 0.114]


def _matrices(rng, count, frames=False):
    samples = [np.float32(rng.uniform(-2, 2, (n + 2,) * frames + (count, count + 1))) for n in range(3)]
    return dynamic.batch(samples, layout="F**" if frames else "")


def _per_sample(rng, *shape, frames=False):
    samples = [np.float32(rng.uniform(0.5, 2, (n + 2,) * frames + shape)) for n in range(3)]
    return dynamic.batch(samples, layout="F" + "*" * len(shape) if frames else "")


def _transform(name, plane, space, known=()):
    """`plane` and `space` are the shapes of the argument `name`, for points of 2 and of 3 coordinates."""

    def calls(rng):
        for count, shape in ((2, plane), (3, space)):
            others = {"axis": [1.0, 2.0, 3.0]} if name == "angle" and count == 3 else {}
            if name not in ("offset", "from_end"):
                others["center"] = rng.uniform(-3, 3, count).tolist()
            yield call(**{name: rng.uniform(0.5, 2, shape).tolist()}, **others)
            yield call(_matrices(rng, count), **{name: _per_sample(rng, *shape)}, **others)
            yield call(_matrices(rng, count, True), **{name: _per_sample(rng, *shape)}, **others)
            yield call(_matrices(rng, count), **{name: _per_sample(rng, *shape, frames=True)}, **others)

    def timed(rng):
        return [call(_matrices(rng, 2), **{name: _per_sample(rng, *plane)})]

    return Hint(calls=calls, timed=timed, keeps_inputs=True, known=known)


def _points(rng, count, length=9):
    return dynamic.batch([rng.random((length + n, count), np.float32) for n in range(3)])


def _coord_transforms(rng):
    yield call(_points(rng, 2), MT=_matrices(rng, 2))
    yield call(_points(rng, 3), MT=_matrices(rng, 3, frames=True))
    yield call(_points(rng, 4), M=rng.normal(size=8).tolist(), T=_per_sample(rng, 2))
    yield call(thumbnails(rng, "FHWC"), M=_per_sample(rng, 3, 3), T=2.5)


def _coord_transform_in_opencv(op, points):
    import cv2

    matrix = op.M if op.MT is None else op.MT
    if matrix is not None and op.T is None and op.input_layout in ("", "HWC") and points.dtype == op.dtype:
        count = points.shape[-1]
        return cv2.transform(points.reshape(1, -1, count), np.reshape(matrix, (-1, count + (op.MT is not None))))


def _pairs(rng, counts, high):
    return dynamic.batch([rng.integers(1, high, (count, 2), np.int32) for count in counts])


def _multi_pastes(rng):
    ids = dynamic.batch([np.int32([2, 0, 1]), np.int32([1]), np.int32([0, 0])])
    regions = {name: _pairs(rng, (3, 1, 2), 10) for name in ("in_anchors", "shapes", "out_anchors")}
    yield call(thumbnails(rng), in_ids=ids, output_size=[21, 24], **regions)
    shares = {f"{name}_rel": dynamic.batch(np.float32(rng.uniform(0, 0.4, (3, 2, 2)))) for name in regions}
    yield call(thumbnails(rng), thumbnails(rng), output_size=[30, 34], **shares)
    yield call(thumbnails(rng, "FHWC"), output_size=[44, 43], out_anchors=_pairs(rng, (1, 1, 1), 10))


def _mosaic():
    ids = dynamic.batch([np.roll(np.arange(4, dtype=np.int32), first) for first in range(4)])
    corners, shapes = np.int32([[0, 0], [0, 280], [280, 0], [280, 280]]), np.full((4, 2), 280, np.int32)
    pairs = {"out_anchors": dynamic.batch([corners] * 4), "shapes": dynamic.batch([shapes] * 4)}
    return call(photos(), in_ids=ids, output_size=[560, 560], **pairs)


def _homographies(rng):
    return np.float32(np.eye(3) + rng.uniform(-1, 1, (3, 3, 3)) * [[0.2, 0.2, 4], [0.2, 0.2, 4], [0.004, 0.004, 0]])


def _maps(images):
    grids = [np.mgrid[: shape[0], : shape[1]].astype(np.float32) for shape in images.shape]
    return [x + 4 * np.sin(y / 5) for y, x in grids], [y + 4 * np.sin(x / 7) for y, x in grids]


def _remap_in_opencv(op, image, mapx, mapy):
    import cv2

    if op.input_layout == "HWC" and image.dtype in (np.uint8, np.int16, np.uint16, np.float32) and image.shape[2] <= 4:
        maps = [np.float32(each - 0.5 if op.pixel_origin == "corner" else each) for each in (mapx, mapy)]
        if op.interp == types.INTERP_NN:
            maps = [np.floor(each + 0.5) for each in maps]  # OpenCV rounds a half to the even pixel.
        return cv2.remap(image, *maps, op.interp.value).reshape(*mapx.shape, -1)


def _perspective_in_opencv(op, image, *matrices):
    import cv2

    if is_plain(op, image) and not matrices and op.size is None:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(image, np.reshape(op.matrix, (3, 3)), image.shape[1::-1], flags=flags)


def _paste_in_opencv(op, image):
    import cv2

    if is_plain(op, image):
        rows, columns = (int(extent * (op.ratio - 1) / 2) for extent in image.shape[:2])
        return cv2.copyMakeBorder(image, rows, rows, columns, columns, cv2.BORDER_CONSTANT, value=op.fill_value)


def _fits_some_axes(op, data):
    is_open = op.mode in ("not_larger", "not_smaller") or not np.all(op.scales if op.sizes is None else op.sizes)
    return is_open and (op.axes or op.axis_names)


def _displacement(**arguments):
    return Hint(
        calls=lambda rng: [call(thumbnails(rng), **arguments), call(thumbnails(rng), interp_type=types.INTERP_LINEAR)],
        timed=lambda rng: [call(photos(), interp_type=each) for each in (types.INTERP_NN, types.INTERP_LINEAR)],
        tolerance=WARPED,
        known=[
            Known("follow a constant ``mask=0``", lambda op, image: not op.mask, "value"),
            Known(
                "outside the output type's range saturates", lambda op, image: not 0 <= op.fill_value <= 255, "value"
            ),
        ],
    )


def _resize_crop_mirror():
    return Hint(
        calls=lambda rng: [
            call(thumbnails(rng), resize_shorter=16, crop=[12, 15], mirror=1),
            call(thumbnails(rng, "DHWC"), size=[9, 14, 40], crop=[4, 12, 15], mirror=6),
        ],
        timed=lambda rng: [call(photos(), resize_shorter=256, crop=[224, 224], mirror=1)],
        tolerance=RESAMPLED,
        known=[
            *FILTERS,
            UNSIZED_FLIP,
            Known("flips the wrong axes", lambda op, image: op.mirror and op.input_layout[0] in "FC"),
        ],
    )


HINTS = {
    "experimental.remap": Hint(
        calls=lambda rng: [call(images := thumbnails(rng), *_maps(images))],
        timed=lambda rng: [call(photos(), *_maps(photos()), pixel_origin=each) for each in ("corner", "center")],
        tolerance=WARPED,
        known=[COARSE_POINTS],
        peers={"OpenCV": _remap_in_opencv},
    ),
    "experimental.warp_perspective": Hint(
        calls=lambda rng: [
            call(thumbnails(rng), matrix=dynamic.batch(_homographies(rng))),
            call(thumbnails(rng, "FHWC"), matrix=dynamic.batch(_homographies(rng)), fill_value=[1, 2, 3]),
            call(thumbnails(rng), _homographies(rng), size=[15, 22]),
        ],
        timed=lambda rng: [call(photos(), matrix=[1, 0.2, -20, 0.1, 0.9, 5, 0.0003, 0.0002, 1])],
        tolerance=WARPED,
        known=[COARSE_POINTS, meaningless("must have 3 by 3 values")],
        peers={"OpenCV": _perspective_in_opencv},
    ),
    "fast_resize_crop_mirror": _resize_crop_mirror(),
    "jitter": Hint(
        timed=lambda rng: [call(photos(), nDegree=5)],
        not_compared="DALI has it only on the GPU. tests/operators/images/test_jitter.py checks its distribution.",
    ),
    "multi_paste": Hint(calls=_multi_pastes, timed=lambda rng: [_mosaic()]),
    "random_crop_generator": Hint(
        calls=lambda rng: [call([np.int64([300, 500, 3])]), call([np.int64([640, 200])])],
        timed=lambda rng: [call([np.int64(shape) for shape in photos().shape])],
        keeps_inputs=True,
    ),
    "resize_crop_mirror": _resize_crop_mirror(),
    "sphere": _displacement(fill_value=7),
    "tensor_resize": Hint(
        calls=lambda rng: [
            call(thumbnails(rng), sizes=[13, 40], axes=[0, 1]),
            call(thumbnails(rng), scales=[0.7, 1.3, 1]),
            call(thumbnails(rng, "DHWC"), scales=0.6, axis_names="WD"),
        ],
        timed=lambda rng: [call(photos(), sizes=224, axes=[0, 1]), call(volumes(), scales=[0.5, 0.5, 0.5, 1])],
        tolerance=RESAMPLED,
        known=[*FILTERS, Known("leaves the axes that are not chosen alone", _fits_some_axes)],
    ),
    "water": _displacement(ampl_x=3.0, ampl_y=2.0, freq_x=0.4, phase_y=1.0),
    "coord_flip": Hint(
        calls=lambda rng: [call(_points(rng, 1)), call(_points(rng, 3), layout="zxy", flip_y=1, flip_z=1)],
        timed=lambda rng: [call(_points(rng, 2, length)) for length in (17, 20_000)],
    ),
    "coord_transform": Hint(
        calls=_coord_transforms,
        timed=lambda rng: [
            *(call(_points(rng, 2, length), MT=_matrices(rng, 2)) for length in (17, 20_000)),
            call(photos(), M=TO_GRAY, dtype=types.UINT8),
            call(photos(), M=TO_GRAY * 3, dtype=types.UINT8),
        ],
        tolerance=ROUNDED,
        peers={"OpenCV": _coord_transform_in_opencv},
    ),
    "paste": Hint(
        calls=lambda rng: [call(thumbnails(rng), ratio=1.7, fill_value=[1, 2, 3], paste_x=0.3)],
        timed=lambda rng: [call(photos(), ratio=1.5, fill_value=fill) for fill in ([124, 116, 104], [0, 0, 0])],
        known=[meaningless("'fill_value' has")],
        peers={"OpenCV": _paste_in_opencv},
    ),
    "transforms.combine": Hint(
        calls=lambda rng: [
            call(_matrices(rng, 2), _matrices(rng, 2, True), _matrices(rng, 2)),
            call(_matrices(rng, 3), _matrices(rng, 3)),
        ],
        timed=lambda rng: [call(_matrices(rng, 2), _matrices(rng, 2))],
        keeps_inputs=True,
    ),
    "transforms.crop": _transform("from_end", (2,), (3,), [meaningless("must differ on every axis")]),
    "transforms.rotation": _transform("angle", (), ()),
    "transforms.scale": _transform("scale", (2,), (3,)),
    "transforms.shear": _transform("shear", (2,), (6,)),
    "transforms.translation": _transform("offset", (2,), (3,)),
}
