"""Data from Python: fed in iter_setup, and fed by name."""

from pathlib import Path

import numpy as np
from nvidia.dali import Pipeline, fn, ops, pipeline_def
from nvidia.dali.plugin.pytorch import DALIGenericIterator

FILES = [np.fromfile(path, np.uint8) for path in sorted(Path("images").glob("*/*.jpg"))]


class Fed(Pipeline):
    def __init__(self):
        super().__init__(batch_size=4, num_threads=2, device_id=None)
        self.source = ops.ExternalSource()
        self.starts = iter(range(0, len(FILES), 4))

    def define_graph(self):
        self.files = self.source()
        return ops.PeekImageShape()(self.files)

    def iter_setup(self):
        start = next(self.starts, None)
        if start is None:
            self.starts = iter(range(0, len(FILES), 4))
            raise StopIteration
        self.feed_input(self.files, FILES[start : start + 4])


@pipeline_def(batch_size=2, num_threads=1, device_id=None, prefetch_queue_depth=1)
def scaled():
    return fn.external_source(name="values") * fn.external_source(name="factor")


def main():
    loader = DALIGenericIterator(Fed(), ["shape"], auto_reset=True)
    for _ in range(2):
        yield [step[0]["shape"].tolist() for step in loader]
    pipe = scaled()
    pipe.build()
    for values in np.arange(12, dtype=np.float32).reshape(2, 2, 3):
        pipe.feed_input("values", values)
        pipe.feed_input("factor", np.float32([[2], [3]]))
        yield pipe.run()[0].as_array()
