import numpy as np

from opdex import dynamic

from ..data import photos, thumbnails
from ..hint import Hint, Known, Tolerance, call, meaningless

_ROUNDING = Tolerance(relative=1e-4)
_WIDE_SUMS = Known(
    "DALI computes in ``dtype``", lambda op, data: op.dtype is not None and op.dtype.kind != "f", "value"
)


def _calls(rng):
    return [call(thumbnails(rng), axis_names="HW"), call(thumbnails(rng), axes=[-1], keep_dims=True)]


def _timed(rng):
    floats = photos("float32")
    return [call(photos(), axes=[0, 1]), call(floats), *(call(floats, axes=[axis]) for axis in range(3))]


def _peers(name):
    """The function has this name in both libraries. They add floats up in float32, and opdex in float64."""

    def in_numpy(op, data):
        return None if op.axis_names else getattr(data, name)(op.axes, keepdims=op.keep_dims)

    def in_torch(op, data):
        import torch

        torch.set_num_threads(1)
        if data.dtype.kind == "f" and not op.axis_names:
            function = getattr(torch, f"a{name}" if name in ("min", "max") else name)
            return function(torch.from_dlpack(data), op.axes or (), op.keep_dims)

    return {"NumPy": in_numpy, "torch": in_torch}


def _with_means(calls):
    return lambda rng: [call(data, dynamic.reductions.mean(data, **axes), **axes) for (data,), axes in calls(rng)]


_DEVIATIONS = Hint(
    calls=_with_means(_calls),
    timed=_with_means(_timed),
    tolerance=_ROUNDING,
    known=[
        meaningless("`mean` has"),
        Known(
            "one ``mean`` serves all", lambda op, data, mean: np.size(mean) == 1 and (op.axes or op.axis_names), "value"
        ),
        Known("no more than ``ddof`` elements", lambda op, data, mean: op.ddof * np.size(mean) >= data.size, "value"),
    ],
)

HINTS = {
    **{f"reductions.{name}": Hint(calls=_calls, timed=_timed, peers=_peers(name)) for name in ("min", "max")},
    **{
        f"reductions.{name}": Hint(
            calls=_calls,
            timed=_timed,
            tolerance=_ROUNDING,
            known=[_WIDE_SUMS],
            peers=_peers(name) if name in ("sum", "mean") else {},
        )
        for name in ("sum", "mean", "mean_square", "rms")
    },
    "reductions.std_dev": _DEVIATIONS,
    "reductions.variance": _DEVIATIONS,
}
