"""The pictures of one example, as the cache holds them and the pages show them."""

from typing import Literal

import msgspec

Kind = Literal["image", "frames", "mask", "boxes", "flow", "spectrogram", "waveform"]


class Picture(msgspec.Struct, frozen=True):
    """A file that is named after its contents, and the size to show it at."""

    file: str
    width: int
    height: int


class Panel(msgspec.Struct, frozen=True):
    """One input or output: a picture, or one for each frame that is shown."""

    kind: Kind
    name: str
    facts: str
    """Its shape, layout and dtype."""
    note: str
    """How to read the picture, where that is not plain."""
    pictures: tuple[Picture, ...]


class Figure(msgspec.Struct, frozen=True):
    inputs: tuple[Panel, ...]
    outputs: tuple[Panel, ...]
