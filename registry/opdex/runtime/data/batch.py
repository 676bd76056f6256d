"""A batch: samples of one dtype and one number of axes, whose extents may differ."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from ..device import gpu
from ..errors import SampleError
from . import memory
from .arithmetic import Arithmetic
from .attributes import Layout, Shapes
from .devices import CPU, GPU, DeviceLike
from .interchange import DTypeLike, to_array, to_dtype
from .memory import Array, DeviceType
from .origin import Origin, counted
from .tensor import Tensor, moved

Int64s = npt.NDArray[np.int64]


class Batch(Arithmetic):
    """Samples on one device. Each is C-contiguous, and opdex never writes to a batch once it is handed out.

    The data is held in one of three ways, so that no kernel pays for an object per sample unless it asks for
    `samples`: as one `dense` array whose first axis is the batch; packed in one flat `buffer`, at `offsets`; or as
    separate arrays.
    """

    __slots__ = (
        "_layout",
        "_samples",
        "_shapes",
        "_size",
        "buffer",
        "dense",
        "device",
        "dtype",
        "ndim",
        "offsets",
        "origin",
        "widened",
    )
    widened: Sequence[int]
    """The samples that a reader gave a wider dtype, to match the others. Only a reader that does so sets it."""

    def __init__(self, size: int, ndim: int, like: Array, layout: str = "") -> None:
        self._size = size
        self._layout = layout
        self._samples: list[Array] | None = None
        self._shapes: Int64s | None = None
        self.ndim = ndim
        """The number of axes of a sample."""
        self.dtype: np.dtype[Any] = like.dtype
        self.device: DeviceType = CPU if isinstance(like, np.ndarray) else GPU
        self.dense: Array | None = None
        self.buffer: Array | None = None
        self.offsets: Int64s | None = None
        """Where each sample starts in `buffer`, in elements."""
        self.origin: Origin | None = None

    @staticmethod
    def from_array(array: Array, layout: str = "") -> "Batch":
        """Wrap a C-contiguous array whose first axis is the batch."""
        batch = Batch(array.shape[0], array.ndim - 1, array, layout)
        batch.dense = array
        return batch

    @staticmethod
    def from_buffer(buffer: Array, shapes: Int64s, offsets: Int64s, layout: str = "") -> "Batch":
        """Wrap a flat array that holds samples of these shapes at these offsets."""
        batch = Batch(shapes.shape[0], shapes.shape[1], buffer, layout)
        batch.buffer, batch._shapes, batch.offsets = buffer, shapes, offsets
        return batch

    @staticmethod
    def from_samples(samples: Sequence[Array], layout: str = "") -> "Batch":
        """Wrap C-contiguous arrays. Those with a rarer dtype or number of axes than the others fail."""
        if not len(samples):
            raise ValueError("a batch needs at least one sample.")
        first = samples[0]
        is_numpy, dtype, ndim = isinstance(first, np.ndarray), first.dtype, first.ndim
        for sample in samples:
            if sample.ndim != ndim or sample.dtype != dtype or isinstance(sample, np.ndarray) != is_numpy:
                raise _misfits(samples)
        batch = Batch(len(samples), ndim, first, layout)
        batch._samples = list(samples)
        return batch

    @staticmethod
    def empty(shapes: npt.ArrayLike, dtype: npt.DTypeLike, device: DeviceType = "cpu", layout: str = "") -> "Batch":
        """Allocate a batch in one piece. `shapes` has a row for each sample."""
        rows = np.ascontiguousarray(shapes, np.int64)
        if are_alike(rows):
            batch = Batch.from_array(memory.empty((len(rows), *rows[0].tolist()), np.dtype(dtype), device), layout)
            batch._shapes = rows
            return batch
        # Extents that a file or an argument gave could overflow in the sum, and so hide how much they ask for.
        unsigned = rows.view(np.uint64)
        is_small = len(rows) * unsigned.item(unsigned.argmax()) ** rows.shape[1] < 2**58
        if not is_small and (rows.min() < 0 or rows.clip(1).prod(axis=1, dtype=np.float64).sum() >= 2**58):
            raise ValueError(f"cannot allocate samples of shapes up to {tuple(rows.max(axis=0).tolist())}.")
        volumes = np.multiply.reduce(rows, 1)
        ends = np.add.accumulate(volumes)
        return Batch.from_buffer(memory.empty(ends.item(-1), np.dtype(dtype), device), rows, ends - volumes, layout)

    @staticmethod
    def broadcast(
        sample: Any, batch_size: int, device: DeviceLike | None = None, dtype: DTypeLike | None = None
    ) -> "Batch":
        """Return a batch with its own copy of a tensor, an array or Python numbers for each sample."""
        if isinstance(sample, Batch) or batch_size < 1:
            raise ValueError("broadcast takes one sample, and a batch_size of at least 1.")
        data, layout = (sample.array, sample._layout) if isinstance(sample, Tensor) else (sample, "")
        array = to_array(data, None if dtype is None else to_dtype(dtype))
        return moved(Batch.from_array(array[None].repeat(batch_size, axis=0), layout), device)

    def empty_like(self, dtype: npt.DTypeLike | None = None) -> "Batch":
        """Allocate a batch with the same shapes on the same device."""
        dtype = self.dtype if dtype is None else np.dtype(dtype)
        if self.dense is not None:
            return Batch.from_array(memory.empty(self.dense.shape, dtype, self.device))
        return Batch.empty(self.shapes, dtype, self.device)

    @property
    def shapes(self) -> Int64s:
        """The extents, as an array with a row for each sample."""
        if self._shapes is None:
            if self.dense is not None:
                self._shapes = np.empty((self._size, self.ndim), np.int64)
                self._shapes[:] = self.dense.shape[1:]
            else:
                extents = itertools.chain.from_iterable([sample.shape for sample in self.samples])
                self._shapes = np.fromiter(extents, np.int64, self._size * self.ndim).reshape(self._size, self.ndim)
        return self._shapes

    @property
    def samples(self) -> list[Array]:
        """Each sample as a NumPy or CuPy array, without a copy."""
        if self._samples is None:
            if self.dense is not None:
                self._samples = [self.dense[sample, ...] for sample in range(self._size)]
            else:
                assert self.buffer is not None and self.offsets is not None
                ends = self.offsets + self.shapes.prod(axis=1)
                spans = zip(self.offsets.tolist(), ends.tolist(), self.shapes.tolist(), strict=True)
                self._samples = [self.buffer[start:end].reshape(shape) for start, end, shape in spans]
        return self._samples

    def with_samples(self, samples: Sequence[Array]) -> "Batch":
        """Return other data with this batch's layout and origin."""
        batch = Batch.from_samples(samples, self._layout)
        batch.origin = self.origin
        return batch

    def with_storage(self, function: Callable[[Array], Array]) -> "Batch":
        """Return the batch with `function` of each array that holds its data: one array, unless they are separate."""
        if self.dense is not None:
            batch = Batch.from_array(function(self.dense), self._layout)
        elif self.buffer is not None and self.offsets is not None:
            batch = Batch.from_buffer(function(self.buffer), self.shapes, self.offsets, self._layout)
        else:
            batch = Batch.from_samples([function(sample) for sample in self.samples], self._layout)
        batch.origin = self.origin
        return batch

    def with_layout(self, layout: str) -> "Batch":
        """Return the same data with other names for its axes."""
        batch = Batch.__new__(type(self))
        batch._adopt(self)
        batch._layout = layout
        return batch

    def _adopt(self, other: "Batch") -> None:
        """Take over every slot. A loop over them takes five times as long, and each output comes through here."""
        self._size, self._layout, self.origin = other._size, other._layout, other.origin
        self.ndim, self.dtype, self.device = other.ndim, other.dtype, other.device
        self.dense, self.buffer, self.offsets = other.dense, other.buffer, other.offsets
        self._samples, self._shapes = other._samples, other._shapes

    def take(self, samples: Sequence[int]) -> "Batch":
        """Return some of the samples, without a copy."""
        chosen = list(map(self.samples.__getitem__, samples))
        # They are known to be alike, so only the first is checked.
        batch = Batch.from_samples(chosen[:1], self._layout)
        batch._size, batch._samples = len(chosen), chosen
        batch.origin = self.origin and self.origin.take(samples)
        return batch

    @property
    def layout(self) -> Layout:
        """One letter for each axis of a sample, as in "HWC"; or empty."""
        return Layout(self._layout)

    @property
    def shape(self) -> Shapes:
        """The shape of each sample."""
        return Shapes(map(tuple, self.shapes.tolist()))

    @property
    def batch_size(self) -> int:
        return self._size

    @property
    def tensors(self) -> list[Tensor]:
        return list(self)

    @property
    def indices(self) -> Int64s:
        """Each sample's index in its data set."""
        return (self.origin or counted(self._size)).indices

    @property
    def is_padding(self) -> npt.NDArray[np.bool_]:
        """True for each sample that is only there to fill the batch."""
        return (self.origin or counted(self._size)).is_padding

    @property
    def sources(self) -> list[str]:
        """The name of each sample's file."""
        return (self.origin or counted(self._size)).sources()

    def is_dense_tensor(self) -> bool:
        """Tell whether all samples have one shape."""
        if self.dense is not None:
            return True
        if self._shapes is None:
            return len({sample.shape for sample in self.samples}) == 1
        return are_alike(self._shapes)

    def at(self, sample: int) -> Array:
        """Return one sample as a NumPy array or, on the GPU, a CuPy array."""
        return self.samples[sample] if self.dense is None else self.dense[sample, ...]

    def as_array(self) -> Array:
        """Return the batch as one NumPy array or, on the GPU, one CuPy array. All samples must have one shape."""
        if self.dense is not None:
            return self.dense
        if not self.is_dense_tensor():
            shapes = self.shape
            other = next(sample for sample, shape in enumerate(shapes) if shape != shapes[0])
            raise ValueError(
                f"The batch is not one array: sample 0 has shape {shapes[0]}, and sample {other} has "
                f"{shapes[other]}. Give them one shape first, with pad, crop or resize."
            )
        # np.stack spends more on each small sample than on copying it.
        return np.array(self.samples) if self.device == "cpu" else gpu.cupy().stack(self.samples)

    def as_tensor(self, pad: bool = False) -> Tensor:
        """Return the batch as one tensor, whose first axis is the batch. `pad` extends small samples with zeros."""
        if pad and not self.is_dense_tensor():
            array = memory.array_module(self.device).zeros((self._size, *self.shapes.max(axis=0).tolist()), self.dtype)
            for room, sample in zip(array, self.samples, strict=True):
                room[tuple(map(slice, sample.shape))] = sample
        else:
            array = self.as_array()
        return Tensor(array, self._layout and f"N{self._layout}")

    def cpu(self) -> "Batch":
        """Return the batch in host memory."""
        if self.device == "cpu":
            return self
        return self.with_storage(lambda array: array.get(out=memory.empty(array.shape, array.dtype, "cpu")))

    as_cpu = cpu

    def gpu(self) -> "Batch":
        """Return the batch in GPU memory."""
        return self if self.device == "gpu" else gpu.upload(self)

    def to_device(self, device: DeviceLike, force_copy: bool = False) -> "Batch":
        there = moved(self, device)
        return self.with_storage(lambda array: array.copy()) if force_copy and there is self else there

    def evaluate(self) -> "Batch":
        """Return the batch itself: opdex computes eagerly."""
        return self

    def select(self, samples: slice | npt.ArrayLike) -> Any:
        """Return one sample as a tensor, or several as a batch: by a slice, their positions, or a mask of booleans."""
        chosen = np.arange(self._size)[samples if isinstance(samples, slice) else np.asarray(samples)].tolist()
        return self[chosen] if isinstance(chosen, int) else self.take(chosen)

    def torch(self, copy: bool = False, pad: bool = False) -> Any:
        """Return one torch tensor on the same device, which may share the memory unless `copy` is set."""
        return self.as_tensor(pad).torch(copy)

    def tolist(self) -> list[Any]:
        return [sample.tolist() for sample in self.samples]

    def __len__(self) -> int:
        return self._size

    def __bool__(self) -> bool:
        """Refuse `if` on comparisons and coin flips, which would take one branch whatever the samples hold."""
        if self.dtype.kind != "b" and self.ndim:
            return True
        if self._size > 1:
            raise TypeError("A batch has a truth value for each sample. Test its samples one by one.")
        return bool(self.at(0))

    def __getitem__(self, sample: int) -> Tensor:
        if isinstance(sample, slice | tuple | list):
            raise TypeError("batch[i] is one sample. Use batch.select for several, or batch.slice to index each.")
        if not -self._size <= sample < self._size:
            raise IndexError(f"There is no sample {sample} in a batch of {self._size}.")
        sample = range(self._size)[sample]
        return Tensor(self.at(sample), self._layout, self.origin.source(sample) if self.origin else "")

    def __iter__(self) -> Iterator[Tensor]:
        return (self[sample] for sample in range(self._size))

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return self.as_tensor().__array__(dtype, copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.as_tensor().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return Tensor(self.at(0)).__dlpack_device__()

    @property
    def slice(self) -> "_Slicer":
        """Indexes each sample: `batch.slice[:, 0]`."""
        return _Slicer(self)

    def __repr__(self) -> str:
        shapes = f"shape={self.shape[0]}" if self.is_dense_tensor() else f"ndim={self.ndim}"
        layout = f", layout={self._layout!r}" if self._layout else ""
        return f"Batch(size={self._size}, {shapes}, dtype={self.dtype}{layout}, device={self.device!r})"


class _Slicer:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def __getitem__(self, key: Any) -> Batch:
        return self._batch._subscript(key)


def are_alike(shapes: Int64s) -> bool:
    return shapes[1:].tobytes() == shapes[:-1].tobytes()


def _misfits(samples: Sequence[Array]) -> SampleError:
    forms = list(map(_describe, samples))
    ((usual, _),) = Counter(forms).most_common(1)
    return SampleError(
        {
            sample: f"it has {form}, but the rest of the batch has {usual}."
            for sample, form in enumerate(forms)
            if form != usual
        }
    )


def _describe(sample: Array) -> str:
    device = "" if isinstance(sample, np.ndarray) else " on the GPU"
    return f"dtype {sample.dtype} and {sample.ndim} dimension{'s' * (sample.ndim != 1)}{device}"
