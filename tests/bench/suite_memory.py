"""Joins in little memory, a hot key's spread over workers, and ten times the rows in ten times the memory."""

import json
import os
import subprocess
from dataclasses import replace

import peers
from bench import Bench, Section
from cache import CACHE, PEERS_BIN, fingerprint, say
from cgroups import memory_group, writing_id_to
from fleet import REPORT, fleet
from hosts import Unavailable
from report import duration, memory, ratio
from timing import RunFailed, Timing
from workloads import M, Workload

REPEATS = 3
TIGHT_MIB = 64
ALLOWANCE_MIB = 32  # what a process may take beyond --memory
WORKERS = 4


def tight(bench: Bench) -> Section:
    header = ["Workload", "Rows", "`--memory`", "mtjoin", "Peak resident", "Promised"]
    section = Section("In little memory", "Embedded.", header)
    big = bench.catalogue.main()["big"]
    job = replace(big, name=f"big-{TIGHT_MIB}M", memory_mib=TIGHT_MIB)
    ours = bench.one(job, bench.mtjoin.command(job), bench.baseline(big, REPEATS)[0], REPEATS)
    promised = f"{TIGHT_MIB + ALLOWANCE_MIB} MiB"
    section.rows.append([big.name, big.size, f"{TIGHT_MIB}M", duration(ours), memory(ours), promised])
    return section


def hot_key(bench: Bench) -> Section:
    header = ["Plan", "Rows", "mtjoin", *(f"Worker {n + 1}" for n in range(WORKERS)), "Busiest against an even share"]
    note = "Each worker's share of the output rows. The workers are on loopback, encrypted, with one thread each."
    section = Section("Half of the left rows on one key", note, header)
    left, right = bench.catalogue.main()["fact"].tables
    job = Workload("hot-key", (replace(left, spread="hot"), right))
    peer = bench.baseline(job, 1)[0]
    for label, plan in ("default", "auto"), ("`--plan repartition`", "repartition"):
        with fleet(bench, [0] * WORKERS) as workers:
            command = workers.command(job, label, "--min-workers", str(WORKERS), "--plan", plan)
            if ours := bench.one(job, command, peer, 1):
                rows = [worker["rows_out"] for worker in workers.last_report()["workers"]]
                shares = [count / sum(rows) for count in rows]
                cells = [f"{share:.1%}" for share in shares]
                section.rows.append([label, job.size, duration(ours), *cells, f"{max(shares) * WORKERS:.2f}x"])
    return section


def expected_rows(workload: Workload) -> int:
    """DuckDB's count, which is stored because it takes long. The query names the data files."""
    left, right = (peers.sql_table(workload, table, typed=True) for table in workload.tables)
    query = f"SELECT count(*) FROM {left} t0 JOIN {right} t1 USING (id)"
    stored = CACHE / "counts" / fingerprint(query)
    if not stored.exists():
        stored.parent.mkdir(exist_ok=True)
        code = "import duckdb; duckdb.execute('SET enable_progress_bar=false')"
        code += f"; print(*duckdb.sql({query!r}).fetchone())"
        words = [str(PEERS_BIN / "python"), "-c", code]
        done = subprocess.run(words, cwd=stored.parent, capture_output=True, text=True)
        if done.returncode:
            raise RunFailed(f"DuckDB did not count {workload.size}: {done.stderr.strip()}")
        stored.write_text(done.stdout)
    return int(stored.read_text())


def require_rows(bench: Bench, workload: Workload, expected: int) -> None:
    counts = {"the report": json.loads((bench.runner.folder / REPORT).read_text())["rows_out"]}
    if workload.output != os.devnull:
        lines = subprocess.check_output(["wc", "-l", workload.output], cwd=bench.runner.folder).split()[0]
        counts["the output"] = int(lines) - 1
    for place, count in counts.items():
        if count != expected:
            raise RunFailed(f"{place} has {count:,} rows, and DuckDB counts {expected:,}")


def time_confined(bench: Bench, workload: Workload, repeats: int) -> Timing | None:
    """With no `repeats`, the checked run is the timed one."""
    with memory_group(f"mtjoin-{os.getpid()}", workload.memory_mib + ALLOWANCE_MIB) as members:
        expected = expected_rows(workload)
        subprocess.run(["cat", *(table.path for table in workload.tables)], stdout=subprocess.DEVNULL, check=True)
        # The usual temporary folder may be a tmpfs, whose files count as memory.
        command = bench.mtjoin.command(workload, f"-o {workload.output}", ["--report", REPORT, "--temp-dir", "."])
        command = replace(command, words=[*writing_id_to([members]), *command.words])
        try:
            timing = bench.runner.warm_up(workload, command, digested=False)
            require_rows(bench, workload, expected)
            if repeats:
                bench.runner.repeat([(command, timing)], repeats)
        except RunFailed as error:
            bench.fail(workload, command, error)
            return None
    bench.record(workload, [timing])
    return timing


def confined(bench: Bench) -> Section:
    small, large = (
        Workload("confined", bench.catalogue.pair(rows, rows), memory_mib=mib)
        for rows, mib in ((10 * M, 100), (100 * M, 1024))
    )
    header = ["Output"]
    for job in small, large:
        header += [f"{job.size} at {job.memory_mib}M", "Peak resident"]
    note = f"Embedded, each in a cgroup of `--memory` + {ALLOWANCE_MIB} MiB with no swap. The limit also holds the page"
    note += " cache of the output and the temporary files, so the disk can set the pace; the inputs are cached outside"
    note += " it. The row counts equal DuckDB's. † marks a single run."
    section = Section("Inside a memory cgroup", note, [*header, "Growth"])
    try:
        for label, output in ("a file", small.output), (f"`{os.devnull}`", os.devnull):
            before = time_confined(bench, replace(small, output=output), bench.repeats or REPEATS)
            after = time_confined(bench, replace(large, output=output), 0)
            row = [label, duration(before), memory(before), duration(after), memory(after), ratio(after, before)]
            section.rows.append(row)
    except Unavailable as error:
        say(f"The runs in a memory cgroup are left out: {error}")
    return section


def suite(bench: Bench) -> list[Section]:
    return [] if bench.peers_only else [tight(bench), hot_key(bench), confined(bench)]
