"""Video: clips from a callback, each cut, turned and faded frame by frame. DALI's video readers need a GPU."""

import numpy as np
from nvidia.dali import fn, pipeline_def, types

ROWS, COLUMNS = np.mgrid[:48, :64]


def clip(sample_info):
    if sample_info.iteration >= 2:
        raise StopIteration
    phases = sample_info.idx_in_epoch + np.arange(12).reshape(4, 1, 1, 3)
    frames = 128 + 100 * np.sin((ROWS / 9 + COLUMNS / 13)[..., None] + phases)
    return frames.astype(np.uint8), np.int32([sample_info.idx_in_epoch])


@pipeline_def(batch_size=2, num_threads=2, device_id=None, py_num_workers=2, py_start_method="spawn")
def clips():
    frames, label = fn.external_source(
        source=clip, num_outputs=2, batch=False, layout=["FHWC", ""], dtype=[types.UINT8, types.INT32]
    )
    frames = fn.crop(fn.resize(frames[1:3], resize_shorter=40), crop=(32, 32), crop_pos_x=0.25)
    frames = fn.color_twist(frames, brightness=fn.per_frame(types.Constant(np.float32([1, 0.5]))))
    frames = fn.gaussian_blur(fn.rotate(fn.flip(frames, vertical=1), angle=90), sigma=1)
    return fn.crop_mirror_normalize(frames, std=[64.0], output_layout="CFHW"), label


def main():
    pipe = clips()
    pipe.start_py_workers()
    pipe.build()
    for _ in range(2):
        try:
            while True:
                frames, label = pipe.run()
                yield frames.as_array(), frames.layout(), label.as_array()
        except StopIteration:
            pipe.reset()
