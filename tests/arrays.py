"""Random arrays and ragged batches."""

import numpy as np

from opdex import dynamic


def random_array(rng, shape, dtype):
    """Integers cover their whole range, and floats lie around -100 to 100."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    values = rng.normal(0, 100, shape)
    return np.asarray(values + 1j * rng.normal(0, 100, shape) if dtype.kind == "c" else values).astype(dtype)


def ragged(rng, extents, dtype, layout=None, size=5):
    """Return a CPU batch. Each of `extents` is a number, or the lowest and highest extent of that axis."""
    shapes = [
        [extent if isinstance(extent, int) else int(rng.integers(*extent, endpoint=True)) for extent in extents]
        for _ in range(size)
    ]
    return dynamic.batch([random_array(rng, shape, dtype) for shape in shapes], layout=layout)
