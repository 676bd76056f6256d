"""Build a Linux wheel that carries libjpeg-turbo, and check it in a new environment: `python -m tools.build_wheel`."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Sequence
from pathlib import Path

import click

ROOT = Path(__file__).resolve().parent.parent
# The licence of libjpeg-turbo asks for this sentence.
CREDIT = "This software is based in part on the work of the Independent JPEG Group.\n"

DECODE = """
import sys
from pathlib import Path

import numpy as np
from opdex import dynamic, examples

path = examples.SAMPLES / "images" / "boats" / "0.jpg"
decoded = np.asarray(dynamic.decoders.image(np.fromfile(path, np.uint8)))
loaded = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "/libjpeg" in line}
if {Path(library).parent.name for library in loaded} != {"opdex.libs"}:
    sys.exit(f"The wheel decodes with {loaded}, and not with a library of its own.")

import PIL.Image

if np.abs(decoded.astype(int) - PIL.Image.open(path)).mean() > 1:
    sys.exit("The wheel decodes other pixels than Pillow does.")
"""


def run(module: str, *arguments: str | Path) -> None:
    # auditwheel looks for patchelf on the path, and pip has put it beside this Python.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run([sys.executable, "-m", module, *arguments], check=True, env=os.environ | {"PATH": path})


def system_notices() -> list[Path]:
    """Return libjpeg-turbo's licence files, from where Debian and Fedora keep them."""
    patterns = ("doc/libjpeg*turbo*/copyright", "licenses/libjpeg-turbo/*")
    return [path for pattern in patterns for path in Path("/usr/share").glob(pattern)]


def add_notices(unpacked: Path, jpeg_notices: Sequence[Path]) -> None:
    """Put the licences of libjpeg-turbo, and of pybind11, which is compiled in, beside opdex's own."""
    if others := [path.name for path in unpacked.glob("opdex.libs/*") if not path.name.startswith("libjpeg")]:
        raise click.ClickException(f"The wheel would carry {', '.join(others)} without a licence notice.")
    (licenses,) = unpacked.glob("*.dist-info/licenses")
    (licenses / "libjpeg-turbo.txt").write_bytes(b"\n".join([CREDIT.encode(), *map(Path.read_bytes, jpeg_notices)]))
    pybind11 = next(file for file in importlib.metadata.files("pybind11") or () if file.name == "LICENSE")
    shutil.copy(pybind11.locate(), licenses / "pybind11.txt")


def check(wheel: Path, folder: Path) -> None:
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    run("pip", "--python", python, "install", "--quiet", "--no-compile", wheel)
    subprocess.run([python, "-I", "-c", DECODE], check=True)


@click.command()
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), default="dist", show_default=True)
@click.option(
    "--notice",
    "notices",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    default=system_notices,
    help="A licence file of the libjpeg-turbo that the build finds. Left out, those of the system's package.",
)
def main(output: Path, notices: Sequence[Path]) -> None:
    """Build a wheel that carries libjpeg-turbo, and decode a JPEG file with it in a new environment."""
    if not notices:
        raise click.UsageError("libjpeg-turbo's licence is not in /usr/share. Name its files with --notice.")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        try:
            run("pip", "wheel", "--no-deps", "--wheel-dir", scratch / "built", ROOT)
            run("auditwheel", "repair", "--wheel-dir", scratch / "repaired", *scratch.glob("built/*.whl"))
            run("wheel", "unpack", "--dest", scratch / "unpacked", *scratch.glob("repaired/*.whl"))
            (unpacked,) = scratch.glob("unpacked/*")
            add_notices(unpacked, notices)
            run("wheel", "pack", "--dest-dir", scratch, unpacked)
            (wheel,) = scratch.glob("*.whl")
            check(wheel, scratch / "environment")
        except subprocess.CalledProcessError as error:
            raise SystemExit(error.returncode) from None
        output.mkdir(parents=True, exist_ok=True)
        click.echo(f"{shutil.move(wheel, output / wheel.name)} decodes JPEG files with the library that it carries.")


if __name__ == "__main__":
    main()
