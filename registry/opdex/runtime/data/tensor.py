"""One sample."""

import importlib
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from ..device import gpu
from .arithmetic import Arithmetic
from .attributes import Layout, Shape
from .devices import CPU, GPU, DeviceLike, device_type_of
from .interchange import to_array
from .memory import Array, DeviceType

Value = TypeVar("Value")

_PYTHON_DATA = (list, tuple, int, float)


def moved(value: Value, device: DeviceLike | None) -> Value:
    """Return a tensor or a batch on "cpu" or "gpu", or where it is."""
    return value if device is None else getattr(value, device_type_of(device))()


class Tensor(Arithmetic):
    """An array on the CPU or the GPU, with the names of its axes and the file that it came from.

    `np.asarray` works on a CPU tensor, and DLPack on any.
    """

    __slots__ = ("_layout", "array", "source")

    def __init__(self, array: Array, layout: str = "", source: str = "") -> None:
        self.array = to_array(array) if isinstance(array, _PYTHON_DATA) else array
        """The data, as a C-contiguous NumPy or CuPy array."""
        self._layout = layout
        self.source = source

    @property
    def device(self) -> DeviceType:
        return CPU if isinstance(self.array, np.ndarray) else GPU

    @property
    def layout(self) -> Layout:
        """One letter for each axis, as in "HWC"; or empty."""
        return Layout(self._layout)

    @property
    def shape(self) -> Shape:
        return Shape(self.array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.array.dtype
        return dtype

    @property
    def ndim(self) -> int:
        return int(self.array.ndim)

    @property
    def size(self) -> int:
        return int(self.array.size)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return int(self.array.nbytes)

    def source_info(self) -> str:
        """Return the name of the file that the sample came from."""
        return self.source

    def cpu(self) -> "Tensor":
        """Return the tensor in host memory."""
        return self if self.device == "cpu" else Tensor(self.array.get(), self._layout, self.source)

    as_cpu = cpu

    def gpu(self) -> "Tensor":
        """Return the tensor in GPU memory."""
        return self if self.device == "gpu" else Tensor(gpu.cupy().asarray(self.array), self._layout, self.source)

    def to_device(self, device: DeviceLike, force_copy: bool = False) -> "Tensor":
        there = moved(self, device)
        return Tensor(self.array.copy(), self._layout, self.source) if force_copy and there is self else there

    def evaluate(self) -> "Tensor":
        """Return the tensor itself: opdex computes eagerly."""
        return self

    def torch(self, copy: bool = False) -> Any:
        """Return a torch tensor on the same device, which shares the memory unless `copy` is set."""
        # An import statement would make type checkers read all of torch for every program that uses opdex.
        return importlib.import_module("torch").from_dlpack(Tensor(self.array.copy()) if copy else self)

    def tolist(self) -> Any:
        return self.array.tolist()

    def item(self) -> Any:
        return self.array.item()

    def all(self, *arguments: Any, **keywords: Any) -> Any:
        """Tell whether all elements are true, as an array's `all` does."""
        return self.array.all(*arguments, **keywords)

    def any(self, *arguments: Any, **keywords: Any) -> Any:
        """Tell whether any element is true, as an array's `any` does."""
        return self.array.any(*arguments, **keywords)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if self.device == "gpu":
            raise TypeError("This tensor is on the GPU. Call .cpu() first, or pass it on through DLPack.")
        return np.array(self.array, dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options) if self.device == "cpu" else gpu.export(self.array, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, number = self.array.__dlpack_device__()
        return kind, number

    def __getitem__(self, key: Any) -> "Tensor":
        return self._subscript(key)

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator["Tensor"]:
        return (Tensor(self.array[row, ...], self._layout[1:], self.source) for row in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.array)

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __repr__(self) -> str:
        values = np.array2string(self.cpu().array, separator=", ", prefix="Tensor(")
        layout = f", layout={self._layout!r}" if self._layout else ""
        return f"Tensor({values}, dtype={self.dtype}{layout}, device={self.device!r})"
