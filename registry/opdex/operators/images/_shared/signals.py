"""What `filter`, `gaussian_blur` and `laplacian` share: they work along all axes but F and C, of any name."""

from typing import Any

import numpy as np
import numpy.typing as npt

from opdex import types
from opdex.operators._shared.dtypes import NUMBERS
from opdex.runtime import kernel
from opdex.runtime.data.batch import Int64s
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.argument_rows import Frames, spread_over_axes
from opdex.schema import arg

from .axes import IMAGES, PIXEL_TYPES

AXES = dict.fromkeys("XYZ", "an axis to filter along, with any name but F or C")
# Three axes without a layout match the first form, so that `Signals` gets them without one.
SIGNALS = f"X Y Z | {IMAGES} | F? X Y? Z? C? | F? C X Y? Z? | C F X Y? Z?"
SIGNALS_DOC = "Without a layout, three axes are a color image if the last has at most 4 elements, and else a volume."

_MOST_COLORS = 4


def number_type_argument() -> Any:
    doc = "The output's element type. Left out, it is the input's. Integers are held to their range."
    return arg(doc, default=None, choices=NUMBERS)


class Signals:
    """An input as the images that the primitives take, and the way back. They compute in float32."""

    def __init__(self, data: Plan, dtype: types.DType | None, is_volume: bool | None = None) -> None:
        if is_volume is None:
            is_volume = bool(data.shapes[:, -1].max() > _MOST_COLORS)
        self._data = data = data.with_layout("HWC") if not data.layout and data.ndim == 3 and not is_volume else data
        self._dtype = data.dtype if dtype is None else dtype
        self.dtype = self._dtype if self._dtype.name in PIXEL_TYPES else types.FLOAT
        """What the primitive is to store."""
        layout = data.layout or "*" * data.ndim
        inner = layout.lstrip("FC").removesuffix("C")
        if "F" in inner or "C" in inner or layout.count("F") > 1 or layout.count("C") > 1:
            raise ValueError(f"F must lead, and C must lead or end the layout, each at most once: not {layout!r}.")
        self.count = len(inner)
        """The number of axes to filter along."""
        images = data if data.dtype.name in PIXEL_TYPES else kernel.cast(data, types.FLOAT)
        if self.count == 1:
            images = kernel.reshape(images, np.insert(images.shapes, layout.index(inner), 1, axis=1))
        self.images = images.with_layout(layout.replace(inner, "DHW" if self.count == 3 else "HW"))

    def odd_sizes(self, name: str, frames: Frames) -> Int64s:
        """Return the rows of an argument that has a window's length for each axis, or 0 for none."""
        sizes = spread_over_axes(name, frames.column(name), self.count)
        if (even := sizes[(sizes > 0) & (sizes % 2 != 1)]).size:
            raise ValueError(f"argument {name!r} must be odd, not {even[0]:g}.")
        return sizes.astype(np.int64)

    def for_images(self, rows: npt.NDArray[Any]) -> npt.NDArray[Any]:
        """Return rows with a column for each axis, after one of zeros for the height that a single axis has got."""
        return np.insert(rows, 0, 0, axis=1) if self.count == 1 else rows

    def restored(self, filtered: Plan) -> Plan:
        if self.count == 1:
            filtered = kernel.reshape(filtered, self._data.shapes)
        return kernel.cast(filtered, self._dtype).with_layout(self._data.layout)
