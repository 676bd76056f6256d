"""Finding and decoding exact frames of a video file."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opdex.runtime import require

# A packet this small says "the same picture again" in MPEG-4, and may decode to no frame at all.
_SMALLEST_FRAME_BYTES = 9


@contextlib.contextmanager
def _opened(path: str) -> Iterator[tuple[Any, Any]]:
    av = require("av", "video")
    try:
        # A name is a file and never an address, and a playlist in disguise may not fetch anything either.
        with av.open(f"file:{path}", options={"protocol_whitelist": "file"}, metadata_errors="replace") as container:
            if not container.streams.video:
                raise ValueError(f"{path} has no video stream.")
            yield container, container.streams.video[0]
    except av.FFmpegError as error:
        raise ValueError(f"{path} does not decode as video: {error.strerror}.") from None


class VideoFile:
    """The times of a file's frames, in the order that they are shown. It keeps no file open."""

    def __init__(self, path: str) -> None:
        self.path = path
        with _opened(path) as (container, stream):
            packets = [
                (packet.pts, packet.is_keyframe, packet.is_discard, packet.size)
                for packet in container.demux(stream)
                if packet.size
            ]
            self.width, self.height = stream.width, stream.height
            tick, rate = float(stream.time_base), float(stream.average_rate or stream.guessed_rate or 25)
            stamps = [stamp for stamp, *_ in packets]
            is_stamped = None not in stamps and len(set(stamps)) == len(stamps)
            # AVI numbers packets as they are stored, which with B-frames is not how they are shown.
            is_misnumbered = is_stamped and stream.has_b_frames and container.format.name == "avi"
            has_repeats = stream.name == "mpeg4" and any(size < _SMALLEST_FRAME_BYTES for *_, size in packets)
            self._can_seek = is_stamped and not is_misnumbered and not has_repeats
        if self._can_seek:
            self._keys = np.sort([stamp for stamp, is_key, _, _ in packets if is_key])
            shown = np.sort([stamp for stamp, _, is_hidden, _ in packets if not is_hidden])
            self._stamps = shown[shown >= self._keys[0]] if len(self._keys) else shown
            self.times = (self._stamps - self._stamps[:1]) * tick
        else:
            with _opened(path) as (container, stream):
                self.times = np.arange(sum(1 for _ in container.decode(stream))) / rate
        # A frame lasts until the next one starts.
        self.duration = float(self.times[-1]) + 1 / rate if len(self.times) else 0.0

    def __len__(self) -> int:
        return len(self.times)

    def decoded(self, numbers: range) -> Iterator[Any]:
        """Yield some frames, as PyAV gives them."""
        count = 0
        for frame in self._by_stamp(self._stamps[numbers].tolist()) if self._can_seek else self._by_counting(numbers):
            count += 1
            yield frame
        if count < len(numbers):
            raise ValueError(
                f"frame {numbers[count]} of {self.path} does not decode. The file is damaged or has changed."
            )

    def _by_counting(self, numbers: range) -> Iterator[Any]:
        with _opened(self.path) as (container, stream):
            yield from itertools.islice(container.decode(stream), numbers.start, numbers[-1] + 1, numbers.step)

    def _by_stamp(self, wanted: Sequence[int]) -> Iterator[Any]:
        nearest = int(self._keys.searchsorted(wanted[0], side="right")) - 1
        # Some containers land after the key frame that is asked for. Then an earlier one is tried, or the start.
        for key in dict.fromkeys((max(nearest, 0), max(nearest - 2, 0), 0)):
            found = 0
            with _opened(self.path) as (container, stream):
                packets = container.demux(stream)
                if key:
                    container.seek(int(self._keys[key]), stream=stream)
                    packets = itertools.dropwhile(lambda packet: not packet.is_keyframe, packets)
                for frame in (frame for packet in packets for frame in packet.decode()):
                    if frame.pts is None or frame.pts < wanted[found]:
                        continue
                    if frame.pts > wanted[found]:
                        break
                    yield frame
                    found += 1
                    if found == len(wanted):
                        break
            if found:
                return
