"""Video files as a data set of frame sequences."""

from __future__ import annotations

import collections
import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from opdex import types
from opdex.runtime import Batch, Dataset
from opdex.runtime.data.batch import Int64s
from opdex.runtime.device.threads import available_cores, parallel_map
from opdex.runtime.io.files import Files, version_if_marked
from opdex.runtime.io.reading import joined_stamps
from opdex.runtime.io.storage import map_paths
from opdex.runtime.kernel.plan import Source
from opdex.runtime.kernel.schedule import Schedule

from ...decoders._shared.paused_decoders import PausedDecoders
from ...decoders._shared.video_file import VideoFile
from ...decoders._shared.video_frames import FILLED, PadMode, Pixels, check_length, padded, sequences
from ...images._shared.resizing import resized
from . import listing

if TYPE_CHECKING:
    from .video_arguments import VideoReader, VideoSequences

_SUFFIXES = (
    "mp4 m4v f4v mov qt 3gp 3g2 mkv webm avi mpg mpeg m1v m2v vob ts mts m2ts flv wmv asf ogv mxf nut ivf dv y4m "
    "h264 h265 264 265 hevc mjpeg mjpg"
)
_FILTERS = [f"*.{suffix}" for suffix in _SUFFIXES.split()]
# Far less than a frame, and more than the rounding of times to milliseconds.
_TIME_SLACK = 6e-4
_MOST_FAULTS_SHOWN = 100


class _Clip(NamedTuple):
    path: str
    start: float = 0
    end: float = 0


class Window(NamedTuple):
    """How the start and the end in a list file become a clip's frames."""

    counts_frames: bool
    rounds_start_up: bool
    rounds_end_up: bool
    includes_end: bool = False


class Cutting(NamedTuple):
    """How a clip is cut into samples."""

    starts: Callable[[range], range]
    """Takes the clip's frames, and returns the first of each sample."""
    pad_mode: PadMode
    fill: Sequence[int] = (0,)
    is_uniform: bool = False


def step_of(op: VideoReader) -> int:
    return op.step if op.step > 0 else op.sequence_length * op.stride


def choices_of(op: VideoSequences) -> tuple[Window, Cutting]:
    if op.step == 0:
        raise ValueError("argument 'step' must be positive, or -1.")
    rounds_out = op.file_list_include_preceding_frame and not op.file_list_frame_num
    reach = 0 if op.pad_sequences else (op.sequence_length - 1) * op.stride
    return (
        Window(op.file_list_frame_num, rounds_start_up=not rounds_out, rounds_end_up=rounds_out),
        Cutting(lambda clip: range(clip.start, clip.stop - reach, step_of(op)), "constant"),
    )


class Sequences(Dataset):
    parallel = has_stamps = True

    def __init__(self, op: VideoReader, window: Window, cutting: Cutting) -> None:
        _check(op)
        self._cutting, self._paused = cutting, PausedDecoders()
        clips, self._labels = _clips(op)
        self._paths = [clip.path for clip in clips]
        distinct = list(dict.fromkeys(self._paths))
        self._videos = Files(distinct, list(map_paths(version_if_marked, distinct)))
        self._video_of = {path: number for number, path in enumerate(distinct)}
        by_path = _opened(distinct)
        self._files = [by_path[clip.path] for clip in clips]
        self._ranges = [_frames_of(op, window, clip, by_path[clip.path]) for clip in clips]
        self._starts = list(map(cutting.starts, self._ranges))
        self._ends = np.cumsum([len(starts) for starts in self._starts], dtype=np.int64)
        if clips and not len(self):
            raise ValueError(
                f"no sequence of {op.sequence_length} frames with stride {op.stride} fits, since the longest video has "
                f"{max(map(len, self._ranges))} frames. Shorten it, or have it padded."
            )

    def __len__(self) -> int:
        return int(self._ends[-1]) if len(self._ends) else 0

    def close(self) -> None:
        self._paused.clear()

    def _locate(self, index: int) -> tuple[int, int]:
        """Return a sample's clip and first frame."""
        clip = int(self._ends.searchsorted(index, side="right"))
        return clip, self._starts[clip][index - int(self._ends[clip])]

    def source(self, index: int) -> str:
        clip, first = self._locate(index)
        return f"{self._paths[clip]}, from frame {first}"

    def stamps(self, indices: Int64s, threads: int) -> list[object]:
        located = list(map(self._locate, indices.tolist()))
        clips = np.array([clip for clip, _ in located])
        frames = [(self._ranges[clip], first) for clip, first in located]
        labels = [] if self._labels is None else [listing.label_stamps(self._labels, clips)]
        videos = np.array([self._video_of[self._paths[clip]] for clip, _ in located])
        return joined_stamps(self._videos.stamps(videos, threads), frames, *labels)

    def whole_output(self, output: int) -> listing.Labels | None:
        if output != 1 or self._labels is None:
            return None
        return self._labels.repeat(np.diff(self._ends, prepend=0))

    def _numbers(self, op: VideoReader, clip: int, first: int) -> Int64s:
        """Return the numbers of a sample's frames."""
        available, length = self._ranges[clip], op.sequence_length
        check_length(self._files[clip], length)
        if self._cutting.is_uniform:
            return first + (np.arange(length) / max(1, length - 1) * (len(available) - 1) + 0.5).astype(np.int64)
        return padded(first + np.arange(length) * min(op.stride, 2**32), available, self._cutting.pad_mode)

    def load_batch(self, op: VideoReader, indices: Int64s) -> tuple[Batch, ...]:
        located = list(map(self._locate, indices.tolist()))
        numbers = op.context.map(lambda sample: self._numbers(op, *located[sample]), parallel=False)
        # Samples that start behind the same key frame are decoded in one go.
        runs, decoded = collections.defaultdict(list), dict[int, Pixels]()
        for sample, (clip, first) in enumerate(located):
            runs[self._files[clip], self._files[clip].key_before(first)].append(sample)
        shared = [(file, members) for (file, _), members in runs.items()]

        def decode(file: VideoFile, members: list[int]) -> None:
            rows = [numbers[sample] for sample in members]
            samples = sequences(file, rows, self._cutting.fill, op.adjust_orientation, op.image_type, self._paused)
            decoded.update(zip(members, samples, strict=True))

        def decode_run(run: int) -> None:
            # Its samples are then tried one by one, so that only those that need a damaged frame fail.
            with contextlib.suppress(ValueError, OSError):
                decode(*shared[run])

        def outputs(sample: int) -> tuple[Any, ...]:
            if sample not in decoded:
                decode(self._files[located[sample][0]], [sample])
            return self._outputs(op, located[sample][0], numbers[sample], decoded.pop(sample))

        threads = op.context.threads
        parallel_map(self._videos.overlapped(decode_run, len(shared), threads), len(shared), threads)
        frames, *others = (Batch.from_samples(column) for column in zip(*op.context.map(outputs), strict=True))
        return frames.with_layout("FHWC"), *others

    def _outputs(self, op: VideoReader, clip: int, numbers: Int64s, frames: Pixels) -> tuple[Any, ...]:
        outputs: list[Any] = [frames.astype(op.dtype, copy=False)]
        if op.normalized:
            outputs[0] /= 255
        if self._labels is not None:
            outputs.append(self._labels[[clip]])
        if op.enable_frame_num not in ("none", False):
            outputs.append(np.array(numbers if op.enable_frame_num == "sequence" else numbers[:1], np.int32))
        if op.enable_timestamps:
            outputs.append(np.where(numbers == FILLED, -1, self._files[clip].times[numbers]))
        return tuple(outputs)


class ResizedSequences(Sequences):
    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        frames, *others = super().load_batch(op, indices)
        device = op.context.device
        schedule = Schedule([resized(op, Source.of(frames, 0))], 1, device)
        return *schedule.run(op.context, [frames.to_device(device)]), *others


def _opened(paths: list[str]) -> dict[str, VideoFile]:
    """Name all files that fail at once, since a large data set takes long to open."""
    files, threads, faults = Files(paths), available_cores(), {}

    def opened(index: int) -> Any:
        try:
            return VideoFile(files.full_path(index))
        except (ValueError, OSError) as error:
            faults[index] = f"{paths[index]}: {getattr(error, 'strerror', None) or error}"

    videos = parallel_map(files.overlapped(opened, len(paths), threads), len(paths), threads)
    if faults:
        lines = [faults[index] for index in sorted(faults)[:_MOST_FAULTS_SHOWN]]
        raise ValueError("\n".join([f"{len(faults)} files cannot be read."] * (len(faults) > 1) + lines))
    return dict(zip(paths, videos, strict=True))


def _check(op: VideoReader) -> None:
    if op.normalized and op.dtype != types.FLOAT:
        raise ValueError("argument 'normalized' needs dtype=types.FLOAT.")


def _clips(op: VideoReader) -> tuple[list[_Clip], listing.Labels | None]:
    listing.check_source(op.file_root, op.file_list, op.filenames, "filenames")
    if op.file_list is not None:
        columns = ["label", "start", "end"]
        paths, (labels, *times) = listing.read_list_file(op.file_list, op.file_root, columns, optional=2)
        clips = [_Clip(path, *map(float, filter(None, row))) for path, *row in zip(paths, *times, strict=True)]
        return clips, listing.listed_labels(op.file_list, labels)
    if op.filenames is None:
        found = listing.list_classes(op.file_root or Path(), _FILTERS)
        return [_Clip(path) for path in found.paths], found.labels
    if op.labels and len(op.labels) != len(op.filenames):
        raise ValueError(f"there are {len(op.filenames)} filenames, but {len(op.labels)} labels.")
    given = None if op.labels is None else listing.label_array(op.labels or range(len(op.filenames)))
    return [_Clip(os.fspath(path)) for path in op.filenames], given


def _frames_of(op: VideoReader, window: Window, clip: _Clip, file: VideoFile) -> range:
    whole, unit = (len(file), "frames") if window.counts_frames else (file.duration, "s")
    start, end = clip.start + whole * (clip.start < 0), clip.end + whole * (clip.end <= 0)
    if not 0 <= start <= min(end, whole):
        raise ValueError(
            f"{op.file_list}: {clip.path} is {whole:g} {unit} long, with no part from {clip.start:g} to {clip.end:g}."
        )
    borders, slack = (
        (np.arange(len(file) + 1), 0) if window.counts_frames else (np.append(file.times, whole), _TIME_SLACK)
    )

    def border(time: float, is_up: bool) -> int:
        return int(borders.searchsorted(time - slack) if is_up else borders.searchsorted(time + slack, "right") - 1)

    stop = border(end, window.rounds_end_up) + window.includes_end
    return range(border(start, window.rounds_start_up), min(stop, len(file)))
