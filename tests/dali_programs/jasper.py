"""Speech: trimmed, normalized log-mel features, padded to one length."""

import math

from nvidia.dali import fn, pipeline_def, types
from nvidia.dali.plugin.base_iterator import LastBatchPolicy
from nvidia.dali.plugin.pytorch import DALIGenericIterator


@pipeline_def(batch_size=2, num_threads=2, device_id=None, output_dtype=[types.FLOAT, types.INT32, types.INT32])
def features(rate):
    files, labels = fn.readers.file(file_root="sounds", name="clips")
    audio, _ = fn.decoders.audio(files, dtype=types.FLOAT, downmix=True, sample_rate=rate)
    begin, length = fn.nonsilent_region(audio, cutoff_db=-40)
    audio = fn.slice(audio, begin, length, normalized_anchor=False, normalized_shape=False, axes=[0])
    audio = audio[1:] - 0.97 * audio[:-1]
    power = fn.spectrogram(audio, nfft=512, window_length=0.02 * rate, window_step=0.01 * rate)
    mel = fn.mel_filter_bank(power, sample_rate=rate, nfilter=40, normalize=True)
    levels = fn.to_decibels(mel, multiplier=math.log(10), reference=1.0, cutoff_db=math.log(1e-6))
    frames = levels.shape(dtype=types.INT32)[1]
    levels = fn.normalize(levels, axes=[1], epsilon=1e-2)
    return fn.pad(levels, axes=[1], align=16, fill_value=0), frames, labels


def main():
    names = ["audio", "frames", "label"]
    for step in DALIGenericIterator(
        [features(16000)], names, reader_name="clips", last_batch_policy=LastBatchPolicy.DROP
    ):
        yield from (step[0][name].numpy() for name in names)
