"""A COCO annotations file as a data set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from opdex.runtime import Batch, Dataset
from opdex.runtime.data.batch import Int64s
from opdex.runtime.io.files import FILES_AHEAD, Files
from opdex.runtime.io.reading import joined_stamps
from opdex.runtime.io.spans import whole_files
from opdex.runtime.io.storage import folder_of, prefix_of
from opdex.runtime.sampling.once import computed_once

from .coco_file import segmentation_of
from .coco_masks import Outline, outlines_of, paint
from .coco_orientation import match_orientations
from .coco_store import digest_of, opened_index
from .listing import blaming, label_array, listed_paths

if TYPE_CHECKING:
    from ..coco import COCO


class _Spans:
    """Rows that are grouped by image."""

    def __init__(self, rows: npt.NDArray[Any], counts: Int64s) -> None:
        self._rows, self._counts = rows, counts
        self.firsts = counts.cumsum() - counts

    def span(self, image: int) -> slice:
        return slice(self.firsts[image], self.firsts[image] + self._counts[image])

    def __getitem__(self, image: int) -> npt.NDArray[Any]:
        return self._rows[self.span(image)]

    def batch(self, images: Int64s) -> Batch:
        counts, row_shape = self._counts[images], self._rows.shape[1:]
        starts = counts.cumsum() - counts
        rows = self._rows[np.arange(counts.sum()) + (self.firsts[images] - starts).repeat(counts)]
        shapes = np.empty((len(images), self._rows.ndim), np.int64)
        shapes[:, 0], shapes[:, 1:] = counts, row_shape
        return Batch.from_buffer(rows.ravel(), shapes, starts * (row_shape[0] if row_shape else 1))


class CocoDataset(Dataset):
    parallel = has_stamps = True

    def __init__(self, op: COCO) -> None:
        index, source = opened_index(op)
        self._index = index
        self._boxes, self._labels, self._crowds = (
            _Spans(rows, index.boxes.counts) for rows in (index.boxes.values, index.labels, index.crowds)
        )
        self._outlines = []
        if op.polygon_masks or op.masks:
            polygons, vertices = index.outlines
            rows = polygons.values * np.array([1, 2, 2], np.int32) if op.masks else polygons.values
            self._outlines = [_Spans(rows, polygons.counts), _Spans(vertices.values, vertices.counts)]
        if op.image_ids:
            if (text := next((key for key in index.ids if isinstance(key, str)), None)) is not None:
                raise ValueError(f"{source}: 'image_ids' needs integer ids, but one is {text!r}.")
            with blaming(str(source)):
                self._ids = label_array(index.ids)[:, None]
        root = prefix_of(op.file_root or folder_of(source))
        self._files = Files(listed_paths(root, [index.names[image] for image in index.order.tolist()]))
        self.samples_ahead = FILES_AHEAD * self._files.is_remote
        self._may_be_other = np.array([not path.endswith((".jpg", ".jpeg")) for path in self._files.paths], bool)

    def __len__(self) -> int:
        return len(self._files.paths)

    def read_ahead(self, indices: Int64s) -> None:
        self._files.expect(indices)

    def source(self, index: int) -> str:
        return self._files.paths[index]

    def stamps(self, indices: Int64s, threads: int) -> Sequence[object]:
        return joined_stamps(self._files.stamps(indices, threads), [self._annotations_digest] * len(indices))

    @computed_once
    def _annotations_digest(self) -> str:
        return digest_of(self._index)

    def meta(self) -> Mapping[str, Any]:
        return {"category_ids": self._index.category_ids, "category_names": self._index.category_names}

    def load_batch(self, op: COCO, indices: Int64s) -> tuple[Batch, ...]:
        images = self._index.order[indices]
        outputs = [self._files.read(whole_files(indices), op.context.threads)]
        extents, is_used = self._index.sizes[images][:, ::-1], self._index.is_size_used
        match_orientations(outputs[0], self._may_be_other[indices], extents, is_size_used=is_used)
        outputs += [spans.batch(images) for spans in (self._boxes, self._labels, *self._outlines)]
        if op.pixelwise_masks:
            outputs.append(self._masks(op, images))
        if op.image_ids:
            outputs.append(Batch.from_array(self._ids[images]))
        if op.crowd_flags:
            outputs.append(self._crowds.batch(images))
        return tuple(outputs)

    def _masks(self, op: COCO, images: Int64s) -> Batch:
        shapes = [(height, width, 1) for width, height in self._index.sizes[images].tolist()]

        def outlines(sample: int) -> list[Outline]:
            texts = self._index.segmentations[self._labels.span(images[sample])]
            segmentations = (segmentation_of(text, self._index.ids[images[sample]]) for text in texts)
            objects = zip(self._labels[images[sample]].tolist(), segmentations, strict=True)
            return outlines_of(shapes[sample][0], shapes[sample][1], objects)

        checked = op.context.map(outlines, parallel=False)
        masks = Batch.empty(shapes, np.int32, layout="HWC")
        paint(masks, checked, op.context.threads)
        return masks
