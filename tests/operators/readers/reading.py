"""Reading whole data sets in tests, with opdex and with DALI."""

import numpy as np

from opdex import pipeline_def
from tests.support import require


def epoch(reader, batch_size=3):
    """Return a tuple of arrays for each sample of a dynamic reader's next epoch."""
    batches = reader.next_epoch(batch_size)
    return [row for outputs in batches for row in zip(*(batch.samples for batch in outputs), strict=True)]


def contents(reader):
    """Return a tuple of bytes for each sample."""
    return [tuple(array.tobytes() for array in row) for row in epoch(reader)]


def first_batch(graph, batch_size, **options):
    return pipeline_def(graph)(batch_size=batch_size, num_threads=2, **options).run()


def dali_rows(graph, count):
    """Return a tuple of arrays for each of the first samples of `graph(fn, types)` in DALI."""
    dali = require("nvidia.dali")
    pipe = dali.Pipeline(batch_size=count, num_threads=1, device_id=None, prefetch_queue_depth=1)
    with pipe:
        outputs = graph(dali.fn, dali.types)
        pipe.set_outputs(*(outputs if isinstance(outputs, list | tuple) else [outputs]))
    batches = pipe.run()
    return [tuple(np.array(batch[place]) for batch in batches) for place in range(count)]


def assert_same(actual, expected):
    """Compare nested lists of arrays, with their shapes and dtypes."""
    if isinstance(expected, list | tuple):
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def write_files(folder, *names):
    """Give each file its own name as its contents."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(name.encode(errors="surrogateescape"))
