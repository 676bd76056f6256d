"""Arrays from files: a region of each, arithmetic, and a pipeline that is driven step by step."""

import numpy as np
from nvidia.dali import Pipeline, fn, newaxis, types


def main():
    pipe = Pipeline(4, 2, None, prefetch_queue_depth={"cpu_size": 2, "gpu_size": 2}, exec_dynamic=False)
    with pipe:
        data = fn.readers.numpy(file_root="arrays", file_filter="*.npy", roi_start=[1], roi_shape=[2], roi_axes=[1])
        scaled = (fn.cast(data, dtype=types.FLOAT) - types.Constant(np.float32([1, 2]))) / 2
        pairs = fn.stack(scaled, -scaled, axis=2)
        planes = fn.transpose(fn.reshape(pairs, layout="HWC"), perm=[2, 0, 1])
        pipe.set_outputs(planes, data[:, newaxis, 0] > 300, fn.one_hot(data[0, 0] // 100, num_classes=10))
    pipe.build()
    for _ in range(3):
        pipe.schedule_run()
        outputs = pipe.share_outputs()
        yield from (np.array(output.as_tensor()) for output in outputs)
        yield outputs[0].layout(), outputs[0][0].shape(), np.dtype(types.to_numpy_type(outputs[0].dtype)).name
        pipe.release_outputs()
    yield pipe.num_outputs, list(pipe.epoch_size().values())
