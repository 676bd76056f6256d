"""Running a graph with and without its caches."""

import functools

from opdex import fn, pipeline_def

SAMPLES, BATCH_SIZE = 12, 4
STEPS = SAMPLES // BATCH_SIZE


def read(**arguments):
    return fn.readers.file(file_root="photos", **arguments)


def small(files, side=16):
    return fn.resize(fn.decoders.image(files), resize_shorter=side)


def usual(cache, side=16, **arguments):
    files, labels = read(**arguments)
    return cache(small(files, side)), labels


def built(graph, settings=(), **arguments):
    """`graph` takes the function to cache with. Nothing runs ahead, unless the settings say so."""
    return _built(graph, functools.partial(fn.cache, **arguments), settings)


def uncached(graph, settings=()):
    return _built(graph, lambda value, **_: value, settings)


def _built(graph, cache, settings):
    settings = {"batch_size": BATCH_SIZE, "num_threads": 2, "seed": 1, "exec_async": False, **dict(settings)}
    pipeline = pipeline_def(graph, enable_conditionals=True, **settings)(cache)
    pipeline.build()
    return pipeline


def seen(batch):
    """Return all that a consumer can see of a batch."""
    samples = [(sample.shape, sample.tobytes()) for sample in batch.samples]
    return batch.dtype, batch.layout, samples, batch.sources, batch.indices.tolist(), batch.is_padding.tolist()


def steps(pipeline, count=STEPS):
    return [list(map(seen, pipeline.run())) for _ in range(count)]
