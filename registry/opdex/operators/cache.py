"""`cache`: keeping a value for later epochs. The work is in `runtime/graph/caches.py` and `runtime/execution`."""

from pathlib import Path

from opdex.operators._old_names import GRAPH_APIS
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.roles import CachingOperator
from opdex.schema import Input, Output, arg


class Cache(CachingOperator, name="cache", since="0.2", apis=GRAPH_APIS):
    """Keep each sample's value, so that later epochs skip all that led to it, reading the file too.

    The results are the same as without it. A sample whose file has changed, or that does not fit, is computed as
    before. The value must follow from a reader's sample alone, so a pipeline with a cache after a random operator, an
    external source, or an operator that looks at the whole batch is refused.

    >>> @opdex.pipeline_def(batch_size=2)
    ... def thumbnails():
    ...     files, _ = fn.readers.file(file_root="images")
    ...     small = fn.cache(fn.resize(fn.decoders.image(files), size=[32, 32]))
    ...     return fn.flip(small, horizontal=fn.random.coin_flip())
    >>> thumbnails().run()[0].as_array().shape
    (2, 32, 32, 3)
    """

    value = Input("What to keep.", shape="...")
    folder: Path | None = arg(
        "Keep the values in this folder, which the ranks on one machine and later runs share. Left out, they are kept "
        "in this pipeline's memory.",
        default=None,
        hint=True,
    )
    max_bytes: int | None = arg(
        "The most that this cache holds in memory, or that all caches together hold in `folder`. Left out, the caches "
        "of a machine's ranks share a quarter of its memory, and a folder on a disk takes half of its free space.",
        default=None,
        unit="bytes",
        range=(0, None),
        hint=True,
    )
    key: str | None = arg(
        "A name for the state of what opdex cannot check, such as a Python function or a data set object. It "
        "promises that each sample always gives the same result. Choose another whenever that code or data changes.",
        default=None,
    )
    cached = Output("The same values.", dtype="value", shape="...")


@Cache.plan(on_host=True)
def cache(op: Cache, value: Plan) -> Plan:
    return value
