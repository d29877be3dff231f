"""Runs a command as a process, times it, and digests what it wrote."""

import shlex
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from cache import PEERS_BIN, c_tool
from workloads import Workload

DECOMPRESSORS = {".gz": "igzip -dc", ".zst": "zstd -dcq"}
TO_TEXT = """import duckdb, sys
duckdb.execute(f"SET enable_progress_bar=false; COPY (FROM {sys.argv[1]!r}) TO '/dev/stdout' (FORMAT csv)")"""
READERS = DECOMPRESSORS | dict.fromkeys((".parquet", ".jsonl"), shlex.join([str(PEERS_BIN / "python"), "-c", TO_TEXT]))


class RunFailed(Exception):
    pass


@dataclass
class Timing:
    tool: str
    setup: str
    runs: list[float]  # the warm-up's seconds until `Runner.repeat` replaces them
    cpu_seconds: float  # this and the rest are from the warm-up
    peak_mib: float
    output_bytes: int
    digest: str
    repeated: bool = False

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)


@dataclass(frozen=True)
class Command:
    tool: str
    setup: str
    words: list[str]
    respells: bool = False  # as in Script


def shell(script: str) -> list[str]:
    return ["bash", "-o", "pipefail", "-ec", script]


def with_pipes(workload: Workload, words: list[str]) -> list[str]:
    if workload.to_pipe:
        return shell(f"{shlex.join(words)} | cat > {workload.output}")
    if not workload.piped:
        return words
    return shell(f"cat {shlex.quote(str(workload.left.path))} | {shlex.join(words)} | cat > {workload.output}")


class Runner:
    """Commands run in `folder`, and write `workload.output` there."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def warm_up(self, workload: Workload, command: Command, digested: bool = True) -> Timing:
        # GNU time measures memory because a child of this process would start at this process's peak.
        seconds = self._time(["/usr/bin/time", "-f", "%M %U %S", "-o", "usage", *command.words])
        peak_kib, user, system = map(float, (self.folder / "usage").read_text().split())
        output = self.folder / workload.output
        files = sorted(output.glob("[!._]*")) if output.is_dir() else [output]
        if not all(file.exists() for file in files):
            raise RunFailed(f"{command.tool} wrote no {workload.output}")
        digest = self._digest(workload, files) if digested else ""
        size = sum(file.stat().st_size for file in files)
        return Timing(command.tool, command.setup, [seconds], user + system, peak_kib / 1024, size, digest)

    def repeat(self, contenders: list[tuple[Command, Timing]], repeats: int) -> None:
        """Takes turns, so that a change in the machine's pace falls on all alike."""
        rounds = [[self._time(command.words) for command, _ in contenders] for _ in range(repeats)]
        for (_, timing), runs in zip(contenders, zip(*rounds, strict=True), strict=True):
            timing.runs, timing.repeated = list(runs), True

    def _time(self, words: list[str]) -> float:
        # Replacing an old output makes the file system free its pages, and may make it flush the new ones.
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        start = time.perf_counter()
        done = subprocess.run(
            words, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RunFailed(f"exit {done.returncode}: {done.stderr.decode(errors='replace').strip()[-600:]}")
        own_time = self.folder / "seconds"  # see timed_peer.py
        return float(own_time.read_text()) if own_time.exists() else seconds

    def _digest(self, workload: Workload, files: list[Path]) -> str:
        reader = READERS.get(Path(workload.output).suffix, "cat")
        digest = [c_tool("digest"), workload.separator, int(not workload.tagged), workload.order_column]
        script = f"{reader} {shlex.join(map(str, files))} | {shlex.join(map(str, digest))}"
        done = subprocess.run(shell(script), stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode:
            raise RunFailed(done.stderr.strip())
        return done.stdout.strip()
