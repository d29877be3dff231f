"""Links that are cut or slow, names with dead addresses, and callers that are not ours."""

import contextlib
import socket
import threading

import pytest
from harness import NO_TIMEOUT, SHORT_TIMEOUT, addresses, wait_until
from hosts import Unavailable, hosts, run
from samples import Pair, overlapping
from tripwire import COMMAND, GREETING_BYTES, Tripwire, frame, read_frame

TABLE = {"a": "id,x\n1,p\n"}


def or_skip(action, *args):
    try:
        return action(*args)
    except Unavailable as error:
        pytest.skip(str(error))


@pytest.fixture
def network(fleet):
    """Makes a host for the master and one for each worker, and starts the workers."""

    def make(count, rate=""):
        made = or_skip(fleet.enter_context, hosts(1 + count, rate))
        return made, [fleet.start(1, "--threads 2", listen=f"{h.address}:0", prefix=h.prefix)[0] for h in made[1:]]

    return make


# Pairs of (sender, receiver), where host 0 is the master's.
CUTS = {
    "master to worker": [(0, 1)],
    "worker to master": [(1, 0)],
    "worker to worker": [(1, 2)],
    "between workers": [(1, 2), (2, 1)],
    "between master and worker": [(0, 1), (1, 0)],
    "a worker from all": [pair for other in (0, 2, 3) for pair in ((1, other), (other, 1))],
}


@pytest.mark.system
@pytest.mark.parametrize("cut", CUTS)
def test_a_partition(master, network, tmp_path, cut):
    places, workers = network(3)
    pair = overlapping(tmp_path, 30_000, key_bytes=200)
    # Many chunks follow the cut, so every link is needed again.
    args = f"{pair.args('full', '- right.csv')} --plan repartition --chunk-size 64K --report report.json -o out"
    job = master.start(f"{args} --workers {addresses(workers)} {SHORT_TIMEOUT}", prefix=places[0].prefix)
    text = pair.left.read_bytes()
    job.feed(text[: len(text) // 2])
    wait_until(lambda: all(worker.is_working for worker in workers), "the job to start")
    for sender, receiver in CUTS[cut]:
        or_skip(places[receiver].drop_from, places[sender])
    result = job.finish(stdin=text[len(text) // 2 :])
    result.out = master.read("out")
    pair.assert_joined(result, "full")
    [lost] = [worker["address"] for worker in master.report()["workers"] if worker["lost"]]
    assert lost in [worker.address for worker in workers[: 2 if (0, 1) not in CUTS[cut] else 1]]
    assert f"worker {lost} " in result.err
    assert master.report()["epochs"] == 2
    if cut == "a worker from all":
        wait_until(lambda: "its master is silent" in workers[0].log, "the worker to give up")


@pytest.mark.system
def test_a_link_on_which_one_row_takes_longer_than_the_timeout(master, network, tmp_path):
    places, workers = network(2, rate="4mbit")
    Pair.write(tmp_path, [1], [1], key_bytes=1_200_000)
    args = f"--on id left.csv right.csv --plan broadcast --workers {addresses(workers)} {SHORT_TIMEOUT}"
    result = master.run(args, prefix=places[0].prefix)
    assert (result.lines[1:], result.err) == (["1".ljust(1_200_000, "~") + ",x0,y0"], "")


@pytest.fixture
def named(master):
    """Runs a join in which the name `service` has these addresses."""
    private = ["unshare", "--mount", "sh", "-c", f'mount --bind {master.folder}/hosts /etc/hosts && exec "$@"', "sh"]

    def join(ips, args):
        master.write(TABLE | {"hosts": "".join(f"{ip} service\n" for ip in ips)})
        or_skip(run, *private, "true")
        result = master.run(f"--on id a a --report report.json {args}", prefix=private, env={"RESOLV_MULTI": "on"})
        return result.err, [worker["lost"] for worker in master.report()["workers"]]

    return join


@pytest.mark.system
@pytest.mark.parametrize("also", ["", "127.0.0.1:{port},"])
def test_an_address_on_which_the_worker_does_not_listen(named, workers, also):
    listed = (also + "service:{port}").format(port=workers[0].port)
    assert named(["::1", "127.0.0.1"], f"--workers {listed} {NO_TIMEOUT}") == ("", [False])


@pytest.mark.system
def test_a_dead_worker_behind_a_name_for_many(named, workers):
    errors, lost = named(["127.0.0.1", "127.0.0.2"], f"--workers service:{workers[0].port} {SHORT_TIMEOUT}")
    assert "(127.0.0.2) refused the connection" in errors
    assert sorted(lost) == [False, True]


def answer_as_version_99(listener):
    caller, _ = listener.accept()
    with contextlib.suppress(OSError), caller, caller.makefile("rb") as stream:
        greeting = (b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(GREETING_BYTES, b"\0")
        caller.sendall(greeting + frame(b"\x05READY\x0bSocket-Type\0\0\0\x06ROUTER", COMMAND))
        stream.read(GREETING_BYTES)
        while found := read_frame(stream):
            if not found[0] & COMMAND:
                caller.sendall(frame(bytes([99]) + b"whatever that version says"))


def test_a_worker_of_another_protocol_version(master):
    master.write(TABLE)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer_as_version_99, args=[listener], daemon=True).start()
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        result = master.run(f"--on id a a --insecure --workers {address}", exit=3)
    assert f"{address} speaks protocol version 99" in result.err


@pytest.fixture
def stranger(fleet, tmp_path):
    """A worker that has made a secret of its own."""
    return fleet.start(1, ["--secret-file", tmp_path / "other"])[0]


def test_a_worker_with_another_secret_is_left_out(master, workers, stranger):
    master.write(TABLE)
    result = master.run(f"--on id a a --workers {addresses([stranger, *workers])}")
    assert result.lines[1:] == ["1,p,p"]
    assert f"{stranger.address} refused the link: it has another secret" in result.err
    assert "job" not in stranger.log


@pytest.mark.threaded
def test_workers_send_nothing_to_one_with_another_secret(master, workers, stranger, tmp_path):
    """The master finds the right worker at an address, and the other workers find the stranger there."""
    pair = overlapping(tmp_path, 20_000, key_bytes=20)
    with Tripwire(workers[0].port, peers_port=stranger.port) as wire:
        result = master.run(f"{pair.args()} --plan repartition --workers {addresses([wire, *workers[1:]])}")
    pair.assert_joined(result)
    assert f"{wire.address} lost its link with" in result.err
    from_workers = wire.streams[2:]
    assert from_workers
    assert max(map(len, from_workers)) < 500  # a greeting and TLS's hello
    assert "job" not in stranger.log


@pytest.mark.threaded
@pytest.mark.parametrize("count", [2, 3], ids=["the caller itself", "a third worker"])
@pytest.mark.parametrize("plan", ["repartition", "broadcast"])
def test_a_call_that_reaches_the_wrong_worker_changes_no_row(master, workers, tmp_path, count, plan):
    """All hold one key, so the handshake succeeds. Only the messages say whom they are for."""
    pair = overlapping(tmp_path, 20_000, key_bytes=20)
    with Tripwire(workers[0].port, peers_port=workers[count - 1].port) as wire:
        cluster = f"--workers {addresses([wire, *workers[1:count]])} {SHORT_TIMEOUT}"
        result = master.run(f"{pair.args('full')} --plan {plan} --chunk-size 16K {cluster} --report report.json")
    pair.assert_joined(result, "full")
    assert f"{wire.address} lost its link with" in result.err
    assert [worker["lost"] for worker in master.report()["workers"]] == [True] + [False] * (count - 1)
    assert max(map(len, wire.streams[2:])) > 5_000  # records were sent, so TLS had let the call through
