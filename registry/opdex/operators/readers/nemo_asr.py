"""`readers.nemo_asr`: speech and its transcripts, from NeMo's manifests."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from opdex import _native, types
from opdex.operators._old_names import old_name
from opdex.runtime import Batch, Dataset
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.files import FILES_AHEAD, Files
from opdex.runtime.io.reading import joined_stamps
from opdex.runtime.io.spans import Span
from opdex.runtime.io.storage import folder_of, is_absolute, open_file, storage_of, version_of
from opdex.runtime.kernel import Source
from opdex.runtime.kernel.schedule import Schedule
from opdex.schema import Deprecated, Output, Reader, arg

from ..audio._shared.waves import MAX_VALUES, Quality, resampled
from ..decoders._shared.sound_codecs import Sound, decoded, excerpt, excerpt_of_file
from ._shared.listing import listed_path
from ._shared.text_files import text_lines

# For an entry with an offset, only that part of a longer file is read.
_SHORT_FILE_BYTES = 2**18
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class NemoAsr(Reader, Quality, name="readers.nemo_asr", since="0.2", aliases=[old_name("nemo_asr_reader")]):
    """Read speech and its transcripts from the manifests of NeMo's automatic speech recognition (ASR).

    A manifest has a JSON object on each line, with an ``audio_filepath`` and optionally a ``text``. An ``offset`` and
    a ``duration`` in seconds choose a part of the recording. Relative paths start at the working directory if the
    manifest's first one is there, and otherwise at the manifest's folder. Files are decoded as by `decoders.audio`,
    which needs the ``audio`` extra.

    >>> print(open("sounds/manifest.json").read())
    {"audio_filepath": "chirps/0.wav", "duration": 1.0, "text": "a rising chirp"}
    {"audio_filepath": "chords/0.flac", "offset": 0.25, "duration": 0.5, "text": "a chord"}
    >>> reader = dynamic.readers.NemoAsr(manifest_filepaths=["sounds/manifest.json"], sample_rate=8000)
    >>> [(audio.shape, rate.item(), bytes(text.tolist())) for audio, rate, text in reader.next_epoch()]
    [((8000,), 8000.0, b'a rising chirp'), ((4000,), 8000.0, b'a chord')]
    """

    axes = {"T": "samples in time", "B": "bytes in this transcript"}

    manifest_filepaths: list[str | Path] = arg("Paths of the manifests, which are UTF-8 text.")
    sample_rate: float = arg(
        "The rate to resample to. Unless positive, each file's own is kept.", default=-1, unit="Hz"
    )
    downmix: bool = arg("Average the channels, and leave out their axis.", default=True)
    dtype: types.DType = arg(
        "Element type of the waveform.", default=types.FLOAT, choices=["float32", "int16", "int32"]
    )
    min_duration: float = arg("Leave out the entries that state a shorter duration.", default=0, unit="s")
    max_duration: float = arg("If positive, leave out the entries that state a longer duration.", default=0, unit="s")
    read_sample_rate: bool = arg("Also return the sampling rate.", default=True)
    read_text: bool = arg("Also return the transcript.", default=True)
    read_idxs: bool = arg("Also return the entry's number.", default=False)
    normalize_text: bool = arg(
        "It has no effect.", default=False, hint=True, deprecated=Deprecated("0.2", reason="Text is given as it is.")
    )
    audio = Output(
        "The waveform: floats from -1 to 1, or integers over their whole range.", dtype="dtype", shape="T C?"
    )
    rate = Output(
        "The waveform's sampling rate.",
        dtype="float32",
        shape="",
        unit="Hz",
        when="read_sample_rate",
        name="sample_rate",
    )
    text = Output("The transcript in UTF-8, or nothing if there is none.", dtype="uint8", shape="B", when="read_text")
    index = Output(
        "Which entry this is, from 0. It counts through all manifests, and only the entries that are read.",
        dtype="int64",
        shape="1",
        when="read_idxs",
    )


class _Entry(msgspec.Struct, gc=False):
    audio_filepath: str
    offset: _Seconds | None = None
    duration: _Seconds | None = None
    text: str | None = None


def _entries(manifest: str, needs_durations: bool) -> Iterator[_Entry]:
    decoder, folder = msgspec.json.Decoder(_Entry, strict=False), None
    for number, line in text_lines(manifest):
        try:
            entry = decoder.decode(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise ValueError(
                f"{manifest}, line {number}: {error}. Each line must be one JSON object in UTF-8, with an "
                "'audio_filepath'."
            ) from None
        if needs_durations and entry.duration is None:
            raise ValueError(f"{manifest}, line {number}: it has no 'duration', so it cannot be chosen by that.")
        if folder is None and not is_absolute(entry.audio_filepath):
            path = listed_path("", entry.audio_filepath)
            folder = "" if storage_of(path).exists(path) else folder_of(manifest)
        entry.audio_filepath = listed_path(folder or "", entry.audio_filepath)
        yield entry


class _Utterances(Dataset):
    parallel = has_stamps = True

    def __init__(self, op: NemoAsr) -> None:
        longest = op.max_duration if op.max_duration > 0 else np.inf
        self._entries = [
            entry
            for manifest in op.manifest_filepaths
            for entry in _entries(str(manifest), op.min_duration > 0 or op.max_duration > 0)
            if entry.duration is None or op.min_duration <= entry.duration <= longest
        ]
        self._files = Files([entry.audio_filepath for entry in self._entries])
        self.samples_ahead = FILES_AHEAD * self._files.is_remote

    def __len__(self) -> int:
        return len(self._entries)

    def read_ahead(self, indices: Int64s) -> None:
        self._files.expect(indices[[not self._entries[index].offset for index in indices.tolist()]])

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        entries = [self._entries[index] for index in indices.tolist()]
        waves, rates = self._sounds(op, indices, entries)
        if op.sample_rate > 0:
            wanted = np.full(len(entries), op.sample_rate)
            plan = resampled(op, Source.of(waves, 0), rates.astype(np.float64), wanted, op.dtype, headroom=1)
            (waves,), rates = Schedule([plan], 1).run(op.context, [waves]), wanted.astype(np.float32)
        outputs = [waves, Batch.from_array(rates)] if op.read_sample_rate else [waves]
        if op.read_text:
            texts = [bytearray(entry.text or "", "utf-8") for entry in entries]
            outputs.append(Batch.from_samples([np.frombuffer(text, np.uint8) for text in texts]))
        if op.read_idxs:
            outputs.append(Batch.from_array(indices[:, None].copy()))
        return tuple(outputs)

    def _sounds(self, op: Any, indices: Int64s, entries: list[_Entry]) -> tuple[Batch, Any]:
        context, dtype = op.context, types.FLOAT if op.sample_rate > 0 else op.dtype
        paths = {sample: self._files.full_path(indices[sample]) for sample, entry in enumerate(entries) if entry.offset}

        def is_long(sample: int) -> bool:
            return sample in paths and version_of(paths[sample])[0] > _SHORT_FILE_BYTES

        is_sought = context.map(self._files.overlapped(is_long, context.size, context.threads), parallel=False)
        spans = Span.table(len(indices), file=indices, size=np.where(is_sought, 0, -1))
        encoded = self._files.read(spans, context.threads)
        waves, rates = _native.codecs.decode_wav(op, encoded, dtype, op.downmix, MAX_VALUES)

        def sound(sample: int) -> Sound:
            offset, duration = entries[sample].offset or 0, entries[sample].duration
            if rates.dense[sample]:
                return excerpt(Sound(waves.at(sample), int(rates.dense[sample])), offset, duration)
            if not is_sought[sample]:
                return excerpt(decoded(encoded.at(sample).tobytes(), dtype, op.downmix), offset, duration)
            with open_file(paths[sample]) as file:
                return excerpt_of_file(file, offset, duration, dtype, op.downmix)

        started = self._files.overlapped(sound, context.size, context.threads) if any(is_sought) else sound
        sounds = context.map(started, parallel=not rates.dense.all())
        return Batch.from_samples([wave for wave, _ in sounds]), np.array([rate for _, rate in sounds], np.float32)

    def stamps(self, indices: Int64s, threads: int) -> Sequence[object]:
        entries = [self._entries[index] for index in indices.tolist()]
        listed = [(entry.offset, entry.duration, entry.text) for entry in entries]
        return joined_stamps(self._files.stamps(indices, threads), listed)

    def source(self, index: int) -> str:
        entry = self._entries[index]
        return f"{entry.audio_filepath}, from {entry.offset} s" if entry.offset else entry.audio_filepath


@NemoAsr.kernel("cpu")
def open_manifests(op: NemoAsr) -> Dataset:
    return _Utterances(op)
