"""The parts of a COCO annotations file that the reader uses."""

import codecs
from collections.abc import Iterable
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

Id = int | str


class Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str
    width: int = 0
    height: int = 0


class Category(msgspec.Struct, gc=False):
    id: Id
    name: str = ""


class Annotation(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float]
    iscrowd: bool | None = False


class Segmented(Annotation, gc=False):
    # Left as text until it is needed: as Python floats, a large file's polygons take gigabytes.
    segmentation: msgspec.Raw = msgspec.Raw(b"null")


class RunLengths(msgspec.Struct):
    counts: list[int] | str
    size: tuple[int, int]


Entry = TypeVar("Entry", bound=Annotation)


class Document(msgspec.Struct, Generic[Entry]):
    images: list[Image]
    annotations: list[Entry] = []
    categories: list[Category] = []


_SEGMENTATION = msgspec.json.Decoder(list[list[float] | float] | RunLengths | None, strict=False)


def read_document(path: Path, entry: type[Entry]) -> Document[Entry]:
    try:
        text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        document: Document[Entry] = msgspec.json.decode(text, type=Document[entry], strict=False)  # type: ignore[valid-type]
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"{path} is not COCO annotations as JSON in UTF-8: {error}") from None
    return document


def plain_id(value: Id) -> Id:
    """Return 7 for "7": some tools quote an id in one list and not in the next."""
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def places_by_id(entries: Iterable[Image | Category], what: str) -> dict[Id, int]:
    places: dict[Id, int] = {}
    for place, entry in enumerate(entries):
        if places.setdefault(plain_id(entry.id), place) != place:
            raise ValueError(f"two {what} have the id {entry.id!r}.")
    return places


def segmentation_of(annotation: Segmented) -> list[list[float]] | RunLengths:
    """Return an object's polygons, each as x, y, x, y, ...; or its run-length mask."""
    try:
        found = _SEGMENTATION.decode(annotation.segmentation) or []
    except msgspec.DecodeError as error:
        raise ValueError(f"a segmentation of image {annotation.image_id!r} is malformed: {error}") from None
    if isinstance(found, RunLengths):
        return found
    # Some tools write a lone polygon without the outer list.
    polygons = [found] if found and all(isinstance(item, float) for item in found) else found
    if any(not isinstance(polygon, list) or len(polygon) % 2 for polygon in polygons):
        raise ValueError(f"a polygon of image {annotation.image_id!r} is not a list of x and y in pairs.")
    return [polygon for polygon in polygons if polygon]
