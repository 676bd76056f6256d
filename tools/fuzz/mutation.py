"""Damaging valid inputs."""

import random
from collections.abc import Iterator, Sequence

_EDGE_VALUES = (b"\0", b"\xff", b"\x7f", b"\x80", b"\0" * 4, b"\xff" * 4, b"\xff" * 9, b"9" * 20)


def mutants(rng: random.Random, seeds: Sequence[bytes], words: Sequence[bytes], count: int) -> Iterator[bytes]:
    """Yield seeds with a few edits each. `words` are the pieces that mean something in the format."""
    for _ in range(count):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.choice((1, 1, 2, 3, 8))):
            # Most formats keep their structure near the start.
            at = rng.randint(0, min(len(data), rng.choice((128, len(data)))))
            other = rng.choice(seeds)
            start = rng.randint(0, len(other))
            pieces = (rng.randbytes(1), rng.choice(_EDGE_VALUES), rng.choice(words), other[start : start + 24], b"")
            piece = rng.choice(pieces)
            replaced = rng.choices((len(piece), 0, rng.randint(1, 8), len(data)), (12, 2, 2, 1))[0]
            data[at : at + replaced] = piece
        yield bytes(data)
