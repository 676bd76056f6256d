"""What passes is tried again, what lasts is reported, and no sample is lost to either."""

import os
import shutil
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from opdex import dynamic, fn, pipeline_def
from opdex.examples import SAMPLES
from opdex.runtime import OperatorError
from opdex.runtime.io.remote import web
from tests.operators.readers.reading import contents, write_files
from tests.runtime.io.remote.stores import SCHEMES, failing_first, root_of, tars, write_shards
from tests.support import require


@pytest.mark.parametrize("scheme", SCHEMES)
def test_server_errors_and_cut_replies_are_retried(scheme, proxy, data):
    rows = write_shards(data, 2, 5)
    proxy.fault = failing_first(503, "cut", 500, "drop", 429)
    assert contents(tars(root_of(scheme, proxy) + ("/{0..1}.tar" if scheme == "http" else "/*.tar"))) == rows


@pytest.mark.parametrize("scheme", ["s3", "http"])
@pytest.mark.parametrize(
    ("fault", "message"), [(503, "503 Service Unavailable"), ("cut", "cut short"), ("stall", "timed out")]
)
def test_a_failure_that_lasts_is_reported_with_the_objects_name(scheme, fault, message, proxy, data, monkeypatch):
    write_files(data, "a.jpg")
    monkeypatch.setenv("OPDEX_REMOTE_RETRIES", "2")
    monkeypatch.setenv("OPDEX_REMOTE_TIMEOUT", "0.05" if fault == "stall" else "100")
    proxy.fault = lambda request: fault
    with pytest.raises(OperatorError, match=f"{scheme}://.*data/a.jpg: .*{message}.*tried 3 times"):
        dynamic.io.file.read(f"{root_of(scheme, proxy)}/a.jpg")


OUTAGES = {
    "files": lambda: fn.readers.file(files=["s3://data/0.tar"]),
    "tars": lambda: fn.readers.webdataset(paths=["s3://data/0.tar"], ext=["txt"]),
    "npz": lambda: fn.readers.npz(files=["s3://data/a.npz"], keys=["x"]),
    "parquet": lambda: fn.readers.parquet(paths=["s3://data/a.parquet"], columns=["x"]),
    "video": lambda: fn.experimental.readers.video(filenames=["s3://data/a.mp4"], sequence_length=2),
}


@pytest.mark.parametrize("status", [503, 403])
@pytest.mark.parametrize("name", OUTAGES)
def test_an_outage_is_not_skipped_as_bad_samples(name, status, proxy, data, monkeypatch):
    monkeypatch.setenv("OPDEX_REMOTE_RETRIES", "0")
    write_shards(data, 1, 3)
    np.savez(data / "a.npz", x=[1])
    require("pyarrow.parquet").write_table(require("pyarrow").table({"x": [1]}), data / "a.parquet")
    shutil.copy(min(SAMPLES.rglob("*.mp4")), data / "a.mp4")
    pipe = pipeline_def(OUTAGES[name])(batch_size=1, num_threads=1, on_error="skip", exec_async=False)
    pipe.reader_meta()
    pipe.build()
    proxy.fault = lambda request: status
    with pytest.raises(OperatorError, match=f"s3://data/.*answered {status}") as raised:
        pipe.run()
    assert not raised.value.failures and not pipe.skipped


def test_a_missing_object_is_a_bad_sample(proxy, data):
    write_files(data, "a.jpg")
    graph = pipeline_def(lambda: fn.readers.file(file_root="s3://data", files=["gone.jpg", "a.jpg"])[0])
    pipe = graph(batch_size=2, num_threads=1, on_error="skip", exec_async=False)
    assert pipe.run()[0].tolist() == [list(b"a.jpg")]
    assert [one.source for one in pipe.skipped] == ["s3://data/gone.jpg"]


def test_reading_goes_on_after_an_outage(proxy, data):
    rows = write_shards(data, 1, 3)
    reader = tars("s3://data/0.tar")
    reader.get_metadata()
    proxy.fault = lambda request: 403
    with pytest.raises(OperatorError, match="403"):
        contents(reader)
    proxy.fault = lambda request: None
    assert contents(reader) == rows


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("change", ["replaced", "deleted"])
def test_an_archive_that_changes_while_it_is_read_is_an_error(scheme, change, proxy, data):
    write_shards(data, 2, 3)
    reader = tars(f"{root_of(scheme, proxy)}/0.tar")
    reader.get_metadata()
    os.replace(data / "1.tar", data / "0.tar") if change == "replaced" else os.remove(data / "0.tar")
    with pytest.raises(OperatorError, match=f"data/0.tar: the object has changed .* {change}") as raised:
        contents(reader)
    assert not raised.value.failures


@pytest.mark.parametrize("scheme", ["s3", "http"])
def test_a_server_that_ignores_ranges_gives_the_right_bytes(scheme, proxy, data, small_blocks, monkeypatch):
    monkeypatch.setattr(web, "_MOST_SKIPPED_BYTES", 100_000)
    rows = write_shards(data, 1, 100)
    proxy.fault = lambda request: "ignore range"
    assert contents(tars(f"{root_of(scheme, proxy)}/0.tar")) == rows


FORKING = """
import multiprocessing, sys
from opdex import dynamic

def read():
    assert [bytes(label.tolist()) for label, in reader.next_epoch()] == [b"0", b"1", b"2"]
    assert len(dynamic.io.file.read(sys.argv[2]).tolist()) > 0

reader = dynamic.readers.Webdataset(paths=[sys.argv[1]], ext=["cls"])
reader.get_metadata()
child = multiprocessing.get_context("fork").Process(target=read, daemon=True)
child.start()
child.join(200)
read()
sys.exit(child.exitcode != 0)
"""


def test_a_forked_process_reads_too(proxy, data):
    write_shards(data, 1, 3)
    proxy.fault = failing_first(503)
    subprocess.run([sys.executable, "-c", FORKING, "s3://data/0.tar", f"{proxy.url}/data/0.tar"], check=True)


INTERRUPTED = """
import signal
from opdex import fn, pipeline_def
signal.signal(signal.SIGINT, signal.default_int_handler)
pipeline_def(lambda: fn.readers.file(files=["s3://data/a.jpg"]))(batch_size=2, num_threads=1).run()
"""


def test_ctrl_c_ends_a_program_that_waits_for_a_server(proxy, data, monkeypatch):
    monkeypatch.setenv("OPDEX_REMOTE_TIMEOUT", "3600")
    asked = threading.Event()
    proxy.fault = lambda request: asked.set() or "stall"
    with subprocess.Popen([sys.executable, "-c", INTERRUPTED], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert asked.wait(200)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=200)[1]
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT


INTERRUPTED_UNSEEN = """
import _thread, signal, sys, threading
from opdex import dynamic, fn, pipeline_def
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=lambda: (sys.stdin.read(), _thread.interrupt_main()), daemon=True).start()
"""


@pytest.mark.parametrize(
    "call",
    [
        "pipeline_def(lambda: fn.readers.file(files=['s3://data/a.jpg']))(batch_size=2, num_threads=1).run()",
        "dynamic.io.file.read('s3://data/a.jpg')",
    ],
    ids=["pipeline", "dynamic"],
)
def test_a_ctrl_c_that_wakes_no_thread_still_ends_the_wait(proxy, data, monkeypatch, call):
    monkeypatch.setenv("OPDEX_REMOTE_TIMEOUT", "3600")
    asked = threading.Event()
    proxy.fault = lambda request: asked.set() or "stall"
    command = [sys.executable, "-c", INTERRUPTED_UNSEEN + call]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert asked.wait(200)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
