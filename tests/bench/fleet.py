"""Workers that stand for hosts: each perhaps held to a share of a CPU, or behind a link of a fixed rate."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench import Bench
from cache import CACHE
from cgroups import cpu_group, writing_id_to
from hosts import hosts
from mtjoin import worker
from timing import Command
from workloads import Workload

REPORT = "report.json"


@dataclass
class Fleet:
    bench: Bench
    master_prefix: list[str]
    options: list[str]
    pids: list[int]
    groups: list[Path]  # by which each limited worker joins its cgroup

    def command(self, workload: Workload, setup: str, *options: str) -> Command:
        command = self.bench.mtjoin.command(workload, setup, [*self.options, "--report", REPORT, *options])
        return replace(command, words=[*self.master_prefix, *command.words])

    def last_report(self) -> Any:
        return json.loads((self.bench.runner.folder / REPORT).read_text())

    def cpu_seconds(self) -> float:
        """Of all the workers so far."""
        fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in self.pids]
        return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def fleet(
    bench: Bench, cpus: Sequence[float], rate: str = "", reads: bool = False, limited_now: bool = True
) -> Iterator[Fleet]:
    """Encrypted workers of one thread each, which share half the machine's memory. A limit of 0 CPUs is none.

    With `reads`, they are allowed the benchmark's files."""
    count = len(cpus)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2 // count
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        places = stack.enter_context(hosts(1 + count, rate)) if rate else []
        security = ["--secret-file", str(folder / "secret")]
        addresses, groups = [], []
        for n in range(count):
            id_files = [folder / f"{n}.pid"]
            if cpus[n]:
                groups.append(stack.enter_context(cpu_group(f"mtjoin-{os.getpid()}-{n}", cpus[n])))
                id_files += groups[-1:] * limited_now
            prefix, host = (places[n + 1].prefix, places[n + 1].address) if places else ([], "127.0.0.1")
            words = [*writing_id_to(id_files), *prefix, str(bench.mtjoin.build / "mtjoin-worker"), *security]
            words += ["--listen", f"{host}:0", "--threads", "1", "--memory", str(memory)]
            words += ["--data-dir", str(CACHE)] * reads
            addresses.append(stack.enter_context(worker(words + bench.mtjoin.worker_options, folder / f"{n}.log")))
        pids = [int((folder / f"{n}.pid").read_text()) for n in range(count)]
        options = ["--workers", ",".join(addresses), *security]
        yield Fleet(bench, places[0].prefix if places else [], options, pids, groups)
