"""Feeding inputs to a parser. What must hold for any input: it is parsed or refused, and nothing else happens."""

import os
import struct
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from opdex.runtime import OperatorError
from opdex.runtime.native import include_dir

SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS")


class Finding(Exception):
    def __init__(self, what: str, data: bytes) -> None:
        super().__init__(f"{what}\nInput: {data!r}")


class Target(NamedTuple):
    seeds: Sequence[bytes]
    words: Sequence[bytes]
    run: Callable[[Sequence[bytes], Path], int]
    """Takes inputs and a scratch folder, and returns how many were accepted."""


def run_native(parser: str, inputs: Sequence[bytes], scratch: Path) -> list[tuple[bytes, str]]:
    """Return the inputs that a C++ parser accepts under the sanitizers, with what it says of each."""
    program, source = scratch / "parsers", Path(__file__).with_name("parsers.cpp")
    if not program.exists():
        options = ["-std=c++17", "-O1", "-g", *SANITIZERS, f"-I{include_dir()}"]
        subprocess.run([os.environ.get("CXX", "c++"), *options, source, "-o", program], check=True)
    stream = b"".join(struct.pack("<I", len(data)) + data for data in inputs)
    done = subprocess.run([program, parser], input=stream, capture_output=True)
    lines = done.stdout.decode().splitlines()
    if done.returncode:
        raise Finding(done.stderr.decode(errors="replace"), inputs[min(len(lines), len(inputs) - 1)])
    return [(data, line) for data, line in zip(inputs, lines, strict=True) if line != "refused"]


def count_native(parser: str, inputs: Sequence[bytes], scratch: Path) -> int:
    return len(run_native(parser, inputs, scratch))


def count_python(parse: Callable[[bytes, Path], None], inputs: Sequence[bytes], scratch: Path) -> int:
    accepted = 0
    for data in inputs:
        try:
            parse(data, scratch)
            accepted += 1
        except Exception as error:
            if not _is_refusal(error):
                raise Finding(repr(error), data) from error
    return accepted


def _is_refusal(error: BaseException | None) -> bool:
    """An operator wraps whatever its kernel raises, so what counts is the error behind its own."""
    if isinstance(error, OperatorError):
        return error.__cause__ is None or _is_refusal(error.__cause__)
    return isinstance(error, ValueError | OSError)
