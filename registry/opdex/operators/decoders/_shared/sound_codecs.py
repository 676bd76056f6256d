"""Decoding one sound file, through dr_flac, libsndfile or FFmpeg."""

import contextlib
import functools
import io
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from opdex.runtime import require
from opdex.runtime.data import memory
from opdex.types import FLOAT

from ...audio._shared.waves import MAX_VALUES, Wave, from_unit, over_the_limit
from .containers import Part, parts_of
from .ffmpeg import open_container

# No other demuxer gets to see the bytes, so that a playlist in disguise opens nothing.
_FFMPEG_FORMATS = "aac,aiff,asf,au,avi,caf,flac,flv,matroska,mov,mp3,nistsphere,ogg,w64,wav"
_STRICT = {"err_detect": "crccheck+explode"}
_SMALLEST_FLAC_FRAME = 10
_FLOAT_BITS = 24
_SEEKABLE = frozenset(["PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"])


class Sound(NamedTuple):
    wave: Wave
    """Samples by channels: float32, or integers over their whole range."""
    rate: int


def decoded(content: bytes, dtype: np.dtype[Any], downmix: bool) -> Sound:
    parts = parts_of(io.BytesIO(content))
    sounds = [_of_part(content, part, dtype) for part in parts] or [_by_libsndfile(content, dtype)]
    return _joined([Sound(_converted(wave, dtype, downmix), rate) for wave, rate in sounds])


def excerpt(sound: Sound, offset: float, duration: float | None) -> Sound:
    """Return a part of a sound, given in seconds. It may end early, since durations are rounded."""
    return sound._replace(wave=sound.wave[slice(*_bounds(len(sound.wave), sound.rate, offset, duration))])


def excerpt_of_file(
    file: BinaryIO, offset: float, duration: float | None, dtype: np.dtype[Any], downmix: bool
) -> Sound:
    """Like `excerpt`, but only that part is decoded where the format allows exact seeking."""
    soundfile, parts = require("soundfile", "audio"), parts_of(file)
    if len(parts) == 1 and not parts[0].start and not parts[0].patch[1]:
        file.seek(0)
        # What libsndfile refuses is decoded whole, which gives the sound or says why not.
        with contextlib.suppress(soundfile.LibsndfileError), soundfile.SoundFile(file) as opened:
            if opened.subtype in _SEEKABLE and opened.frames < np.iinfo(np.int64).max:
                start, stop = _bounds(opened.frames, opened.samplerate, offset, duration)
                _check_size(stop - start, opened.channels)
                opened.seek(start)
                wave = _read(opened, stop - start, dtype)
                return _with_all(Sound(_converted(wave, dtype, downmix), opened.samplerate), stop - start)
    file.seek(0)
    wave, rate = excerpt(decoded(file.read(), dtype, downmix), offset, duration)
    return Sound(wave.copy(), rate)


def _bounds(length: int, rate: int, offset: float, duration: float | None) -> tuple[int, int]:
    start = int(offset * rate)
    if start and start >= length:
        raise ValueError(f"it is {length / rate:g} s long, and has nothing from {offset:g} s on.")
    return start, min(length, start + int(duration * rate)) if duration else length


def _read(file: Any, length: int, dtype: np.dtype[Any]) -> Wave:
    # libsndfile scales integers to floats, but not the other way.
    is_exact = (file.subtype, dtype.name) in (("PCM_16", "int16"), ("PCM_32", "int32"))
    wave: Wave = file.read(out=memory.empty((length, file.channels), dtype if is_exact else FLOAT, "cpu"))
    return wave


def _of_part(content: bytes, part: Part, dtype: np.dtype[Any]) -> Sound:
    at, patch = part.patch if part.patch[1] else (part.start, b"")
    own = content[part.start : at] + patch + content[at + len(patch) : part.end - part.spare]
    if part.samples and own.startswith(b"fLaC") and (sound := _by_dr_flac(own, part.samples)):
        return sound
    try:
        sound = _by_libsndfile(own, dtype)
    except _UnsupportedError:
        return _with_all(_by_ffmpeg(own), part.samples)
    # libsndfile stops at its guess of an MP3 file's length.
    return sound if len(sound.wave) >= part.samples else _by_ffmpeg(own)


class _UnsupportedError(ValueError):
    """libsndfile cannot read a file that may well be intact."""


def _by_libsndfile(content: bytes, dtype: np.dtype[Any]) -> Sound:
    soundfile = require("soundfile", "audio")
    try:
        file = soundfile.SoundFile(io.BytesIO(content))
    except soundfile.LibsndfileError as error:
        raise _UnsupportedError(f"its {len(content)} bytes do not decode as sound: {error.error_string}") from None
    with file:
        if file.frames == np.iinfo(np.int64).max:
            raise _UnsupportedError("it does not say how long it is. The file is truncated or damaged.")
        if file.subtype.startswith("MPEG") and file.format != "MP3":
            raise _UnsupportedError("it is MP3 in another container, whose length libsndfile only guesses.")
        _check_size(file.frames, file.channels)
        # The length of these is worked out from their packets, which are checked already, and may be a guess.
        is_stream = file.format in ("OGG", "MP3")
        try:
            # Without the seek, an Opus stream that does not start at time 0 comes out shifted.
            if is_stream and file.frames:
                file.seek(0)
            wave = _read(file, file.frames, dtype)
        except soundfile.LibsndfileError as error:
            raise ValueError(f"it is truncated or damaged: {error.error_string}") from None
        return _with_all(Sound(wave, file.samplerate), 0 if is_stream else file.frames)


def _by_ffmpeg(content: bytes) -> Sound:
    av = require("av", "audio")
    sounds, length = [], 0
    try:
        options = {"format_whitelist": _FFMPEG_FORMATS}
        with open_container(av, io.BytesIO(content), container_options=options) as container:
            stream = container.streams.best("audio")
            if stream is None or stream.codec_context is None:
                raise ValueError("it has no sound that FFmpeg can decode.")
            stream.codec_context.options = dict(_STRICT)
            following = None
            for packet in container.demux(stream):
                # FFmpeg passes over the FLAC frames that it cannot find.
                has_gap = container.format.name == "flac" and packet.size and following not in (None, packet.pts)
                following = (packet.pts or 0) + (packet.duration or 0)
                if packet.is_corrupt or has_gap:
                    raise ValueError(f"it is truncated or damaged near byte {packet.pos}.")
                for frame in packet.decode():
                    sounds.append(Sound(_samples_of(frame), frame.sample_rate))
                    _check_size(length := length + frame.samples, frame.layout.nb_channels)
            codec = stream.codec_context
            return _joined(sounds or [Sound(np.zeros((0, codec.channels), np.float32), codec.rate)])
    except av.FFmpegError as error:
        raise ValueError(f"its {len(content)} bytes do not decode as sound: {error.strerror}.") from None


def _by_dr_flac(content: bytes, samples: int) -> Sound | None:
    """Return the sound if all of it decodes. It takes one call without the GIL, and leaves out frames that are bad."""
    miniaudio, facts = require("miniaudio", "audio"), int.from_bytes(content[20:22])
    channels, bits = 1 + (facts >> 9 & 7), 1 + (facts >> 4 & 31)
    # It goes by the frames and not by the header, and a frame of silence is tiny.
    if len(content) // _SMALLEST_FLAC_FRAME * (block := int.from_bytes(content[10:12])) * channels > MAX_VALUES:
        _check_size(block * (content.count(b"\xff\xf8") + content.count(b"\xff\xf9")), channels)
    # The difference of two deeper channels does not fit its integers.
    if bits > _FLOAT_BITS:
        return None
    try:
        file = (miniaudio.flac_read_s16 if bits <= 16 else miniaudio.flac_read_f32)(content)
    except miniaudio.DecodeError:
        return None
    wave = np.asarray(file.samples).reshape(-1, channels)
    return Sound(wave, file.sample_rate) if len(wave) >= samples else None


def _samples_of(frame: Any) -> Wave:
    if frame.format.name.startswith("s64"):
        raise ValueError(
            "its samples are 64-bit integers, which cannot be decoded. Save it as int16, int32 or float32."
        )
    values: Wave = frame.to_ndarray()
    values = values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
    return (values - np.float32(128)) / 128 if values.dtype == np.uint8 else values


def _joined(sounds: list[Sound]) -> Sound:
    if len(sounds) == 1:
        return sounds[0]
    if len({(wave.shape[1:], rate) for wave, rate in sounds}) > 1:
        raise ValueError("its sampling rate or its channels change on the way. It seems to be several files in one.")
    _check_size(sum(len(wave) for wave, _ in sounds), int(np.prod(sounds[0].wave.shape[1:])))
    return Sound(np.concatenate([wave for wave, _ in sounds]), sounds[0].rate)


def _converted(wave: Wave, dtype: np.dtype[Any], downmix: bool) -> Wave:
    mixed = wave.shape[1] if downmix else 1
    if wave.dtype != dtype or mixed > 1:
        white = 1 if wave.dtype.kind == "f" else np.iinfo(wave.dtype).max + 1
        total = functools.reduce(np.add, wave.astype(FLOAT, copy=False).T)[:, None] if mixed > 1 else wave
        unit = np.multiply(total, 1 / (white * mixed), out=memory.empty(total.shape, FLOAT, "cpu"), dtype=FLOAT)
        wave = from_unit(unit, dtype)
    return np.ascontiguousarray(wave[:, 0] if downmix else wave)


def _with_all(sound: Sound, stated: int) -> Sound:
    if len(sound.wave) < stated:
        raise ValueError(f"it holds {len(sound.wave)} samples, but its header says {stated}. The file is truncated.")
    return sound


def _check_size(length: int, channels: int) -> None:
    if length * channels > MAX_VALUES:
        raise ValueError(over_the_limit(length, channels))
