"""The same pipeline in opdex and in DALI."""

import importlib
from collections.abc import Callable
from typing import Any

import opdex

from .harness import BATCH_SIZE, THREADS, Contest, Work


def pipeline(library: Any, build: Callable[[Any], Any], size: int = BATCH_SIZE, **options: Any) -> Work:
    pipe = library.Pipeline(batch_size=size, num_threads=THREADS, seed=1, **{"device_id": None, **options})
    with pipe:
        outputs = build(library)
        pipe.set_outputs(*(outputs if isinstance(outputs, tuple) else (outputs,)))
    return pipe.run


def beside_dali(build: Callable[[Any], Any], size: int = BATCH_SIZE) -> Contest:
    dali = importlib.import_module("nvidia.dali")
    settings = {
        "DALI": {},
        "DALI, exec_dynamic=False": {"exec_dynamic": False},
        "DALI, prefetch_queue_depth=3": {"prefetch_queue_depth": 3},
    }
    peers = {name: pipeline(dali, build, size, **options) for name, options in settings.items()}
    return Contest(pipeline(opdex, build, size), peers, size)
