"""`Pipeline` and `pipeline_def` once more, in the module that DALI programs import them from."""

from .runtime.graph import DataNode
from .runtime.pipeline import Pipeline
from .runtime.pipeline_def import pipeline_def

__all__ = ["DataNode", "Pipeline", "pipeline_def"]
