"""Dynamic mode: a reader's epoch, operators on batches, and the way to torch."""

import numpy as np
import nvidia.dali.experimental.dynamic as ndd
from nvidia.dali import types


def main():
    ndd.set_num_threads(2)
    reader, rng = ndd.readers.File(file_root="images"), ndd.random.RNG(seed=3)
    for files, labels in reader.next_epoch(batch_size=6):
        images = ndd.decoders.image(files, device="cpu")
        small = ndd.resize(images, resize_shorter=24, interp_type=types.INTERP_LINEAR)
        angles = ndd.random.uniform(range=(-10, 10), batch_size=images.batch_size, rng=rng)
        turned = ndd.rotate(small, angle=angles, keep_size=True, fill_value=0)
        yield turned.shape, turned.layout, turned.ndim
        scaled = ndd.cast(small.to_device("cpu"), dtype=ndd.float32) / 64 - 2
        yield scaled.torch(pad=True).numpy(), labels.torch().numpy()
        yield np.asarray(ndd.as_tensor(scaled.slice[4:12, -8:, 0]).cpu())
        yield np.asarray(ndd.as_tensor(scaled, pad=True).evaluate()).shape
        first = scaled.tensors[0]
        yield first.shape, first.nbytes, np.asarray(ndd.flip(first)[2:4, :, 1])
    ragged = ndd.batch([[1, 2, 3], [4]], dtype=ndd.int16) * ndd.tensor(2, dtype=ndd.int16)
    yield [np.asarray(sample) for sample in ragged]
    ndd.set_num_threads(None)
