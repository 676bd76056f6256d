"""Damaging valid inputs."""

import random
import re
from collections.abc import Iterator, Sequence

_EDGE_VALUES = (b"\0", b"\xff", b"\x7f", b"\x80", b"\0" * 4, b"\xff" * 4, b"\xff" * 9, b"9" * 20)
# A number, or any value in JSON that is no object.
_TOKENS = re.compile(rb"[-+.0-9]+"), re.compile(rb'"[^" \n]*"(?!:)|\[[^][{]*\]|[-+.0-9]+|true|false|null')


def mutants(rng: random.Random, seeds: Sequence[bytes], words: Sequence[bytes], count: int) -> Iterator[bytes]:
    """Yield seeds with a few edits each. `words` are the pieces that mean something in the format."""
    for _ in range(count):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.choice((1, 1, 2, 3, 8))):
            # In text, most other edits would break the syntax and get no further.
            is_text = data.isascii() and b"\0" not in data
            if is_text and rng.random() < 0.8 and (tokens := list(rng.choice(_TOKENS).finditer(bytes(data)))):
                data[slice(*rng.choice(tokens).span())] = rng.choice(words)
                continue
            # Most formats keep their structure near the start.
            at = rng.randint(0, min(len(data), rng.choice((128, len(data)))))
            other = rng.choice(seeds)
            start = rng.randint(0, len(other))
            pieces = (rng.randbytes(1), rng.choice(_EDGE_VALUES), rng.choice(words), other[start : start + 24], b"")
            piece = rng.choice(pieces)
            replaced = rng.choices((len(piece), 0, rng.randint(1, 8), len(data)), (12, 2, 2, 1))[0]
            data[at : at + replaced] = piece
        yield bytes(data)
