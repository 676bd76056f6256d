"""Running csrc/cpu/images.cpp or csrc/cuda/images.cu on a `Plan`: the pairs of source and target views of a batch."""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from opdex import _native
from opdex.runtime import Batch, Context, gpu
from opdex.runtime.batch import Int64s
from opdex.runtime.native import CudaKernel

from .axes import Mask, Unit

AXIS = np.dtype(
    [
        # The center of output pixel i is at start + (i + 0.5) * step in the input.
        ("start", "f8"),
        ("step", "f8"),
        # How far the filter reaches, and its unit of length, in input pixels.
        ("radius", "f8"),
        ("width", "f8"),
        ("filter", "i8"),
        # The input's pixels, of which memory may hold only a part.
        ("extent", "i8"),
        ("held_from", "i8"),
        # The output pixels to compute, and whether to store them backwards.
        ("first", "i8"),
        ("count", "i8"),
        ("is_reversed", "i8"),
        # Outside the input, pixels are mirrored. Otherwise the last is repeated.
        ("is_reflected", "i8"),
    ]
)
Axes = npt.NDArray[np.void]
"""An `AXIS` for each sample and each of its spatial axes."""
Float32s = npt.NDArray[np.float32]
NO_AFFINE: Float32s = np.zeros((0, 0, 3), np.float32)

_CONVERT, _FIND_TAPS, _RESAMPLE, _MIX_COLORS, _WARP = (
    CudaKernel("images.cu", name) for name in ("convert_pixels", "find_taps", "resample", "mix_colors", "warp")
)
_ROWS_PER_BLOCK = 8
_TAPS_PER_BLOCK = 128


class Jobs(NamedTuple):
    """The kernels' tables have a row for each job."""

    plan: Any
    threads: int
    images: Batch
    result: Batch

    @classmethod
    def between(cls, context: Context, images: Batch, result: Batch, unit: Unit = Unit.SAMPLE) -> "Jobs":
        return cls(_native.images.Plan(images, result, unit), context.threads, images, result)

    def crop(self, starts: Int64s, mirror: Mask | None = None) -> "Jobs":
        """Read each source from a corner on, for as far as both it and its target reach."""
        self.plan.crop(starts, np.zeros(len(starts), bool) if mirror is None else mirror)
        return self

    def convert(self, affine: Float32s) -> Batch:
        if self.result.device == "cpu":
            self.plan.convert(self.threads, affine)
            return self.result
        return self._launch(_CONVERT, affine, _affine_step(affine))

    def resample(self, axes: Axes, affine: Float32s, through_uint8: bool) -> Batch:
        if self.result.device == "cpu":
            self.plan.resample(self.threads, axes, affine, through_uint8)
            return self.result
        length = int(axes["count"].max(initial=0))
        room = int(np.minimum(2 * axes["radius"] + 2, axes["extent"]).max(initial=1))
        spans = gpu.cupy().empty(axes.size * length, np.int64)
        weights = gpu.cupy().empty(axes.size * length * room, np.float32)
        blocks, any_variant = axes.size * -(-length // _TAPS_PER_BLOCK), self._variant(0)
        _FIND_TAPS(blocks, _TAPS_PER_BLOCK, axes.tobytes(), spans, weights, length, room, **any_variant)
        return self._launch(_RESAMPLE, spans, weights, length, room, affine, _affine_step(affine), int(through_uint8))

    def mix_colors(self, matrices: Float32s) -> Batch:
        if self.result.device == "cpu":
            self.plan.mix_colors(self.threads, matrices)
            return self.result
        return self._launch(_MIX_COLORS, matrices)

    def warp(self, matrices: Float32s, is_linear: bool, fill: float | None) -> Batch:
        if self.result.device == "cpu":
            self.plan.warp(self.threads, matrices, is_linear, fill is not None, fill or 0.0)
            return self.result
        return self._launch(_WARP, matrices, int(is_linear), int(fill is not None), fill or 0.0)

    def _launch(self, kernel: CudaKernel, *parameters: Any) -> Batch:
        jobs, count, rows, channels = self.plan.for_gpu()
        blocks = -(-rows // _ROWS_PER_BLOCK)
        kernel(count * blocks, (32, _ROWS_PER_BLOCK), jobs, blocks, *parameters, **self._variant(channels))
        return self.result

    def _variant(self, channels: int) -> dict[str, Any]:
        return {"In": self.images.dtype, "Out": self.result.dtype, "kTogether": channels if 1 <= channels <= 4 else 1}


def _affine_step(affine: Float32s) -> int:
    return -1 if not affine.size else affine.shape[1] if len(affine) > 1 else 0
