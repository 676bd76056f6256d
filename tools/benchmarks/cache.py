"""ImageNet validation from its second epoch on, beside the same recipe without `fn.cache`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import opdex
from opdex import fn

from .harness import BATCH_SIZE, Contest, benchmark
from .images import FILES, normalized, validate, write_jpegs
from .pipelines import pipeline


def cached(name: str, *, is_cropped: bool, is_in_folder: bool) -> None:
    @benchmark(f"ImageNet validation, {name}", target=5)
    def prepare(folder: Path) -> Iterator[Contest]:
        root = write_jpegs(folder)

        def without_cache(library: Any) -> Any:
            files, labels = fn.readers.file(file_root=root)
            return validate(library, files), labels

        def with_cache(library: Any) -> Any:
            files, labels = fn.readers.file(file_root=root)
            images = fn.resize(fn.decoders.image(files), resize_shorter=256)
            images = fn.crop(images, crop=[224, 224]) if is_cropped else images
            return normalized(library, fn.cache(images, folder=folder if is_in_folder else None)), labels

        run = pipeline(opdex, with_cache)
        for _ in range(FILES // BATCH_SIZE + 1):
            run()
        yield Contest(run, {"opdex without the cache": pipeline(opdex, without_cache)})


cached("cached after the crop, in memory", is_cropped=True, is_in_folder=False)
cached("cached after the crop, in a folder", is_cropped=True, is_in_folder=True)
cached("cached after the resize, in memory", is_cropped=False, is_in_folder=False)
cached("cached after the resize, in a folder", is_cropped=False, is_in_folder=True)
