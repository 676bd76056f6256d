import os
import subprocess
import sys

import numpy as np
import pytest

from opdex import dynamic, types
from tests.support import ROOT

SLANT = [0.9, 0.37, -9.013, -0.33, 1.1, 6.027]
TILT = [0.9, 0.2, 0.01, -3.013, -0.03, 1.1, 0.1, 2.027, 0.01, -0.05, 1, 0.4]


def as_volume(image):
    pixels = np.asarray(image.at(0))
    return dynamic.batch([np.stack([pixels, pixels[::-1], pixels[:, ::-1]])], layout="DHWC")


CALLS = {
    "shrink": lambda image: dynamic.resize(image, size=[19, 53]),
    "enlarge": lambda image: dynamic.resize(image, size=[50, 333], interp_type=types.INTERP_CUBIC),
    "skip columns": lambda image: dynamic.resize(image, size=[7, 11], antialias=False),
    "nearest": lambda image: dynamic.resize(image, size=[19, 53], interp_type=types.INTERP_NN),
    "blur": lambda image: dynamic.gaussian_blur(image, sigma=1.2),
    "normalize": lambda image: dynamic.crop_mirror_normalize(image, mean=[3.0], std=[2.0], mirror=1),
    "warp": lambda image: dynamic.warp_affine(image, matrix=SLANT),
    "warp and fill": lambda image: dynamic.warp_affine(image, matrix=SLANT, fill_value=9),
    "warp nearest": lambda image: dynamic.warp_affine(image, matrix=SLANT, fill_value=9, interp_type=types.INTERP_NN),
    "warp a volume": lambda image: dynamic.warp_affine(as_volume(image), matrix=TILT),
    "warp a volume and fill": lambda image: dynamic.warp_affine(as_volume(image), matrix=TILT, fill_value=9),
    "median": lambda image: dynamic.experimental.median_blur(image, window_size=[5, 5]),
    "dilate": lambda image: dynamic.experimental.dilate(image, mask_size=[11, 3]),
    "laplacian": lambda image: dynamic.laplacian(image, window_size=7, normalized_kernel=True, dtype=types.FLOAT),
    "twist": lambda image: dynamic.color_twist(image, hue=30.0),
    "equalize": dynamic.equalize,
    "debayer": lambda image: dynamic.debayer(image, blue_position=[0, 1], algorithm="bilinear_ocv"),
}
TAKES = {
    "twist": lambda image: image.shape[-1] == 3,
    "equalize": lambda image: image.dtype == np.uint8,
    "debayer": lambda image: image.dtype == np.uint8 and image.shape[1:] == (290, 1),
}


def results():
    rng = np.random.default_rng(0)
    shapes = [(38, width, channels) for width in (7, 21, 290) for channels in (1, 3, 4)]
    images = [rng.integers(0, 256, shape).astype(dtype) for shape in shapes for dtype in ("uint8", "int16", "float32")]
    return {
        f"{name} of {image.dtype} {image.shape}": np.asarray(call(dynamic.batch([image], layout="HWC")).at(0))
        for name, call in CALLS.items()
        for image in images
        if name not in TAKES or TAKES[name](image)
    }


@pytest.mark.parametrize("bits", [128, 256])
def test_narrower_vectors_give_the_same_pixels(bits, tmp_path):
    program = f"import sys, numpy, {__name__} as test; numpy.savez(sys.argv[1], **test.results())"
    environment = os.environ | {"OPDEX_VECTOR_BITS": str(bits)}
    subprocess.run([sys.executable, "-c", program, tmp_path / "narrow.npz"], env=environment, cwd=ROOT, check=True)
    with np.load(tmp_path / "narrow.npz") as narrow:
        for name, widest in results().items():
            # Without fused multiplication and addition, the last bits of a coordinate or a sum differ.
            differences = np.abs(narrow[name].astype(np.float64) - widest)
            assert differences.max() <= (0.03 if widest.dtype.kind == "f" else 1), name
            assert widest.dtype.kind == "f" or differences.mean() < 0.02, name
