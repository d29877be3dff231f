"""Starts masters and workers as a user would, and reads what they leave."""

import contextlib
import json
import os
import re
import resource
import shlex
import signal
import socket
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("MTJOIN_BUILD") or Path(__file__).resolve().parents[2] / "build").resolve()
SANITIZED = os.environ.get("MTJOIN_SANITIZED") == "1"
PATIENCE_SECONDS = 300 if SANITIZED else 60  # only turns a hang into a failure
TIMEOUT_SECONDS = 4 if SANITIZED else 2
SHORT_TIMEOUT = f"--worker-timeout {TIMEOUT_SECONDS}"  # only for tests that wait it out: sound workers must meet it too
NO_TIMEOUT = f"--worker-timeout {2 * PATIENCE_SECONDS}"  # for what must be noticed without waiting
DEFAULT_SIGNALS = "env --default-signal"  # a shell starts background jobs with SIGINT ignored
MIB = 1 << 20

# The result may not depend on the mode. {workers} stands for three workers on loopback.
MODES = {
    "embedded": "",
    "chunks": "--chunk-size 3 --threads 3 --plan repartition",
    "cluster": "--workers {workers} --plan repartition",
    "broadcast": "--workers {workers} --plan broadcast --chunk-size 16",
}


def raw(text):
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")


def words(args):
    return shlex.split(args) if isinstance(args, str) else [str(arg) for arg in args]


def private_environment(config):
    """The environment less the user's own workers and secret."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MTJOIN_")}
    return {**kept, "XDG_CONFIG_HOME": str(config)}


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return found


def open_files(pid):
    """What a process's descriptors point at."""
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return targets


def open_sockets(pid):
    return [target for target in open_files(pid) if target.startswith("socket:")]


def freeze(process):
    """Returns once every thread has stopped, which the signal alone does not promise."""
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG), "a process to stop")


@contextlib.contextmanager
def closed_port():
    """A loopback address that is closed until a server is told to listen there. Nothing takes it by chance."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def assert_no_sanitizer_report(text):
    # The exit code is not enough: ASan's is that of bad input, and UBSan may carry on.
    assert not re.search(r"\w+Sanitizer|: runtime error: ", text), text


class Worker:
    """One mtjoin-worker. `prefix` is a command that ends by executing it, such as prlimit."""

    def __init__(self, env, flags="", listen="127.0.0.1:0", prefix=""):
        self.killed = False
        self._log = tempfile.TemporaryFile("ab+")  # noqa: SIM115 (stop() closes it)
        command = [*words(prefix), BUILD / "mtjoin-worker", "--listen", listen, *words(flags)]
        self.process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log)

    @property
    def log(self):
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    @property
    def address(self):
        """HOST:PORT, once it listens."""

        def announcement():
            found = re.search(r"listening on (\S+:\d+)\s", self.log)
            assert found or self.process.poll() is None, f"a worker did not start:\n{self.log}"
            return found

        return wait_until(announcement, "a worker to listen")[1]

    @property
    def port(self):
        return int(self.address.rpartition(":")[2])

    def _status_bytes(self, name):
        return int(re.search(rf"{name}:\s*(\d+) kB", Path(f"/proc/{self.process.pid}/status").read_text())[1]) * 1024

    @property
    def resident_bytes(self):
        return self._status_bytes("VmRSS")

    @property
    def peak_resident_bytes(self):
        return self._status_bytes("VmHWM")

    def limit_address_space(self, more_bytes):
        resource.prlimit(self.process.pid, resource.RLIMIT_AS, (self._status_bytes("VmSize") + more_bytes,) * 2)

    @property
    def thread_names(self):
        names = []
        for task in Path(f"/proc/{self.process.pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                names.append((task / "comm").read_text().strip())
        return names

    @property
    def is_working(self):
        return "lane" in self.thread_names

    def assert_alive(self):
        assert self.process.poll() is None, f"a worker ended with {self.process.returncode}:\n{self.log}"

    def kill(self):
        """A crash on purpose, which stop() then accepts."""
        self.killed = True
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Fails unless the worker was still running, and ends cleanly on SIGTERM."""
        try:
            if not self.killed:
                self.assert_alive()
                self.process.send_signal(signal.SIGCONT)  # a test may have frozen it
                self.process.terminate()
                assert self.process.wait(PATIENCE_SECONDS) == 0, self.log
            assert_no_sanitizer_report(self.log)
        finally:
            self.kill()
            self._log.close()


def addresses(workers):
    return ",".join(worker.address for worker in workers)


class Fleet(contextlib.ExitStack):
    """Starts workers, and stops and checks them all on the way out."""

    def __init__(self, env):
        super().__init__()
        self.env = env

    def start(self, count=1, flags="", env=None, **options):
        """Starts `count` workers at once, and returns them when all listen."""
        workers = []
        for _ in range(count):
            workers.append(Worker({**self.env, **(env or {})}, flags, **options))
            self.callback(workers[-1].stop)
        addresses(workers)
        return workers


@dataclass
class Result:
    exit: int
    out: bytes
    err: str

    @property
    def lines(self):
        return self.out.decode(errors="surrogateescape").split("\n")[:-1]


class Job:
    """A master that is still running. `options` go to Popen; the three streams default to pipes."""

    def __init__(self, command, folder, env, **options):
        options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        self.process = subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **options)
        self._overdue = False
        self._watchdog = threading.Timer(PATIENCE_SECONDS, self._give_up)
        self._watchdog.start()

    def _give_up(self):
        self._overdue = True
        self._kill()

    def _kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)  # the group, since a prefix may have forked

    def feed(self, data):
        """Writes to standard input and leaves it open, which holds the job in mid-run."""
        self.process.stdin.write(raw(data))
        self.process.stdin.flush()

    def finish(self, exit=0, stdin=b""):
        """Ends the input and waits. `exit` is the code to insist on, minus a signal's number, or None for any."""
        out, err = self.process.communicate(raw(stdin) if self.process.stdin else None)
        self.close()
        result = Result(self.process.returncode, out or b"", (err or b"").decode(errors="surrogateescape"))
        assert not self._overdue, f"no end in {PATIENCE_SECONDS} s: {self.process.args}\n{result.err!r}"
        assert_no_sanitizer_report(result.err)
        assert exit in (None, result.exit), f"exit {result.exit}, not {exit}: {self.process.args}\n{result.err!r}"
        return result

    def close(self):
        self._watchdog.cancel()
        self._kill()
        self.process.wait()


class Master(contextlib.ExitStack):
    """Runs mtjoin-master in one folder, with `flags` before each command's own."""

    def __init__(self, folder, env, flags=""):
        super().__init__()
        self.folder, self.env, self.flags = Path(folder), env, words(flags)

    def write(self, files):
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(raw(content))

    def read(self, name):
        return (self.folder / name).read_bytes()

    def listing(self, name="."):
        """Every path below a folder, hidden ones too."""
        return sorted(str(path.relative_to(self.folder / name)) for path in (self.folder / name).rglob("*"))

    def parts(self, name):
        """The lines of each part in an output folder, which must be complete and hold nothing else."""
        marker, *names = self.listing(name)
        assert (marker, names) == ("_SUCCESS", [f"part-{n:05}" for n in range(max(len(names), 1))])
        return [self.read(f"{name}/{part}").decode().splitlines() for part in names]

    def report(self, name="report.json"):
        return json.loads(self.read(name).decode())

    def start(self, args, env=None, prefix="", **options):
        command = [*words(prefix), str(BUILD / "mtjoin-master"), *self.flags, *words(args)]
        job = Job(command, self.folder, {**self.env, **(env or {})}, **options)
        self.callback(job.close)
        return job

    def run(self, args, exit=0, stdin=b"", **options):
        return self.start(args, **options).finish(exit, stdin)
