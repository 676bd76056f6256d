from typing import Any

import numpy as np

from opdex import types
from opdex.runtime.data.memory import Array
from opdex.runtime.kernel import CppKernel, Native, Plan, Work, spatial_extents
from opdex.schema import Operator, arg

from .._shared.finite import check_finite
from ._shared.displacing import Displacing, displaced

_MAP = CppKernel("ops/displacement_maps.cpp", "water_map")
_FREQUENCY: dict[str, Any] = {"default": 2 * np.pi / 128, "unit": "radians per pixel"}


class Water(Operator, Displacing, name="water", since="0.2"):
    """Ripple images as if they lay under water.

    The pixel in column x and row y comes from the point ``x + ampl_x * sin(freq_x * y + phase_x)``,
    ``y + ampl_y * cos(freq_y * x + phase_y)``, where (0, 0) is the top left corner of the first pixel.

    >>> image = dynamic.decoders.image(np.fromfile("images/boats/0.jpg", np.uint8))
    >>> dynamic.water(image, ampl_x=6, ampl_y=3, freq_x=0.15).shape
    (240, 320, 3)
    """

    ampl_x: float = arg("How far pixels move sideways.", default=10.0, unit="pixels")
    ampl_y: float = arg("How far they move up and down.", default=10.0, unit="pixels")
    freq_x: float = arg("The frequency of the wave that moves pixels sideways.", **_FREQUENCY)
    freq_y: float = arg("The frequency of the wave that moves them up and down.", **_FREQUENCY)
    phase_x: float = arg("The phase of the wave that moves pixels sideways.", default=0.0, unit="radians")
    phase_y: float = arg("The phase of the wave that moves them up and down.", default=0.0, unit="radians")


@Water.plan()
def water(op: Water, images: Plan) -> Plan:
    extents = spatial_extents(images)
    length = int(extents.max())
    waves = op.context.cached("waves", lambda: _waves(op, length), length)
    xs, ys = (Native(extents, types.FLOAT, "", Work(_MAP, (np.int64(is_y), wave))) for is_y, wave in enumerate(waves))
    return displaced(op, images, xs, ys)


@np.errstate(all="ignore")
def _waves(op: Water, length: int) -> tuple[Array, Array]:
    """Return how far each row moves in x, and each column in y."""
    check_finite(op, "ampl_x", "ampl_y", "freq_x", "freq_y", "phase_x", "phase_y")
    numbers = np.arange(length, dtype=np.float32)
    sideways = op.ampl_x * np.sin(op.freq_x * numbers + op.phase_x, dtype=np.float64).astype(np.float32)
    vertical = op.ampl_y * np.cos(op.freq_y * numbers + op.phase_y, dtype=np.float64).astype(np.float32)
    return sideways, vertical
