"""The main workloads: embedded, through TCP workers, and with and without diagnostics."""

import statistics

from bench import Bench, Section
from report import NOTHING, duration, memory, named, ratio
from workloads import PLAIN

REPEATS = 5
TINY_REPEATS = 51
EXTRA_TITLES = {"gnu": "GNU sort + join", "spark": "Spark"}


def main(bench: Bench) -> list[Section]:
    header = ["Workload", "Rows", "mtjoin", "Fastest peer", "Speed-up", "Other peers", "`cat` floor"]
    header += ["mtjoin's memory", "Peer's memory", *(EXTRA_TITLES[name] for name in bench.extras)]
    note = "Memory is the peak resident. The floor reads the inputs and writes as many bytes, on one thread."
    section = Section("Embedded", note, header)
    plain_speedups = []
    for workload in bench.chosen(bench.catalogue.main()):
        repeats = TINY_REPEATS if workload.name == "tiny" else REPEATS
        peer, *others = bench.baseline(workload, repeats)
        ours = bench.one(workload, bench.mtjoin.command(workload), peer, repeats)
        floor = bench.floor(workload, peer, repeats) if workload.name in PLAIN else None
        row = [workload.name, workload.size, duration(ours), named(peer), ratio(peer, ours)]
        row += [", ".join(map(named, others)) or NOTHING, duration(floor), memory(ours), memory(peer)]
        section.rows.append(row + [duration(bench.extra(workload, name, REPEATS)) for name in bench.extras])
        if ours:
            section.bars.append((workload.name, ours, peer))
            plain_speedups += [peer.seconds / ours.seconds] if workload.name in PLAIN else []
    if len(plain_speedups) == len(PLAIN):
        mean = statistics.geometric_mean(plain_speedups)
        section.note += f" The geometric mean of the speed-ups on {', '.join(PLAIN)} is {mean:.1f}x."
    return [section]


def tcp(bench: Bench) -> list[Section]:
    header = ["Workload", "Links", "mtjoin", "Fastest peer", "Speed-up", "Master's CPU", "Master's memory"]
    header += [f"Against {EXTRA_TITLES[name]}" for name in bench.extras]
    note = "The two workers are on loopback, share the master's CPUs, and are running before the clock starts."
    section = Section("Through two TCP workers", note, header)
    for workload in bench.chosen(bench.catalogue.main(), ("fact", "big")):
        peer = bench.baseline(workload, REPEATS)[0]
        extras = [bench.extra(workload, name, REPEATS) for name in bench.extras]
        for links, insecure in (("encrypted", False), ("`--insecure`", True)):
            with bench.workers(2, insecure) as options:
                ours = bench.one(workload, bench.mtjoin.command(workload, links, options), peer, REPEATS)
            row = [workload.name, links, duration(ours), named(peer), ratio(peer, ours)]
            row += [f"{ours.cpu_seconds:.2f} s" if ours else NOTHING, memory(ours)]
            section.rows.append(row + [ratio(extra, ours) for extra in extras])
    return [section]


def diagnostics(bench: Bench) -> list[Section]:
    section = Section("Cost of the default diagnostics", "The two take turns.", ["Workload", "Default", "`-q`", "Cost"])
    for workload in bench.chosen(bench.catalogue.main(), ("lookup", "fact", "big")):
        commands = [bench.mtjoin.command(workload), bench.mtjoin.command(workload, "quiet", ["-q"])]
        if timings := bench.ours(workload, commands, bench.baseline(workload, REPEATS)[0], 2 * REPEATS + 1):
            loud, quiet = timings
            cost = f"{loud.seconds / quiet.seconds - 1:+.1%}"
            section.rows.append([workload.name, duration(loud), duration(quiet), cost])
    return [section]
