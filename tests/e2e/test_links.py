"""What passes on a link: older versions, strangers, harmed streams and slow networks."""

import contextlib
import socket
import subprocess
import threading

import pytest
from harness import addresses, wait_until
from hosts import Unavailable, hosts
from relay import Relay
from tripwire import COMMAND, GREETING_BYTES, LONG, MORE, frame

TABLE = {"a": "id,x\n" + "".join(f"{n},the same words in every row of the table\n" for n in range(100_000))}


def greeting(mechanism):
    return (b"\xff" + bytes(8) + b"\x7f\x03\x00" + mechanism).ljust(GREETING_BYTES, b"\0")


def answer_as_version_1(listener):
    with contextlib.suppress(OSError):
        while True:
            with listener.accept()[0] as caller:
                caller.sendall(greeting(b"CURVE"))
                caller.recv(GREETING_BYTES)


@pytest.mark.usefixtures("workers")  # they make the master's secret
def test_a_worker_of_the_first_release(master):
    master.write({"a": "id\n1\n"})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer_as_version_1, args=[listener], daemon=True).start()
        result = master.run(f"--on id a a --workers 127.0.0.1:{listener.getsockname()[1]}", exit=3)
    assert "version 0.1" in result.err
    assert "update masters and workers together" in result.err


def test_a_master_of_the_first_release(fleet):
    (worker,) = fleet.start()
    with socket.create_connection(("127.0.0.1", worker.port)) as caller:
        caller.sendall(greeting(b"CURVE"))
        wait_until(lambda: "update masters and workers together" in worker.log, "the worker's log")


def test_a_caller_without_the_secret_cannot_fill_a_worker(master, fleet):
    (worker,) = fleet.start()
    endless = bytes([MORE | LONG]) + (1 << 16).to_bytes(8, "big") + bytes(1 << 16)
    with socket.create_connection(("127.0.0.1", worker.port)) as caller:
        caller.sendall(greeting(b"NULL") + frame(b"\x05READY\x0bSocket-Type\0\0\0\x06DEALER", COMMAND))
        with pytest.raises(ConnectionError):
            for _ in range(4_000):
                caller.sendall(endless)
    master.write({"a": "id\n1\n"})
    assert master.run(f"--on id a a --workers {worker.address}").lines == ["id", "1"]


class Meddler(Relay):
    """Changes one bit, far into what the master sends."""

    def _route(self, _callers_before):
        return self._port, self._meddle

    @staticmethod
    def _meddle(source, target):
        passed = 0
        while data := bytearray(source.recv(1 << 16)):
            if passed <= 100_000 < passed + len(data):
                data[100_000 - passed] ^= 1
            passed += len(data)
            target.sendall(data)


@pytest.mark.threaded
def test_a_changed_stream_ends_the_link(master, fleet):
    (worker,) = fleet.start()
    master.write(TABLE)
    with Meddler(worker.port) as relay:
        master.run(f"--on id a a --workers {relay.address} -o out", exit=3)
    assert master.listing() == ["a"]
    assert len(master.run(f"--on id a a --workers {worker.address}").lines) == 100_001


@pytest.mark.system
@pytest.mark.parametrize("flag", ["", "--insecure"])
def test_a_slow_link_carries_fewer_bytes(master, fleet, workers, flag):
    try:
        here, there = fleet.enter_context(hosts(2, "40mbit"))
    except Unavailable as error:
        pytest.skip(str(error))
    far = fleet.start(1, f"--memory 64M {flag}", listen=f"{there.address}:0", prefix=there.prefix)
    master.write(TABLE)
    result = master.run(f"--on id a a --workers {addresses(far)} {flag}", prefix=here.prefix)
    assert sorted(result.lines[1:]) == sorted(f"{row},{row.partition(',')[2]}" for row in TABLE["a"].splitlines()[1:])
    devices = subprocess.check_output([*there.prefix, "cat", "/proc/net/dev"], text=True).splitlines()[2:]
    on_the_wire = sum(int(line.split()[1]) + int(line.split()[9]) for line in devices)
    assert on_the_wire < 0.6 * (2 * len(TABLE["a"]) + len(result.out))
