from opdex.runtime.kernel import Combination, Plan
from opdex.schema import Output

from ..images._shared.axes import FLAT
from ..images._shared.morphology import Morphology, extremes


class Dilate(Morphology, name="experimental.dilate", since="0.2"):
    """Make bright areas grow: replace each pixel by the largest value in a box around it.

    >>> image = dynamic.decoders.image(np.fromfile("images/boats/0.jpg", np.uint8))
    >>> dynamic.experimental.dilate(image, mask_size=[9, 3]).shape
    (240, 320, 3)
    >>> dynamic.experimental.dilate(np.array([[0, 0, 5, 7, 6, 0, 0]], np.uint8)).tolist()
    [[0, 5, 7, 7, 7, 6, 0]]
    """

    dilated = Output("The largest values, for each channel on its own.", dtype="images", shape=FLAT)


@Dilate.plan()
def dilate(op: Dilate, images: Plan) -> Plan:
    return extremes(op, images, Combination.maximum)
