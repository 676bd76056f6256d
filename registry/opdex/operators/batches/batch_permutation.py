import numpy as np

from opdex import types
from opdex.runtime.kernel import CppKernel, Native, Plan, Work
from opdex.runtime.kernel.launch import FromContext
from opdex.runtime.kernel.roles import MixingOperator
from opdex.runtime.sampling import keys
from opdex.schema import Output, RandomOperator, arg

_DRAW = CppKernel("ops/batch_permutation.cpp", splits=None)
_KEY = FromContext(lambda context: np.uint64(keys.derive(context.key, int(context.streams[0]))))
"""The whole batch draws from one stream, that of its first sample."""


class BatchPermutation(RandomOperator, MixingOperator, name="batch_permutation", since="0.2"):
    """Draw a position in the batch for each sample, as the `indices` of `permute_batch`.

    The positions count only the samples that are there: those of a short last batch, those that
    ``on_error="skip"`` leaves, or those of the branch in which they are drawn.

    >>> sorted(dynamic.batch_permutation(batch_size=4).tolist())
    [0, 1, 2, 3]
    >>> dynamic.batch_permutation(batch_size=2, no_fixed_points=True).tolist()
    [1, 0]
    """

    allow_repetitions: bool = arg("Draw each position by itself, so that it may come twice or never.", default=False)
    no_fixed_points: bool = arg("Give no sample its own position, unless it is alone in its batch.", default=False)
    position = Output("A position in the batch, from 0.", dtype="int32", shape="", unit="samples")


@BatchPermutation.plan("cpu")
def batch_permutation(op: BatchPermutation) -> Plan:
    return Native(np.empty((op.context.size, 0), np.int64), types.INT32, "", Work(_DRAW, (op, _KEY)))
