"""ImageNet validation from its second epoch on, beside the same pipeline without `fn.cache`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import opdex
from opdex import fn

from .harness import BATCH_SIZE, Contest, Work, benchmark
from .images import FILES, normalized, write_jpegs
from .pipelines import pipeline


def validation(root: str, cache: Callable[[Any], Any]) -> Work:
    def build(library: Any) -> Any:
        files, labels = fn.readers.file(file_root=root)
        return normalized(library, cache(fn.resize(fn.decoders.image(files), resize_shorter=256))), labels

    return pipeline(opdex, build)


def cached(name: str, is_in_folder: bool) -> None:
    @benchmark(f"ImageNet validation, cached {name}", target=5)
    def prepare(folder: Path) -> Iterator[Contest]:
        root = write_jpegs(folder)
        run = validation(root, lambda images: fn.cache(images, folder=folder if is_in_folder else None))
        for _ in range(FILES // BATCH_SIZE + 1):
            run()
        yield Contest(run, {"opdex without the cache": validation(root, lambda images: images)})


cached("in memory", is_in_folder=False)
cached("in a folder", is_in_folder=True)
