"""mtjoin's command lines, and workers on loopback."""

import contextlib
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from timing import Command, RunFailed, with_pipes
from workloads import Workload

START_TIMEOUT_SECONDS = 10


def job_words(workload: Workload) -> list[str]:
    memory = ["--memory", f"{workload.memory_mib}M"] if workload.memory_mib else []
    if workload.spelled_out:
        return [*workload.spelled_out().words, *memory, "-o", workload.output]
    words = [str(table.path) for table in workload.tables]
    if not workload.tagged:
        if workload.how != "cross":
            words += [word for table in workload.tables[1:] for word in ("--on", ",".join(table.key))]
        words += ["--how", workload.how] if workload.how != "inner" else []
        words += ["--select", ",".join(workload.select)] if workload.select else []
        words += ["--order", workload.order] if workload.order != "any" else []
    words += [*workload.key_option.split(), *memory]
    if workload.to_pipe:
        return words
    return ["-", *words[1:]] if workload.piped else [*words, "-o", workload.output]


@dataclass(frozen=True)
class Mtjoin:
    build: Path
    master_options: list[str]
    worker_options: list[str]

    def command(self, workload: Workload, setup: str = "embedded", options: Sequence[str] = ()) -> Command:
        words = [str(self.build / "mtjoin-master"), *job_words(workload), *options, *self.master_options]
        return Command("mtjoin", setup, with_pipes(workload, words))

    @contextlib.contextmanager
    def workers(self, count: int, insecure: bool) -> Iterator[list[str]]:
        """Starts workers, and gives the options with which a master uses them."""
        program = str(self.build / "mtjoin-worker")
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            security = ["--insecure"]
            if not insecure:
                made = subprocess.run(
                    [program, "--new-secret"], env={"XDG_CONFIG_HOME": str(folder)}, capture_output=True, text=True
                )
                if made.returncode:
                    raise RunFailed(f"no secret was made: {made.stderr.strip()}")
                security = ["--secret-file", str(folder / "mtjoin/secret")]
            words = [program, "--listen", "127.0.0.1:0", *security, *self.worker_options]
            addresses = [stack.enter_context(worker(words, folder / f"{n}.log")) for n in range(count)]
            yield ["--workers", ",".join(addresses), *security]


@contextlib.contextmanager
def worker(words: list[str], log: Path) -> Iterator[str]:
    """Runs one worker, and gives its address."""
    with log.open("w") as sink, subprocess.Popen(words, stdout=sink, stderr=sink) as process:
        try:
            deadline = time.monotonic() + START_TIMEOUT_SECONDS
            while not (ready := re.search(r"listening on (\S+).*\n", log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RunFailed(f"a worker did not start: {log.read_text().strip()}")
                time.sleep(0.01)
            yield ready[1]
        finally:
            process.terminate()
