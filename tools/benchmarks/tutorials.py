"""The manual's training recipes, at a realistic size and beside DALI."""

import importlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from tools.cases.data import label_map, ssd_anchors

from .harness import Contest, benchmark
from .images import MEAN, STD, jpegs, normalized, write_jpegs
from .media import SPEECH, contest, write_sounds
from .pipelines import beside_dali


def mixed(library: Any, files: Any, label: Any) -> Any:
    fn, types, size = library.fn, library.types, 224
    image = fn.flip(fn.resize(fn.decoders.image_random_crop(files), size=[size] * 2), horizontal=fn.random.coin_flip())
    image = importlib.import_module(f"{library.__name__}.auto_aug.rand_augment").rand_augment(image, n=2, m=9)
    target, partner = fn.one_hot(label, num_classes=1000), fn.batch_permutation()
    other = fn.permute_batch(image, indices=partner)
    if fn.random.coin_flip():
        share = fn.random.beta(alpha=0.8, beta=0.8)
        image = fn.cast((1 - share) * image + share * other, dtype=types.UINT8)
    else:
        side = fn.cast(size * library.math.sqrt(fn.random.uniform(range=[0, 1])), dtype=types.INT32)
        corner = fn.cast(fn.random.uniform(range=[0, 1], shape=[2]) * (size - side), dtype=types.INT32)
        corners = fn.stack(np.zeros(2, np.int32), corner)
        shapes = fn.stack(np.full(2, size, np.int32), fn.stack(side, side))
        image = fn.multi_paste(image, other, in_anchors=corners, out_anchors=corners, shapes=shapes)
        share = (side / size) ** 2
    return normalized(library, image), (1 - share) * target + share * fn.permute_batch(target, indices=partner)


def view(library: Any, image: Any) -> Any:
    fn = library.fn
    image = fn.random_resized_crop(image, size=224, random_area=[0.2, 1])
    if fn.random.coin_flip(probability=0.8):
        factors = {name: fn.random.uniform(range=[0.6, 1.4]) for name in ("brightness", "contrast", "saturation")}
        image = fn.color_twist(image, hue=fn.random.uniform(range=[-36, 36]), **factors)
    if fn.random.coin_flip(probability=0.2):
        image = fn.saturation(image, saturation=0)
    if fn.random.coin_flip():
        image = fn.gaussian_blur(image, sigma=fn.random.uniform(range=[0.1, 2]))
    return normalized(library, image, mirror=fn.random.coin_flip())


@benchmark("ImageNet training, with RandAugment, MixUp and CutMix", target=3)
def mixing(folder: Path) -> Iterator[Contest]:
    root = write_jpegs(folder)

    def graph(library: Any) -> Any:
        return mixed(library, *library.fn.readers.file(file_root=root, random_shuffle=True))

    yield beside_dali(graph, enable_conditionals=True)


@benchmark("Self-supervised training, with two views", target=3)
def two_views(folder: Path) -> Iterator[Contest]:
    root = write_jpegs(folder)

    def graph(library: Any) -> Any:
        image = library.fn.decoders.image(library.fn.readers.file(file_root=root, random_shuffle=True)[0])
        return view(library, image), view(library, image)

    yield beside_dali(graph, enable_conditionals=True)


@benchmark("SSD training, with box encoding", target=3)
def detection(folder: Path) -> Iterator[Contest]:
    rng, images, objects = np.random.default_rng(0), [], []
    for number, content in enumerate(jpegs()):
        (path := folder / f"{number}.jpg").write_bytes(content)
        with Image.open(path) as image:
            width, height = size = ImageOps.exif_transpose(image).size
        images.append({"id": number, "file_name": f"{number}.jpg", "width": width, "height": height})
        for box in (rng.uniform(0.05, 0.5, (7, 2, 2)) * size).reshape(-1, 4).tolist():
            objects.append({"image_id": number, "category_id": int(rng.integers(80)), "bbox": box})
    document = {"images": images, "annotations": objects, "categories": [{"id": key} for key in range(80)]}
    (annotations := folder / "all.json").write_text(json.dumps(document))

    def graph(fn: Any) -> Any:
        files, boxes, labels = fn.readers.coco(
            file_root=str(folder), annotations_file=str(annotations), ratio=True, ltrb=True, random_shuffle=True
        )
        anchor, shape, boxes, labels = fn.random_bbox_crop(
            boxes, labels, scaling=[0.3, 1.0], aspect_ratio=[0.5, 2.0], thresholds=[0, 0.1, 0.3, 0.5, 0.7, 0.9]
        )
        pixels = fn.resize(fn.decoders.image_slice(files, anchor, shape), size=[300, 300])
        pixels = fn.hsv(pixels, hue=fn.random.uniform(range=[-18, 18]), saturation=fn.random.uniform(range=[0.5, 1.5]))
        mirror = fn.random.coin_flip()
        targets = fn.box_encoder(fn.bb_flip(boxes, horizontal=mirror, ltrb=True), labels, anchors=ssd_anchors())
        return fn.crop_mirror_normalize(pixels, mirror=mirror, mean=MEAN, std=STD), *targets

    yield contest(graph)


@benchmark("3D segmentation, with foreground crops", target=3)
def segmentation(folder: Path) -> Iterator[Contest]:
    rng, size = np.random.default_rng(0), [1, 64, 64, 64]
    for number in range(8):
        np.save(folder / f"{number}_mask.npy", mask := label_map(rng, (128, 128, 128))[None])
        np.save(folder / f"{number}_image.npy", mask + rng.standard_normal(mask.shape, np.float32))

    def graph(library: Any) -> Any:
        fn = library.fn
        both = [fn.readers.numpy(file_root=str(folder), file_filter=f"*_{kind}.npy") for kind in ("image", "mask")]
        start, end = fn.segmentation.random_object_bbox(
            both[1], foreground_prob=0.4, format="start_end", cache_objects=True
        )
        corner = fn.roi_random_crop(both[1], crop_shape=size, roi_start=start, roi_end=end)
        corner, mirror = fn.cast(corner, dtype=library.types.INT32), fn.random.coin_flip()
        crops = (fn.slice(each, start=corner, shape=size, axes=[0, 1, 2, 3]) for each in both)
        image, mask = (fn.flip(fn.reshape(each, layout="CDHW"), horizontal=mirror) for each in crops)
        return fn.noise.gaussian(image, stddev=0.1) * fn.random.uniform(range=[0.9, 1.1]), mask

    yield beside_dali(graph, 4)


@benchmark("Speech training, with SpecAugment", target=3)
def speech(folder: Path) -> Iterator[Contest]:
    sounds = write_sounds(folder, 16000, (5, 15))

    def graph(fn: Any) -> Any:
        audio, _ = fn.decoders.audio(fn.readers.file(file_root=sounds)[0], downmix=True)
        audio = fn.audio_resample(audio, scale=fn.random.uniform(range=[0.9, 1.1]))
        start, length = fn.nonsilent_region(audio, cutoff_db=-40, window_length=512)
        audio = fn.preemphasis_filter(fn.slice(audio, start, length, axes=[0]))
        mel = fn.mel_filter_bank(fn.spectrogram(audio, **SPEECH), sample_rate=16000, nfilter=80)
        mel = fn.normalize(fn.to_decibels(mel, cutoff_db=-80), axes=[1], epsilon=1e-5)
        for axis, longest in (("f", 0.25), ("t", 0.1)):
            starts, lengths = (fn.random.uniform(range=[0, most], shape=[2]) for most in (1 - longest, longest))
            mel = fn.erase(mel, anchor=starts, shape=lengths, axis_names=axis, normalized=True)
        return fn.pad(mel, axes=[1])

    yield contest(graph)
