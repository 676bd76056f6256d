import numpy as np
import numpy.typing as npt

from opdex.runtime import kernel
from opdex.runtime.data.batch import Int64s
from opdex.runtime.kernel import CppKernel, Native, Plan, Work
from opdex.runtime.kernel.structs import Table
from opdex.schema import Input, Operator, Output, arg

from ._shared.fourier import MAX_FFT_SIZE, Transform, planned_transform

_POWER_SPECTRUM = CppKernel("ops/spectrogram/spectrogram.cpp", "power_spectrum", cost=32)


class PowerSpectrum(Operator, name="power_spectrum", since="0.2"):
    """Compute the power of each frequency in a whole signal, without windows and without scaling.

    >>> dynamic.power_spectrum([1.0, 0.0, -1.0, 0.0]).tolist()
    [0.0, 4.0, 0.0]
    >>> dynamic.power_spectrum(np.ones((100, 2), np.float32), nfft=128, axis=0).shape
    (65, 2)
    """

    axes = {"N": "values along the first axis"}
    signal = Input("Real values.", dtype="float32", shape="N ...")
    nfft: int | None = arg(
        "Size of the Fourier transform. The signal is cut to it, or padded with zeros. Left out, it is its length.",
        default=None,
        range=(1, MAX_FFT_SIZE),
        unit="samples",
    )
    axis: int = arg("The axis of time, where -1 is the last.", default=-1)
    power: int = arg("The exponent of the magnitude: 1 for amplitude, 2 for power.", default=2, range=(1, 2))
    spectrum = Output(
        "Along `axis`, half of `nfft` plus one bins, from frequency zero to half the sampling rate.",
        dtype="float32",
        shape="N' ...'",
    )


@PowerSpectrum.plan("cpu")
def power_spectrum(op: PowerSpectrum, signal: Plan) -> Plan:
    axis, order = kernel.checked_axis(op.axis, signal.ndim), list(range(signal.ndim))
    if axis == order[-1]:
        return _along_last_axis(op, signal)
    order[axis], order[-1] = order[-1], axis
    return kernel.transpose(_along_last_axis(op, kernel.transpose(signal, order)), order)


def _along_last_axis(op: PowerSpectrum, signal: Plan) -> Plan:
    sizes = signal.shapes[:, -1] if op.nfft is None else np.full(len(signal.shapes), op.nfft)
    kernel.blame(
        (sizes == 0) | (sizes > MAX_FFT_SIZE),
        lambda at: f"it has {sizes[at]} samples, but a transform takes 1 to {MAX_FFT_SIZE:,}. Give 'nfft'.",
    )
    listed, shapes = sizes.tolist(), signal.shapes.copy()
    transforms, starts, factors = op.context.cached("transforms", lambda: _transforms(listed), listed)
    shapes[:, -1] = sizes // 2 + 1
    firsts = np.zeros(len(shapes) + 1, np.int64)
    np.add.accumulate(np.multiply.reduce(shapes[:, :-1], 1), out=firsts[1:])
    work = Work(_POWER_SPECTRUM, (signal, firsts, transforms, starts, factors, op.power))
    return Native(shapes, signal.dtype, "", work)


def _transforms(sizes: list[int]) -> tuple[Table, Int64s, npt.NDArray[np.complex64]]:
    """Return each sample's transform, where its factors start, and the factors of all."""
    distinct, own = np.unique(sizes, return_inverse=True)
    transforms, factors = zip(*map(planned_transform, distinct.tolist()), strict=True)
    table = np.concatenate(transforms).astype(Transform.numpy_dtype)
    return table[own], np.cumsum([0, *map(len, factors)])[own], np.concatenate(factors)
