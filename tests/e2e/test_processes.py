"""The programs as process 1, short of descriptors or temporary space, unread, and on unlike machines."""

import contextlib
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, MIB, PATIENCE_SECONDS, addresses, closed_port, open_files, open_sockets, wait_until
from privilege import needs_root
from samples import ONE_ROW_EACH, overlapping

JOIN = "--on id a.csv b.csv"
JOINED = b"id,x,y\n1,p,q\n"


@pytest.mark.system
@needs_root(namespaces="--pid --fork")
class TestAsProcessOne:
    FIRST = "unshare --pid --fork --kill-child"

    def test_sigterm_ends_it(self, master):
        master.write(ONE_ROW_EACH)
        job = master.start("--on id - b.csv -o out/", prefix=self.FIRST)
        job.feed("id\n" + "1\n" * 500_000)
        wait_until((master.folder / "out").exists, "the job to start")
        pid = job.process.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGTERM)
        assert job.process.wait() == 128 + signal.SIGTERM
        assert master.listing() == ["a.csv", "b.csv"]

    def test_a_closed_pipe_ends_it(self, master):
        master.write({"a": "id,x\n" + "k,p\n" * 32_000})
        job = master.start("--on id a a -q", prefix=self.FIRST)
        job.process.stdout.read(MIB)
        job.process.stdout.close()
        assert job.process.wait() == 128 + signal.SIGPIPE


def advised_limit(message):
    return int(re.search(r"limit on open files.* raise it to (\d+) or more \(ulimit -n", message)[1])


@pytest.mark.parametrize("count", [0, 6])
def test_a_master_that_is_short_of_descriptors_names_a_limit_that_works(master, fleet, count):
    master.write(ONE_ROW_EACH)
    args = f"{JOIN} --threads 2 --workers {addresses(fleet.start(count, '--threads 1')) or 'local'}"
    limit = advised_limit(master.run(args, exit=3, prefix=f"prlimit --nofile={24 if count else 8}").err)
    assert master.run(args, prefix=f"prlimit --nofile={limit}").out == JOINED


def test_the_most_workers_are_refused_under_the_usual_limit(master):
    master.write(ONE_ROW_EACH)
    with closed_port() as address:
        port = address.partition(":")[2]
        master.write({"hosts": "".join(f"127.0.{n // 128}.{n % 128 + 1}:{port}\n" for n in range(1024))})
        args = f"{JOIN} --insecure --workers @hosts --worker-timeout 0.2"
        limit = advised_limit(master.run(args, exit=3, prefix="prlimit --nofile=1024").err)
        assert "no worker is left" in master.run(args, exit=3, prefix=f"prlimit --nofile={limit}").err


def test_a_worker_that_is_short_of_descriptors_says_so_and_no_peer_is_blamed(master, fleet, tmp_path):
    pair = overlapping(tmp_path, 20_000)
    healthy = addresses(fleet.start(5, "--threads 1"))
    [short] = fleet.start(1, "--threads 1", prefix="prlimit --nofile=32")
    args = f"{pair.args()} --plan repartition --chunk-size 4K --workers {healthy},"
    error = master.run(args + short.address, exit=3).err
    assert error.startswith(f"mtjoin: error: worker {short.address}: ")
    assert advised_limit(short.log) == advised_limit(error)
    pair.assert_joined(master.run(f"{pair.args()} --workers {short.address}"))
    raised = fleet.start(1, "--threads 1", prefix=f"prlimit --nofile={advised_limit(error)}")
    result = master.run(args + addresses(raised))
    pair.assert_joined(result)
    assert result.err == ""


def test_idle_callers_that_take_a_workers_descriptors_get_no_peer_blamed(master, fleet):
    master.write(ONE_ROW_EACH)
    [healthy], [short] = fleet.start(1, "--threads 1"), fleet.start(1, "--threads 1", prefix="prlimit --nofile=48")
    master.run(f"{JOIN} --workers {short.address}")
    wait_until(lambda: len(open_sockets(short.process.pid)) == 1, "the master to leave")
    with contextlib.ExitStack() as callers:
        while (count := len(open_files(short.process.pid))) < 46:
            callers.enter_context(socket.create_connection(("127.0.0.1", short.port)))
            wait_until(lambda: len(open_files(short.process.pid)) > count, "the worker to answer")
        error = master.run(f"{JOIN} --plan repartition --workers {addresses([healthy, short])}", exit=3).err
    assert error.startswith(f"mtjoin: error: worker {short.address}: the limit on open files, 48,")


def test_a_worker_whose_log_is_not_read_serves_on(master, environment):
    master.write(ONE_ROW_EACH)
    unread, log = os.pipe()
    os.set_blocking(log, False)
    with contextlib.suppress(BlockingIOError):
        while os.write(log, b"-"):
            pass
    os.set_blocking(log, True)
    command = [BUILD / "mtjoin-worker", "--insecure", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log) as worker:
        master.callback(os.close, unread)
        os.close(log)
        try:
            address = worker.stdout.readline().decode().split()[-1]
            for _ in range(3):
                assert master.run(f"{JOIN} --insecure --workers {address}").out == JOINED
            text = b""
            while text.count(b": done after") < 3:
                text += os.read(unread, MIB)
            worker.terminate()
            assert worker.wait(PATIENCE_SECONDS) == 0
        finally:
            worker.kill()


def test_workers_must_agree_on_unicode_to_fold_keys(master, fleet, saboteur):
    master.write(ONE_ROW_EACH)
    older = fleet.start(2, env={**saboteur.env, "SABOTEUR_UNICODE": "13.0.0"})
    mixed = addresses([*older, *fleet.start(env={**saboteur.env, "SABOTEUR_UNICODE": "15.1.0"})])
    for option in "-i", "--normalize":
        error = master.run(f"{JOIN} {option} --workers {mixed}", exit=3).err
        assert re.search(r"has Unicode 13\.0 and worker \S+ has 15\.1", error)
        assert master.run(f"{JOIN} {option} --workers {addresses(older)}").out == JOINED
    assert master.run(f"{JOIN} --workers {mixed}").out == JOINED


@pytest.mark.slow
@pytest.mark.parametrize("where", ["embedded", "tcp"])
def test_temp_limit_fails_the_job_that_passes_it(master, fleet, large, where):
    def limited_to(size):
        flags = f"--memory 32M --threads 2 --temp-limit {size}"
        return f"--workers {addresses(fleet.start(1, flags))}" if where == "tcp" else flags

    pair = large.oversized
    assert "--temp-limit" in master.run(f"{pair.args()} {limited_to('20M')} -o out", exit=3).err
    assert master.listing() == []
    enough = limited_to("200M")
    for _ in range(2):  # the first job's files no longer count
        pair.assert_joined(master.run(f"{pair.args()} {enough} --report report.json"))
        assert master.report()["joins"][0]["spilled_bytes"] > 100 * MIB


def test_temp_limit_counts_a_pipe_that_the_master_keeps(master, workers):
    master.write(ONE_ROW_EACH)
    args = f"--on id - b.csv --workers {addresses(workers)} --temp-limit 1M"
    assert "--temp-limit" in master.run(args, exit=3, stdin="id\n" + "2\n" * 4_000_000).err
