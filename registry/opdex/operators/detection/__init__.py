"""Reading images with their objects, and augmenting bounding boxes along with their images."""

from . import bb_flip, coco, random_bbox_crop  # noqa: F401
