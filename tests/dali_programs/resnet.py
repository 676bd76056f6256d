"""Image classification: sharded loaders for training and validation."""

import nvidia.dali.fn as fn
import nvidia.dali.types as types
from nvidia.dali.pipeline import pipeline_def
from nvidia.dali.plugin.pytorch import DALIClassificationIterator, LastBatchPolicy


@pipeline_def(exec_dynamic=True, enable_conditionals=True)
def imagenet(folder, crop, shard_id, num_shards, is_training):
    files, labels = fn.readers.file(
        file_root=folder,
        shard_id=shard_id,
        num_shards=num_shards,
        random_shuffle=is_training,
        pad_last_batch=True,
        name="Reader",
    )
    if is_training:
        images = fn.decoders.image_random_crop(
            files,
            device="cpu",
            output_type=types.RGB,
            device_memory_padding=0,
            host_memory_padding=0,
            preallocate_width_hint=0,
            preallocate_height_hint=0,
            random_aspect_ratio=[0.8, 1.25],
            random_area=[0.1, 1.0],
            num_attempts=100,
        )
        images = fn.resize(images, resize_x=crop, resize_y=crop, interp_type=types.INTERP_TRIANGULAR)
        mirror = fn.random.coin_flip(probability=0.5)
    else:
        images = fn.decoders.image(files, output_type=types.RGB)
        images = fn.resize(images, size=crop + 8, mode="not_smaller", interp_type=types.INTERP_TRIANGULAR)
        mirror = False
    mean, std = [255 * each for each in (0.485, 0.456, 0.406)], [255 * each for each in (0.229, 0.224, 0.225)]
    images = fn.crop_mirror_normalize(
        images, dtype=types.FLOAT, output_layout="CHW", crop=(crop, crop), mean=mean, std=std, mirror=mirror
    )
    return images, fn.cast(labels, dtype=types.INT64)


def loader(is_training, shard_id, num_shards):
    pipe = imagenet("images", 64, shard_id, num_shards, is_training, batch_size=4, num_threads=2, device_id=None)
    pipe.build()
    return DALIClassificationIterator(
        pipe, reader_name="Reader", last_batch_policy=LastBatchPolicy.PARTIAL, auto_reset=True
    )


def main():
    training, validation = loader(True, 0, 1), loader(False, 1, 2)
    for _ in range(2):
        yield len(training), training._size, training.batch_size
        yield [(tuple(step[0]["data"].shape), str(step[0]["data"].dtype)) for step in training]
        for step in validation:
            yield step[0]["data"].numpy()
            yield step[0]["label"].squeeze(-1).numpy()
