"""More workers, unequal ones, what each GB costs the master, and what a lost worker costs the job."""

import os
import signal
import subprocess
from dataclasses import replace

from bench import Bench, Section, require_same_rows
from cache import say
from fleet import fleet
from hosts import Unavailable
from report import duration, ratio
from timing import Command, RunFailed, Timing, shell
from workloads import Workload

REPEATS = 3
WORKER_COUNTS = (2, 4, 8)
WORKER_CPUS = 0.15
LINK_RATE = "200mbit"  # low enough that the links, and not the CPUs, are the limit
MASTER_LINK_BYTES_A_SECOND = 10e9 / 8
TIMEOUT_SECONDS = 2
GB = 1e9


def workloads(bench: Bench) -> list[Workload]:
    return [] if bench.peers_only else bench.chosen(bench.catalogue.main(), ("lookup", "big"))


def speed_up(bench: Bench) -> Section:
    header = ["Workload", "Links", *(f"{count} workers" for count in WORKER_COUNTS)]
    header.append(f"{WORKER_COUNTS[-1]} against {WORKER_COUNTS[0]}")
    note = f"A cgroup holds each worker to {WORKER_CPUS} CPU. Links are encrypted, and all data passes through the"
    note += " master, which has no limit. A link with a rate leads to a network namespace through `tc tbf` both ways."
    section = Section("Scale-out", note, header)
    for workload in workloads(bench):
        peer = bench.baseline(workload, REPEATS)[0]
        for links, rate in ("loopback", ""), (LINK_RATE, LINK_RATE):
            curve = {}
            try:
                for count in WORKER_COUNTS:
                    with fleet(bench, [WORKER_CPUS] * count, rate) as workers:
                        command = workers.command(workload, f"{count} workers, {links}", "--min-workers", str(count))
                        if timing := bench.one(workload, command, peer, REPEATS):
                            curve[count] = timing
            except Unavailable as error:
                say(f"{workload.name}, {links} is left out: {error}")
            timings = [curve.get(count) for count in WORKER_COUNTS]
            section.rows.append([workload.name, links, *map(duration, timings), ratio(timings[0], timings[-1])])
            if len(curve) == len(WORKER_COUNTS):
                section.curves[f"{workload.name}, {links}"] = curve
    return section


def masters_cost(bench: Bench) -> Section:
    header = ["Workload", "Data path", "Master's CPU", "Sent", "Received", "Workers' CPU"]
    header += ["Workers for one master CPU", "Workers for a 10 Gbit/s master"]
    note = "For each GB of input, with four encrypted workers that have no limit. The last two columns are worked out"
    note += " from the others: how many workers of one CPU each keep a CPU of the master busy, and fill its link."
    section = Section("The master's share", note, header)
    for workload in workloads(bench):
        peer = bench.baseline(workload, REPEATS)[0]
        gigabytes = sum(table.path.stat().st_size for table in workload.tables) / GB
        for job, path, options in (
            (workload, "through the master", ""),
            (workload, "workers read", ""),
            (replace(workload, output="out/"), "workers read and write", "--shared-storage"),
        ):
            with fleet(bench, [0] * 4, reads=path.startswith("workers")) as workers:
                if not (timing := bench.one(job, workers.command(job, path, *options.split()), peer, REPEATS)):
                    continue
                theirs = workers.cpu_seconds() / (1 + len(timing.runs))
                moved = workers.last_report()["master"]
            sent, received = moved["bytes_sent"], moved["bytes_received"]
            ours = max(timing.cpu_seconds, 0.01)  # which is what GNU time can tell apart
            row = [workload.name, path, f"{ours / gigabytes:.2f} s"]
            row += [f"{size / gigabytes / 1e6:,.2f} MB" for size in (sent, received)] + [f"{theirs / gigabytes:.2f} s"]
            link_seconds = max(sent, received) / MASTER_LINK_BYTES_A_SECOND
            section.rows.append([*row, f"{theirs / ours:,.1f}", f"{theirs / link_seconds:,.1f}"])
    return section


def scale_out(bench: Bench) -> list[Section]:
    return [speed_up(bench), masters_cost(bench)]


def in_background(script: str, command: Command) -> Command:
    return replace(command, words=[*shell(f'{{ {script}; }} & "$@"; wait'), "bash", *command.words])


def time_on(bench: Bench, workload: Workload, cpus: list[float], slowed_after_seconds: float = 0) -> Timing:
    """Each run has new workers, and a warm-up. The last one's limit may begin only in mid-job."""
    runs = []
    for _ in range(bench.repeats or REPEATS):
        with fleet(bench, cpus, limited_now=False) as workers:
            limits = [f"echo {pid} > {group}" for pid, group in zip(workers.pids, workers.groups, strict=True)]
            command = workers.command(workload, " + ".join(map(str, cpus)) + " CPU")
            bench.runner.warm_up(workload, command, digested=False)
            late = limits.pop() if slowed_after_seconds else ":"
            subprocess.run(shell("; ".join(limits)), check=True)
            timing = bench.runner.warm_up(workload, in_background(f"sleep {slowed_after_seconds:.3f}; {late}", command))
        require_same_rows(timing, bench.baseline(workload, REPEATS)[0])
        runs += timing.runs
    timing = replace(timing, runs=runs, repeated=True)
    bench.record(workload, [timing])
    return timing


def unequal(bench: Bench) -> list[Section]:
    header = ["Workload", "Workers' CPUs", "Time", "Against", "Time", "Ratio"]
    note = "A cgroup holds each encrypted worker to its share of a CPU, and all data passes through the master."
    section = Section("Unequal workers", note, header)
    three = [0.3] * 3
    big = bench.catalogue.main()["big"]
    fixed = tuple(replace(table, style="fixed") for table in big.tables)  # these sort alike as text and as numbers
    ordered = replace(big, name="big, by key", tables=fixed, order="key")
    try:
        for workload in [] if bench.peers_only else [big, ordered]:
            without = time_on(bench, workload, three)
            cases = [("3 x 0.3 + 0.03", time_on(bench, workload, [*three, 0.03]), "3 x 0.3", without)]
            if workload is big:
                slowed = time_on(bench, workload, [*three, 0.03], without.seconds / 10)
                cases.append(("3 x 0.3 + one that drops to 0.03 in mid-job", slowed, "3 x 0.3", without))
                cases.append(("0.6 + 0.15", time_on(bench, big, [0.6, 0.15]), "0.75", time_on(bench, big, [0.75])))
            for cpus, timing, others, reference in cases:
                times = f"{timing.seconds / reference.seconds:.2f}x"
                section.rows.append([workload.name, cpus, duration(timing), others, duration(reference), times])
    except Unavailable as error:
        say(f"Unequal workers are left out: {error}")
    return [section]


def time_with_fault(bench: Bench, workload: Workload, fault: str, after_seconds: float) -> Timing:
    """Each run has new workers. `fault` is the name of the signal that one of them gets, or empty."""
    runs = []
    for _ in range(bench.repeats or REPEATS):
        with fleet(bench, [0] * 4) as workers:
            command = workers.command(workload, fault or "clean", "--worker-timeout", str(TIMEOUT_SECONDS))
            bench.runner.warm_up(workload, command, digested=False)
            strike = f"sleep {after_seconds:.3f}; kill -{fault} {workers.pids[0]}" if fault else ":"
            try:
                timing = bench.runner.warm_up(workload, in_background(strike, command))
            finally:
                os.kill(workers.pids[0], signal.SIGCONT)
            if (workers.last_report()["epochs"] > 1) != bool(fault):
                raise RunFailed(f"{workload.name}: {command.setup} did not lose the workers that it was meant to")
        require_same_rows(timing, bench.baseline(workload, REPEATS)[0])
        runs += timing.runs
    timing = replace(timing, runs=runs, repeated=True)
    bench.record(workload, [timing])
    return timing


def recovery(bench: Bench) -> list[Section]:
    header = ["Workload", "Clean", "Killed at half", "Killed at 90%", "Frozen at half, less the timeout"]
    note = "One of four encrypted workers on loopback gets SIGKILL or SIGSTOP after a part of the clean run's time."
    note += f" `--worker-timeout` is {TIMEOUT_SECONDS} s. The workers share the CPUs, so three have as many as four."
    section = Section("Losing a worker", note, header)
    for workload in workloads(bench):
        bench.baseline(workload, REPEATS)  # which also reads the tables into the page cache
        clean = time_with_fault(bench, workload, "", 0)
        row = [workload.name, duration(clean)]
        for fault, part in ("KILL", 0.5), ("KILL", 0.9), ("STOP", 0.5):
            seconds = time_with_fault(bench, workload, fault, clean.seconds * part).seconds
            row.append(f"+{seconds - TIMEOUT_SECONDS * (fault == 'STOP') - clean.seconds:.2f} s")
        section.rows.append(row)
    return [section]
