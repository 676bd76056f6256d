import os
import subprocess
import sys

import numpy as np
import pytest

from opdex import dynamic, fn, ops
from opdex.runtime import OperatorError
from tests.operators.readers.reading import assert_same, dali_rows, epoch, first_batch, write_files
from tests.support import ROOT


def labelled(**arguments):
    rows = epoch(dynamic.readers.File(**arguments))
    return [(data.tobytes().decode(errors="surrogateescape"), label.item()) for data, label in rows]


def test_nested_files_get_the_label_of_their_top_folder(tmp_path):
    write_files(tmp_path, "b/deep/er/2.jpg", "b/1.JPG", "a/x/0.png", "a/notes.txt")
    assert labelled(file_root=tmp_path) == [("a/x/0.png", 0), ("b/1.JPG", 1), ("b/deep/er/2.jpg", 1)]
    assert dynamic.readers.File(file_root=tmp_path).get_metadata()["classes"] == ["a", "b"]


def test_a_flat_folder_has_label_zero(tmp_path):
    write_files(tmp_path, "b.jpg", "a.jpg", "docs/readme.txt")
    assert labelled(file_root=tmp_path) == [("a.jpg", 0), ("b.jpg", 0)]


def test_files_both_in_and_beside_class_folders_are_refused_by_name(tmp_path):
    write_files(tmp_path, "cats/1.jpg", "stray.jpg")
    with pytest.raises(OperatorError, match=r"cats/1\.jpg is in a class folder.*stray\.jpg"):
        labelled(file_root=tmp_path)


@pytest.mark.parametrize("filters", [None, ["*"]])
def test_litter_is_neither_a_sample_nor_a_class(tmp_path, filters):
    litter = [".DS_Store", "._a.jpg", "a/._1.jpg", "a/Thumbs.db", ".ipynb_checkpoints/1.jpg", "__MACOSX/a/._1.jpg"]
    write_files(tmp_path, "a/1.jpg", "b/2.jpg", *litter)
    assert labelled(file_root=tmp_path, file_filters=filters) == [("a/1.jpg", 0), ("b/2.jpg", 1)]


def test_the_default_filter_admits_the_usual_images_and_audio(tmp_path):
    names = sorted(
        f"1.{suffix}" for suffix in ("jpg", "jpeg", "png", "gif", "webp", "wav", "flac", "ogg", "opus", "mp3")
    )
    write_files(tmp_path, *names, "1.json")
    assert [name for name, _ in labelled(file_root=tmp_path)] == names


def test_links_are_followed_but_not_in_circles(tmp_path):
    write_files(tmp_path, "root/a/1.jpg", "elsewhere/2.jpg")
    (tmp_path / "root/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "root/a/up").symlink_to(tmp_path / "root")
    assert labelled(file_root=tmp_path / "root") == [("root/a/1.jpg", 0), ("elsewhere/2.jpg", 1)]


def test_names_need_not_be_utf8(tmp_path):
    names = ["a/caf\udce9.jpg", "a/猫 [1].jpg"]
    write_files(tmp_path, *names)
    assert [name for name, _ in labelled(file_root=tmp_path)] == names


def test_a_filter_that_matches_nothing_shows_what_is_there(tmp_path):
    write_files(tmp_path, "a/1.dcm")
    with pytest.raises(OperatorError, match=r"no file under .* matches \*\.jpg.*a/1\.dcm"):
        labelled(file_root=tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "a/my cat 1.jpg 3\nb.jpg 7\n",
        "\ufeffa/my cat 1.jpg 3\r\n\r\nb.jpg 7\r\n",
        "a/my cat 1.jpg\t3\rb.jpg\t7",
        "\n  a/my cat 1.jpg  \t 3  \n \t\n./b.jpg +7\n\n",
        '"a\\my cat 1.jpg" "3"\n.\\b.jpg 7\n',
    ],
)
def test_a_list_file_reads_the_same_however_it_was_saved(tmp_path, text):
    write_files(tmp_path, "a/my cat 1.jpg", "b.jpg")
    (tmp_path / "list.txt").write_bytes(text.encode())
    assert labelled(file_list=tmp_path / "list.txt") == [("a/my cat 1.jpg", 3), ("b.jpg", 7)]


def test_a_long_list_keeps_every_line_with_its_label(tmp_path):
    name = "my holiday in 2024/" * 9 + "1.jpg"
    write_files(tmp_path, name)
    (tmp_path / "list.txt").write_text("".join(f"{name} {number % 1009}\n" for number in range(5000)))
    assert labelled(file_list=tmp_path / "list.txt") == [(name, number % 1009) for number in range(5000)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a.jpg 0\n\nb.jpg\n", r"list\.txt, line 3: 'b\.jpg' does not end in a label"),
        pytest.param(b"a.jpg 0\r\n" * 100_000 + b"b.jpg", "line 100001: 'b.jpg' does not", id="late line"),
        pytest.param(b"a.jpg 0\n" * 100_000 + b"\0", "line 100001 holds a zero byte", id="late zero"),
        (b"a.jpg,0\n", "line 1: 'a.jpg,0' does not end in a label"),
        (b"a.jpg cat\n", "does not end in a label"),
        (b"a.jpg 1" + b"0" * 30, "does not fit in 64 bits"),
        (b"a.jpg 1e999", "does not fit in 64 bits"),
        ("a.jpg 0\n".encode("utf-16"), "Save it as UTF-8"),
        ("a.jpg 0\né.jpg 1\n".encode("cp1252"), r"list\.txt is not UTF-8 text, and names .*/\?\.jpg"),
        (b"\n", "no samples"),
    ],
)
def test_a_bad_list_file_is_refused_with_the_cause(tmp_path, data, message):
    (tmp_path / "list.txt").write_bytes(data)
    with pytest.raises(OperatorError, match=message):
        labelled(file_list=tmp_path / "list.txt")


def test_a_list_may_name_a_file_by_bytes_that_are_not_utf8(tmp_path):
    write_files(tmp_path, "\udce9.jpg")
    (tmp_path / "list.txt").write_bytes(b"\xe9.jpg 3\n")
    assert labelled(file_list=tmp_path / "list.txt") == [("\udce9.jpg", 3)]


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [([-1, 5], "int32"), ([2**40, 0], "int64"), ([0.1, -2], "float32"), ([16777217.5, 1e-50], "float64")],
)
def test_labels_are_kept_as_written(tmp_path, labels, dtype):
    write_files(tmp_path, "a.jpg")
    (tmp_path / "list.txt").write_text("".join(f"a.jpg {label}\n" for label in labels))
    for arguments in ({"file_list": tmp_path / "list.txt"}, {"files": ["a.jpg"] * 2, "labels": labels}):
        rows = epoch(dynamic.readers.File(file_root=tmp_path, **arguments))
        assert_same([label for _, label in rows], [np.array([label], dtype) for label in labels])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "say which files to read"),
        ({"files": ["a"], "file_list": "b"}, "not both"),
        ({"files": ["a"], "labels": [1, 2]}, "1 paths, but 'labels' has 2"),
        ({"file_root": ".", "labels": [1]}, "'labels' needs 'files'"),
        ({"file_root": ".", "file_filters": []}, "filters is empty"),
        ({"file_root": "no/such/folder"}, "no/such/folder"),
    ],
)
def test_arguments_that_do_not_say_what_to_read_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        labelled(**arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"file_filters": ["*.jpg"], "case_sensitive_filter": True},
        {"dir_filters": ["B*", "c"]},
        {"files": ["c/0.wav", "a/2.jpg"]},
        {"files": ["c/0.wav", "a/2.jpg"], "labels": [9, 4]},
        {"file_list": "list.txt"},
    ],
)
def test_files_and_labels_equal_dalis(tmp_path, monkeypatch, arguments):
    write_files(tmp_path, "a/2.jpg", "a/10.JPG", "Z/1.png", "ab/none.txt", "b/x y.jpg", "c/0.wav")
    (tmp_path / "list.txt").write_text("b/x y.jpg 4\nZ/1.png 2\n")
    monkeypatch.chdir(tmp_path)
    ours = epoch(dynamic.readers.File(file_root=".", **arguments))
    theirs = dali_rows(lambda fn, types: fn.readers.file(file_root=".", **arguments), len(ours) + 1)
    assert_same([*ours, ours[0]], theirs)


def test_the_old_class_name_still_reads(tmp_path):
    write_files(tmp_path, "a.jpg")
    with pytest.warns(DeprecationWarning, match=r"readers\.File"):
        data, _ = first_batch(lambda: ops.FileReader(file_root=tmp_path)(), 1)
    assert data.at(0).tobytes() == b"a.jpg"


def test_files_of_any_size_are_read_whole(tmp_path):
    blobs = [np.random.default_rng(size).bytes(size) for size in (0, 1, 2**14, 2**14 + 1, 10**6)]
    for number, blob in enumerate(blobs):
        (tmp_path / str(number)).write_bytes(blob)
    paths = [tmp_path / str(number) for number in range(len(blobs))]
    batch = dynamic.io.file.read(dynamic.batch(paths))
    assert [sample.tobytes() for sample in batch.samples] == blobs
    assert batch.sources == list(map(str, paths))


@pytest.mark.parametrize(
    ("make", "message"), [(str, "No such file"), (os.mkdir, "is a folder"), (os.mkfifo, "not a regular file")]
)
def test_what_is_no_file_is_an_error_with_its_path(tmp_path, make, message):
    make(tmp_path / "odd")
    for read in (lambda: dynamic.io.file.read(tmp_path / "odd"), lambda: labelled(files=[tmp_path / "odd"])):
        with pytest.raises(OperatorError, match=f"/odd: .*{message}"):
            read()


def test_a_path_does_not_end_at_a_zero_byte(tmp_path):
    write_files(tmp_path, "a")
    with pytest.raises(OperatorError, match="zero byte"):
        dynamic.io.file.read(f"{tmp_path}/a\0b")


def test_a_vanished_file_can_be_skipped(tmp_path):
    write_files(tmp_path, "a", "c")
    data, labels = first_batch(lambda: fn.readers.file(file_root=tmp_path, files=list("abc")), 3, on_error="skip")
    assert (data.tolist(), labels.tolist()) == ([[97], [99]], [[0], [2]])


MANY_FILES = """
import pathlib, resource, sys
import numpy as np
from opdex import dynamic
from tools.samples.records import npy_bytes, write_tar

resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
folder, data = pathlib.Path(sys.argv[1]), npy_bytes(np.ones(20_000, np.uint8))
(folder / "a.npy").write_bytes(data)
files = [folder / "a.npy"] * 250
tars = [write_tar(folder / "a.tar", [("a.npy", data)]), write_tar(folder / "a.tgz", [("a.npy", data)], "w:gz")] * 250
readers = dynamic.readers
for reader in (readers.File(files=files), readers.Numpy(files=files), readers.Webdataset(paths=tars, ext="npy")):
    print([len(outputs[0]) for _ in range(2) for outputs in reader.next_epoch(500)])
"""


def test_a_batch_may_span_more_files_than_can_be_open(tmp_path):
    done = subprocess.run([sys.executable, "-c", MANY_FILES, tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["[250, 250]", "[250, 250]", "[500, 500]"], done.stderr


def test_the_default_filter_admits_every_format_that_is_decoded(tmp_path):
    names = sorted(f"cats/a.{suffix}" for suffix in ("jfif", "avif", "j2k", "aiff", "m4a", "sph", "w64", "caf"))
    write_files(tmp_path, *names, "cats/notes.txt")
    assert [name for name, _ in labelled(file_root=tmp_path)] == names


def test_lists_that_were_saved_on_windows_can_be_joined(tmp_path):
    write_files(tmp_path, "a.jpg", "b.jpg")
    (tmp_path / "all.lst").write_bytes("\ufeffa.jpg 1\r\n\ufeffb.jpg 2\r\n".encode())
    assert labelled(file_list=tmp_path / "all.lst") == [("a.jpg", 1), ("b.jpg", 2)]
