"""`decoders.numpy`: arrays from the bytes of `.npy` files."""

from opdex import types
from opdex.runtime import Batch, kernel
from opdex.runtime.io.spans import held
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.plan import DeferringOperator
from opdex.schema import Input, Output, arg

from .._shared.npy import arrays_in
from .._shared.unread import Unread


class Decoder(DeferringOperator, name="decoders.numpy", since="0.1"):
    """Turn the bytes of a ``.npy`` file into its array.

    The arrays of a batch must have one number of axes. Files of objects or of a structured dtype are refused, and
    nothing is ever unpickled. With ``device="mixed"``, the bytes are uploaded as they are, and the GPU swaps,
    transposes and casts them in one pass.

    >>> encoded = dynamic.io.file.read("arrays/1.npy")
    >>> dynamic.decoders.numpy(encoded, dtype=types.FLOAT).tolist()[0]
    [100.0, 101.0, 102.0, 103.0]
    """

    axes = {"B": "bytes in this file"}

    data = Input("The whole file, in format 1.0, 2.0 or 3.0.", dtype="uint8", shape="B")
    dtype: types.DType | None = arg(
        "Element type that every array is converted to, in the way that `cast` does. Left out, the arrays of a "
        "batch must have one dtype.",
        default=None,
    )
    array = Output("The array, in native byte order and C layout.", dtype="dtype", shape="...")


@Decoder.plan("cpu", "mixed", peeks=True)
def decode(op: Decoder, data: Batch) -> Plan:
    context = op.context
    if isinstance(data, Unread) and data.is_whole:
        arrays = arrays_in(context, data.spans, op.dtype)
        arrays.reader, arrays.origin = data.reader, data.origin
    else:
        data = data.loaded() if isinstance(data, Unread) else data
        arrays = arrays_in(context, held(data), op.dtype)
        arrays.spans, arrays.device = held(data.to_device(context.device)), context.device
    return kernel.known(arrays.as_output(context))
