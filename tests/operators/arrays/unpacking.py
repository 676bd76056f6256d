import numpy as np

from opdex import dynamic
from opdex.operators.arrays.moves import unpack
from opdex.schema import Input, Operator, Output, arg
from tests.operators.arrays.cases import stored_arrays

SOURCES = [["int16"], ["uint8"], ["float32"], ["float64"], ["bool", "int8", "uint32", "float16", "int64"]]
CASES = [(sources, "float64") for sources in SOURCES] + [
    (["float32"], "float16"),
    (["float64"], "float16"),
    (["int16"], "float32"),
    (["uint8"], "uint8"),
    (["complex64", "complex128", "int16"], "complex128"),
]


def assert_unpacking_equals_numpy(sources, dtype, device):
    """Needs the `registry` fixture."""

    class Unpack(Operator, name="demo.unpack"):
        """Decode stored arrays."""

        raw = Input("Bytes.")
        how: object = arg("The other arguments of the function.")
        arrays = Output("The arrays.")

    @Unpack.kernel("cpu", "gpu", batch=True)
    def kernel(op, raw):
        return unpack(op, raw, *op.how, np.dtype(dtype))

    rng = np.random.default_rng(5)
    for ndim, longest in [(0, 2), (1, 9000), (2, 6), (2, 40), (2, 400), (3, 70), (4, 20)]:
        arrays, raw, how = stored_arrays(rng, sources, ndim, longest)
        for array, result in zip(arrays, dynamic.demo.unpack(raw, how=how, device=device).cpu(), strict=True):
            np.testing.assert_array_equal(np.asarray(result), array.astype(dtype), strict=True)
