"""Finding libjpeg-turbo for a build, and carrying it in a wheel. Nothing here builds opdex."""

import subprocess

import click
import pytest

from tests.support import ROOT, require, require_program
from tools import build_wheel


@pytest.mark.parametrize("header", ["#define JPEG_LIB_VERSION 90", "#define LIBJPEG_TURBO_VERSION_NUMBER 1005003"])
def test_another_or_an_old_libjpeg_stops_the_build_with_the_line_to_install(tmp_path, header):
    (tmp_path / "jpeglib.h").write_text(f"{header}\nint jpeg_skip_scanlines(void*, int);\n")
    command = [require_program("cmake"), "-S", ROOT, "-B", tmp_path / "build", f"-DJPEG_INCLUDE_DIR={tmp_path}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and "apt install libjpeg-dev" in done.stderr
    # The next build must look for the library again.
    assert "JPEG_INCLUDE_DIR" not in (tmp_path / "build" / "CMakeCache.txt").read_text()


def test_a_wheel_gets_the_licence_of_all_that_it_carries_or_is_refused(tmp_path):
    require("pybind11")
    licenses, libraries = tmp_path / "opdex-1.dist-info" / "licenses", tmp_path / "opdex.libs"
    licenses.mkdir(parents=True)
    libraries.mkdir()
    (libraries / "libjpeg-12ab.so.62").touch()
    (tmp_path / "terms").write_text("The terms.")
    build_wheel.add_notices(tmp_path, [tmp_path / "terms"])
    assert (licenses / "libjpeg-turbo.txt").read_text().endswith("Independent JPEG Group.\n\nThe terms.")
    assert "Redistribution" in (licenses / "pybind11.txt").read_text()

    (libraries / "libz-34cd.so.1").touch()
    with pytest.raises(click.ClickException, match="libz-34cd"):
        build_wheel.add_notices(tmp_path, [tmp_path / "terms"])
