"""Jobs that end early: closed pipes, signals and full disks."""

import signal

import pytest
from harness import DEFAULT_SIGNALS, MIB, NO_TIMEOUT, addresses, open_files, wait_until

SMALL_DISK = f"prlimit --fsize={64 * 1024}"
BOUNDED_DISK = f"prlimit --fsize={1024 * MIB}"  # a master that holds back an endless result fails, not the machine


@pytest.fixture
def temp(tmp_path):
    (tmp_path / "temp").mkdir()
    return tmp_path / "temp"


def temporary_files(process, temp):
    return [target for target in open_files(process.pid) if target.startswith(str(temp.resolve()))]


def start_spilling(master, large, args="", **options):
    """Returns a job that has been given all its input, and waits for more."""
    job = master.start(f"--on id --memory 32M - {large.oversized.right} -o out.csv {args}", **options)
    job.feed(large.oversized.left.read_bytes())
    return job


@pytest.mark.threaded
def test_a_closed_pipe_ends_a_billion_rows_silently(near_and_far):
    near_and_far.write({"a": "id,x\n" + "k,p\n" * 32_000})
    job = near_and_far.start("--on id a a -q", prefix=BOUNDED_DISK)
    assert job.process.stdout.read(MIB).startswith(b"id,x,x_2\nk,p,p\n")
    job.process.stdout.close()
    assert job.process.wait() == -signal.SIGPIPE
    assert job.process.stderr.read() == b""


def test_a_key_that_explodes_is_named_while_the_job_runs(near_and_far):
    near_and_far.write({"a": "id,x\n" + "unknown,p\n" * 320_000})
    job = near_and_far.start("--on id a a -o /dev/null", prefix=BOUNDED_DISK)
    assert b"unknown" in job.process.stderr.readline()
    job.process.terminate()
    job.finish(exit=-signal.SIGTERM)


@pytest.mark.slow
@pytest.mark.parametrize(
    "ending", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.threaded), signal.SIGKILL]
)
def test_a_signal_ends_the_master_and_leaves_nothing(master, large, temp, ending):
    master.write({"out.csv": "old\n"})
    job = start_spilling(master, large, f"--temp-dir {temp} --unmatched-left l", prefix=DEFAULT_SIGNALS)
    wait_until(lambda: temporary_files(job.process, temp), "a temporary file")
    job.process.send_signal(ending)
    job.process.wait()
    job.finish(exit=-ending)
    assert master.listing("temp") == []
    assert master.read("out.csv") == b"old\n"
    assert ending == signal.SIGKILL or master.listing() == ["out.csv", "temp"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "ending", [signal.SIGINT, signal.SIGTERM, pytest.param(signal.SIGKILL, marks=pytest.mark.threaded)]
)
def test_a_worker_forgets_a_job_whose_master_is_gone(master, fleet, large, temp, ending):
    [worker] = fleet.start(1, f"--memory 32M --temp-dir {temp}")
    master.flags += ["--workers", worker.address]
    job = start_spilling(master, large, NO_TIMEOUT, prefix=DEFAULT_SIGNALS)
    wait_until(lambda: temporary_files(worker.process, temp), "the worker to spill")
    job.process.send_signal(ending)
    assert job.process.wait() == -ending
    wait_until(lambda: not temporary_files(worker.process, temp), "the worker to drop its temporary files")
    large.fitting.assert_joined(master.run(large.fitting.args()))


@pytest.mark.slow
def test_a_killed_worker_leaves_no_temporary_file(master, fleet, large, temp):
    [worker] = fleet.start(1, "--memory 32M", env={"TMPDIR": str(temp)})
    start_spilling(master, large, f"--workers {worker.address}")
    wait_until(lambda: temporary_files(worker.process, temp), "the worker to spill")
    worker.kill()
    assert master.listing("temp") == []


@pytest.mark.parametrize("output", ["joined.csv", "joined/"])
def test_a_full_output_disk(near_and_far, large, output):
    args = f"--on id {large.fitting.left} {large.fitting.right} -o {output}"
    assert "joined" in near_and_far.run(args, exit=3, prefix="prlimit --fsize=100").err
    assert near_and_far.listing() == []


def test_a_full_temporary_disk(master, large, temp):
    result = master.run(f"{large.oversized.args()} --memory 32M --temp-dir {temp}", exit=3, prefix=SMALL_DISK)
    assert str(temp) in result.err
    assert master.listing() == ["temp"]


def test_a_missing_temporary_folder(master, large):
    assert "gone" in master.run(f"{large.oversized.args()} --memory 32M --temp-dir gone -o out", exit=3).err
    assert master.listing() == []


@pytest.mark.threaded
def test_a_workers_full_disk_fails_the_job_and_not_the_worker(master, fleet, large, temp):
    master.flags += ["--workers", addresses(fleet.start(1, f"--memory 32M --temp-dir {temp}", prefix=SMALL_DISK))]
    assert str(temp) in master.run(f"{large.oversized.args()} -o out", exit=3).err
    assert master.listing() == ["temp"]
    large.fitting.assert_joined(master.run(large.fitting.args()))
