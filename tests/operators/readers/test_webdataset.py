import gzip
import os
import shutil
import subprocess
import tarfile

import numpy as np
import pytest

from opdex import dynamic, fn, types
from opdex.runtime import OperatorError
from tests.operators.readers.reading import assert_same, contents, dali_rows, epoch, first_batch, write_files
from tests.support import require, require_program
from tools.samples.records import npy_bytes, write_tar


def named(*names):
    return [(name, name.encode()) for name in names]


def read(path, ext, **arguments):
    return [
        tuple(map(bytes.decode, row)) for row in contents(dynamic.readers.Webdataset(paths=path, ext=ext, **arguments))
    ]


def write_index(path):
    require_program("tar")
    with require("wds2idx").IndexCreator(str(path), f"{path}.idx", verbose=False) as creator:
        creator.create_index()
    return f"{path}.idx"


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
@pytest.mark.parametrize("dialect", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_every_sample_has_its_own_bytes(tmp_path, mode, dialect):
    keys = ["x" * 150 + "1", "x" * 150 + "2", "v1.2/with spaces", "./猫"]
    rows = [(f"{key}.left.png", f"{key}.cls") for key in keys]
    path = write_tar(tmp_path / "a.tar", named(*sum(rows, ())), mode, format=dialect)
    assert read([path, path], ["left.png", "cls"]) == rows * 2


@pytest.mark.parametrize(
    ("name", "ext", "count"),
    [("sample.tgz", ["png", "cls"], 90), ("mpdata.tar", ["mp"], 100), ("compressed.tar", ["txt.gz"], 3)],
)
def test_public_archives_read_as_with_tarfile(test_data, name, ext, count):
    path = test_data / "webdataset" / name
    with tarfile.open(path) as tar:
        columns = [[tar.extractfile(one).read() for one in tar if one.name.endswith(f".{each}")] for each in ext]
    rows = contents(dynamic.readers.Webdataset(paths=path, ext=ext))
    assert len(rows) == count
    assert rows == list(zip(*columns, strict=True))


def test_members_of_a_sample_need_not_be_adjacent(tmp_path):
    path = write_tar(tmp_path / "a.tar", named("1.jpg", "._1.jpg", "2.jpg", ".DS_Store", "LICENSE", "2.cls", "1.cls"))
    assert read(path, ["jpg", "cls"]) == [("1.jpg", "1.cls"), ("2.jpg", "2.cls")]


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz"])
def test_concatenated_archives_are_read_to_the_end(tmp_path, mode):
    parts = [write_tar(tmp_path / "part.tar", [("0.txt", text)], mode).read_bytes() for text in (b"one", b"two")]
    (tmp_path / "a.tar").write_bytes(b"".join(parts))
    assert read(tmp_path / "a.tar", "txt") == [("one",), ("two",)]


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_links_give_the_bytes_of_their_targets(tmp_path, mode):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/1.txt").write_text("same")
    os.link(tmp_path / "data/1.txt", tmp_path / "data/2.txt")
    (tmp_path / "data/0.txt").symlink_to("1.txt")
    (tmp_path / "data/1.jpg").symlink_to("/outside.jpg")
    with tarfile.open(tmp_path / "a.tar", mode) as tar:
        tar.add(tmp_path / "data", "./data")
    assert read(tmp_path / "a.tar", "txt") == [("same",)] * 3
    with pytest.raises(OperatorError, match=r"1\.jpg is a link to /outside\.jpg"):
        read(tmp_path / "a.tar", "jpg")


def test_a_missing_member_is_an_error_that_lists_the_extensions(tmp_path):
    path = write_tar(tmp_path / "a.tar", named("1.jpg", "1.cls", "2.jpg", "2.json"))
    with pytest.raises(OperatorError, match=r"a\.tar: sample '2' has no member .* 'cls'\. It has 'jpg', 'json'"):
        read(path, ["jpg", "cls"])
    for behavior in ("error", "skip"):
        with pytest.raises(OperatorError, match=r"sample '1' has no member .* 'png'\. It has 'jpg', 'cls'"):
            read(path, "png", missing_component_behavior=behavior)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:1500],
        lambda data: data[:1536],
        lambda data: data[:1700],
        lambda data: data[:1536] + b"junk" + data[1540:],
        lambda data: gzip.compress(data)[:-20],
        lambda data: gzip.compress(data)[:-8] + bytes(8),
        lambda data: b"<html>" * 200,
        lambda data: b"",
    ],
)
def test_a_damaged_archive_is_refused_rather_than_cut_short(tmp_path, damage):
    path = write_tar(tmp_path / "a.tar", [(f"{key}.txt", b"x" * 1000) for key in range(3)])
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(OperatorError, match=r"a\.tar: (the archive is truncated or damaged|it is not a tar)"):
        dynamic.readers.Webdataset(paths=path, ext="txt").get_metadata()


@pytest.mark.parametrize(
    ("change", "message"), [(os.remove, "No such file"), (lambda at: os.truncate(at, 9), "changed")]
)
def test_an_archive_that_shrinks_or_vanishes_is_an_error(tmp_path, change, message):
    path = write_tar(tmp_path / "a.tar", named("1.txt", "2.txt"))
    samples = dynamic.readers.Webdataset(paths=path, ext="txt").next_epoch()
    next(samples)
    change(path)
    with pytest.raises(OperatorError, match=rf"a\.tar:2: .*{message}"):
        next(samples)


def test_unpacking_does_not_fill_the_disk(tmp_path, monkeypatch):
    path = write_tar(tmp_path / "a.tgz", [("1.txt", bytes(5000))], "w:gz")
    usage = shutil.disk_usage(tmp_path)._replace(free=6000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(OperatorError, match=r"1\.txt unpacks to 5000 bytes.*TMPDIR"):
        read(path, "txt")


def test_bytes_that_are_no_whole_elements_are_refused(tmp_path):
    with pytest.raises(OperatorError, match=r"a\.tar:1: .*5 bytes.*int32"):
        read(write_tar(tmp_path / "a.tar", named("1.bin")), "bin", dtypes=types.INT32)


@pytest.mark.parametrize("dialect", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
@pytest.mark.parametrize("keys", [["a", "m" * 97, "z"], ["a", "é" * 60], ["m" * 700, "n" * 96, "z"]])
def test_an_index_of_an_archive_with_long_names_gives_every_sample(tmp_path, dialect, keys):
    names = [f"{key}.txt" for key in keys]
    path = write_tar(tmp_path / "a.tar", named(*names), format=dialect)
    assert read(path, "txt", index_paths=write_index(path)) == [(name,) for name in names]


def test_an_index_gives_the_same_samples_and_a_stale_one_is_refused(tmp_path):
    path = write_tar(tmp_path / "a.tar", named("a 1 2.jpg", "a 1 2.cls", "b.jpg", "b.cls"))
    index = write_index(path)
    assert read(path, ["jpg", "cls"], index_paths=index) == [("a 1 2.jpg", "a 1 2.cls"), ("b.jpg", "b.cls")]
    write_tar(path, named("other.jpg", "other.cls", "more.jpg", "more.cls"))
    with pytest.raises(OperatorError, match="does not match the archive"):
        read(path, "jpg", index_paths=index)


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    "arguments",
    [
        {"ext": ["jpg;png", "cls"], "missing_component_behavior": "skip"},
        {"ext": ["png;jpg", "cls", "png"], "missing_component_behavior": "empty"},
        {"ext": ["Jpg;png"], "case_sensitive_extensions": False, "missing_component_behavior": "error"},
        {"ext": ["cls", "jpg"], "dtypes": ["INT32", "FLOAT16"], "missing_component_behavior": "skip"},
    ],
)
def test_samples_equal_dalis(tmp_path, arguments, indexed):
    rng = np.random.default_rng(0)
    names = ["0.jpg", "0.cls", "1.png", "2.cls", "2.JPG", "d/3.cls", "d/3.jpg", "d/3.png"]
    paths = [
        str(write_tar(tmp_path / f"{part}.tar", [(name, rng.bytes(4 * rng.integers(1, 9000))) for name in names]))
        for part in range(2)
    ]

    def given(types):
        dtypes = {"dtypes": [getattr(types, name) for name in arguments["dtypes"]]} if "dtypes" in arguments else {}
        return (
            arguments | dtypes | {"paths": paths} | ({"index_paths": list(map(write_index, paths))} if indexed else {})
        )

    ours = epoch(dynamic.readers.Webdataset(**given(types)))
    assert_same([*ours, ours[0]], dali_rows(lambda fn, types: fn.readers.webdataset(**given(types)), len(ours) + 1))


PAIRS = [(f"{key}.{extension}", f"{extension} {key}".encode()) for key in range(9) for extension in ("jpg", "cls")]
ROWS = [(f"jpg {key}", f"cls {key}") for key in range(9)]


@pytest.mark.parametrize("append", [lambda path: write_tar(path, PAIRS[6:], "a"), lambda path: cat(path, PAIRS[6:])])
def test_an_index_that_was_made_before_more_was_added_is_refused(tmp_path, append):
    path = write_tar(tmp_path / "a.tar", PAIRS[:6])
    index = write_index(path)
    append(path)
    assert read(path, ["jpg", "cls"]) == ROWS
    with pytest.raises(OperatorError, match=r"a\.tar\.idx ends before 3\.jpg"):
        read(path, ["jpg", "cls"], index_paths=index)


def cat(path, members, **options):
    path.write_bytes(path.read_bytes() + write_tar(path.with_name("more.tar"), members, **options).read_bytes())


@pytest.mark.parametrize("folder", ["", "./", "猫/", "x" * 120 + "/"])
@pytest.mark.parametrize("is_fused", [False, True])
def test_an_index_is_checked_for_every_sample(tmp_path, folder, is_fused):
    members = [(f"{folder}{key:02}.npy", npy_bytes(key)) for key in range(40)]
    path = write_tar(tmp_path / "a.tar", members)
    index = write_index(path)

    def numbers():
        def graph():
            encoded = fn.readers.webdataset(paths=[path], index_paths=[index], ext=["npy"])
            return fn.decoders.numpy(encoded), *[encoded] * (not is_fused)

        return first_batch(graph, 40)[0].tolist()

    assert numbers() == list(range(40))
    members[13], members[14] = members[14], members[13]
    write_tar(path, members)
    with pytest.raises(OperatorError, match=r"13: its index .* does not match the archive"):
        numbers()


def test_an_index_without_names_is_checked_by_extension_and_size(tmp_path):
    path, index = write_tar(tmp_path / "a.tar", PAIRS[:4]), tmp_path / "a.idx"
    index.write_text("v1.1 2\njpg 512 5 cls 1536 5\njpg 2560 5 cls 3584 5\n")
    assert read(path, ["jpg", "cls"], index_paths=index) == ROWS[:2]
    write_tar(path, [PAIRS[1], PAIRS[0], *PAIRS[2:4]])
    with pytest.raises(OperatorError, match="does not match the archive"):
        read(path, ["jpg", "cls"], index_paths=index)


@pytest.mark.parametrize("indexed", [False, True])
def test_what_belongs_to_no_sample_is_left_out(tmp_path, indexed):
    others = named("README", "docs/READ ME", "__meta__/stats.json", "./__meta__/0.jpg", "notes/._0.jpg")
    path = write_tar(tmp_path / "a.tar", [*others[:3], *PAIRS, *others[3:], *named("LICENSE")])
    assert read(path, ["jpg", "cls"], index_paths=[write_index(path)] if indexed else None) == ROWS


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("fixes", [[("0.cls", b"new")], [("0.cls", b"old"), ("0.jpg", b"jpg 0"), ("0.cls", b"new")]])
def test_the_last_copy_of_an_appended_member_counts(tmp_path, indexed, fixes):
    path = write_tar(write_tar(tmp_path / "a.tar", PAIRS), fixes, "a")
    rows = read(path, ["jpg", "cls"], index_paths=[write_index(path)] if indexed else None)
    assert rows == [("jpg 0", "new"), *ROWS[1:]]


def test_a_joined_archive_may_correct_or_complete_samples(tmp_path):
    path = write_tar(tmp_path / "a.tar", PAIRS[::2], pax_headers={"comment": "images"})
    cat(path, PAIRS[1::2], pax_headers={"comment": "labels"})
    cat(path, [("8.cls", b"new")])
    assert read(path, ["jpg", "cls"]) == [*ROWS[:8], ("jpg 8", "new")]


@pytest.mark.parametrize("size", [4096, 8192])
def test_zeroed_blocks_are_not_taken_for_the_end_of_an_archive(tmp_path, size):
    whole = write_tar(tmp_path / "a.tar", PAIRS * 3).read_bytes()
    for start in range(0, 1024 * len(PAIRS) * 3 - size, 4096):
        (tmp_path / "a.tar").write_bytes(whole[:start] + bytes(size) + whole[start + size :])
        with pytest.raises(OperatorError, match=r"a\.tar: .*damaged: bytes .* are all zero"):
            read(tmp_path / "a.tar", "jpg")


def test_the_zeros_that_tar_leaves_when_it_concatenates_archives_are_no_damage(tmp_path):
    first = write_tar(tmp_path / "a.tar", PAIRS[:16]).read_bytes()[: 1024 * 16]
    joined = first + write_tar(tmp_path / "a.tar", PAIRS[16:]).read_bytes()
    (tmp_path / "a.tar").write_bytes(joined + bytes(-len(joined) % tarfile.RECORDSIZE))
    assert read(tmp_path / "a.tar", ["jpg", "cls"]) == ROWS


def test_a_download_that_was_allocated_but_not_finished_is_refused(tmp_path):
    whole = write_tar(tmp_path / "a.tar", PAIRS * 2).read_bytes()
    (tmp_path / "a.tar").write_bytes(whole[:4096].ljust(len(whole), b"\0"))
    with pytest.raises(OperatorError, match="all zero"):
        read(tmp_path / "a.tar", "jpg")


@pytest.mark.parametrize("blocks", [1, 20, 126, 2048])
def test_archives_of_any_usual_record_size_can_be_joined(tmp_path, blocks):
    parts = []
    for members in (PAIRS[:6], PAIRS[6:]):
        data = write_tar(tmp_path / "a.tar", members).read_bytes()[: 1024 * len(members) + 1024]
        parts.append(data + bytes(-len(data) % (512 * blocks)))
    (tmp_path / "a.tar").write_bytes(b"".join(parts))
    assert read(tmp_path / "a.tar", ["jpg", "cls"]) == ROWS


def packed(tmp_path, members, blocks=20):
    """Return an archive as `tar -b` pads it."""
    data = write_tar(tmp_path / "part.tar", members, format=tarfile.GNU_FORMAT).read_bytes()
    data = data[: 1024 * len(members) + 1024]
    return data + bytes(-len(data) % (512 * blocks))


@pytest.mark.parametrize("blocks", [3, 7, 33, 100, 200, 333])
def test_archives_of_an_odd_record_size_are_read_alone_or_joined(tmp_path, blocks):
    for count in range(1, 9):
        (tmp_path / "a.tar").write_bytes(first := packed(tmp_path, PAIRS[: 2 * count], blocks))
        assert read(tmp_path / "a.tar", ["jpg", "cls"]) == ROWS[:count]
        (tmp_path / "a.tar").write_bytes(first + packed(tmp_path, PAIRS[2 * count :], blocks))
        assert read(tmp_path / "a.tar", ["jpg", "cls"]) == ROWS


@pytest.mark.parametrize("key", ["{at}", "{own}", "{part}/{own}", "{part}-{own:04}", "{far}"])
def test_archives_that_are_joined_on_the_edge_of_a_disk_block_are_read(tmp_path, key):
    for count in (12, 16, 32, 36):
        parts = [
            named(
                *(
                    key.format(at=part * count + own, own=own, part=part, far=part * 1000 + own) + ".txt"
                    for own in range(count)
                )
            )
            for part in range(2)
        ]
        (tmp_path / "a.tar").write_bytes(b"".join(packed(tmp_path, part) for part in parts))
        assert read(tmp_path / "a.tar", "txt") == [(name,) for part in parts for name, _ in part]


def test_a_zeroed_block_that_looks_like_the_padding_of_a_joined_archive_is_refused(tmp_path):
    members = named(*(f"{first}{second}.txt" for first in "abcdefghijkl" for second in "abcdefghijkl"))
    whole = write_tar(tmp_path / "a.tar", members).read_bytes()
    for start in range(0, len(whole) - 20480, 4096):
        (tmp_path / "a.tar").write_bytes(whole[:start] + bytes(4096) + whole[start + 4096 :])
        with pytest.raises(OperatorError, match=r"a\.tar: .*damaged"):
            read(tmp_path / "a.tar", "txt")


@pytest.mark.parametrize("size", [1536, 4096, 8192, 65536])
def test_zeros_over_a_header_are_refused_wherever_they_lie(tmp_path, size):
    members = [(f"{key:03}.txt", b"x" * (key * 131 % 1500 + 1)) for key in range(90)]
    whole = write_tar(tmp_path / "a.tar", members).read_bytes()
    for start in range(0, len(whole) - size - 20480, 4096):
        (tmp_path / "a.tar").write_bytes(whole[:start] + bytes(size) + whole[start + size :])
        with pytest.raises(OperatorError, match=r"a\.tar: .*damaged"):
            read(tmp_path / "a.tar", "txt")


@pytest.mark.parametrize("dialect", ["ustar", "pax", "gnu", "oldgnu"])
def test_archives_that_tar_writes_are_read(tmp_path, dialect):
    require_program("tar")
    names = ["d/0.txt", f"d/{'é' * 30}/{'x' * 60}/1.txt", "d/猫.txt"]
    write_files(tmp_path, *names)
    os.link(tmp_path / names[0], tmp_path / "d/2.txt")
    os.mkfifo(tmp_path / "d/3.txt")
    subprocess.run(["tar", "-cf", "a.tar", "-b", "200", "--sort=name", "-H", dialect, "d"], cwd=tmp_path, check=True)
    assert read(tmp_path / "a.tar", "txt") == [(name,) for name in (names[0], *names)]


@pytest.mark.parametrize("dialect", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_an_archive_with_long_names_is_refused_wherever_it_is_cut(tmp_path, dialect):
    whole = write_tar(
        tmp_path / "a.tar", named(*(f"{'x' * 120}{key}.txt" for key in range(3))), format=dialect
    ).read_bytes()
    for size in range(256, 3 * 2048 + 1, 256):
        (tmp_path / "a.tar").write_bytes(whole[:size])
        with pytest.raises(OperatorError, match=r"truncated or damaged|not a tar"):
            read(tmp_path / "a.tar", "txt")


def with_header(path, at, field, summed=sum):
    """Overwrite a part of an archive's first header, and its checksum."""
    data = bytearray(path.read_bytes())
    data[at : at + len(field)], data[148:156] = field, b" " * 8
    data[148:155] = b"%06o\0" % summed(data[:512])
    path.write_bytes(data)
    return path


def test_the_forms_of_a_header_that_other_writers_use_are_read(tmp_path):
    def written(name="1.txt"):
        return write_tar(tmp_path / "a.tar", [(name, b"first"), ("2.txt", b"next")], format=tarfile.GNU_FORMAT)

    for size in (b"\x80" + (5).to_bytes(11), b"%11o " % 5, b"%012o" % 5):
        assert read(with_header(written(), 124, size), "txt") == [("first",), ("next",)]
    signed = with_header(written("é.txt"), 156, b"\0", lambda block: int(np.frombuffer(block, np.int8).sum()))
    assert read(signed, "txt") == [("first",), ("next",)]
    for size in (b"\x80" + b"\xff" * 11, b"\xff" * 12, b"0000000005x\0"):
        with pytest.raises(OperatorError, match="truncated or damaged"):
            read(with_header(written(), 124, size), "txt")


@pytest.mark.parametrize("dialect", ["pax", "gnu"])
def test_a_sparse_member_is_refused_by_its_name(tmp_path, dialect):
    path = tmp_path / "a.tar"
    with tarfile.open(path, "w", format=tarfile.PAX_FORMAT if dialect == "pax" else tarfile.GNU_FORMAT) as tar:
        info = tarfile.TarInfo("other" if dialect == "pax" else "1.txt")
        info.type = tarfile.REGTYPE if dialect == "pax" else tarfile.GNUTYPE_SPARSE
        info.pax_headers = {"GNU.sparse.major": "1", "GNU.sparse.name": "1.txt"}
        tar.addfile(info)
    with pytest.raises(OperatorError, match=r"a\.tar: 1\.txt is stored as a sparse file"):
        read(path, "txt")
