from typing import Any

import numpy as np

from opdex.runtime import Batch
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.argument_rows import spread_over_axes
from opdex.schema import arg

from ._shared.maps import Transform, affine, frames_of, identity, joined

_CORNER: dict[str, Any] = {"unit": "the points' own", "per_frame": True}
_CORNERS = ("from_start", "from_end", "to_start", "to_end")


class Crop(Transform, name="transforms.crop", since="0.2"):
    """Make the matrix of an affine transform that takes one box onto another.

    It tells where points lie after their image is cropped or resized. Each corner has a value for each coordinate,
    such as (x, y), or one for all.

    >>> window = dynamic.transforms.crop(from_start=[10, 20], from_end=[14, 28])
    >>> dynamic.coord_transform([12, 22], MT=window).tolist()
    [0.5, 0.25]
    >>> dynamic.transforms.crop(window, to_end=[4, 8]).tolist()
    [[1.0, 0.0, -10.0], [0.0, 1.0, -20.0]]
    """

    from_start: list[float] = arg("The corner that goes to `to_start`.", default=[0.0], **_CORNER)
    from_end: list[float] = arg("The opposite corner, which goes to `to_end`.", default=[1.0], **_CORNER)
    to_start: list[float] = arg("Where `from_start` goes.", default=[0.0], **_CORNER)
    to_end: list[float] = arg("Where `from_end` goes.", default=[1.0], **_CORNER)
    absolute: bool = arg("Never mirror: swap a start and an end that are in falling order.", default=False)


@Crop.plan("cpu", peeks=True)
def crop(op: Crop, matrix: Batch | None = None) -> Plan:
    frames = frames_of(op, matrix)
    given = {name: frames.column(name) for name in _CORNERS}
    count = max(rows.shape[1] for rows in given.values()) if matrix is None else int(matrix.shapes[0, -2])
    start, end, new_start, new_end = (spread_over_axes(name, rows, count) for name, rows in given.items())
    frames.blame(start == end, "'from_start' and 'from_end' must differ on every axis.")
    factors = (new_end - new_start) / (end - start)
    if op.absolute:
        factors, start, new_start = np.abs(factors), np.minimum(start, end), np.minimum(new_start, new_end)
    return joined(op, frames, affine(factors[:, None] * identity(count), new_start - factors * start), matrix)
