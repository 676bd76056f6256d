"""The settings of a pipeline, as type checkers and the run-time checks both read them."""

from collections.abc import Mapping
from typing import Literal, TypedDict

OnError = Literal["raise", "skip"]


class IgnoredSettings(TypedDict, total=False):
    """Settings of DALI's executor that never change a result."""

    bytes_per_sample: object
    concurrency: object
    default_cuda_stream_priority: object
    enable_checkpointing: object
    enable_conditionals: object
    """Python's `if` on a plain value needs none, and on a graph value it is an error."""
    enable_memory_stats: object
    exec_dynamic: object
    exec_pipelined: object
    experimental_exec_dynamic: object
    max_streams: object
    output_dtype: object
    output_layout: object
    output_ndim: object
    py_callback_pickler: object
    py_num_workers: object
    py_start_method: object
    set_affinity: object
    stream_policy: object


class Settings(IgnoredSettings, total=False):
    """The keywords of `Pipeline`."""

    batch_size: int
    num_threads: int | None
    device_id: int | None
    seed: int | None
    prefetch_queue_depth: int | Mapping[str, int]
    exec_async: bool
    on_error: OnError


IGNORED_SETTINGS = tuple(IgnoredSettings.__annotations__)
SETTINGS = tuple(name for name in Settings.__annotations__ if name not in IGNORED_SETTINGS)
