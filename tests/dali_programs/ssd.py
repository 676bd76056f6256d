"""Detection: crop an image with its boxes, change its colors, and mirror both."""

import nvidia.dali as dali
import nvidia.dali.fn as fn


def main():
    pipe = dali.pipeline.Pipeline(batch_size=3, num_threads=2, device_id=None, seed=7)
    with pipe:
        files, boxes, labels, ids = fn.readers.coco(
            file_root="shapes",
            annotations_file="shapes/annotations.json",
            skip_empty=True,
            ratio=True,
            ltrb=True,
            image_ids=True,
            name="Reader",
        )
        images = fn.decoders.image(files)
        anchor, shape, kept, kept_labels = fn.random_bbox_crop(
            boxes,
            labels,
            aspect_ratio=[0.5, 2.0],
            thresholds=[0, 0.1, 0.3, 0.5],
            scaling=[0.3, 1.0],
            bbox_layout="xyXY",
            allow_no_crop=True,
            num_attempts=50,
        )
        crops = fn.resize(
            fn.slice(images, anchor, shape), resize_x=75, resize_y=75, min_filter=dali.types.INTERP_LINEAR
        )
        crops = fn.color_twist(crops, brightness=fn.random.uniform(range=[0.9, 1.1]), hue=fn.random.uniform())
        mirror = fn.cast(ids[0] % 2, dtype=dali.types.INT32)
        mirrored = fn.crop_mirror_normalize(images, mirror=mirror, std=255.0, pad_output=True, dtype=dali.types.FLOAT16)
        boxes = fn.pad(fn.bb_flip(boxes, ltrb=True, horizontal=mirror), axes=(0,), fill_value=-1)
        pipe.set_outputs(mirrored, boxes, fn.pad(labels), crops, kept, kept_labels)
    pipe.build()
    yield pipe.epoch_size("Reader")
    mirrored, boxes, labels, crops, kept, kept_labels = pipe.run()
    yield from (mirrored.as_array(), boxes.as_array(), labels.as_array())
    yield crops.shape(), crops.layout()
    yield [len(kept.at(i)) == len(kept_labels.at(i)) > 0 for i in range(len(kept))]
