"""The caches of a running pipeline: looking up a step's samples, and joining those found with those computed."""

import hashlib
import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from ..cache.code_version import code_version
from ..cache.entries import Row, Store, packed, unpacked
from ..cache.folder_store import FolderStore
from ..cache.memory_store import MemoryStore
from ..data.batch import Batch, Int64s
from ..data.memory import Array
from ..data.origin import Origin
from ..errors import SampleError
from ..graph.branches import Branch
from ..graph.caches import Cache, Caches, Demand
from ..graph.nodes import Node, nodes_behind
from ..graph.recipes import is_cache
from ..io.reading import ReaderInvocation, joined_stamps
from .selection import Selection, Value
from .steps import StepInputs

_MIXED_ROWS = (
    "the samples of a batch differ in dtype or in their number of axes. If a field of the data set mixes Python "
    "numbers, such as 1 and 2.5, convert them with float(), or cache them before you compute with them."
)


class Caching:
    """A cache's store knows a sample by its index in the first reader of the recipe."""

    def __init__(self, graph: Caches, readers: Mapping[Node, ReaderInvocation], threads: int) -> None:
        self.graph, self.threads = graph, threads
        self.datasets = {
            node: readers[node].dataset for cache in graph.caches.values() for node in cache.recipe.readers
        }
        self.digests = {node: _digest(node, cache) for node, cache in graph.caches.items()}
        shards = max(reader.values["num_shards"] for reader in readers.values())
        self.stores = {node: _store(node, digest, shards) for node, digest in self.digests.items()}

    def indices(self, cache: Node, reads: Mapping[Node, Origin], samples: Sequence[int]) -> list[int]:
        return reads[self.graph.caches[cache].recipe.readers[0]].indices[samples].tolist()  # type: ignore[no-any-return]

    def spared(self, size: int, find: Callable[[Node, list[int]], Sequence[int]]) -> Callable[[Demand], set[int]]:
        """Return what tells the samples that a demand does not need. `find` gives those that a cache has, of some."""
        by_cache: dict[Node, set[int]] = {}

        def spared(demand: Demand) -> set[int]:
            return set.intersection(*(by_cache[cache] for cache in demand)) if demand else set()

        for node, cache in reversed(self.graph.caches.items()):
            unneeded = spared(cache.demand)
            needed = [sample for sample in range(size) if sample not in unneeded]
            by_cache[node] = unneeded.union(find(node, needed) if needed else ())
        return spared

    def likely_read(self, reads: Mapping[Node, Origin]) -> dict[Node, Int64s]:
        """Return the indices that each reader will have to load for a step, unless entries turn out to be stale."""

        def held(cache: Node, samples: list[int]) -> list[int]:
            return list(itertools.compress(samples, self.stores[cache].holds(self.indices(cache, reads, samples))))

        spared = self.spared(len(next(iter(reads.values())).indices), held)
        return {node: np.delete(read.indices, list(spared(self.graph.demands[node]))) for node, read in reads.items()}

    def handed_out(self, batch: Batch) -> Batch:
        """Return an output of the pipeline in memory that its consumer may write to. Entries are read-only."""
        arrays = () if batch.device == "gpu" else batch.samples if batch.dense is None else (batch.dense,)
        if all(array.flags.writeable for array in arrays):
            return batch
        return self.graph.copier.run([batch], len(batch), self.threads, batch.origin)[0]

    def close(self) -> None:
        for store in self.stores.values():
            store.close()


class Lookup:
    """What the caches have of one step."""

    def __init__(self, caching: Caching, step: StepInputs) -> None:
        self._caching, self._step = caching, step
        self.nodes = {*caching.graph.caches, *caching.graph.recalls.values()}
        """Those whose input `gathered` gives."""
        self._read_stamps = {}
        for reader, dataset in caching.datasets.items():
            indices = step.reads[reader].indices
            try:
                self._read_stamps[reader] = joined_stamps(dataset.stamps(indices, caching.threads), indices.tolist())
            except Exception as error:
                raise reader.invocation.explained(error, step.reads[reader]) from error
        self._stamps: dict[Node, dict[int, bytes]] = {}
        self._hits: dict[Node, dict[int, list[Row]]] = {cache: {} for cache in caching.stores}
        self._recalled: dict[Node, dict[int, Row]] = {}
        """The rows of each recall, in the form that they had before they were joined."""
        spared = caching.spared(len(step.origin.indices), self._find)
        self.spared: dict[Branch, set[int]] = {
            branch: spared(demand) for (_, demand), branch in caching.graph.branches.items()
        }
        """The samples that each of the caches' branches leaves out."""

    def _find(self, cache: Node, samples: list[int]) -> list[int]:
        """Look up some samples, and return those that the cache has."""
        caching, hits = self._caching, self._hits[cache]
        read = joined_stamps(*(self._read_stamps[reader] for reader in caching.graph.caches[cache].recipe.readers))
        digest = caching.digests[cache]
        stamps = self._stamps[cache] = {
            sample: hashlib.sha256(f"{digest}{read[sample]!a}".encode()).digest() for sample in samples if read[sample]
        }
        if stamps:
            found = caching.stores[cache].get(caching.indices(cache, self._step.reads, list(stamps)), caching.threads)
            for (sample, stamp), entry in zip(stamps.items(), found, strict=True):
                if entry and (rows := unpacked(entry, stamp)):
                    hits[sample] = rows
        return list(hits)

    def note_read(self, reader: Node, selection: Selection, batches: Sequence[Batch]) -> None:
        self._forgo(reader, [selection.samples[row] for batch in batches for row in getattr(batch, "widened", ())])

    def _forgo(self, node: Node, samples: Sequence[int]) -> None:
        """Keep nothing that follows from a node for these samples: their dtype came from others in the batch."""
        for cache, stamps in self._stamps.items():
            if samples and node in nodes_behind(cache.inputs):
                for sample in samples:
                    stamps.pop(sample, None)

    def gathered(self, node: Node, selection: Selection, values: Mapping[Node, Value], whole: Selection) -> Batch:
        """Return the input of a cache or a recall, of which the program has computed only what the caches lack."""
        source, cache, rows = node.inputs[0], self._caching.graph.caches.get(node), self._kept_rows(node)
        if not cache:
            self._recalled[node] = rows
        if (missed := selection.without(rows)).samples:
            computed = values[source.node].output(source.index, missed)
            rows.update(zip(missed.samples, _rows_of(computed), strict=True))
            if cache:
                self._keep(node, missed, [rows, *(self._recalled[recall] for recall in cache.beside)])
            if missed is selection:
                return computed
        reader = cache.recipe.origin if cache else source.node
        origin = selection.take(self._step.reads[reader] if reader else self._step.origin, whole)
        try:
            batch = _batch_of([rows[sample] for sample in selection.samples], origin, _is_read(source.node))
        except SampleError as error:
            # Without the cache, the rows of an object would not have failed, so they must not be skipped.
            has_rows = cache and not all(self._caching.datasets[one].has_stamps for one in cache.recipe.readers)
            raise node.invocation.explained(TypeError(_MIXED_ROWS) if has_rows else error, origin) from None
        self._forgo(node, [sample for sample in selection.samples if rows[sample].array.dtype != batch.dtype])
        return batch

    def _kept_rows(self, node: Node) -> dict[int, Row]:
        """Return a node's row for each sample that some cache has it for."""
        kept = {}
        for keeper, cache in self._caching.graph.caches.items():
            if node in (members := (keeper, *cache.beside)):
                at = members.index(node)
                kept.update({sample: rows[at] for sample, rows in self._hits[keeper].items()})
        return kept

    def _keep(self, cache: Node, missed: Selection, members: Sequence[Mapping[int, Row]]) -> None:
        stamps, indices = self._stamps[cache], self._caching.indices(cache, self._step.reads, missed.samples)
        kept = (pair for pair in zip(missed.samples, indices, strict=True) if pair[0] in stamps)
        if entries := {index: packed(stamps[sample], [rows[sample] for rows in members]) for sample, index in kept}:
            self._caching.stores[cache].put(entries, self._caching.threads)


def _digest(node: Node, cache: Cache) -> str:
    """Return a hash of all that decides the entries of a cache, whichever the sample."""
    beside = [(cache.recipe.readers.index(one.inputs[0].node), one.inputs[0].index) for one in cache.beside]
    code = code_version() if node.invocation.values["folder"] else ""
    return hashlib.sha256(repr((cache.recipe.digest, beside, code)).encode()).hexdigest()


def _store(cache: Node, digest: str, shards: int) -> Store:
    folder, limit = cache.invocation.values["folder"], cache.invocation.values["max_bytes"]
    if folder is None:
        return MemoryStore(limit, shards)
    if not isinstance(folder, Path) or folder.expanduser().is_file():
        raise cache.invocation.explained(ValueError(f"'folder' must be a folder on this machine, and {folder} is not."))
    return FolderStore(folder.expanduser(), digest, limit)


def _rows_of(batch: Batch) -> list[Row]:
    is_renamed = batch.origin and batch.origin.source_at  # As by io.file.read.
    sources = map(os.fsencode, batch.sources) if is_renamed else itertools.repeat(None)
    return list(map(Row, batch.samples, itertools.repeat(str(batch.layout)), sources))


def _is_read(node: Node) -> bool:
    return _is_read(node.inputs[0].node) if is_cache(node) else isinstance(node.invocation, ReaderInvocation)


def _batch_of(rows: Sequence[Row], origin: Origin, is_read: bool) -> Batch:
    arrays, layouts, sources = zip(*rows, strict=True)
    if len({(array.dtype, array.ndim) for array in arrays}) > 1:
        arrays = _fitted(arrays, is_read)
    batch = Batch.from_samples(arrays, max(layouts))
    names = [os.fsdecode(name or origin.source(at)) for at, name in enumerate(sources)] if any(sources) else None
    batch.origin = origin.with_sources(names) if names else origin
    return batch


def _fitted(arrays: Sequence[Array], is_read: bool) -> tuple[Array, ...]:
    """Give empty lists and Python numbers the form of the rest of their batch, as their reader would have."""
    telling = [array for array in arrays if array.size] or [max(arrays, key=np.ndim)]
    dtypes = {array.dtype.name for array in telling}
    widens, widest, model = is_read and dtypes <= {"bool", "int64", "float64"}, np.result_type(*dtypes), telling[0]
    shaped = (model[:0] if array.shape == (0,) and model.ndim else array for array in arrays)
    return tuple(array.astype(widest, copy=False) if widens or not array.size else array for array in shaped)
