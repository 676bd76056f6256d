import numpy as np

from opdex import types
from opdex.runtime.kernel import CppKernel, Native, Plan, Work, spatial_extents
from opdex.schema import Operator

from ._shared.displacing import Displacing, displaced

_MAP = CppKernel("ops/displacement_maps.cpp", "sphere_map")


class Sphere(Operator, Displacing, name="sphere", since="0.2"):
    """Bulge images as if they lay on a ball: the middle grows, and the rim shrinks.

    A pixel at the distance r from the center comes from the distance ``r * r / R``, where R is half of the longer side.

    >>> image = dynamic.decoders.image(np.fromfile("images/balloons/0.jpg", np.uint8))
    >>> dynamic.sphere(image, interp_type=types.INTERP_LINEAR).shape
    (240, 320, 3)
    """


@Sphere.plan()
def sphere(op: Sphere, images: Plan) -> Plan:
    extents = spatial_extents(images)
    xs, ys = (Native(extents, types.FLOAT, "", Work(_MAP, (np.int64(is_y),))) for is_y in (0, 1))
    return displaced(op, images, xs, ys)
