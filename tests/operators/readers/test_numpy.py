import functools
import io
import os
import struct
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opdex import dynamic, fn, pipeline_def, types
from opdex.runtime import OperatorError
from opdex.schema.values import DTYPES
from tests.arrays import random_array
from tests.operators.readers.reading import assert_same, dali_rows, epoch, first_batch
from tools.samples.records import npy_bytes, write_tar


def saved(folder, *contents):
    paths = [str(folder / f"{number}.npy") for number in range(len(contents))]
    for path, one in zip(paths, contents, strict=True):
        with open(path, "wb") as file:
            file.write(one if isinstance(one, bytes) else npy_bytes(one))
    return paths


def read(paths, **arguments):
    return [array for (array,) in epoch(dynamic.readers.Numpy(files=paths, **arguments), len(paths))]


def decode(contents, **arguments):
    return dynamic.decoders.numpy(dynamic.batch(list(contents)), **arguments).samples


def with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def claiming(shape, descr="'<f4'"):
    return with_header(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}", bytes(412))


@given(st.data(), st.sampled_from(DTYPES), st.integers(0, 5))
def test_any_array_round_trips(tmp_path_factory, data, dtype, ndim):
    extents = st.integers(0, 4) | st.integers(0, round(40_000 ** (1 / max(ndim, 1))))
    forms = st.tuples(st.tuples(*[extents] * ndim), *map(st.sampled_from, ("<>", "CF", [(1, 0), (2, 0), (3, 0)])))
    arrays, contents = [], []
    for shape, byte_order, order, version in data.draw(st.lists(forms, min_size=1, max_size=3)):
        arrays.append(random_array(np.random.default_rng(len(arrays)), shape, dtype))
        contents.append(npy_bytes(arrays[-1].astype(np.dtype(dtype).newbyteorder(byte_order), order), version))
    for results in (read(saved(tmp_path_factory.mktemp("arrays"), *contents)), decode(contents)):
        assert_same(results, arrays)
        assert all(result.flags.c_contiguous and result.dtype.isnative for result in results)


@pytest.mark.parametrize(
    "header",
    [
        "{'shape': (2, 3), 'fortran_order': True, 'descr': '>i2'}\n",
        '{"fortran_order":True,"descr":">i2","shape":(2,3,),}',
        " { 'descr' : '>i2', 'fortran_order' : True, 'shape' : ( 2L, 3L ) }" + " " * 5000,
    ],
)
def test_headers_of_other_writers_read_as_with_numpy(tmp_path, header):
    content = with_header(header, bytes(range(12)) + bytes(20_000))
    assert_same(read(saved(tmp_path, content)), [np.arange(12, dtype="u1").view(">i2").reshape(3, 2).T.astype("i2")])


def zipped():
    np.savez(stream := io.BytesIO(), a=[1])
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy_bytes(np.array([{}])), r"Python objects \(dtype object"),
        (npy_bytes(np.zeros(2, [("x", "<f4"), ("y", "u1")])), r"structured dtype \[\('x', '<f4'\), \('y', '\|u1'\)\]"),
        (npy_bytes(np.array(["text"])), "dtype '<U4' is not supported"),
        (claiming((32, 32)), r"412 bytes of data, but shape \(32, 32\) of float32 needs 4096\. The file is truncated"),
        (claiming((2**32, 2**32)), f"412 bytes of data, .* needs {2**66}"),
        (claiming((0, 2**62)), "too large"),
        (claiming((-1, 2)), "not all counts"),
        (claiming((1,) * 40), "more than 32 axes"),
        (claiming((1,))[:30], "holds 30 bytes, but its header needs 65"),
        (b"\x93NUMPY\x04\x00" + bytes(9), r"format 4\.0"),
        (with_header("{'descr': '<f4', 'shape': ()}"), "not a dict of"),
        (zipped(), r"\.npz archive"),
        (b"<html>", r"not a \.npy file"),
        (b"", "is empty"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name_and_cause(tmp_path, content, message):
    paths = saved(tmp_path, np.zeros((1, 1), "f4"), content)
    with pytest.raises(OperatorError, match=rf"readers\.numpy: .*/1\.npy: .*{message}"):
        read(paths)
    with pytest.raises(OperatorError, match=rf"decoders\.numpy: .*/1\.npy: .*{message}"):
        dynamic.decoders.numpy(dynamic.io.file.read(dynamic.batch(paths)))


def test_a_batch_has_one_dtype_unless_one_is_given():
    contents = [npy_bytes(np.array([1.5, 300])), npy_bytes(np.array([-7], ">i2"))]
    with pytest.raises(OperatorError, match=r"sample 1: .*int16, but others .* float64.*'dtype'"):
        decode(contents)
    assert_same(decode(contents, dtype=types.UINT8), [np.array([2, 255], "u1"), np.array([0], "u1")])
    with pytest.raises(OperatorError, match=r"sample 2: .*0 dimensions, but others .* 1"):
        decode([*contents, npy_bytes(3.0)], dtype=types.FLOAT)


@pytest.mark.parametrize("dtype", [None, "BOOL", "UINT8", "INT16", "INT64", "FLOAT16", "FLOAT", "FLOAT64"])
@pytest.mark.parametrize("stored", ["uint8", "int32", "float32"])
def test_decoded_arrays_equal_dalis(tmp_path, stored, dtype):
    rng = np.random.default_rng(0)
    # DALI's decoder needs a CUDA driver for Fortran order.
    arrays = [random_array(rng, rng.integers(1, 30, 3), stored) for _ in range(3)]
    paths = saved(tmp_path, *[array // 2**16 if stored == "int32" else array for array in arrays])

    def graph(fn, types):
        return fn.decoders.numpy(fn.readers.file(files=paths)[0], dtype=dtype and getattr(types, dtype))

    (ours,) = first_batch(lambda: graph(fn, types), 3)
    for array, (expected,) in zip(ours.samples, dali_rows(graph, 3), strict=True):
        # DALI rounds float16 ties away from zero, and opdex to even.
        np.testing.assert_allclose(array, expected, rtol=2**-10 if dtype == "FLOAT16" else 0, strict=True)


def random_region(rng):
    axes = rng.permutation(3)[: rng.integers(1, 4)].tolist()
    count = len(axes)
    starts = {"roi_start": rng.integers(-3, 4, count), "rel_roi_start": rng.uniform(-0.2, 0.2, count)}
    ends = {
        "roi_end": rng.integers(8, 45, count),
        "rel_roi_end": rng.uniform(0.5, 1.2, count),
        "roi_shape": rng.integers(1, 45, count),
        "rel_roi_shape": rng.uniform(0.3, 1.1, count),
    }
    chosen = {rng.choice([*starts, ""]), rng.choice([*ends, ""])}
    region = {name: values.tolist() for name, values in (starts | ends).items() if name in chosen}
    policy = {"out_of_bounds_policy": str(rng.choice(["pad", "trim_to_shape"])), "fill_value": 7.0}
    return region | policy | {"roi_axes": axes}


@pytest.mark.parametrize("seed", range(40))
def test_regions_equal_dalis(tmp_path, seed):
    rng = np.random.default_rng(seed)
    dtype = rng.choice(["uint8", "int16", "float64"])
    paths = saved(tmp_path, *[random_array(rng, rng.integers(8, 40, 3), dtype).copy(order) for order in "CFCF"])
    region = random_region(rng)
    theirs = dali_rows(lambda fn, types: fn.readers.numpy(files=paths, **region), 4)
    assert_same(read(paths, **region), [row[0] for row in theirs])


@given(st.data(), st.sampled_from(["<u1", ">i4", ">c8"]), st.sampled_from("CF"))
def test_a_padded_region_equals_a_slice_of_the_padded_array(tmp_path_factory, data, dtype, order):
    shape = data.draw(st.sampled_from([(9000,), (5, 9000), (9000, 3), (4, 5, 3000), (3, 0, 2), (6, 70, 70)]))
    array = random_array(np.random.default_rng(0), shape, dtype[1:])
    start, end = zip(*(sorted(data.draw(st.tuples(*[st.integers(-2, size + 2)] * 2))) for size in shape), strict=True)
    paths = saved(tmp_path_factory.mktemp("region"), array.astype(dtype, order))
    expected = np.pad(array, 2, constant_values=9)[tuple(slice(a + 2, b + 2) for a, b in zip(start, end, strict=True))]
    assert_same(read(paths, roi_start=start, roi_end=end, out_of_bounds_policy="pad", fill_value=9), [expected])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(400_001,), (3, 130_001), (130_001, 3), (700, 577), (40, 65, 129)])
def test_arrays_that_are_converted_in_slabs_have_no_seams(tmp_path, shape, order):
    array = random_array(np.random.default_rng(0), shape, "int32")
    paths = saved(tmp_path, array.astype(">i4", order))
    assert_same(read(paths), [array])
    assert_same(read(paths, roi_start=[1] * len(shape)), [array[(slice(1, None),) * len(shape)]])


@pytest.mark.parametrize("fortran", [False, True])
def test_only_the_region_is_read(tmp_path, fortran):
    # A terabyte of holes: reading all of it would not fit in memory.
    header = with_header(f"{{'descr': '|u1', 'fortran_order': {fortran}, 'shape': (1000000, 1000000)}}")
    (path,) = saved(tmp_path, header + b"\x05")
    os.truncate(path, len(header) + 10**12)
    assert_same(read([path], roi_shape=[1000, 2]), [np.pad(np.uint8([[5]]), ((0, 999), (0, 1)))])


def test_a_region_may_differ_per_sample(tmp_path):
    reader = dynamic.readers.Numpy(files=saved(tmp_path, np.arange(9), np.arange(9)), roi_shape=dynamic.tensor([2]))
    assert reader(roi_start=dynamic.batch([[1], [6]])).tolist() == [[1, 2], [6, 7]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"roi_start": [0.5, 1]}, "'roi_start' must be"),
        ({"roi_end": [1, 2, 3]}, "'roi_end' has 3"),
        ({"rel_roi_shape": [1, 1, 1], "roi_axes": [0, 1]}, "'rel_roi_shape' has 3"),
        ({"roi_start": [0], "roi_axes": [2]}, "roi_axes"),
        ({"roi_start": [0, 0], "roi_axes": [1, -1]}, "roi_axes"),
        ({"roi_start": [0, 0], "rel_roi_start": [0, 0]}, "'roi_start' (and|or) 'rel_roi_start'"),
        ({"roi_end": [1, 1], "roi_shape": [1, 1]}, "'roi_end' (and|or) 'roi_shape'"),
        ({"roi_start": [2, 2], "roi_end": [1, 3]}, r"0\.npy: .*before"),
        ({"roi_end": [4, 4]}, r"0\.npy: .*out_of_bounds_policy"),
        ({"rel_roi_end": [1, float("inf")]}, "inf is out of reach"),
    ],
)
def test_a_bad_region_names_its_argument(tmp_path, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read(saved(tmp_path, np.zeros((3, 4))), **arguments)


def test_folders_and_list_files_give_dalis_order(tmp_path):
    for number, name in enumerate(["b.npy", "a/2.npy", "a/10.npy", "c/with space.npy"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, [number])
    (tmp_path / "list.txt").write_text("c/with space.npy\nb.npy\n")
    for arguments in ({"file_root": str(tmp_path)}, {"file_list": str(tmp_path / "list.txt")}):
        ours = epoch(dynamic.readers.Numpy(**arguments))
        theirs = dali_rows(lambda fn, types: fn.readers.numpy(**arguments), len(ours) + 1)  # noqa: B023
        assert_same([*ours, ours[0]], theirs)


def test_a_file_that_shrinks_while_it_is_read_is_an_error_or_whole(tmp_path):
    content = npy_bytes(np.ones(200_000, np.uint8))
    paths, done, outcomes = saved(tmp_path, content), threading.Event(), set()

    def rewrite():
        while not done.wait(0.0001):
            saved(tmp_path, content)

    reader, writer = dynamic.readers.Numpy(files=paths), threading.Thread(target=rewrite)
    writer.start()
    try:
        for _ in range(100_000):
            if len(outcomes) == 2:
                break
            try:
                assert reader(batch_size=4).as_array().all()
                outcomes.add("whole")
            except OperatorError as error:
                assert "0.npy" in str(error)
                outcomes.add("error")
    finally:
        done.set()
        writer.join()
    assert outcomes == {"whole", "error"}


def sources_of(folder, contents):
    """Return a graph function for each way to the files' bytes."""
    paths = saved(folder, *contents)
    tar = write_tar(folder / "a.tar", [(f"{key}.npy", content) for key, content in enumerate(contents)])
    return {
        "paths": lambda: fn.io.file.read(fn.external_source(lambda info: paths[info.idx_in_batch], batch=False)),
        "files": lambda: fn.readers.file(files=paths)[0],
        "tar": lambda: fn.readers.webdataset(paths=[tar], ext=["npy"]),
    }


@pytest.mark.parametrize("source", ["paths", "files", "tar"])
def test_decoding_in_a_pipeline_equals_numpy_load(tmp_path, source):
    rng = np.random.default_rng(0)
    forms = [((3, 4), "u1", "C"), ((200, 150), ">i2", "F"), ((90, 100), "f4", "C"), ((0, 2), "f8", "C")]
    contents = [npy_bytes(random_array(rng, shape, dtype[-2:]).astype(dtype, order)) for shape, dtype, order in forms]
    encoded = sources_of(tmp_path, contents)[source]
    expected = [np.load(io.BytesIO(content)).astype(np.float32) for content in contents]
    assert_same(first_batch(lambda: fn.decoders.numpy(encoded(), dtype=types.FLOAT), 4)[0].samples, expected)

    def with_bytes():
        data = encoded()
        return fn.decoders.numpy(data, dtype=types.FLOAT), data

    arrays, data = first_batch(with_bytes, 4)
    assert_same(arrays.samples, expected)
    assert [sample.tobytes() for sample in data.samples] == contents


@pytest.mark.parametrize("source", ["paths", "files", "tar"])
def test_a_fused_decoder_names_and_skips_bad_samples(tmp_path, source):
    contents = [npy_bytes(np.uint8([1])), b"junk", npy_bytes(np.int8([2])), npy_bytes(np.uint8([3]))]
    encoded = sources_of(tmp_path, contents)[source]

    def graph():
        return fn.cast(fn.decoders.numpy(encoded()), dtype=types.FLOAT)

    with pytest.raises(OperatorError, match=r"decoders\.numpy: .*(/1\.npy|a\.tar:1): it is not a \.npy file"):
        first_batch(graph, 4)
    (arrays,) = first_batch(graph, 4, on_error="skip")
    assert arrays.tolist() == [[1.0], [3.0]]
    assert arrays.sources[1].endswith(("/3.npy", "a.tar:3"))


@pytest.mark.parametrize("dtype", ["float16", "uint8", "bool", "float64"])
def test_a_fused_cast_changes_nothing(tmp_path, dtype):
    rng = np.random.default_rng(0)
    paths = saved(tmp_path, *[random_array(rng, (70, 90), "int32").copy(order) for order in "CF"])
    region = {"roi_start": [-1, 3], "out_of_bounds_policy": "pad", "fill_value": 0.4}
    (fused,) = first_batch(lambda: fn.cast(fn.readers.numpy(files=paths, name="r", **region), dtype=dtype), 2)
    assert_same(fused.samples, dynamic.cast(dynamic.batch(read(paths, **region)), dtype=dtype).samples)


@pytest.mark.parametrize("odd", [np.zeros(3, np.int64), np.zeros((3, 1), np.float32)])
@pytest.mark.parametrize("place", [0, 5])
def test_the_odd_array_of_a_batch_is_the_one_that_fails(tmp_path, odd, place):
    arrays = [npy_bytes(odd if number == place else np.zeros(3, np.float32)) for number in range(8)]
    with pytest.raises(OperatorError) as caught:
        dynamic.readers.Numpy(files=saved(tmp_path, *arrays))(batch_size=8)
    assert list(caught.value.failures) == [place]


@pytest.mark.parametrize("length", [3, 30_000])
def test_arrays_that_were_saved_into_one_file_are_refused_but_padding_is_not(tmp_path, length):
    one = npy_bytes(np.ones(length))
    joined, padded = saved(tmp_path, one * 2, one + bytes(100))
    assert dynamic.readers.Numpy(files=[padded])().shape == (length,)
    with pytest.raises(OperatorError, match=r"0\.npy: it holds several arrays"):
        dynamic.readers.Numpy(files=[joined])()


def random_step(rng, data, dtype):
    """Return a crop, flip, transposition, cast or pointwise step on arrays of three axes that are 20 or longer."""
    policy = {"out_of_bounds_policy": "pad", "fill_values": 3.0}
    steps = [
        lambda: fn.slice(data, rel_start=rng.uniform(0, 0.3, 3).tolist(), rel_shape=[0.7, 0.6, 0.7], axes=[0, 1, 2]),
        lambda: fn.slice(data, start=rng.integers(-4, 9, 2).tolist(), shape=[25, 22], axes=[0, 2], **policy),
        lambda: fn.flip(data, horizontal=int(rng.integers(2)), vertical=fn.random.coin_flip(seed=1)),
        lambda: fn.transpose(data, perm=rng.permutation(3).tolist(), transpose_layout=False),
        lambda: fn.cast(data, dtype=dtype),
        lambda: data * 2 - 1,
        lambda: data[1:, ::-1, :-2],
    ]
    return rng.choice(steps)()


@pytest.mark.parametrize("source", ["arrays", "region", "decoded", "converted"])
def test_steps_that_are_fused_with_reading_change_nothing(tmp_path, source):
    rng = np.random.default_rng(0)
    forms = [((20, 21, 22), "<i2", "C"), ((90, 70, 60), ">i2", "F"), ((24, 30, 700), "<i2", "C")]
    paths = saved(tmp_path, *[rng.integers(-300, 300, shape).astype(dtype, order) for shape, dtype, order in forms])
    first = {
        "arrays": lambda: fn.readers.numpy(files=paths),
        "region": lambda: fn.readers.numpy(files=paths, roi_start=[1, 0, 2]),
        "decoded": lambda: fn.decoders.numpy(fn.readers.file(files=paths)[0]),
        "converted": lambda: fn.decoders.numpy(fn.readers.file(files=paths)[0], dtype=types.INT8),
    }[source]

    def graph(seed, is_fused):
        rng, values = np.random.default_rng(seed), [first()]
        for _ in range(rng.integers(1, 5)):
            values.append(random_step(rng, values[-1], rng.choice(["float32", "uint8", "int32"])))
        # A value that is an output too is computed whole.
        return tuple(values[-1:] if is_fused else values)

    for seed in range(25):
        fused, apart = (first_batch(functools.partial(graph, seed, one), 3, seed=1)[-1] for one in (True, False))
        assert_same(fused.samples, apart.samples)


@pytest.mark.parametrize("decodes", [False, True])
def test_steps_after_a_reader_read_only_what_they_need(tmp_path, decodes):
    # A terabyte of holes: reading all of it would not fit in memory.
    header = with_header("{'descr': '|u1', 'fortran_order': False, 'shape': (1000000, 1000000)}")
    (path,) = saved(tmp_path, header + b"\x05")
    os.truncate(path, len(header) + 10**12)

    def graph():
        array = fn.decoders.numpy(fn.io.file.read(path)) if decodes else fn.readers.numpy(files=[path])
        scaled = fn.transpose(fn.cast(array, dtype=types.FLOAT) * 2, perm=[1, 0])
        return fn.flip(fn.slice(scaled, start=[0, 0], shape=[1, 3], axes=[0, 1]), horizontal=1)

    assert first_batch(graph, 1)[0].tolist() == [[[0, 0, 10]]]


def test_kept_plans_read_each_batch_from_its_own_files(tmp_path):
    paths = saved(tmp_path, *[np.full((80, 80), number, "i4", "CF"[number % 3 % 2]) for number in range(6)])
    pipe = pipeline_def(lambda: fn.transpose(fn.readers.numpy(files=paths), perm=[1, 0]) + 1)(batch_size=2)
    assert [pipe.run()[0].as_array().mean(axis=(1, 2)).tolist() for _ in range(3)] == [[1, 2], [3, 4], [5, 6]]


def test_skipping_after_a_reader_keeps_the_other_arrays(tmp_path):
    paths = saved(tmp_path, np.arange(9000), b"junk", np.arange(2), np.arange(9000) + 1)
    pipe = pipeline_def(lambda: fn.slice(fn.readers.numpy(files=paths), start=[5], shape=[2], axes=[0]))(
        batch_size=4, on_error="skip"
    )
    (arrays,) = pipe.run()
    assert (arrays.tolist(), arrays.sources) == ([[5, 6], [6, 7]], paths[::3])
    assert [(one.source, one.operator) for one in pipe.skipped] == [(paths[1], "readers.numpy"), (paths[2], "slice")]
