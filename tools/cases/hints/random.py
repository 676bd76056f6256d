import numpy as np

from ..hint import Hint, call

_RNG = np.random.default_rng(0)


def _in_numpy(draw):
    """`draw(op, shape)` gives a sample. NumPy's generator is timed on the calls that ask for a shape."""

    def peer(op, *like):
        shape = like[0].shape if like else op.shape
        if shape is not None and (drawn := draw(op, tuple(shape))) is not None:
            return drawn.astype(op.dtype, copy=False)

    return {"NumPy": peer}


def _choice_in_numpy(op, choices):
    return None if op.shape is None else _RNG.choice(choices, op.shape, p=op.p)


HINTS = {
    "random.beta": Hint(peers=_in_numpy(lambda op, shape: _RNG.beta(op.alpha, op.beta, shape))),
    "random.coin_flip": Hint(peers=_in_numpy(lambda op, shape: _RNG.random(shape, np.float32) < op.probability)),
    "random.normal": Hint(peers=_in_numpy(lambda op, shape: _RNG.normal(op.mean, op.stddev, shape))),
    "random.uniform": Hint(
        timed=lambda rng: [call(range=[-10, 10], shape=shape) for shape in ([100], [375, 500])],
        peers=_in_numpy(lambda op, shape: _RNG.uniform(*op.range, shape) if op.values is None else None),
    ),
    "random.choice": Hint(
        calls=lambda rng: [
            call([np.arange(5), np.arange(5) * 3], p=[0.1, 0.4, 0, 0.3, 0.2], shape=[20]),
            call([np.int64(7), np.int64(2**40)], shape=[20]),
        ],
        timed=lambda rng: [
            call([np.int32(14)] * 4),
            call([np.float32([1, 2, 4, 8])] * 4, p=[0.1, 0.2, 0.3, 0.4], shape=[10000]),
        ],
        peers={"NumPy": _choice_in_numpy},
    ),
}
