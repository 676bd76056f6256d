"""`readers.webdataset`: samples from tar archives."""

from pathlib import Path
from typing import Literal

from opdex import types
from opdex.runtime import Dataset
from opdex.schema import Output, Reader, arg

from ._shared.listing import expand

_FILTERS = ["*.tar", "*.tgz", "*.tar.gz", "*.tar.bz2", "*.tar.xz"]


class Webdataset(Reader, name="readers.webdataset", since="0.1"):
    """Read samples from tar archives in the WebDataset layout.

    A member's name is a key and an extension, split at the first dot after the last slash. The members that share
    a key are one sample, as ``17.jpg`` and ``17.cls`` are. Hidden members, those without an extension and those
    in a folder such as ``__meta__`` are skipped. Of a name that was appended again, the last copy is read.

    An archive that is compressed with gzip, bzip2 or xz is unpacked into a temporary file when the reader opens.

    >>> reader = dynamic.readers.Webdataset(paths=["records/arrays.tar"], ext=["npy", "txt"])
    >>> encoded, text = next(reader.next_epoch())
    >>> dynamic.decoders.numpy(encoded).shape, bytes(text.tolist())
    ((3, 4), b'array 0')
    """

    axes = {"M": "elements in this member"}

    paths: list[str | Path] = arg(
        "The archives: paths, glob patterns, ranges such as ``train-{000..127}.tar``, or folders to search for tars."
    )
    ext: list[str] = arg(
        'The extension of each output\'s member, such as ``"jpg"`` or ``"left.png"``. Semicolons separate '
        'alternatives, as in ``"jpg;png"``: of those, the member that comes first in the archive is read.'
    )
    index_paths: list[str | Path] | None = arg(
        "An index file for each archive, as DALI's ``wds2idx`` writes them. None is needed, but archives on a slow "
        "disk or a server open faster with one.",
        default=None,
    )
    dtypes: list[types.DType] | None = arg(
        "The element type that each output's bytes are taken as, without conversion. Left out, all are uint8.",
        default=None,
    )
    missing_component_behavior: Literal["error", "skip", "empty"] = arg(
        "What to do about a sample that has no member for some output: refuse the data set when the reader opens, "
        "leave the sample out, or give that output no elements.",
        default="error",
    )
    case_sensitive_extensions: bool = arg("Tell upper case from lower case in `ext`.", default=True)
    member = Output("The member's contents, not decoded.", dtype="dtypes | uint8", shape="M", per="ext")


@Webdataset.kernel("cpu")
def open_archives(op: Webdataset) -> Dataset:
    # The codecs for compressed archives take longer to import than all declarations together.
    from ._shared.tar_dataset import Archives

    paths, index_paths = expand(op.paths, _FILTERS), expand(op.index_paths or (), ["*.idx", "*.index"])
    for name, given, other, count in (
        ("index_paths", index_paths, "paths", len(paths)),
        ("dtypes", op.dtypes, "ext", len(op.ext)),
    ):
        if given and len(given) != count:
            raise ValueError(f"{name!r} has {len(given)} items, but {other!r} has {count}. Give one for each.")
    return Archives(op, paths, index_paths)
