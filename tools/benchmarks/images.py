"""The ImageNet recipes and each image operator beside DALI on the CPU, and beside torchvision on the GPU."""

import functools
import importlib
import io
import os
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import opdex
from opdex import dynamic
from tools.cases.data import SIZES, photo

from .harness import BATCH_SIZE, Contest, Work, benchmark
from .pipelines import beside_dali

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
FILES = 512
GPU_BATCH_SIZE = 256
GPU_THREADS = 8

Graph = Callable[[Any, Any], Any]
"""Builds outputs from a library, which is opdex or DALI, and a source."""


@functools.cache
def jpegs(are_large: bool = False) -> list[bytes]:
    """Return JPEG files from the folder that OPDEX_PHOTOS names, or else synthetic ones."""
    if not (folder := os.environ.get("OPDEX_PHOTOS")):
        return synthetic_jpegs([(4032, 3024), (3024, 4032)] if are_large else (SIZES * 64)[:64])
    paths = sorted(path for path in Path(folder).rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        raise SystemExit(f"OPDEX_PHOTOS names {folder}, which holds no .jpg or .jpeg file.")
    return [path.read_bytes() for path in random.Random(0).sample(paths, min(len(paths), FILES))]


def synthetic_jpegs(sizes: list[tuple[int, int]]) -> list[bytes]:
    """Return files of three qualities, a third of them with color at full resolution."""
    rng, files = np.random.default_rng(0), []
    for number, size in enumerate(sizes):
        file = io.BytesIO()
        options = {"quality": (75, 90, 90, 95)[number % 4], "subsampling": "4:2:0" if number % 3 else "4:4:4"}
        Image.fromarray(photo(rng, *size)).save(file, "JPEG", **options)
        files.append(file.getvalue())
    return files


def write_jpegs(folder: Path, are_large: bool = False) -> str:
    (folder / "class").mkdir()
    for number, content in enumerate((jpegs(are_large) * 8)[:FILES]):
        (folder / "class" / f"{number}.jpg").write_bytes(content)
    return str(folder)


def normalized(library: Any, images: Any, **options: Any) -> Any:
    return library.fn.crop_mirror_normalize(images, crop=[224, 224], mean=MEAN, std=STD, **options)


def train_in_decoder(library: Any, files: Any) -> Any:
    images = library.fn.resize(library.fn.decoders.image_random_crop(files), resize_x=224, resize_y=224)
    return normalized(library, images, mirror=library.fn.random.coin_flip())


def train_after_decoder(library: Any, files: Any, **decoding: Any) -> Any:
    images = library.fn.random_resized_crop(library.fn.decoders.image(files, **decoding), size=224)
    return normalized(library, images, mirror=library.fn.random.coin_flip())


def train_with_rand_augment(library: Any, files: Any) -> Any:
    images = library.fn.resize(library.fn.decoders.image_random_crop(files), resize_x=224, resize_y=224)
    scheme = importlib.import_module(f"{library.__name__}.auto_aug.rand_augment")
    return normalized(library, scheme.rand_augment(images, n=2, m=9), mirror=library.fn.random.coin_flip())


def validate(library: Any, files: Any, **decoding: Any) -> Any:
    return normalized(library, library.fn.resize(library.fn.decoders.image(files, **decoding), resize_shorter=256))


def from_files(name: str, graph: Graph, target: float = 1, **options: Any) -> None:
    @benchmark(name, target=target)
    def prepare(folder: Path) -> Iterator[Contest]:
        root = write_jpegs(folder)

        def build(library: Any) -> Any:
            files, labels = library.fn.readers.file(file_root=root, random_shuffle=True)
            return graph(library, files), labels

        yield beside_dali(build, **options)


def from_large_files(name: str, graph: Callable[..., Any]) -> None:
    @benchmark(f"Large photos, {name}, with shrink_for_resize", target=4)
    def prepare(folder: Path) -> Iterator[Contest]:
        root = write_jpegs(folder, are_large=True)

        def build(library: Any) -> Any:
            files, labels = library.fn.readers.file(file_root=root, random_shuffle=True)
            return graph(library, files, **({"shrink_for_resize": True} if library is opdex else {})), labels

        yield beside_dali(build, size=4)


def from_pixels(name: str, graph: Graph, layout: str = "HWC", dtype: str = "uint8") -> None:
    @benchmark(f"images: {name}")
    def prepare(folder: Path) -> Iterator[Contest]:
        images = [np.asarray(Image.open(io.BytesIO(content)), dtype) for content in jpegs()[:BATCH_SIZE]]
        if layout == "DHWC":
            images = [np.stack([image[:96, :96, :1]] * 64) for image in images]
        yield beside_dali(
            lambda library: graph(library, library.fn.external_source(lambda: images, layout=layout, no_copy=True))
        )


from_files("ImageNet training, image_random_crop + resize", train_in_decoder, 2.3)
from_files("ImageNet training, image + random_resized_crop", train_after_decoder, 2.3)
from_files("ImageNet validation", validate, 2.7)
from_files("ImageNet training, with RandAugment", train_with_rand_augment, 2, enable_conditionals=True)
from_large_files("training", train_after_decoder)
from_large_files("validation", validate)
from_files("images: decoders.image", lambda lib, files: lib.fn.decoders.image(files))
from_files("images: decoders.image, float", lambda lib, files: lib.fn.decoders.image(files, dtype=lib.types.FLOAT))
from_files(
    "images: decoders.image, YCbCr", lambda lib, files: lib.fn.decoders.image(files, output_type=lib.types.YCbCr)
)
from_files("images: decoders.image_crop", lambda lib, files: lib.fn.decoders.image_crop(files, crop=[224, 224]))
from_files("images: decoders.image_random_crop", lambda lib, files: lib.fn.decoders.image_random_crop(files))
from_files("images: peek_image_shape", lambda lib, files: lib.fn.peek_image_shape(files))
from_pixels("resize", lambda lib, x: lib.fn.resize(x, size=224))
from_pixels("resize, nearest", lambda lib, x: lib.fn.resize(x, size=224, interp_type=lib.types.INTERP_NN))
from_pixels("resize, up and cubic", lambda lib, x: lib.fn.resize(x, size=700, interp_type=lib.types.INTERP_CUBIC))
from_pixels("resize, float", lambda lib, x: lib.fn.resize(x, size=224), dtype="float32")
from_pixels("resize, volume", lambda lib, x: lib.fn.resize(x, size=48), layout="DHWC")
from_pixels("random_resized_crop", lambda lib, x: lib.fn.random_resized_crop(x, size=224))
from_pixels("crop", lambda lib, x: lib.fn.crop(x, crop=[224, 224]))
from_pixels("crop_mirror_normalize", lambda lib, x: normalized(lib, x, mirror=1))
from_pixels(
    "crop_mirror_normalize, padded half",
    lambda lib, x: normalized(lib, x, mirror=1, output_layout="HWC", pad_output=True, dtype=lib.types.FLOAT16),
)
from_pixels("rotate", lambda lib, x: lib.fn.rotate(x, angle=20.0, fill_value=0))
from_pixels("rotate, nearest", lambda lib, x: lib.fn.rotate(x, angle=20.0, interp_type=lib.types.INTERP_NN))
from_pixels("rotate, float", lambda lib, x: lib.fn.rotate(x, angle=20.0), dtype="float32")
from_pixels("rotate, volume", lambda lib, x: lib.fn.rotate(x, angle=20.0, axis=[1, 2, 3]), layout="DHWC")
from_pixels("warp_affine", lambda lib, x: lib.fn.warp_affine(x, matrix=[1, 0.2, -20, 0.1, 0.9, 5]))
from_pixels("color_twist", lambda lib, x: lib.fn.color_twist(x, hue=20.0, contrast=1.2))
from_pixels("gaussian_blur", lambda lib, x: lib.fn.gaussian_blur(x, sigma=1.5))


@benchmark("images: decoders.image, PNG")
def decode_png(folder: Path) -> Iterator[Contest]:
    for number, content in enumerate(jpegs()[:BATCH_SIZE]):
        Image.open(io.BytesIO(content)).save(folder / f"{number}.png", compress_level=3)
    names = [str(path) for path in folder.iterdir()]
    yield beside_dali(lambda library: library.fn.decoders.image(library.fn.readers.file(files=names)[0]))


@benchmark("images: CIFAR crop and normalize")
def small_images(folder: Path) -> Iterator[Contest]:
    images = np.random.default_rng(0).integers(0, 256, (BATCH_SIZE, 32, 32, 3), np.uint8)

    def build(library: Any) -> Any:
        source = library.fn.external_source(lambda: images, layout="HWC", no_copy=True)
        return library.fn.crop_mirror_normalize(source, crop=[28, 28], mean=MEAN, std=STD)

    yield beside_dali(build)


def on_gpu(ours: Work, theirs: Callable[[Any, Any], object], calls: int = 1) -> Contest:
    """Time `calls` calls and then a wait for the device."""
    torch, torchvision = importlib.import_module("torch"), importlib.import_module("torchvision")
    importlib.import_module("torchvision.transforms.v2")

    def waited_for(work: Work) -> Work:
        def run() -> None:
            for _ in range(calls):
                work()
            torch.cuda.synchronize()

        return run

    peers = {"torchvision": waited_for(lambda: theirs(torch, torchvision))}
    return Contest(waited_for(ours), peers, GPU_BATCH_SIZE * calls, prefetched=1)


@benchmark("images: ragged resize + normalize", target=10, gpu=True)
def gpu_resize(folder: Path) -> Iterator[Contest]:
    rng = np.random.default_rng(0)
    arrays = [rng.integers(0, 256, (*rng.integers(300, 601, 2), 3), np.uint8) for _ in range(GPU_BATCH_SIZE)]
    batch = dynamic.batch(arrays, layout="HWC").gpu()
    tensors = [importlib.import_module("torch").from_numpy(array).cuda().permute(2, 0, 1) for array in arrays]

    def theirs(torch: Any, torchvision: Any) -> object:
        functions = torchvision.transforms.v2.functional
        stacked = torch.stack([functions.resize(tensor, [224, 224]) for tensor in tensors])
        return functions.normalize(stacked.float(), MEAN, STD, inplace=True)

    yield on_gpu(lambda: dynamic.crop_mirror_normalize(dynamic.resize(batch, size=224), mean=MEAN, std=STD), theirs)


def gpu_crop(calls: int) -> Iterator[Contest]:
    array = np.random.default_rng(0).integers(0, 256, (GPU_BATCH_SIZE, 256, 256, 3), np.uint8)
    batch = dynamic.batch(array, layout="HWC").gpu()
    tensor = importlib.import_module("torch").from_numpy(array).cuda().permute(0, 3, 1, 2)

    def theirs(torch: Any, torchvision: Any) -> object:
        functions = torchvision.transforms.v2.functional
        window = functions.center_crop(tensor, [224, 224]).to(torch.float32, memory_format=torch.contiguous_format)
        return functions.normalize(window, MEAN, STD, inplace=True)

    yield on_gpu(lambda: dynamic.crop_mirror_normalize(batch, crop=[224, 224], mean=MEAN, std=STD), theirs, calls)


benchmark("images: crop + normalize, one call", target=4, gpu=True)(lambda folder: gpu_crop(1))
benchmark("images: crop + normalize, 20 calls queued", target=4, gpu=True)(lambda folder: gpu_crop(20))


@benchmark("images: JPEG decode, mixed", gpu=True)
def gpu_decode(folder: Path) -> Iterator[Contest]:
    arrays = [np.frombuffer(content, np.uint8).copy() for content in (jpegs() * GPU_BATCH_SIZE)[:GPU_BATCH_SIZE]]
    batch, tensors = dynamic.batch(arrays), list(map(importlib.import_module("torch").from_numpy, arrays))
    dynamic.set_num_threads(GPU_THREADS)
    yield on_gpu(
        lambda: dynamic.decoders.image(batch, device="mixed"),
        lambda torch, torchvision: torchvision.io.decode_jpeg(tensors, device="cuda"),
    )
    dynamic.set_num_threads(None)
