"""How long each quick command takes, from starting the process to its end. The site and the lint have their own."""

import os
import subprocess
import sys
import time
from pathlib import Path

from .harness import report

COMMANDS = [
    "--help",
    "export dali -o dali.json",
    "export onnx -o onnx.json",
    "show readers.coco",
    "show readers.coco dali",
    "table operations dali",
    "diff dali.json dali",
    "stubs dali -o typings",
    "bindings -o include",
    "lint",
    "verify",
    "shards --samples 10 --shards 3 --batch-size 2",
    "shards --samples 100000000 --shards 1024 --batch-size 256",
    "new acme",
]


@report("commands")
def commands(scratch: Path) -> str:
    lines = [""]
    for command in COMMANDS:
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "opdex_docgen", *command.split()],
            cwd=scratch,
            env=os.environ | {"XDG_CACHE_HOME": str(scratch / "cache")},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        lines.append(f"{time.perf_counter() - start:6.2f} s  opdex {command}")
    return "\n".join(lines)
