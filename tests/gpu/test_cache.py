"""A cache of a value on the GPU."""

import numpy as np

from opdex import fn, pipeline_def


@pipeline_def(batch_size=4, seed=1)
def doubled(cache):
    rows = [np.arange(3 + number, dtype=np.float32) for number in range(6)]
    return cache(fn.readers.dataset(dataset=rows, random_shuffle=True).gpu() * 2)


def test_kept_and_computed_samples_come_back_on_the_gpu():
    plain, cached = doubled(lambda value: value), doubled(lambda value: fn.cache(value, key="1", max_bytes=800))
    for _ in range(6):
        (expected,), (found,) = plain.run(), cached.run()
        assert found.device == "gpu"
        assert found.cpu().tolist() == expected.cpu().tolist()
