import numpy as np

from opdex import types
from opdex.runtime import kernel
from opdex.runtime.kernel import CppKernel, Native, Plan, Work
from opdex.schema import Input, Operator, Output, arg

_FIND_REGION = CppKernel("ops/nonsilent_region.cpp", cost=16, splits=None)


class NonsilentRegion(Operator, name="nonsilent_region", since="0.1"):
    """Find what is left of a waveform without its leading and trailing silence.

    The region covers every window whose mean power reaches the threshold. Pass it to `slice` to trim the waveform.

    >>> audio = np.zeros(100, np.float32)
    >>> audio[40:50] = 1
    >>> start, length = dynamic.nonsilent_region(audio, window_length=4)
    >>> start.item(), length.item()
    (37, 16)

    A recording that starts and ends in silence:

    >>> sound, _ = dynamic.decoders.audio(dynamic.io.file.read("sounds/chirps/0.wav"), downmix=True)
    >>> start, length = dynamic.nonsilent_region(sound, cutoff_db=-40, window_length=256)
    >>> start.item(), length.item()
    (2610, 10781)
    """

    axes = {"T": "samples in time"}
    audio = Input(
        "A waveform with one channel.",
        dtype="float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64",
        shape="T | T 1",
    )
    cutoff_db: float = arg("The threshold, relative to `reference_power`.", default=-60, unit="dB")
    reference_power: float | None = arg(
        "The mean square that counts as 0 dB. Left out, it is that of the loudest window, so that a waveform of "
        "nothing but zeros is kept whole.",
        default=None,
        range=(0, None),
    )
    window_length: int = arg(
        "Size of the window that power is averaged over.", default=2048, range=(1, None), unit="samples"
    )
    start = Output("Where the region starts; 0 if it is empty.", dtype="int32", shape="", unit="samples")
    length = Output("How long the region is; 0 if all is silent.", dtype="int32", shape="", unit="samples")


@NonsilentRegion.plan()
def nonsilent_region(op: NonsilentRegion, audio: Plan) -> tuple[Plan, ...]:
    lengths = audio.shapes[:, 0]
    kernel.blame(lengths >= 2**31, lambda sample: f"it has {lengths[sample]} samples, more than an int32 can count.")
    both = Native(np.full((len(lengths), 1), 2), types.INT32, "", Work(_FIND_REGION, (op, audio)))
    return tuple(kernel.take(both, kernel.constant(item)) for item in (0, 1))
