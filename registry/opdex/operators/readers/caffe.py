"""`readers.caffe`: images and labels from Caffe's LMDB databases."""

from pathlib import Path

from opdex import _native
from opdex.operators._old_names import old_name
from opdex.runtime import Batch, Dataset
from opdex.schema import Output, Reader, arg

from ._shared.lmdb_dataset import Databases


class Caffe(
    Reader,
    name="readers.caffe",
    since="0.1",
    aliases=[old_name("caffe_reader", class_name="CaffeReader")],
):
    """Read images and labels from Caffe's Lightning Memory-Mapped Database (LMDB) files.

    Each value in a database is one Caffe ``Datum``. They are read in the order of their keys.

    >>> image, label = next(dynamic.readers.Caffe(path=["records/lmdb"]).next_epoch())
    >>> image.shape, label.tolist()
    ((2, 4, 3), [0])
    >>> reader = dynamic.readers.Caffe(path=["records/lmdb"], image_available=False)
    >>> [label.tolist() for (label,) in reader.next_epoch()]
    [[0], [1], [2]]
    """

    axes = {"B": "bytes in this encoded image"}

    path: list[str | Path] = arg("Paths of the databases: each is a folder that holds ``data.mdb``, or that file.")
    image_available: bool = arg("The records have images, and these are returned.", default=True)
    label_available: bool = arg("The records have labels, and these are returned.", default=True)
    image = Output(
        "The bytes of an encoded image, for `decoders.image`. Raw pixels, which Caffe stores plane by plane, come "
        "with their channels last and in the stored order; they are float32 if the record has ``float_data``.",
        dtype="uint8 | float32",
        shape="B | H W C",
        when="image_available",
    )
    label = Output("The record's label.", dtype="int32", shape="1", when="label_available")


def _outputs(op: Caffe, records: Batch) -> list[Batch]:
    parsed: list[Batch] = _native.formats.parse_datums(
        records, op.image_available, op.label_available, op.context.threads
    )
    return parsed


@Caffe.kernel("cpu")
def open_databases(op: Caffe) -> Dataset:
    return Databases(op.path, _outputs)
