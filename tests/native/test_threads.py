import logging
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from opdex import dynamic
from opdex.runtime.device import threads

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")


def meet(count):
    """Return the threads of a job that ends only if `count` of them work at once."""
    barrier = threading.Barrier(count)
    return threads.parallel_map(lambda _: (barrier.wait(30), threading.get_ident())[1], count, count)


def run_script(code):
    return subprocess.run([sys.executable, "-W", "ignore", "-c", code], capture_output=True, text=True, timeout=120)


def test_the_caller_works_beside_the_pool():
    idents = meet(4)
    assert len(set(idents)) == 4 and threading.get_ident() in idents


def test_idle_threads_end_by_themselves_and_come_back():
    # By their numbers, since a library's thread inherits the name of the pool's thread that started it.
    barrier = threading.Barrier(3)
    numbers = threads.parallel_map(lambda _: (barrier.wait(30), threading.get_native_id())[1], 3, 3)
    tasks = [Path(f"/proc/self/task/{number}") for number in set(numbers) - {threading.get_native_id()}]
    deadline = time.monotonic() + 30
    while any(map(Path.exists, tasks)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert [task.exists() for task in tasks] == [False, False]
    assert len(set(meet(3))) == 3


def test_after_release_the_next_job_has_new_threads(quiet_process):
    def helper():
        barrier = threading.Barrier(2)
        ids = threads.parallel_map(lambda _: (barrier.wait(30), threading.get_native_id())[1], 2, 2)
        return set(ids) - {threading.get_native_id()}

    first = helper()
    threads.release()
    assert helper().isdisjoint(first)


def test_jobs_nest_and_run_side_by_side():
    def job(number):
        return threads.parallel_map(lambda row: sum(threads.parallel_map(lambda at: number * row * at, 4, 3)), 5, 3)

    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(job, range(40))) == [[6 * number * row for row in range(5)] for number in range(40)]


def test_callers_that_share_a_budget_get_helpers_only_while_it_has_room():
    join_budget, all_busy, may_end = threads.shared_budget(3), threading.Barrier(4), threading.Event()

    def idents():
        return set(threads.parallel_map(lambda _: (time.sleep(0.002), threading.get_ident())[1], 20, 3))

    with ThreadPoolExecutor(2, initializer=join_budget, initargs=(0,)) as callers:
        first = callers.submit(threads.parallel_map, lambda _: (all_busy.wait(30), may_end.wait(30)), 3, 3)
        all_busy.wait(30)
        assert len(callers.submit(idents).result()) == 1
        waiting = callers.submit(meet, 3)
        may_end.set()
        assert (len(first.result()), len(set(waiting.result()))) == (3, 3)


def test_a_step_may_wait_in_python_for_the_native_job_of_a_later_one():
    join_budget, image = threads.shared_budget(1), np.zeros((1000, 1000, 3), np.uint8)

    def later_step():
        join_budget(1)
        return len(dynamic.gaussian_blur(dynamic.batch([image] * 4, layout="HWC"), sigma=3))

    with ThreadPoolExecutor(1) as later, ThreadPoolExecutor(1, initializer=join_budget, initargs=(0,)) as earlier:
        step = earlier.submit(threads.parallel_map, lambda _: later.submit(later_step).result(30), 1, 1)
        assert step.result() == [4]


def test_native_jobs_of_several_callers_do_not_mix():
    def job(number):
        image = np.full((600, 700, 3), number, np.uint8)
        result = np.asarray(dynamic.normalize(dynamic.flip(image), mean=1, stddev=1))
        threads.release()
        return result.min(), result.max()

    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(job, range(16))) == [(number - 1, number - 1) for number in range(16)]


def test_an_interrupt_stops_the_job_and_reaches_the_caller():
    done = []

    def work(place):
        if place == 0:
            raise KeyboardInterrupt
        time.sleep(0.001)
        done.append(place)

    with pytest.raises(KeyboardInterrupt):
        threads.parallel_map(work, 100_000, 2)
    assert len(done) < 50_000


def test_python_does_not_list_the_threads_of_the_pool():
    before, barrier = set(threading.enumerate()), threading.Barrier(3)
    threads.parallel_map(lambda _: (barrier.wait(30), logging.makeLogRecord({})), 3, 3)
    threads.release()
    assert set(threading.enumerate()) <= before


def test_a_child_that_is_forked_in_the_middle_of_a_job_has_a_pool():
    result = run_script("""
import os, signal, threading
from opdex.runtime.device.threads import parallel_map

def busy():
    while True:
        parallel_map(abs, 8, 4)

parallel_map(abs, 8, 4)
threading.Thread(target=busy, daemon=True).start()
for _ in range(20):
    if not (child := os.fork()):
        signal.alarm(30)
        barrier = threading.Barrier(3)
        os._exit(sorted(parallel_map(lambda _: barrier.wait(30), 3, 3)) != [0, 1, 2])
    assert os.waitpid(child, 0)[1] == 0
""")
    assert (result.returncode, result.stderr) == (0, "")


def test_daemon_threads_inside_native_calls_do_not_spoil_the_exit():
    result = run_script("""
import sys, threading, time
import numpy as np
from opdex import dynamic
from opdex.runtime.device.threads import parallel_map

class SlowToEnd:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)

def forever(work):
    while True:
        work()

large, small = np.zeros((900, 900, 3), np.uint8), np.zeros((2, 2, 3), np.uint8)
for work in (lambda: dynamic.flip(large), lambda: dynamic.flip(small), lambda: parallel_map(time.sleep, 1, 1),
             lambda: parallel_map(lambda _: time.sleep(0.001), 50, 3)):
    work()
    threading.Thread(target=forever, args=(work,), daemon=True).start()
time.sleep(0.05)
sys.slow = SlowToEnd()
""")
    assert (result.returncode, result.stderr) == (0, "")
