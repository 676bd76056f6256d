"""The data set of `readers.mixture`, which numbers the samples of its members in turn."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from opdex.runtime import Batch, Context, Dataset, OperatorError, SampleError
from opdex.runtime.data.batch import Int64s
from opdex.runtime.data.origin import Origin
from opdex.runtime.io.classes import first_sample
from opdex.runtime.io.reading import ReaderInvocation, joined_stamps
from opdex.runtime.io.settings import SourceSettings
from opdex.runtime.sampling.mixing import mixed_order
from opdex.runtime.sampling.once import computed_once
from opdex.runtime.sampling.orders import Order


class Member(NamedTuple):
    reader: ReaderInvocation
    outputs: Sequence[int]

    def load(self, origin: Origin, threads: int, key: int) -> list[Batch]:
        batches = self.reader.run((), len(origin.indices), threads, self.reader.named(origin), key)
        return [batches[output] for output in self.outputs]

    def first_sample(self) -> list[Batch]:
        batches = first_sample(self.reader)
        return [batches[output] for output in self.outputs]


class _Form(NamedTuple):
    """What the samples of one output have in common."""

    dtype: np.dtype[Any]
    ndim: int
    layout: str

    @classmethod
    def of(cls, output: int, samples: Sequence[Batch]) -> "_Form":
        ndim = max(sample.ndim for sample in samples)
        if any(sample.ndim != ndim for sample in samples) and any(sample.at(0).size != 1 for sample in samples):
            shapes = [sample.shape[0] for sample in samples]
            raise ValueError(f"output {output} must have one number of axes in all data sets, but has shapes {shapes}.")
        dtypes = [str(sample.dtype) for sample in samples]
        if len(set(dtypes)) > 1 and any(sample.dtype == np.uint8 and sample.ndim == 1 for sample in samples):
            raise ValueError(
                f"output {output} is bytes or text in some data sets and numbers in others: its dtypes are {dtypes}."
            )
        layout = next((sample.layout for sample in samples if sample.layout), "")
        return cls(np.result_type(*(sample.dtype for sample in samples)), ndim, layout)

    def fitted(self, sample: Any) -> Any:
        # A sample that does not fit is left as it is, for the batch to refuse.
        sample = sample.astype(self.dtype, copy=False) if np.can_cast(sample.dtype, self.dtype) else sample
        return sample.reshape((1,) * self.ndim) if sample.size == 1 else sample


class MixedDataset(Dataset):
    def __init__(self, members: Sequence[Member], shares: Sequence[float] | None) -> None:
        self._members = members
        self._shares = shares
        self._datasets = [member.reader.dataset for member in members]
        self._sizes = list(map(len, self._datasets))
        self._edges = np.append(0, np.cumsum(self._sizes))
        self.samples_ahead = min(filter(None, (one.samples_ahead for one in self._datasets)), default=0)
        self.has_stamps = all(one.has_stamps for one in self._datasets)
        self.order(None)  # Bad shares are refused as the reader opens.

    def __len__(self) -> int:
        return int(self._edges[-1])

    @property
    def parallel(self) -> bool:  # type: ignore[override]
        return all(one.parallel for one in self._datasets)

    def order(self, shuffle_seed: int | None) -> Order:
        return mixed_order([member.reader.order(shuffle_seed) for member in self._members], self._sizes, self._shares)

    @computed_once
    def _forms(self) -> list[_Form]:
        outputs = zip(*(member.first_sample() for member in self._members), strict=True)
        return [_Form.of(output, samples) for output, samples in enumerate(outputs)]

    def read_ahead(self, indices: Int64s) -> None:
        owners = self._edges.searchsorted(indices, side="right") - 1
        for owner in np.unique(owners).tolist():
            if self._datasets[owner].samples_ahead:
                self._datasets[owner].read_ahead(indices[owners == owner] - self._edges[owner])

    def load_batch(self, op: Any, indices: Int64s) -> tuple[Batch, ...]:
        context: Context = op.context
        owners = self._edges.searchsorted(indices, side="right") - 1
        own = Origin(indices - self._edges[owners], context.origin.is_padding, streams=context.streams)
        rows: dict[int, Sequence[Any]] = {}
        causes: dict[int, str] = {}
        for owner in np.unique(owners).tolist():
            samples = np.flatnonzero(owners == owner).tolist()
            try:
                batches = self._members[owner].load(own.take(samples), context.threads, context.key)
                rows.update(zip(samples, zip(*(batch.samples for batch in batches), strict=True), strict=True))
            except OperatorError as error:
                if not error.failures:
                    raise
                causes.update(
                    {samples[failed]: f"in data set {owner}: {cause}" for failed, cause in error.failures.items()}
                )
        if causes:
            raise SampleError(causes)
        return tuple(
            Batch.from_samples([form.fitted(rows[sample][output]) for sample in range(len(indices))], form.layout)
            for output, form in enumerate(self._forms)
        )

    def source(self, index: int) -> str:
        owner = int(self._edges.searchsorted(index, side="right")) - 1
        return self._datasets[owner].source(index - int(self._edges[owner]))

    def stamps(self, indices: Int64s, threads: int) -> Sequence[object]:
        owners, stamps = self._edges.searchsorted(indices, side="right") - 1, dict[int, object]()
        for owner in np.unique(owners).tolist():
            own = indices[owners == owner] - self._edges[owner]
            found = joined_stamps(self._datasets[owner].stamps(own, threads), own.tolist())
            stamps.update(zip(np.flatnonzero(owners == owner).tolist(), found, strict=True))
        # Each member's outputs are converted to suit all the others.
        forms = [repr(self._forms)] * len(indices)
        return joined_stamps([stamps[sample] for sample in range(len(indices))], owners.tolist(), forms)

    def fingerprint(self) -> str:
        return f"{zlib.crc32(' '.join(member.reader.fingerprint for member in self._members).encode()):08x}"

    def meta(self) -> Mapping[str, Any]:
        return {"dataset_sizes": list(self._sizes)}

    def start_workers(self, settings: SourceSettings) -> None:
        for one in self._datasets:
            one.start_workers(settings)

    def close(self) -> None:
        for one in self._datasets:
            one.close()
