"""`readers.sequence`: sequences of frames that are stored as image files."""

import itertools
import re
from pathlib import Path
from typing import Any

import numpy as np

from opdex import types
from opdex.operators._old_names import old_name
from opdex.runtime import Batch, Dataset, SampleError
from opdex.runtime.call.arguments import Checker
from opdex.runtime.call.invocation import Invocation
from opdex.runtime.data.batch import Int64s
from opdex.runtime.errors import OperatorError
from opdex.runtime.io.files import Files
from opdex.runtime.io.reading import joined_stamps
from opdex.runtime.io.spans import whole_files
from opdex.runtime.io.storage import folder_of
from opdex.schema import Output, Reader, arg

from ..decoders.image import Image
from ._shared import listing
from .file import IMAGE_FILTERS


class Sequence(Reader, name="readers.sequence", since="0.2", aliases=[old_name("sequence_reader")]):
    """Read sequences of frames from videos that were saved as a folder of images each.

    A folder's images are in the order of their names, where numbers count by their value: ``2.png`` comes before
    ``10.png``. A sequence stays within its folder, and none is padded.

    >>> reader = dynamic.readers.Sequence(file_root="shapes", sequence_length=2, stride=2)
    >>> frames = reader()
    >>> frames.shape, frames.source
    ((2, 240, 320, 3), 'shapes/0.jpg')
    """

    file_root: Path = arg("A folder with a subfolder for each video, or with the images of one.")
    sequence_length: int = arg("How many frames a sample has.", range=(1, None), unit="frames")
    stride: int = arg("Distance between the frames of a sample.", default=1, range=(1, None), unit="frames")
    step: int = arg("Distance between the starts of samples.", default=1, range=(1, None), unit="frames")
    image_type: types.ImageType = arg(
        "The color space.", default=types.RGB, choices=[types.RGB, types.BGR, types.GRAY, types.YCbCr]
    )
    frames = Output("The decoded images.", dtype="uint8", shape="F H W C")


class _Sequences(Dataset):
    parallel = has_stamps = True

    def __init__(self, op: Sequence) -> None:
        paths, starts, reach = list[str](), list[int](), (op.sequence_length - 1) * op.stride
        for _, folder in itertools.groupby(listing.list_folder(op.file_root, IMAGE_FILTERS), folder_of):
            frames = sorted(folder, key=_by_numbers)
            starts += range(len(paths), len(paths) + len(frames) - reach, op.step)
            paths += frames
        if not starts:
            raise ValueError(f"a sequence spans {reach + 1} frames, but no folder in {op.file_root} has that many.")
        self._files, self._starts, self._offsets = Files(paths), np.array(starts), np.arange(0, reach + 1, op.stride)
        declared = Image.__declaration__
        checker = Checker(declared, declared.record, "dynamic", Batch)
        self._decoder = Invocation(checker, {"output_type": op.image_type}, ["cpu"])

    def __len__(self) -> int:
        return len(self._starts)

    def load_batch(self, op: Any, indices: Int64s) -> Batch:
        wanted, paths = self._starts[indices, None] + self._offsets, self._files.paths
        # Sequences overlap, and each image is decoded once.
        numbers = np.unique(wanted)
        try:
            encoded = self._files.read(whole_files(numbers), op.context.threads)
            (decoded,) = self._decoder.run([encoded], len(numbers), op.context.threads)
        except (SampleError, OperatorError) as error:
            causes = error.causes if isinstance(error, SampleError) else error.failures
            blamed = {
                sample: f"{paths[numbers[at]]}: {cause}"
                for at, cause in causes.items()
                for sample in np.nonzero(wanted == numbers[at])[0].tolist()
            }
            raise (SampleError(blamed) if blamed else error) from None
        images = dict(zip(numbers.tolist(), decoded.samples, strict=True))
        shapes = [(len(row), *images[row[0]].shape) for row in wanted]
        output = Batch.empty(shapes, types.UINT8, layout="FHWC")

        def gather(sample: int) -> None:
            for number, frame in zip(wanted[sample], output.at(sample), strict=True):
                if images[number].shape != frame.shape:
                    raise ValueError(f"its shape is {frame.shape}, but {paths[number]} has {images[number].shape}.")
                frame[...] = images[number]

        op.context.map(gather)
        return output

    def stamps(self, indices: Int64s, threads: int) -> list[object]:
        return joined_stamps(*(self._files.stamps(self._starts[indices] + offset, threads) for offset in self._offsets))

    def source(self, index: int) -> str:
        return self._files.paths[int(self._starts[index])]


def _by_numbers(path: str) -> list[str | int]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", path))]


@Sequence.kernel("cpu")
def open_folders(op: Sequence) -> Dataset:
    return _Sequences(op)
