import numpy as np
import pytest

from opdex import dynamic, fn, pipeline_def, types
from opdex.runtime import OperatorError
from opdex.schema.values import DTYPES
from tests.gpu.twins import assert_twins, random_array
from tools.samples.records import npy_bytes, write_tar


def stored(rng, dtype, ndim, longest=90):
    """Return the bytes of arrays in each byte order and memory order, and of an empty one."""
    shapes = [*rng.integers(1, longest, (4, ndim)), [0] * ndim]
    forms = zip(shapes, "<><><", "CCFFF", strict=True)
    return [
        npy_bytes(random_array(rng, shape, dtype).astype(np.dtype(dtype).newbyteorder(byte_order), order))
        for shape, byte_order, order in forms
    ]


@pytest.mark.parametrize("dtype", DTYPES)
def test_decoding_equals_the_cpus(dtype):
    rng = np.random.default_rng(0)
    for ndim in range(4):
        # A byte after each file puts the next one's elements out of alignment.
        contents = [content + b"\0" * (ndim % 2) for content in stored(rng, dtype, ndim)]
        assert_twins(dynamic.decoders.numpy, dynamic.batch(contents), device="mixed")


@pytest.mark.parametrize("dtype", [types.FLOAT, types.FLOAT16, types.UINT8])
def test_files_of_several_dtypes_are_cast_in_one_batch(dtype):
    rng = np.random.default_rng(1)
    contents = [content for each in ("int16", "float64", "bool") for content in stored(rng, each, 2, 300)]
    assert_twins(dynamic.decoders.numpy, dynamic.batch(contents), device="mixed", dtype=dtype)


def test_a_truncated_file_is_refused_before_the_launch():
    with pytest.raises(OperatorError, match="truncated"):
        dynamic.decoders.numpy(npy_bytes(np.ones(9))[:-1], device="mixed")


def test_pipelines_deliver_arrays_to_the_gpu(tmp_path):
    contents = stored(np.random.default_rng(2), "int16", 2)
    tar = write_tar(tmp_path / "a.tar", [(f"{key}.npy", content) for key, content in enumerate(contents)])
    for key, content in enumerate(contents):
        (tmp_path / f"{key}.npy").write_bytes(content)

    @pipeline_def(batch_size=len(contents))
    def graph():
        decoded = fn.decoders.numpy(fn.readers.webdataset(paths=[tar], ext=["npy"]), device="mixed")
        arrays = (
            decoded,
            fn.readers.numpy(file_root=tmp_path, device="gpu"),
            fn.readers.numpy(file_root=tmp_path).gpu(),
        )
        return tuple(fn.cast(each, dtype=types.FLOAT) for each in arrays)

    for batch in graph().run():
        assert batch.device == "gpu"
        for key, array in enumerate(batch.as_cpu().samples):
            np.testing.assert_array_equal(array, np.load(tmp_path / f"{key}.npy").astype(np.float32), strict=True)
