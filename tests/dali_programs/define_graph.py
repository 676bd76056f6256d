"""The older style: operators as objects under their former names, in a subclass."""

import nvidia.dali.ops as ops
import nvidia.dali.types as types
from nvidia.dali.pipeline import Pipeline
from nvidia.dali.plugin.pytorch import DALIClassificationIterator


class Validation(Pipeline):
    def __init__(self, batch_size, num_threads, device_id):
        super().__init__(batch_size, num_threads, device_id, seed=12, exec_pipelined=True)
        self.input = ops.FileReader(file_root="images", shard_id=0, num_shards=1, initial_fill=21)
        self.decode = ops.ImageDecoder(device="cpu", output_type=types.RGB)
        self.resize = ops.Resize(device="cpu", resize_shorter=72, image_type=types.RGB)
        self.coin = ops.CoinFlip(probability=1.0)
        self.normalize = ops.CropMirrorNormalize(
            device="cpu",
            output_dtype=types.FLOAT,
            output_layout=types.NCHW,
            crop=(64, 64),
            image_type=types.RGB,
            mean=[128.0] * 3,
            std=[64.0] * 3,
        )

    def define_graph(self):
        self.files, self.labels = self.input(name="Reader")
        images = self.resize(self.decode(self.files))
        return [self.normalize(images, mirror=self.coin()), self.labels]


def main():
    pipe = Validation(batch_size=4, num_threads=2, device_id=None)
    pipe.build()
    loader = DALIClassificationIterator(pipe, reader_name="Reader")
    for _ in range(2):
        for step in loader:
            yield step[0]["data"].numpy(), step[0]["label"].numpy()
        loader.reset()
