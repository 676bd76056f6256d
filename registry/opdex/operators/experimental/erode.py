from opdex.runtime.kernel import Combination, Plan
from opdex.schema import Output

from ..images._shared.axes import FLAT
from ..images._shared.morphology import Morphology, extremes


class Erode(Morphology, name="experimental.erode", since="0.2"):
    """Make bright areas shrink: replace each pixel by the smallest value in a box around it.

    >>> image = dynamic.decoders.image(np.fromfile("images/boats/0.jpg", np.uint8))
    >>> dynamic.experimental.erode(image, mask_size=[9, 3]).shape
    (240, 320, 3)
    >>> dynamic.experimental.erode(np.array([[0, 0, 5, 7, 6, 0, 0]], np.uint8)).tolist()
    [[0, 0, 0, 5, 0, 0, 0]]
    """

    eroded = Output("The smallest values, for each channel on its own.", dtype="images", shape=FLAT)


@Erode.plan()
def erode(op: Erode, images: Plan) -> Plan:
    return extremes(op, images, Combination.minimum)
