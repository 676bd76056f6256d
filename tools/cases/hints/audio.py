import io

import numpy as np

from opdex import dynamic

from ..data import waves
from ..hint import Hint, Known, Tolerance, call, meaningless

TEN_SECONDS = 160_000
RESAMPLED = Tolerance(levels=2, relative=0.01)
ALIASING = "lets them alias"


def _files(rng, length, **arguments):
    import soundfile

    for format in ("WAV", "FLAC"):
        files = []
        for wave in waves(rng, length):
            soundfile.write(file := io.BytesIO(), wave, 16000, format=format)
            files.append(np.frombuffer(file.getvalue(), np.uint8))
        yield call(files, **arguments)


def _resamplings(rng):
    for arguments in ({"in_rate": 44100.0, "out_rate": 16000.0}, {"scale": 1.5}, {"out_length": 700}):
        yield call(waves(rng, 1000), **arguments)
        yield call([np.stack([wave, -wave], axis=1) for wave in waves(rng, 1000)], **arguments)


def _is_resampled_otherwise(op, audio):
    """The example's tone starts abruptly, and the filters ring differently."""
    return len(audio) < 1000 or (op.dtype is not None and op.dtype.kind == "u")


def _spectra(rng):
    return [call([rng.random((257, 600 + n), np.float32) for n in range(4)])]


def _power_in_scipy(op, signal):
    import scipy.fft

    return np.abs(scipy.fft.rfft(signal, op.nfft, op.axis)) ** op.power


def _decibels_in_numpy(op, power):
    return np.maximum(op.multiplier * np.log10(power / (op.reference or power.max())), op.cutoff_db)


HINTS = {
    "audio_resample": Hint(
        calls=_resamplings,
        timed=lambda rng: [
            call(waves(rng, TEN_SECONDS), in_rate=44100.0, out_rate=16000.0),
            call(waves(rng, TEN_SECONDS // 10), in_rate=16000.0, out_rate=22050.0),
            call(waves(rng, TEN_SECONDS), scale=dynamic.batch(list(np.float32(rng.uniform(0.85, 1.15, 4))))),
        ],
        keeps_inputs=True,
        fixed=("in_rate", "out_rate", "out_length", "quality"),
        tolerance=RESAMPLED,
        known=[
            meaningless("differ by more than a factor|be (a )?positive"),
            Known(ALIASING, _is_resampled_otherwise, "value"),
        ],
    ),
    "decoders.audio": Hint(
        calls=lambda rng: [*_files(rng, 1000), *_files(rng, 1000, sample_rate=22050.0)],
        timed=lambda rng: _files(rng, TEN_SECONDS),
        fixed=("sample_rate", "quality"),
        tolerance=RESAMPLED,
        # The examples' files have high tones.
        known=[Known(ALIASING, lambda op, file: op.sample_rate and len(file) > 10_000, "value")],
    ),
    "mel_filter_bank": Hint(timed=_spectra, known=[meaningless("frequency bins|must be below")]),
    "mfcc": Hint(
        timed=lambda rng: [
            call([rng.random((80, 1000), np.float32)]),
            call([rng.random((1000, 80), np.float32)], axis=1),
        ]
    ),
    "power_spectrum": Hint(
        timed=lambda rng: [call(waves(rng, 600), nfft=1024), call([rng.random((100, 400), np.float32)], nfft=512)],
        known=[Known("takes any of them for the last", lambda op, signal: op.axis < -1)],
        peers={"SciPy": _power_in_scipy},
    ),
    "nonsilent_region": Hint(timed=lambda rng: [call(waves(rng, TEN_SECONDS))]),
    "preemphasis_filter": Hint(timed=lambda rng: [call(waves(rng, TEN_SECONDS))], tolerance=Tolerance(levels=1)),
    "spectrogram": Hint(
        calls=lambda rng: [call(waves(rng, 200), window_length=32, window_step=9, window_fn=np.hamming(32).tolist())],
        timed=lambda rng: [call(waves(rng, TEN_SECONDS), window_length=400, window_step=160)],
    ),
    "to_decibels": Hint(
        timed=_spectra,
        known=[
            Known(
                "holds for any ``multiplier``", lambda op, power: not -37 * op.multiplier < op.cutoff_db < 0, "value"
            ),
            meaningless("must be positive"),
        ],
        peers={"NumPy": _decibels_in_numpy},
    ),
}
