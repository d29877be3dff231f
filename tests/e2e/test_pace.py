"""Workers that are small, slow, stuck or not there."""

import contextlib
import ctypes
import os
import signal
import threading
import time
from pathlib import Path

import pytest
from cgroups import cpu_group, writing_id_to
from harness import NO_TIMEOUT, SHORT_TIMEOUT, TIMEOUT_SECONDS, addresses, closed_port, wait_until
from hosts import Unavailable
from samples import ONE_ROW_EACH, assert_same, overlapping
from tripwire import InPhase, Tripwire

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000


@pytest.fixture
def held_to(fleet):
    """Starts a worker in a cgroup that allows it this much CPU."""

    def start(cpus):
        try:
            group = fleet.enter_context(cpu_group(f"mtjoin-test-{os.getpid()}-{cpus}", cpus))
        except Unavailable as error:
            pytest.skip(str(error))
        return fleet.start(1, "--threads 1", prefix=writing_id_to([group]))[0]

    return start


@pytest.mark.parametrize("order", ["any", "input"])
def test_partitions_and_ranges_go_by_the_workers_cpus(master, held_to, tmp_path, order):
    pair = overlapping(tmp_path, 20_000)
    cluster = f"--workers {addresses([held_to(0.2), held_to(0.6)])} --min-workers 2 {NO_TIMEOUT}"
    result = master.run(f"{pair.args()} --plan repartition --order {order} {cluster} --report report.json")
    assert_same(sorted(result.lines[1:]), sorted(pair.rows()))
    small, large = (worker["rows_out"] for worker in master.report()["workers"])
    assert 2 * small < large < 8 * small  # 13 parts to 3, whose sizes follow a random sample
    assert result.err == ""


@pytest.mark.parametrize("needed", [1, 2])
def test_a_worker_with_a_sliver_of_a_cpu_is_left_out_unless_it_is_needed(master, held_to, needed):
    master.write(ONE_ROW_EACH)
    tiny, large = held_to(0.08), held_to(0.9)
    result = master.run(f"--on id a.csv b.csv --workers {addresses([tiny, large])} --min-workers {needed} {NO_TIMEOUT}")
    assert result.lines == ["id,x,y", "1,p,q"]
    assert (f"worker {tiny.address} would be too slow" in result.err) if needed == 1 else result.err == ""


@contextlib.contextmanager
def stuttering(process):
    """The process runs for a thirtieth of the time."""
    done = threading.Event()

    def stutter():
        while not done.wait(0.002):
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.1)
            process.send_signal(signal.SIGCONT)

    (thread := threading.Thread(target=stutter)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.slow
def test_a_worker_that_slows_in_mid_job_is_named_and_dropped(master, fleet, large):
    slow, *others = fleet.start(3, "--insecure --threads 1 --memory 32M")
    pair = large.oversized
    with contextlib.ExitStack() as stack:
        wire = Tripwire(slow.port, InPhase(0, tasks=8), lambda: stack.enter_context(stuttering(slow.process)))
        master.enter_context(wire)
        result = master.run(f"{pair.args()} --insecure --workers {addresses([wire, *others])} --report report.json")
    pair.assert_joined(result)
    assert f"warning: worker {wire.address} is about " in result.err
    assert [worker["lost"] for worker in master.report()["workers"]] == [True, False, False]


@contextlib.contextmanager
def lanes_hung(worker):
    """Holds the threads that work, as a mount that hangs would, while the one that answers goes on."""
    ptrace = ctypes.CDLL(None, use_errno=True).ptrace
    tasks = Path(f"/proc/{worker.process.pid}/task")
    wait_until(lambda: worker.is_working, "a lane")
    lanes = [int(task.name) for task in tasks.iterdir() if (task / "comm").read_text() == "lane\n"]
    for lane in lanes:
        if ptrace(PTRACE_SEIZE, lane, None, None):
            pytest.skip(f"cannot trace a thread: {os.strerror(ctypes.get_errno())}")
        ptrace(PTRACE_INTERRUPT, lane, None, None)
        os.waitpid(lane, WAIT_FOR_THREADS)
    try:
        yield
    finally:
        for lane in lanes:
            ptrace(PTRACE_DETACH, lane, None, None)


@pytest.mark.slow
@pytest.mark.parametrize("can_be_spared", [True, False])
def test_a_worker_that_answers_while_its_work_is_stuck(master, fleet, tmp_path, can_be_spared):
    stuck, other = fleet.start(2, "--threads 1")
    pair = overlapping(tmp_path, 5_000)
    cluster = f"--workers {addresses([stuck, other])} {SHORT_TIMEOUT} --min-workers {2 - can_be_spared}"
    with (tmp_path / "errors").open("wb") as errors:
        job = master.start(f"{pair.args(tables=f'- {pair.right}')} --plan repartition {cluster}", stderr=errors)
    text = pair.left.read_bytes()
    job.feed(text[:30_000])
    with lanes_hung(stuck):
        job.feed(text[30_000:])
        job.process.stdin.close()
        job.process.stdin = None
        warning = wait_until(lambda: master.read("errors").decode(), "a warning")
    assert f"worker {stuck.address} answers, but its work has been stuck for {3 * TIMEOUT_SECONDS} s" in warning
    assert ("goes on without it" if can_be_spared else "cannot spare it") in warning
    pair.assert_joined(job.finish())


def test_a_worker_that_refuses_is_not_waited_for(master, workers):
    master.write(ONE_ROW_EACH)
    with closed_port() as closed:
        result = master.run(f"--on id a.csv b.csv --workers {workers[0].address},{closed} {NO_TIMEOUT}")
    assert result.lines == ["id,x,y", "1,p,q"]
    assert f"worker {closed} refused the connection; the job goes on without it" in result.err
