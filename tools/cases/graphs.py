"""A case as a pipeline, in opdex or in DALI."""

import enum
import importlib
import itertools
from collections.abc import Sequence
from operator import attrgetter
from pathlib import PurePath
from typing import Any

import numpy as np

import opdex
from opdex_docgen.verify.trial import Trial

_FILTERS = {"interp_type", "min_filter", "mag_filter"}
"""Per sample, opdex takes these as integers, and DALI in a type of their own."""


def outputs_of(library: Any, name: str, steps: Sequence[Trial]) -> tuple[Any, ...]:
    """Call an operator of a library's `fn`, in the pipeline that is being defined.

    The steps differ only in their batches, which the pipeline gets in turn, over and over.
    """
    keywords = {}
    for keyword, value in steps[0].arguments.items():
        if isinstance(value, opdex.Batch):
            keywords[keyword] = _source(library, [step.arguments[keyword] for step in steps])
            if library is not opdex and keyword in _FILTERS:
                keywords[keyword] = library.fn.cast(keywords[keyword], dtype=library.types.DALIDataType.INTERP_TYPE)
        else:
            keywords[keyword] = _translated(library, value)
    inputs = [_source(library, batches) for batches in zip(*(step.inputs for step in steps), strict=True)]
    result = attrgetter(name)(library.fn)(*inputs, **keywords)
    if isinstance(result, dict):
        return tuple(result.values())
    return tuple(result) if isinstance(result, list | tuple) else (result,)


def _source(library: Any, batches: Sequence[opdex.Batch]) -> Any:
    """Each library gets batches of its own class. Converting lists of arrays would cost more than most operators."""
    turns = itertools.cycle(batches if library is opdex else [_tensor_list(library, batch) for batch in batches])
    return library.fn.external_source(lambda: next(turns), layout=str(batches[0].layout) or None, no_copy=True)


def _tensor_list(dali: Any, batch: opdex.Batch) -> Any:
    tensors = [dali.tensors.TensorCPU(np.require(sample, requirements="W")) for sample in batch.samples]
    return dali.tensors.TensorListCPU(tensors, contiguous=batch.dense is not None)


def _translated(library: Any, value: Any) -> Any:
    if library is opdex:
        return value
    if isinstance(value, tuple | list):
        return [_translated(library, item) for item in value]
    if isinstance(value, dict):
        return {key: _translated(library, item) for key, item in value.items()}
    if isinstance(value, opdex.tfrecord.Feature):
        return _feature(importlib.import_module(f"{library.__name__}.tfrecord"), value)
    if isinstance(value, np.dtype):
        return library.types.to_dali_type(value)
    if isinstance(value, enum.Enum):
        return getattr(library.types, value.name, value.value)
    return str(value) if isinstance(value, PurePath) else value


def _feature(tfrecord: Any, feature: opdex.tfrecord.Feature) -> Any:
    """DALI needs a default, and never uses it."""
    make = tfrecord.FixedLenFeature if feature.is_fixed else tfrecord.VarLenFeature
    default = "" if feature.dtype is opdex.tfrecord.string else feature.element_type.type(0).item()
    return make(list(feature.shape), getattr(tfrecord, feature.dtype.name), default)
