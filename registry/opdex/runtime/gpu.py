"""CuPy, streams and transfers."""

from types import TracebackType
from typing import TYPE_CHECKING, Any

from .errors import MissingDependencyError, require

if TYPE_CHECKING:
    from .batch import Batch


def cupy() -> Any:
    """Return CuPy, or say why the GPU cannot be used."""
    module = require("cupy", "cuda13")
    if not module.cuda.is_available():
        raise MissingDependencyError('No CUDA GPU is available. Use device="cpu", or install a driver.')
    return module


def upload(batch: "Batch") -> "Batch":
    """Return a CPU batch on the GPU, with its layout and origin."""
    return batch.with_samples([cupy().asarray(sample) for sample in batch.samples])


def download(batch: "Batch") -> "Batch":
    """Return a GPU batch on the CPU, with its layout and origin."""
    return batch.with_samples([sample.get() for sample in batch.samples])


def export(array: Any, **options: Any) -> Any:
    """Return the DLPack capsule of a CuPy array, for the consumer that `options` describes."""
    return array.__dlpack__(**options)


class Lane:
    """Where one pipeline's GPU work goes. Each step runs inside it, and the step's work is done on leaving."""

    def __init__(self, device_id: int | None) -> None:
        self._device = cupy().cuda.Device(device_id)

    def __enter__(self) -> None:
        self._device.use()

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._device.synchronize()
