"""Image decoders, and the operators that change an image's size, shape or colors."""

from . import blur, color, crop, decoders, fusion, resize, warp

__all__ = ["blur", "color", "crop", "decoders", "fusion", "resize", "warp"]
