import io
import re
from typing import Any

import numpy as np

from opdex import types
from opdex.runtime import Batch, require
from opdex.runtime.invocation import run_per_sample
from opdex.schema import Alias, Deprecated, Input, Operator, Output, arg

from .waves import Quality, Wave, check_size, from_unit, length_at, resampled

_DTYPES = (types.FLOAT, types.INT16, types.INT32)
# libsndfile reads what there is of a cut WAV or AIFF file, and only mentions it in its log.
_SHORTFALL = re.compile(r"^ *(?:data|SSND) : (\d+) \(should be (\d+)\)", re.MULTILINE)
# A program that writes to a pipe cannot go back to fill in the size, and leaves one of about 2 or 4 GB.
_UNKNOWN_SIZE = 0x7F000000


class Audio(Operator, Quality, name="decoders.audio", since="0.1", aliases=[Alias("audio_decoder", Deprecated("0.1"))]):
    """Decode sound files into waveforms.

    It reads WAV, FLAC, Ogg Vorbis, Opus, MP3 and whatever else libsndfile knows, by content and not by name. It
    needs the ``audio`` extra.

    >>> encoded = dynamic.io.file.read("sounds/chirps/0.wav")
    >>> audio, rate = dynamic.decoders.audio(encoded)
    >>> audio.shape, rate.item()
    ((16000, 1), 16000.0)
    >>> audio, rate = dynamic.decoders.audio(encoded, downmix=True, sample_rate=8000)
    >>> audio.shape, rate.item()
    ((8000,), 8000.0)
    """

    axes = {"B": "bytes in the file", "T": "samples in time"}
    encoded = Input("The contents of a sound file.", dtype="uint8", shape="B")
    downmix: bool = arg("Average the channels, and leave out their axis.", default=False)
    dtype: types.DType = arg("Element type of the waveform: float32, int16 or int32.", default=types.FLOAT)
    sample_rate: float = arg(
        "The rate to resample to. With 0, the file's own is kept.", default=0, range=(0, None), unit="Hz", tensor=True
    )
    audio = Output(
        "The waveform: floats from -1 to 1, or integers over their whole range.", dtype="dtype", shape="T C?"
    )
    rate = Output("The waveform's sampling rate.", dtype="float32", shape="", unit="Hz", name="sample_rate")


@Audio.kernel("cpu", batch=True)
def decode_audio(op: Audio, encoded: Batch) -> tuple[Batch, ...]:
    if op.dtype not in _DTYPES:
        raise ValueError(f"argument 'dtype' must be float32, int16 or int32, not {op.dtype}.")
    soundfile, files = require("soundfile", "audio"), encoded.samples
    return run_per_sample(op.context, lambda op, place: _decoded(op, soundfile, files[place]), parallel=True)


def _decoded(op: Audio, soundfile: Any, encoded: Wave) -> tuple[Wave, np.float32]:
    try:
        with soundfile.SoundFile(io.BytesIO(encoded.data)) as sound:
            _refuse_cut(sound.extra_info)
            check_size(sound.frames, sound.channels)
            own_rate = sound.samplerate
            rate = op.sample_rate or own_rate
            is_untouched = rate == own_rate and not (op.downmix and sound.channels > 1)
            if is_untouched and op.dtype.kind == "i" and sound.subtype.startswith("PCM"):
                return sound.read(dtype=op.dtype.name, always_2d=not op.downmix), np.float32(rate)
            # libsndfile hands over 16-bit data in one read, and converts anything else in many small ones.
            wave = sound.read(dtype="int16" if sound.subtype == "PCM_16" else "float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise ValueError(f"its {encoded.size:,} bytes do not decode as sound: {error.error_string}") from None
    scale = 2.0**-15 if wave.dtype.kind == "i" else 1.0
    if op.downmix:
        scale /= wave.shape[1]
        wave = wave[:, 0] if wave.shape[1] == 1 else sum(wave.T[1:], wave[:, 0].astype(np.float32))
    wave = np.multiply(wave, scale, dtype=np.float32)
    wave = resampled(wave, own_rate, rate, length_at(len(wave), own_rate, rate), op.quality)
    return from_unit(wave, op.dtype), np.float32(rate)


def _refuse_cut(log: str) -> None:
    if (sizes := _SHORTFALL.search(log)) and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_SIZE:
        raise ValueError(f"it holds {sizes[2]} bytes of sound, but its header says {sizes[1]}. The file is truncated.")
