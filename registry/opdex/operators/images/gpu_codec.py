"""Decoding JPEG files on the GPU, through nvImageCodec."""

import functools
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from opdex import types
from opdex.runtime import Batch, MissingDependencyError, gpu, require
from opdex.runtime.errors import warn_once
from opdex.runtime.memory import Array

from .headers import Headers
from .kernels import NO_AFFINE, Jobs
from .windows import Windows

if TYPE_CHECKING:
    from .decoding import Decoding

_thread = threading.local()


@functools.cache
def _codec() -> Any:
    try:
        return require("nvidia.nvimgcodec", "cuda13")
    except MissingDependencyError as error:
        warn_once(f"Images are decoded on the CPU and then uploaded, because {error}", UserWarning)
        return None


def is_installed() -> bool:
    gpu.cupy()
    return _codec() is not None


def _decoder(op: "Decoding") -> Any:
    """A decoder is slow to make, and serves one thread at a time."""
    codec, device = _codec(), gpu.cupy().cuda.runtime.getDevice()
    decoders = vars(_thread).setdefault("decoders", {})
    key = (device, op.context.threads, op.jpeg_fancy_upsampling)
    if key not in decoders:
        kinds = (codec.BackendKind.HW_GPU_ONLY, codec.BackendKind.GPU_ONLY, codec.BackendKind.HYBRID_CPU_GPU)
        options = f":fancy_upsampling={int(op.jpeg_fancy_upsampling)}"
        decoders[key] = codec.Decoder(device, op.context.threads, [codec.Backend(kind) for kind in kinds], options)
    return decoders[key]


def decode_into(
    op: "Decoding",
    headers: Headers,
    stored: Windows,
    result: Batch,
    in_stored_order: Callable[[Array, Headers, int], Array],
) -> npt.NDArray[np.bool_]:
    """Decode what the GPU can, and mark those samples."""
    cupy, codec = gpu.cupy(), _codec()
    places = np.flatnonzero(headers.is_plain).tolist()
    is_done = np.zeros(len(result), bool)
    if not places:
        return is_done
    files = headers.encoded.samples
    images = _decoder(op).decode(
        [codec.CodeStream(files[place]) for place in places],
        params=_parameters(op.output_type),
        cuda_stream=cupy.cuda.get_current_stream().ptr,
    )
    shapes = np.column_stack([headers.stored_extents, result.shapes[:, 2]]).tolist()
    sources = [cupy.empty((0, 0, 0), np.uint8)] * len(result)
    for place, image in zip(places, images, strict=True):
        if image is None or list(image.shape) != shapes[place]:
            continue
        is_done[place], pixels = True, cupy.asarray(image)
        if headers.orientations[place] == 1:
            sources[place] = pixels
        else:
            (top, left), (height, width) = stored.starts[place], stored.sizes[place]
            in_stored_order(result.at(place), headers, place)[...] = pixels[top : top + height, left : left + width]
    jobs = Jobs.between(op.context, Batch.from_samples(sources, "HWC"), result)
    jobs.plan.crop(stored.starts, np.zeros(len(result), bool))
    jobs.convert(NO_AFFINE)
    return is_done


@functools.cache
def _parameters(space: types.ImageType) -> Any:
    codec = _codec()
    spaces = {types.GRAY: codec.ColorSpec.GRAY, types.ANY_DATA: codec.ColorSpec.UNCHANGED}
    order = codec.SampleFormat.I_BGR if space is types.BGR else codec.SampleFormat.I_UNCHANGED
    return codec.DecodeParams(False, spaces.get(space, codec.ColorSpec.SRGB), False, order)
