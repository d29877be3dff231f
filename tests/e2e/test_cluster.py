"""Finding workers, and sharing them."""

import os
import socket

import pytest
from harness import NO_TIMEOUT, SHORT_TIMEOUT, Worker, addresses, closed_port, freeze, open_sockets, wait_until
from relay import Relay
from samples import ONE_ROW_EACH, assert_same, overlapping

JOIN = "--on id a.csv b.csv --report report.json"
JOINED = ["id,x,y", "1,p,q"]


@pytest.fixture
def used(master):
    """Runs a small join, and returns the addresses of the workers that saw it through."""
    master.write(ONE_ROW_EACH)

    def run(args="", **options):
        assert master.run(f"{JOIN} {args}", **options).lines == JOINED
        return sorted(worker["address"] for worker in master.report()["workers"] if not worker["lost"])

    return run


def names(workers):
    return sorted(worker.address for worker in workers)


def test_workers_from_a_file(master, used, workers):
    master.write({"hosts": f"{workers[0].address}\n\n{workers[1].address}\r\n"})
    assert used("--workers @hosts") == names(workers[:2])


def test_a_missing_file_of_workers(master):
    master.write(ONE_ROW_EACH)
    result = master.run(f"{JOIN} --workers @gone", exit=2)
    assert "gone" in result.err


def test_workers_from_the_environment_give_way_to_the_option(used, workers):
    env = {"MTJOIN_WORKERS": addresses(workers)}
    assert used(env=env) == names(workers)
    assert used(f"--workers {workers[0].address}", env=env) == names(workers[:1])
    assert used("--workers local", env=env) == ["embedded"]


def test_the_default_port(used, fleet):
    host = f"127.77.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"  # a loopback address that no other run has
    fleet.start(listen=f"{host}:7437")
    assert len(used(f"--workers {host}")) == 1


def test_a_worker_by_name(used, workers):
    assert len(used(f"--workers localhost:{workers[0].port}")) == 1


def test_ipv6(used, fleet):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("no IPv6 on loopback")
    workers = fleet.start(2, listen="[::1]:0")
    assert workers[0].address == f"[::1]:{workers[0].port}"
    assert used(f"--workers {addresses(workers)}") == names(workers)


def test_a_worker_reached_twice_counts_once(master, used, workers):
    with Relay(workers[0].port) as relay:
        twice = f"--workers {workers[0].address},{relay.address},{workers[0].address}"
        assert len(used(twice)) == 1
        master.run(f"{JOIN} {twice} --min-workers 2", exit=3)


def test_the_embedded_worker_opens_no_port(master):
    master.write(ONE_ROW_EACH)
    job = master.start("--on id - b.csv -o /dev/null")
    job.feed("id,x\n" + "1,p\n" * 1_000_000)
    assert open_sockets(job.process.pid) == []
    job.finish()


def test_a_port_in_use(workers, environment):
    second = Worker(environment, listen=workers[0].address)
    try:
        wait_until(lambda: second.process.poll() is not None, "the second worker to give up")
        assert second.process.returncode == 3
        assert str(workers[0].port) in second.log
    finally:
        second.kill()
        second.stop()


def test_status(master, workers):
    result = master.run(f"--workers {addresses(workers)} --status")
    for worker in workers:
        assert len([line for line in result.lines if worker.address in line]) == 1


def test_status_with_a_silent_worker(master, workers):
    with closed_port() as silent:
        result = master.run(f"--workers {workers[0].address},{silent} --status {SHORT_TIMEOUT}", exit=3)
    assert workers[0].address in result.out.decode()
    assert silent in result.out.decode()


@pytest.mark.threaded
def test_an_unreachable_worker_is_left_out(master, workers):
    master.write(ONE_ROW_EACH)
    with closed_port() as silent:
        result = master.run(f"{JOIN} --workers {silent},{addresses(workers)} {SHORT_TIMEOUT} --min-workers 3")
    assert result.lines == JOINED
    assert silent in result.err


def test_a_worker_that_is_frozen_from_the_start_is_left_out(used, fleet):
    frozen, sound = fleet.start(2)
    freeze(frozen.process)
    assert used(f"--workers {addresses([frozen, sound])} {SHORT_TIMEOUT}") == [sound.address]


@pytest.mark.parametrize("reachable", [0, 1])
def test_too_few_workers(master, workers, reachable):
    master.write(ONE_ROW_EACH)
    with closed_port() as silent:
        listed = ",".join([silent, *names(workers[:reachable])])
        result = master.run(f"{JOIN} -o out --workers {listed} {SHORT_TIMEOUT} --min-workers {reachable + 1}", exit=3)
    assert silent in result.err
    assert "out" not in master.listing()


@pytest.mark.threaded
def test_a_worker_that_starts_late_is_waited_for(master, fleet, workers):
    master.write(ONE_ROW_EACH)
    with closed_port() as late:
        job = master.start(f"{JOIN} --workers {late},{workers[0].address} --min-workers 2 {NO_TIMEOUT}")
        wait_until(lambda: open_sockets(job.process.pid), "the master to call its workers")
        fleet.start(listen=late)
    result = job.finish()
    assert (result.lines, result.err) == (JOINED, "")


@pytest.mark.threaded
def test_several_masters_share_workers_within_their_memory(master, fleet, tmp_path):
    workers = fleet.start(2, "--memory 32M --threads 2")
    pair = overlapping(tmp_path, 20_000, key_bytes=100)
    jobs = {
        how: master.start(f"{pair.args(how)} --workers {addresses(workers[::step])} --order input -o {how}.out")
        for how, step in {"inner": 1, "left": -1, "full": 1, "anti": -1, "right": 1}.items()
    }
    for how, job in jobs.items():
        job.finish()
        assert_same(master.read(f"{how}.out").decode().split()[1:], pair.rows(how))


def test_a_master_that_waits_for_its_input_holds_up_no_other(master, used, workers):
    waiting = master.start(f"--on id - b.csv --workers {addresses(workers)} -o out")
    waiting.feed("id,x\n" + "1,p\n" * 1_000_000)
    assert used(f"--workers {addresses(workers)}") == names(workers)
    waiting.finish()
    assert master.read("out").count(b"\n") == 1_000_001


@pytest.mark.parametrize(
    "count", [1, 2, pytest.param(4, marks=pytest.mark.threaded), 8, pytest.param(32, marks=pytest.mark.slow)]
)
def test_the_same_rows_on_any_number_of_workers(master, fleet, tmp_path, count):
    pair = overlapping(tmp_path, 20_000)
    master.flags += [
        "--workers",
        addresses(fleet.start(count, "--threads 1 --memory 64M")),
        "--min-workers",
        str(count),
    ]
    for plan in "repartition", "broadcast":
        result = master.run(f"{pair.args('full')} --plan {plan} --chunk-size 2K --order input --report report.json")
        assert_same(result.lines[1:], pair.rows("full"))
        assert [worker["lost"] for worker in master.report()["workers"]] == [False] * count
        assert master.report()["epochs"] == 1


def test_a_workers_log_tells_of_jobs_and_holds_no_data(master, fleet):
    [worker] = fleet.start()
    lines_before = worker.log.count("\n")
    master.write({"a": "id,x\nconfidential,p\nconfidential,s\n"})
    master.run(f"--on id a a --workers {worker.address}")
    assert "confidential" in master.run(f"--on id a a --workers {worker.address} --validate 1:1", exit=1).err
    wait_until(lambda: worker.log.count("\n") >= lines_before + 2, "a line for each job")
    assert "confidential" not in worker.log
