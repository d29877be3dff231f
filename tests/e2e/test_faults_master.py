"""Masters that are slow, suspended or ended, and what their workers keep. MTJOIN_SOAK_JOBS=1000 runs more jobs."""

import os
import re
import select
import signal
import time

import pytest
from harness import (
    DEFAULT_SIGNALS,
    MIB,
    NO_TIMEOUT,
    PATIENCE_SECONDS,
    SHORT_TIMEOUT,
    TIMEOUT_SECONDS,
    addresses,
    freeze,
    open_files,
    open_sockets,
    wait_until,
)

ROW = "confidential,p\n"
ROWS = 200_000  # more than the master looks at before it calls its workers


@pytest.fixture
def held(master):
    """Starts a job that is under way on all the workers, and stays so until its input is closed."""
    master.write({"b": "id,y\nconfidential,q\n"})

    def start(workers, args=""):
        job = master.start(f"--on id - b -o out --workers {addresses(workers)} {args}", prefix=DEFAULT_SIGNALS)
        job.feed("id,x\n" + ROW * ROWS)
        wait_until(lambda: all(worker.is_working for worker in workers), "the job to start")
        return job

    return start


def jobs_logged(worker):
    return re.findall(r"^job \w+: (.*) after", worker.log, re.MULTILINE)


def assert_all_free(master, workers):
    status = master.run(f"--status --workers {addresses(workers)}").out.decode()
    assert len(re.findall(r"0 jobs, (\d+) of \1 MiB free", status)) == len(workers), status


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_master_ended_by_a_signal_frees_its_workers(master, fleet, held, ending):
    workers = fleet.start(2)
    job = held(workers, NO_TIMEOUT)
    job.process.send_signal(ending)
    assert job.process.wait() == -ending
    wait_until(lambda: all(map(jobs_logged, workers)), "the workers to drop the job")
    assert_all_free(master, workers)
    for worker in workers:
        assert jobs_logged(worker) == ["its master is gone"]
        assert "confidential" not in worker.log


@pytest.mark.slow
@pytest.mark.parametrize("with_workers", [False, True], ids=["alone", "with its workers"])
def test_a_suspended_master_carries_on(master, fleet, held, with_workers):
    workers = fleet.start(2)
    job = held(workers, f"{SHORT_TIMEOUT} --plan repartition")
    processes = [each.process for each in [job, *workers * with_workers]]
    for process in processes:
        freeze(process)
    time.sleep(3.5 * TIMEOUT_SECONDS)  # beyond the workers' patience too
    for process in processes:
        process.send_signal(signal.SIGCONT)
    assert "worker" not in job.finish().err
    assert master.read("out").count(b"\n") == 1 + ROWS


@pytest.mark.slow
def test_a_suspended_master_gives_way_to_one_that_needs_the_memory(master, fleet, held):
    [worker] = fleet.start(1, "--memory 32M")  # room for two jobs
    busy, suspended = held([worker]), held([worker], SHORT_TIMEOUT)
    wait_until(lambda: b"2 jobs" in master.run(f"--status --workers {worker.address}").out, "both jobs")
    freeze(suspended.process)
    assert master.run(f"--on id b b --workers {worker.address}").lines[1:] == ["confidential,q,q"]
    suspended.process.send_signal(signal.SIGCONT)
    assert "nothing from this master" in suspended.finish(exit=3).err
    busy.finish()


def wait_for_output(job):
    assert select.select([job.process.stdout], [], [], PATIENCE_SECONDS)[0]


@pytest.mark.slow
def test_a_reader_slower_than_the_timeout_loses_nobody(master, fleet):
    workers = fleet.start(3, "--memory 32M")
    master.write({"a": "id,x\n" + "".join(f"{n % 4_000},{n:030}\n" for n in range(40_000))})
    job = master.start(f"--on id a a --workers {addresses(workers)} --memory 32M {SHORT_TIMEOUT}")
    wait_for_output(job)
    time.sleep(3.5 * TIMEOUT_SECONDS)
    result = job.finish()
    assert (result.out.count(b"\n"), result.err) == (1 + 400_000, "")


@pytest.mark.threaded
def test_an_error_does_not_wait_for_the_reader(master, fleet):
    [worker] = fleet.start()
    master.write({"a": "id,x\n" + "".join(f"{n % 100},{n:030}\n" for n in range(40_000))})
    job = master.start(f"--on id a a -q --workers {worker.address} --chunk-size 64K --unmatched-left side")
    wait_for_output(job)
    worker.kill()
    assert b"no worker is left" in job.process.stderr.readline()
    assert job.finish(exit=3).out.endswith(b"\n")
    assert master.listing() == ["a"]


@pytest.mark.slow
@pytest.mark.memory
def test_many_jobs_leave_a_worker_as_it_was(master, fleet, held, record_property):
    workers = fleet.start(2, "--threads 2 --memory 64M")
    cluster = f"--workers {addresses(workers)} --plan repartition --chunk-size 4K"
    rows = "id,x\n" + "".join(f"{n},p\n" for n in range(5_000))
    master.write({"a": rows, "bad": rows + "short\n"})

    def cancel(ending):
        logged = {worker: len(jobs_logged(worker)) for worker in workers}
        job = held(workers, "--plan repartition")
        job.process.send_signal(ending)
        job.process.wait()
        job.finish(exit=-ending)
        wait_until(lambda: all(len(jobs_logged(worker)) > logged[worker] for worker in workers), "the job's end")

    def run_ten():
        for args in "", "--how full", "--order key", "--how anti", "a --order input", "-o out.zst":
            master.run(f"--on id a a {args} {cluster}")
        master.run(f"--on id a bad {cluster}", exit=1)
        master.run(f"--on id a a -o /dev/full {cluster}", exit=3)
        cancel(signal.SIGINT)
        cancel(signal.SIGKILL)

    def handles():
        return [(len(worker.thread_names), len(open_files(worker.process.pid))) for worker in workers]

    assert_all_free(master, workers)  # a worker that answers has opened all that it keeps
    wait_until(lambda: all(len(open_sockets(each.process.pid)) == 1 for each in workers), "only the listeners to stay")
    at_start = handles()
    run_ten()  # the first jobs page in the program and its libraries
    resident = [worker.resident_bytes for worker in workers]
    rounds = int(os.environ.get("MTJOIN_SOAK_JOBS", "50")) // 10
    for _ in range(rounds):
        run_ten()
    wait_until(lambda: handles() == at_start, f"threads and descriptors to be {at_start} again")
    assert_all_free(master, workers)
    for worker, before in zip(workers, resident, strict=True):
        record_property("resident bytes", (before, worker.resident_bytes))
        assert len(jobs_logged(worker)) == 10 * (rounds + 1)
        assert worker.resident_bytes < before + 8 * MIB  # what malloc may keep
