"""`io.file.read`: the bytes of files that are named while a pipeline runs."""

import os

import numpy as np

from opdex.runtime import Batch, SampleError, kernel
from opdex.runtime.io.files import Files
from opdex.runtime.io.spans import whole_files
from opdex.runtime.kernel import Plan
from opdex.runtime.kernel.plan import DeferringOperator
from opdex.runtime.kernel.roles import OpaqueOperator
from opdex.runtime.urls import without_secrets
from opdex.schema import Input, Output

from ..._shared.unread import read_output


class Read(DeferringOperator, OpaqueOperator, name="io.file.read", since="0.1"):
    """Read the file that each sample names.

    This suits paths that are only known while the pipeline runs, such as those from `external_source`.

    >>> bytes(dynamic.io.file.read("notes/dogs/bark.txt").tolist())
    b'woof'
    """

    axes = {"P": "bytes in this path", "B": "bytes in this file"}

    filepaths = Input(
        "Path of the file, as its bytes. A string or a path object is converted for you.",
        dtype="uint8 | int8",
        shape="P",
        text=True,
    )
    contents = Output("The file's bytes, not decoded.", dtype="uint8", shape="B")


@Read.plan("cpu", peeks=True)
def read(op: Read, filepaths: Batch) -> Plan:
    # Paths that were padded to one length end in zero bytes.
    paths = [os.fsdecode(sample.tobytes().rstrip(b"\0")) for sample in filepaths.samples]
    try:
        contents = read_output(op.context, 0, Files(paths), whole_files(np.arange(len(paths))))
    except SampleError as error:
        causes = {sample: f"{without_secrets(paths[sample])}: {cause}" for sample, cause in error.causes.items()}
        raise SampleError(causes) from None
    contents.origin = op.context.origin.with_sources(paths)
    return kernel.known(contents)
