"""The limits of a cache hold, and whatever happens to its folder costs only time."""

import errno
import fcntl
import functools
import os
import subprocess
import sys
import types
from pathlib import Path

import pytest

from opdex import OperatorError
from opdex.runtime.cache import folder_store, ledger, memory_store
from opdex.runtime.cache.folder_store import FolderStore
from opdex.runtime.cache.memory_store import MemoryStore
from tests.runtime.cache.epochs import SAMPLES, STEPS, built, steps, uncached, usual
from tests.support import ROOT

BLOCK = 4096
"""An entry of these tests takes one."""
larger = functools.partial(usual, side=17)


def entries():
    return sorted(Path("kept").glob(".opdex-cache/*/*.entry"))


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def test_a_damaged_entry_is_computed_again_and_replaced(ran):
    expected = steps(built(usual, folder="kept"))
    damages = [
        *(functools.partial(flipped, at=at) for at in (0, 15, 18, 30, 70, 500)),
        *(lambda content, size=size: content[:size] for size in (0, 5, 16, 512)),
        lambda content: bytes(len(content)),
        lambda content: entries()[0].read_bytes(),
    ]
    for damage, path in zip(damages[::-1], entries()[::-1], strict=True):
        path.write_bytes(damage(path.read_bytes()))
    ran.clear()
    assert steps(built(usual, folder="kept"), 2 * STEPS) == expected * 2
    assert ran["resize"] == SAMPLES


RANK = """
import os, signal, sys
from opdex.runtime.cache import folder_store
from tests.runtime.cache.epochs import built, steps, uncached, usual

def half_written(path, checksum, entry):
    with open(path, "wb", 0) as file:
        file.write(checksum + entry[:512])
    os.kill(os.getpid(), signal.SIGKILL)

graph = lambda cache: usual(cache, random_shuffle=True, seed=int(sys.argv[1]))
pipeline = built(graph, folder="kept", max_bytes=8 * 4096)
found = steps(pipeline, 1)
if sys.argv[2:]:
    folder_store._write = half_written
assert found + steps(pipeline, 20) == steps(uncached(graph), 21)
"""


def rank(*arguments):
    return subprocess.Popen([sys.executable, "-c", RANK, *arguments], env={**os.environ, "PYTHONPATH": str(ROOT)})


def test_ranks_that_write_at_once_keep_one_limit():
    assert [process.wait() for process in [rank("1"), rank("2")]] == [0, 0]
    assert len(entries()) == 8


def test_a_rank_that_is_killed_while_it_writes_leaves_no_wrong_value_or_size():
    assert rank("1", "killed").wait() == -9
    assert len(entries()) == 5
    assert steps(built(usual, folder="kept", max_bytes=8 * BLOCK), 2 * STEPS) == steps(uncached(usual), 2 * STEPS)
    assert len(entries()) == 8


def test_a_full_disk_is_a_warning_and_leaves_no_part_of_an_entry(monkeypatch, ran):
    def full(path, mode):
        open(path, mode).close()
        return open("/dev/full", "wb")

    steps(pipeline := built(usual, folder="kept"), 1)
    with monkeypatch.context() as patch, pytest.warns(RuntimeWarning, match="No space left on device"):
        patch.setattr(folder_store, "open", full, raising=False)
        assert steps(pipeline, 2) == steps(uncached(usual))[1:]
    assert len(entries()) == 4
    steps(pipeline)
    assert len(entries()) == SAMPLES


def test_the_warning_of_a_folder_that_cannot_be_made_points_at_the_callers_line():
    Path("kept").write_text("a file")
    with pytest.warns(RuntimeWarning, match="cannot write to") as caught:
        FolderStore(Path("kept"), "0" * 64, None)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_read_only_folder_serves_what_it_has(monkeypatch, ran):
    def refused(*arguments):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    steps(built(usual, folder="kept"), 1)
    expected = steps(uncached(usual))
    # Permissions would not stop root.
    monkeypatch.setattr(os, "pwrite", refused)
    ran.clear()
    with pytest.warns(RuntimeWarning, match="cannot write to .*kept: Read-only file system"):
        assert steps(built(usual, folder="kept")) == expected
    assert ran["resize"] == SAMPLES - 4


def test_a_stopped_writer_does_not_stop_the_others(monkeypatch):
    monkeypatch.setattr(ledger, "_PATIENCE_SECONDS", 0.01)
    pipeline = built(usual, folder="kept")
    with open("kept/.opdex-cache/opdex.ledger") as held, pytest.warns(RuntimeWarning, match="keeps it locked"):
        fcntl.flock(held, fcntl.LOCK_EX)
        assert steps(pipeline) == steps(uncached(usual))


@pytest.mark.parametrize("folder", ["photos/a/0.jpg", "s3://bucket/cache"])
def test_the_folder_must_be_one(folder):
    with pytest.raises(OperatorError, match="'folder' must be a folder on this machine"):
        built(usual, folder=folder)


def test_a_cache_inside_its_data_set_is_no_class_of_it(ran):
    expected = steps(built(usual, folder="photos"))
    assert steps(built(usual, folder="photos")) == expected
    assert ran["resize"] == SAMPLES


def test_unused_entries_make_room_and_the_users_files_stay(ran):
    steps(old := built(usual, folder="kept", max_bytes=SAMPLES * BLOCK))
    old.close()
    recipe = entries()[0].parent
    own = [Path("kept/0.entry"), Path("kept/.opdex-cache/notes"), recipe / "notes.txt"]
    for path in own:
        path.write_text("mine")
    steps(built(larger, folder="kept", max_bytes=SAMPLES * BLOCK), 2 * STEPS)
    assert ran["resize"] == 2 * SAMPLES
    assert len(entries()) == SAMPLES
    assert [path.read_text() for path in own] == ["mine"] * 3


def test_entries_that_another_pipeline_uses_are_not_evicted():
    steps(first := built(usual, folder="kept", max_bytes=SAMPLES * BLOCK))
    before = entries()
    steps(built(larger, folder="kept", max_bytes=SAMPLES * BLOCK))
    assert entries() == before
    first.close()


def test_the_recipe_that_was_used_longest_ago_goes_first():
    for time, recipe in ((2, "a"), (1, "b")):
        (store := FolderStore(Path("kept"), recipe * 64, None)).put({0: bytes(16), 1: bytes(16)}, 1)
        store.close()
        os.utime(f"kept/.opdex-cache/{recipe * 64}", (time, time))
    FolderStore(Path("kept"), "c" * 64, 4 * BLOCK).put({0: bytes(16), 1: bytes(16)}, 1)
    assert [path.parent.name[0] for path in entries()] == list("aacc")


def test_unused_entries_go_when_the_disk_is_fuller_than_the_limit(monkeypatch):
    steps(old := built(usual, folder="kept"))
    old.close()
    before = entries()
    monkeypatch.setattr("shutil.disk_usage", lambda path: types.SimpleNamespace(free=0))
    steps(built(larger, folder="kept", max_bytes=2**40))
    assert len(entries()) == SAMPLES and not set(before) & set(entries())


@pytest.mark.parametrize(("kind", "expected"), [("tmpfs", 3), ("ext4", SAMPLES)])
def test_a_folder_in_memory_stays_within_the_memory_of_the_job(kind, expected, monkeypatch):
    mounts = {"/": "tmpfs", os.getcwd(): kind}
    found = [types.SimpleNamespace(mountpoint=path, fstype=fstype) for path, fstype in mounts.items()]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: found)
    monkeypatch.setattr(memory_store, "_container_limits", lambda: [4 * 3 * BLOCK])
    steps(built(usual, folder="kept"))
    assert len(entries()) == expected


def test_a_lower_limit_shrinks_the_folder():
    steps(built(usual, folder="kept"))
    built(usual, folder="kept", max_bytes=3 * BLOCK)
    assert len(entries()) == 3


@pytest.mark.parametrize("pattern", ["*/*.entry", "*"])
def test_a_folder_that_the_user_has_emptied_fills_again(pattern):
    steps(pipeline := built(usual, folder="kept", max_bytes=SAMPLES * BLOCK))
    subprocess.run(["rm", "-r", *Path("kept/.opdex-cache").glob(pattern)], check=True)
    assert steps(pipeline) == steps(uncached(usual))
    assert len(entries()) == SAMPLES


def test_a_damaged_ledger_is_counted_again():
    steps(pipeline := built(usual, folder="kept", max_bytes=6 * BLOCK), 1)
    path = Path("kept/.opdex-cache/opdex.ledger")
    path.write_bytes(bytes(8) + path.read_bytes()[8:])
    steps(pipeline)
    assert len(entries()) == 6


def test_caches_in_memory_without_a_limit_share_one_between_the_ranks(monkeypatch):
    monkeypatch.setattr(memory_store, "_sharing", type(memory_store._sharing)())
    monkeypatch.setattr(memory_store, "_container_limits", lambda: [4 * 2 * 10_500])
    monkeypatch.delenv("LOCAL_WORLD_SIZE", raising=False)
    first, second, wanted = MemoryStore(None, 2), MemoryStore(None, 2), dict.fromkeys(range(3), bytes(2400))
    for store in (first, second):
        store.put(wanted, 1)
    assert first.holds(range(3)) + second.holds(range(3)) == [True] * 4 + [False] * 2
    del first
    second.put(wanted, 1)
    assert all(second.holds(range(3)))
