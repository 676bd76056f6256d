"""A long run of a real pipeline, which must keep memory, threads and open files flat. It reads Linux's /proc."""

import itertools
import os
from pathlib import Path

import numpy as np

from .harness import THREADS, report

BATCHES = 100_000
WARM_UP = 1000
FILES = 50


def _usage() -> str:
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    threads, files = (len(list(Path("/proc/self", folder).iterdir())) for folder in ("task", "fd"))
    return f"{resident / 1e6:.1f} MB, {threads} threads, {files} open files"


@report(f"soak of {BATCHES:,} batches")
def soak(scratch: Path) -> str:
    from PIL import Image

    from opdex import Pipeline, fn
    from opdex.plugin.pytorch import ClassificationIterator

    rng = np.random.default_rng(0)
    for number in range(FILES):
        pixels = rng.integers(0, 256, (*rng.integers(16, 40, 2), 3), np.uint8)
        Image.fromarray(pixels).save(scratch / f"{number}.jpg")
    # A sample that fails in every epoch must not make the list of skipped ones grow.
    (scratch / "broken.jpg").write_text("<html>")

    with Pipeline(batch_size=4, num_threads=THREADS, on_error="skip") as pipeline:
        files, labels = fn.readers.file(file_root=scratch, random_shuffle=True)
        images = fn.resize(fn.decoders.image_random_crop(files), size=16)
        pipeline.set_outputs(fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip()), labels)
    loader = ClassificationIterator(pipeline, extras=("index", "source"))
    steps = itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), BATCHES)
    marks = (WARM_UP, BATCHES // 2, BATCHES)
    lines = [f"after {count:,}: {_usage()}" for count, _ in enumerate(steps, 1) if count in marks]
    return f"{'; '.join(lines)} ({loader.epoch:,} epochs)"
