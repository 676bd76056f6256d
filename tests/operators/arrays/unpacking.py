import numpy as np

from opdex import dynamic
from tests.arrays import random_array
from tools.samples.records import npy_bytes

SOURCES = [["int16"], ["uint8"], ["float32"], ["float64"], ["bool", "int8", "uint32", "float16", "int64"]]
CASES = [(sources, "float64") for sources in SOURCES] + [
    (["float32"], "float16"),
    (["float64"], "float16"),
    (["int16"], "float32"),
    (["uint8"], "uint8"),
    (["complex64", "complex128", "int16"], "complex128"),
]


def assert_unpacking_equals_numpy(sources, dtype, device):
    rng = np.random.default_rng(5)
    for ndim, longest in [(0, 2), (1, 9000), (2, 6), (2, 40), (2, 400), (3, 70), (4, 20)]:
        arrays = [random_array(rng, rng.integers(1, longest, ndim), np.dtype(rng.choice(sources))) for _ in range(4)]
        # The bytes after each file put the next one's elements out of alignment.
        files = [
            npy_bytes(array.astype(array.dtype.newbyteorder(rng.choice(["<", ">"])), rng.choice(["C", "F", "F"])))
            + bytes(int(rng.integers(9)))
            for array in arrays
        ]
        results = dynamic.decoders.numpy(dynamic.batch(files), dtype=np.dtype(dtype), device=device).cpu()
        for array, result in zip(arrays, results, strict=True):
            np.testing.assert_array_equal(np.asarray(result), array.astype(dtype), strict=True)
