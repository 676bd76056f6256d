"""torchdata nodes for dynamic mode. `opdex.dynamic.pytorch.nodes`, DALI's place for them, has the same ones."""

from opdex.dynamic.pytorch.nodes import DictMapper, Reader, ToTorch

__all__ = ["DictMapper", "Reader", "ToTorch"]
