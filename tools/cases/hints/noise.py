import numpy as np

from ..data import photos, thumbnails
from ..hint import Hint, Known, call

_RNG = np.random.default_rng(0)


def _hint(noisy, *known, **arguments):
    def in_numpy(op, data):
        result = noisy(op, data)
        return (np.rint(result).clip(0, 255) if data.dtype == np.uint8 else result).astype(data.dtype, copy=False)

    return Hint(
        calls=lambda rng: [call(thumbnails(rng), **arguments)],
        timed=lambda rng: [call(photos(), **arguments), call(photos("float32"), **arguments)],
        known=known,
        peers={"NumPy": in_numpy} if noisy else {},
    )


HINTS = {
    "noise.gaussian": _hint(
        lambda op, data: data + op.stddev * _RNG.standard_normal(data.shape, np.float32), stddev=20.0
    ),
    "noise.salt_and_pepper": _hint(None, prob=0.2),
    "noise.shot": _hint(
        lambda op, data: _RNG.poisson(data / op.factor) * op.factor,
        Known("``factor=0`` changes nothing", lambda op, data: op.factor == 0),
        Known("DALI's uses 12", lambda op, data: op.factor == 20),
        factor=8.0,
    ),
}
