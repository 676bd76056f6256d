import io

import numpy as np
import pytest

from opdex import OperatorError, dynamic, fn, types
from tests.arrays import random_array
from tests.operators.audio.waves import SEEDS, tones
from tests.operators.peers import assert_like_dali
from tests.runtime.demo import pipeline_of
from tests.support import require

soundfile = require("soundfile")


def encoded(wave, rate=16000, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, wave, rate, subtype, format=format)
    return np.frombuffer(file.getvalue(), np.uint8)


@pytest.mark.parametrize("seed", SEEDS)
def test_decoding_matches_dali(seed):
    rng = np.random.default_rng(seed)
    kinds = [("WAV", "PCM_16"), ("WAV", "PCM_24"), ("WAV", "PCM_U8"), ("FLAC", "PCM_16"), ("OGG", "VORBIS")]
    files = [encoded(tones(rng, rng.integers(900, 3000), (rng.integers(1, 4),)), 16000, *kind) for kind in kinds]
    rate = [None, None, 8000.0, 22050.0][rng.integers(4)]
    dtype = [types.FLOAT, types.INT16, types.INT32][seed % 3]
    files = files if dtype == types.FLOAT else files[:-1]
    tolerance = 2e-2 if rate else 1e-4
    assert_like_dali(
        "decoders.audio", files, downmix=bool(seed % 2), dtype=dtype, sample_rate=rate, tolerance=tolerance
    )


def test_every_common_format_is_found_and_decoded(tmp_path):
    wave = tones(np.random.default_rng(0), 24000)
    kinds = {
        "wav": ("WAV", None),
        "flac": ("FLAC", None),
        "ogg": ("OGG", None),
        "opus": ("OGG", "OPUS"),
        "mp3": ("MP3", None),
    }
    for suffix, kind in kinds.items():
        encoded(wave, 48000, *kind).tofile(tmp_path / f"a.{suffix}")
    files, _ = fn.readers.file(file_root=tmp_path)
    audio, rates = pipeline_of(*fn.decoders.audio(files, downmix=True), batch_size=5).run()
    assert len(set(audio.sources)) == 5 and rates.tolist() == [48000] * 5
    assert np.abs(audio.as_array() - wave).mean(axis=1).max() < 0.02


def test_float_files_fill_the_range_of_an_integer_dtype():
    audio, _ = dynamic.decoders.audio(encoded(np.array([0.5, -1, 2]), subtype="FLOAT"), dtype=types.INT16, downmix=True)
    assert audio.tolist() == [16384, -32768, 32767]


@pytest.mark.parametrize(("dtype", "subtype"), [("int16", "PCM_16"), ("int32", "PCM_32")])
def test_integers_come_out_as_they_went_in(dtype, subtype):
    wave = random_array(np.random.default_rng(0), (9000, 3), dtype)
    np.testing.assert_array_equal(dynamic.decoders.audio(encoded(wave, subtype=subtype), dtype=dtype)[0], wave)


def test_a_file_without_samples_decodes_to_none():
    assert dynamic.decoders.audio(encoded(np.zeros((0, 2))))[0].shape == (0, 2)


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>"])
def test_a_file_that_is_no_sound_is_named(tmp_path, content):
    (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(OperatorError, match=r"bad\.wav: .*do not decode as sound"):
        pipeline_of(*fn.decoders.audio(fn.readers.file(file_root=tmp_path)[0])).run()


def test_a_wav_file_of_64_bit_integers_is_refused_with_the_cause():
    require("av")
    require("scipy.io.wavfile").write(file := io.BytesIO(), 8000, np.arange(800, dtype=np.int64))
    with pytest.raises(OperatorError, match="its samples are 64-bit integers"):
        dynamic.decoders.audio(np.frombuffer(file.getvalue(), np.uint8))
