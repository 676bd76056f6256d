"""What the reader needs of a COCO annotations file: flat arrays of objects, grouped by image."""

from __future__ import annotations

import array
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.storage import Location, folder_of, prefix_of
from opdex.schema.errors import did_you_mean

from .coco_file import (
    Annotation,
    Document,
    Id,
    RunLengths,
    names_of,
    plain_id,
    positions_by_id,
    read_document,
    segmentation_of,
)
from .coco_masks import box_around

if TYPE_CHECKING:
    from ..coco import COCO

    Array = np.ndarray[Any, Any]
else:
    Array = np.ndarray

MAX_COORDINATE = 1e30
"""Sums of such numbers still fit in float32."""


class Selection(msgspec.Struct, frozen=True):
    """The reader's arguments that an index depends on."""

    images: tuple[str, ...] | None
    ltrb: bool
    ratio: bool
    size_threshold: float
    include_iscrowd: bool
    skip_empty: bool
    avoid_class_remapping: bool
    polygon_masks: bool
    pixelwise_masks: bool

    @classmethod
    def of(cls, op: COCO, saved: Selection | None) -> Selection:
        """An argument that is left out has the value that it was saved with, and masks that were saved stay."""
        values = {
            name: getattr(saved if saved and name not in op.context.given else op, name)
            for name in cls.__struct_fields__
        }
        values["polygon_masks"] = bool(op.polygon_masks or op.masks or (saved and saved.polygon_masks))
        values["pixelwise_masks"] = bool(op.pixelwise_masks or (saved and saved.pixelwise_masks))
        return msgspec.convert(values, cls)


class Rows(msgspec.Struct):
    values: Array
    counts: Array
    """How many belong to each image."""


class Index(msgspec.Struct):
    order: Array
    """The images to read, by their position in the file. All else is in the file's order."""
    names: list[str]
    ids: list[Id]
    sizes: Array
    is_size_used: bool
    boxes: Rows
    labels: Array
    crowds: Array
    outlines: list[Rows]
    """The polygons and their vertices, if they are wanted."""
    segmentations: list[bytes]
    """Each object's as JSON, if it is to be painted."""
    category_ids: dict[int, Id]
    category_names: dict[int, str]


def index_of(path: Location, root: Location | None, selection: Selection) -> Index:
    document = read_document(path)
    try:
        return _indexed(document, prefix_of(root or folder_of(path)), selection)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path}: {error}") from None


def _indexed(document: Document, root: str, selection: Selection) -> Index:
    images, names = document.images, names_of(document.images, root)
    image_positions = positions_by_id(images, "images")
    objects, owners, boxes = _objects_by_image(selection, document, image_positions)
    counts = np.bincount(owners, minlength=len(images))
    sizes = np.array([(image.width or 0, image.height or 0) for image in images], np.int64).reshape(-1, 2)
    is_size_used = selection.ratio or selection.pixelwise_masks
    if is_size_used and (sizes <= 0).any():
        raise ValueError(f"image {names[int(sizes.min(axis=1).argmin())]!r} has no width and height.")
    units = sizes.astype(np.float32) if selection.ratio else np.ones(sizes.shape, np.float32)
    if selection.ltrb:
        boxes[:, 2:] += boxes[:, :2]
    positions = positions_by_id(document.categories, "categories")
    labels = {key: int(key) if selection.avoid_class_remapping else position + 1 for key, position in positions.items()}
    order = _order(selection, names, image_positions)
    return Index(
        order=order[counts[order] > 0] if selection.skip_empty else order,
        names=names,
        ids=list(image_positions),
        sizes=sizes,
        is_size_used=is_size_used,
        boxes=Rows(boxes / np.tile(units[owners], 2), counts),
        labels=_labels_of(objects, labels),
        crowds=_are_crowds(objects).astype(np.int32),
        outlines=_outlines(objects, owners, counts.cumsum() - counts, units) if selection.polygon_masks else [],
        segmentations=[bytes(one.segmentation) for one in objects] if selection.pixelwise_masks else [],
        category_ids={label: key for key, label in labels.items()},
        category_names={label: document.categories[positions[key]].name or "" for key, label in labels.items()},
    )


def _order(selection: Selection, names: Sequence[str], positions: Mapping[Id, int]) -> Int64s:
    if selection.images is None:
        return np.array(
            [positions[key] for key in sorted(positions, key=lambda key: (isinstance(key, str), key))], np.int64
        )
    named = {name: position for position, name in enumerate(names)}
    if (unknown := next((name for name in selection.images if name not in named), None)) is not None:
        raise ValueError(f"it has no image {unknown!r}.{did_you_mean(unknown, list(named)[:1000])}")
    return np.array([named[name] for name in selection.images], np.int64)


def _looked_up(ids: list[Id], look_up: Callable[[Id], int], dtype: type) -> Array:
    found = {key: look_up(plain_id(key)) for key in dict.fromkeys(ids)}
    return np.fromiter(map(found.__getitem__, ids), dtype, len(ids))


def _labels_of(objects: Sequence[Annotation], labels: Mapping[Id, int]) -> Array:
    try:
        return _looked_up([one.category_id for one in objects], labels.__getitem__, np.int32)
    except KeyError as error:
        raise ValueError(f"an annotation has the category_id {error}, which 'categories' does not list.") from None


def _are_crowds(objects: Sequence[Annotation]) -> Array:
    return np.array([one.iscrowd for one in objects], bool)


def _objects_by_image(
    selection: Selection, document: Document, positions: Mapping[Id, int]
) -> tuple[list[Annotation], Int64s, Array]:
    """Return the annotations that count, in the order of the file's images, with each one's image and box."""
    annotations = document.annotations
    owners = _looked_up([one.image_id for one in annotations], lambda key: positions.get(key, -1), np.int64)
    if len(owners) and owners.max() < 0:
        raise ValueError(
            f"no annotation belongs to a listed image. The first has image_id {annotations[0].image_id!r}."
        )
    boxes = _boxes(annotations)
    counts = (owners >= 0) & (np.minimum(boxes[:, 2], boxes[:, 3]) >= selection.size_threshold)
    chosen = np.flatnonzero(counts if selection.include_iscrowd else counts & ~_are_crowds(annotations))
    chosen = chosen[owners[chosen].argsort(kind="stable")]
    return list(map(annotations.__getitem__, chosen.tolist())), owners[chosen], boxes[chosen].astype(np.float32)


def _boxes(annotations: Sequence[Annotation]) -> Array:
    """Return each object's box. One that is missing, or has null in it, comes from the segmentation."""
    written = [one.bbox if one.bbox and len(one.bbox) == 4 else (None,) * 4 for one in annotations]
    boxes = np.fromiter(itertools.chain.from_iterable(written), np.float64, 4 * len(written)).reshape(-1, 4)
    for at in np.flatnonzero(~(abs(boxes) < MAX_COORDINATE).all(axis=1)).tolist():
        one = annotations[at]
        if not one.bbox or None in one.bbox:
            boxes[at] = box_around(segmentation_of(one.segmentation, one.image_id))
        elif len(one.bbox) != 4:
            raise ValueError(f"a bbox of image {one.image_id!r} has {len(one.bbox)} numbers, and not 4.")
        if not (abs(boxes[at]) < MAX_COORDINATE).all():
            raise ValueError(
                f"an object of image {one.image_id!r} has the box {boxes[at].tolist()}, which is out of range."
            )
    return boxes


def _outlines(objects: Sequence[Annotation], owners: Int64s, first_objects: Int64s, units: Array) -> list[Rows]:
    """Return the polygons and the vertices."""
    coordinates, polygons = array.array("f"), array.array("q")
    for position, annotation in enumerate(objects):
        shape = segmentation_of(annotation.segmentation, annotation.image_id)
        for polygon in () if isinstance(shape, RunLengths) else shape:
            polygons.extend((position, len(coordinates) // 2, (len(coordinates) + len(polygon)) // 2))
            coordinates.fromlist(polygon)
    rows = np.array(polygons, np.int64).reshape(-1, 3)
    images = owners[rows[:, 0]]
    vertex_counts = np.bincount(images, rows[:, 2] - rows[:, 1], len(units)).astype(np.int64)
    points = np.frombuffer(coordinates, np.float32).reshape(-1, 2) / units.repeat(vertex_counts, axis=0)
    if not np.isfinite(points).all():
        raise ValueError("a polygon has a coordinate that does not fit in float32.")
    first_vertices = vertex_counts.cumsum() - vertex_counts
    rows -= np.stack((first_objects, first_vertices, first_vertices), axis=1)[images]
    return [Rows(rows.astype(np.int32), np.bincount(images, minlength=len(units))), Rows(points, vertex_counts)]
