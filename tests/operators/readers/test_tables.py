"""CSV and TSV lists of files, and the labels of `readers.numpy`."""

from unittest import mock

import numpy as np
import pytest

from opdex import dynamic
from opdex.runtime import OperatorError
from opdex.runtime.io.storage import STORAGES
from tests.operators.readers.reading import epoch, write_files


@pytest.fixture
def read(tmp_path):
    """Return the name and the labels of each file in a list."""
    write_files(tmp_path, "a.jpg", "b c.jpg", "d,e.jpg", "cats/f.jpg")

    def read(text, name="list.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        rows = dynamic.readers.File(file_list=tmp_path / name, **options).next_epoch()
        return [
            (
                bytes(file.tolist()).decode(),
                *(bytes(x.tolist()).decode() if x.layout == "S" else x.tolist() for x in rest),
            )
            for file, *rest in rows
        ]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "a.jpg,1,0.5\nb c.jpg,0,-2\n",
        "\ufefffile,cat,score\r\na.jpg,1,0.5\r\nb c.jpg,0,-2\r\n,,\r\n",
        "file;cat;score\na.jpg;1;0,5\nb c.jpg;0;-2",
        "a.jpg\t1\t0.5\nb c.jpg\t0\t-2\n",
        "a.jpg, 1, 0.5\nb c.jpg, 0, -2\n",
        '"file","cat","score"\r"a.jpg","TRUE","0.5"\r"b c.jpg","FALSE","-2"\r',
        ",cat,file,score\n0,1,a.jpg,0.5\n1,0,b c.jpg,-2\n",
        "Pets\na.jpg,1,0.5\nb c.jpg,0,\u22122\n",
        "file,cat,score\n,,kg\na.jpg,1,0.5\nb c.jpg,0,-2\n",
        "Pets of 2024,,\n,,\nfile,cat,score\na.jpg,1,0.5\n\nfile,cat,score\nb c.jpg,0,-2\n",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(read, text):
    assert read(text) == [("a.jpg", [1, 0.5]), ("b c.jpg", [0, -2])]


def test_columns_give_an_output_each(read):
    text = 'kind,path,digits,caption\ncats,cats\\f.jpg,007,"Two lines,\n""quoted"""\n,"d,e.jpg",12,猫\n'
    assert read(text, "list.txt", columns=["Caption", 2, "kind"], text_columns=["digits"]) == [
        ("cats/f.jpg", 'Two lines,\n"quoted"', "007", "cats"),
        ("d,e.jpg", "猫", "12", ""),
    ]
    assert read('a.jpg\t"Hi" she said\n', "list.tsv") == [("a.jpg", '"Hi" she said')]


@pytest.mark.parametrize("delimiter", "\t|")
@pytest.mark.parametrize(
    "text", ['a.jpg,"big dog\nb c.jpg,a record of 12"\n', '"big dog,a.jpg\na record of 12",b c.jpg\n']
)
def test_stray_quotes_in_two_captions_do_not_join_their_rows(read, text, delimiter):
    assert read(text.replace(",", delimiter)) == [("a.jpg", '"big dog'), ("b c.jpg", 'a record of 12"')]


def test_a_column_of_addresses_beside_the_paths_is_left_alone(read, monkeypatch):
    monkeypatch.setitem(STORAGES, "web", storage := mock.Mock())
    assert read("url,file,n\nweb://host/a.jpg,a.jpg,1\n", columns=["n"]) == [("a.jpg", [1])]
    assert not storage.mock_calls


def test_a_label_that_is_not_known_is_written_as_nan(read):
    assert np.isnan(read("a.jpg,NaN\na.jpg,1\n")[0][1])


@pytest.mark.parametrize("name", ["list.csv", "list.tsv", "list.txt"])
def test_a_plain_list_reads_as_one_under_any_name(read, name):
    assert read("d,e.jpg 3\nb c.jpg\t4\n", name) == [("d,e.jpg", [3]), ("b c.jpg", [4])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gone.jpg,1\na.jpg,2\n", "gone.jpg"),
        ("gone.jpg,1\n", "no cell .* names a file that is there"),
        ("file,n\na.jpg,1\na.jpg,\n", "line 3: column 'n' holds numbers, but this cell is empty"),
        ("file,n\na.jpg,1\na.jpg,2\na.jpg,#N/A\n", "line 4: .* '#N/A'"),
        ("a.jpg\t\t1\na.jpg\t2\t3\n", "line 1: column 1 holds numbers, but this cell is empty"),
        ("file;n\na.jpg;1,234\n", "line 2: .* '1,234'"),
        ("file;n\na.jpg;1,5\na.jpg;1.234\n", "line 3: .* '1.234'"),
        ('file,classes\na.jpg,3\na.jpg,"1,2"\n', "line 3: .* '1,2'.*text_columns"),
        ("file,n\na.jpg,1e999\n", r"\.csv, column 'n': the label 1e999 does not fit"),
        ("file,n\na.jpg,12%\n", "line 2: .* '12%'"),
        ("file,n\na.jpg,1\n,2\n", "line 3: it names no file"),
        ("file,caption\na.jpg,one, two\n", "line 2: it has 3 cells, but the header has 2"),
        ('file,caption\na.jpg,"one\na.jpg,two\n', "line 2: its double quotes do not match"),
        ('a.jpg,"one\nb c.jpg,two"\n', "line 1: .* enclose the rows of other files"),
        ("file,n\ngone.png,1\na.jpg,2\n", r"gone\.png: cannot open"),
        ("file,n,caption\na.jpg,1,one\n", r"columns \['n', 'caption'\].*Choose some with 'columns'"),
        ("file,caption\na.jpg,é\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_table_that_is_unclear_is_refused_with_the_cause(read, text, message):
    with pytest.raises(OperatorError, match=message):
        read(text)


def test_arrays_take_labels_from_folders_lists_and_tables(tmp_path):
    for number, name in enumerate(["cats/a.npy", "dogs/b.npy"]):
        (tmp_path / name).parent.mkdir()
        np.save(tmp_path / name, number)
    (tmp_path / "list.txt").write_text("cats/a.npy 0\ndogs/b.npy 1\n")
    (tmp_path / "list.csv").write_text("path,n\ncats/a.npy,0\ndogs/b.npy,1\n")
    for source in (
        {"labels": True},
        {"files": ["cats/a.npy", "dogs/b.npy"], "labels": [0, 1]},
        {"file_list": tmp_path / "list.txt", "labels": True},
        {"file_list": tmp_path / "list.csv", "columns": ["n"]},
    ):
        rows = epoch(dynamic.readers.Numpy(file_root=tmp_path, **source))
        assert [(array.tolist(), label.tolist()) for array, label in rows] == [(0, [0]), (1, [1])]
    assert [row.tolist() for (row,) in epoch(dynamic.readers.Numpy(file_list=tmp_path / "list.csv"))] == [0, 1]
