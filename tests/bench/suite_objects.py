"""From a bucket to a bucket, on a server that shares the machine, near by and with a delay."""

import contextlib
import fcntl
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import peers
from bench import Bench, Section, require_same_rows
from cache import CACHE, CPUS, HERE, say
from timing import Command, Runner, Timing
from workloads import Workload

sys.path.append(str(HERE.parent / "s3"))
from store import Store, clean_environment

REPEATS = 3
DELAY_SECONDS = 0.030
PIPE_BYTES = 1 << 20
splice = vars(os)["splice"]  # Debian's mypy does not know it


def pump(source: socket.socket, sink: socket.socket, answered: threading.Event, is_request: bool, delay: float) -> None:
    """The first bytes after an answer are a new request's."""
    reading, writing = os.pipe()
    with contextlib.suppress(OSError):
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        while left := splice(source.fileno(), writing, PIPE_BYTES):
            if not is_request:
                answered.set()
            elif answered.is_set():
                answered.clear()
                time.sleep(delay)
            while left:
                left -= splice(reading, sink.fileno(), left)
    for end in reading, writing:
        os.close(end)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def relay(port: int, delay: float) -> Iterator[str]:
    """Gives the URL of a way to the port that holds each request back."""

    def accept(listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                caller, server = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                answered = threading.Event()
                answered.set()
                for source, sink in (caller, server), (server, caller):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    arguments = source, sink, answered, source is caller, delay
                    threading.Thread(target=pump, args=arguments, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


class BucketRunner(Runner):
    """Its commands write below s3://lake/out, which it fetches to check them."""

    def __init__(self, folder: Path, store: Store) -> None:
        super().__init__(folder)
        self.store, self.fetch_to = store, ""
        self.server_seconds = 0.0

    def _outputs(self) -> list[str]:
        return [
            entry["Key"] for entry in self.store.client.list_objects_v2(Bucket="lake", Prefix="out").get("Contents", [])
        ]

    def _server_cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.store.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def warm_up(self, workload: Workload, command: Command, digested: bool = True) -> Timing:
        self.fetch_to = workload.output
        return super().warm_up(workload, command, digested)

    def _time(self, words: list[str]) -> float:
        for key in self._outputs():
            self.store.client.delete_object(Bucket="lake", Key=key)
        before = self._server_cpu_seconds()
        seconds = super()._time(words)
        self.server_seconds = self._server_cpu_seconds() - before
        if self.fetch_to:
            (self.folder / self.fetch_to).mkdir()
            for key in self._outputs():
                self.store.client.download_file("lake", key, self.folder / self.fetch_to / Path(key).name)
        self.fetch_to = ""
        return seconds


def in_bucket(command: Command, workload: Workload, setup: str, endpoint: str, output: str = "out.csv") -> Command:
    words = command.words
    for table in workload.tables:
        words = [word.replace(str(table.path), f"s3://lake/{table.path.name}") for word in words]
    words = [word.replace(workload.output, f"s3://lake/{output}") for word in words]
    return replace(command, setup=setup, words=["env", f"AWS_ENDPOINT_URL={endpoint}", *words])


@contextlib.contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    try:
        os.environ.clear()
        os.environ.update(variables)
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def find_server() -> str | None:
    own = CACHE / "seaweedfs/bin/weed"
    if not (shutil.which("weed") or own.exists()) and shutil.which("micromamba"):
        create = [
            "micromamba",
            "create",
            "--quiet",
            "--yes",
            "--prefix",
            str(own.parents[1]),
            "--channel",
            "conda-forge",
        ]
        subprocess.run([*create, "seaweedfs"], stdout=subprocess.DEVNULL, check=False)
    return shutil.which("weed") or (str(own) if own.exists() else None)


def measure(bench: Bench, store: Store, workload: Workload, section: Section) -> None:
    runner = BucketRunner(bench.runner.folder, store)
    for table in workload.tables:
        store.client.upload_file(table.path, "lake", table.path.name)
    ours, timings = bench.mtjoin.command(workload), list[Timing]()
    with contextlib.ExitStack() as stack:
        near, far = (stack.enter_context(relay(store.port, delay)) for delay in (0, DELAY_SECONDS))
        stack.enter_context(environment({**store.keyless, "PATH": os.environ["PATH"]}))
        allowed = replace(bench.mtjoin, worker_options=[*bench.mtjoin.worker_options, "--data-url", "s3://lake/"])
        options = [
            *stack.enter_context(allowed.workers(2, insecure=False)),
            "--shared-storage",
            "--report",
            "report.json",
        ]
        os.environ.update(store.environment)
        commands = [in_bucket(each, workload, each.setup, store.url) for each in peers.polars(workload)]
        commands += [
            in_bucket(ours, workload, "embedded", store.url),
            in_bucket(ours, workload, "embedded, through a relay", near),
            in_bucket(ours, workload, f"embedded, through a relay that adds {DELAY_SECONDS * 1000:.0f} ms", far),
            in_bucket(bench.mtjoin.command(workload, options=options), workload, "two workers", store.url, "out/"),
        ]
        for command in commands:
            timings.append(timing := runner.warm_up(workload, command))
            require_same_rows(timing, timings[0])
            runner.repeat([(command, timing)], bench.repeats or REPEATS)
            bench.record(workload, [timing])
            cells = [
                f"{seconds:.2f} s" for seconds in (timing.seconds, timing.cpu_seconds, runner.server_seconds / CPUS)
            ]
            section.rows.append([f"{timing.tool}, {timing.setup}", *cells])
    moved: dict[str, Any] = json.loads((runner.folder / "report.json").read_text())["master"]
    all_bytes = timings[0].output_bytes + sum(table.path.stat().st_size for table in workload.tables)
    share = (moved["bytes_sent"] + moved["bytes_received"]) / all_bytes
    section.note += f" With workers, the master's links carried {share:.3%} of the bytes read and written."


def suite(bench: Bench) -> list[Section]:
    weed = None if bench.peers_only else find_server()
    if not weed:
        say("The objects suite is left out: it needs mtjoin and SeaweedFS.")
        return []
    note = (
        "fact, as CSV, on SeaweedFS on loopback and the same cores. The server's floor is its CPU time over the number"
    )
    note += " of cores. DuckDB is left out, since PyPI has its httpfs extension only for older versions."
    section = Section("From a bucket to a bucket", note, ["Tool", "Time", "Own CPU", "Server's floor"])
    workload = bench.catalogue.main()["fact"]
    for table in workload.tables:
        say(f"Uploading {table.path}")
    with (
        tempfile.TemporaryDirectory(dir=CACHE) as folder,
        environment(clean_environment(Path(folder))),
        Store(weed, Path(folder)) as store,
    ):
        measure(bench, store, workload, section)
    return [section]
