"""The work that more cores would not share, which limits the speed-up on a larger machine."""

import shlex
import subprocess
from collections import Counter
from dataclasses import replace

import hosts
from bench import Bench, Section, require_same_rows
from cache import say
from timing import RunFailed, Timing, shell
from workloads import Workload

REPEATS = 3
THREADS = 64
SAMPLES_A_SECOND = 4000
PROFILE = "perf.data"
# With ":uk", perf fails where it may not sample the kernel, rather than leave out the cost of writing.
RECORD = ["perf", "record", "--quiet", "--no-buildid", "--event", "cpu-clock:uk", "--freq", str(SAMPLES_A_SECOND)]
PARALLEL, COLLECTOR = "lane", "collector"
TITLES = {"mtjoin-master": "main", "mtjoin-read": "chunkers"}


def samples_by_thread(bench: Bench, workload: Workload, redirected: bool, reference: Timing) -> Counter[str]:
    """Summed over the runs, and over the threads of one name."""
    setup = f"sampled, {'>' if redirected else '-o'} {workload.output}"
    command = bench.mtjoin.command(workload, setup, ["--threads", str(THREADS)])
    words = [*RECORD, "--output", PROFILE, "--", *command.words]
    if redirected:
        words[words.index(workload.output)] = "-"
        words = shell(f"{shlex.join(words)} > {workload.output}")
    command = replace(command, words=words)
    samples: Counter[str] = Counter()
    try:
        for _ in range(bench.repeats or REPEATS):
            require_same_rows(bench.runner.warm_up(workload, command), reference)
            script = ["perf", "script", "--input", PROFILE, "--fields", "comm"]
            names = subprocess.check_output(script, cwd=bench.runner.folder, text=True)
            samples.update(name.strip() for name in names.splitlines())
    except RunFailed as error:
        bench.fail(workload, command, error)
        return Counter()
    bench.measurements.append({"workload": workload.name, "setup": command.setup, "samples": dict(samples)})
    return samples


def shares(samples: Counter[str]) -> list[str]:
    total = samples.total()
    single = Counter({name: count for name, count in samples.items() if name != PARALLEL})
    busiest, most = single.most_common(1)[0]
    counts = samples[PARALLEL], single[COLLECTOR], single.total() - single[COLLECTOR], single.total()
    cells = [f"{count / total:.1%}" for count in counts]
    return [*cells, f"{TITLES.get(busiest, busiest)}, {most / total:.1%}", f"{total / most:.1f}x"]


def suite(bench: Bench) -> list[Section]:
    if bench.peers_only:
        return []
    try:
        hosts.run(*RECORD, "--output", "/dev/null", "--", "true")
    except hosts.Unavailable as error:
        say(f"The serial suite is left out: {error}")
        return []
    header = ["Workload", "Output", "Lanes", "Collector", "Other single threads", "All single threads"]
    header += ["Busiest single thread", "Speed-up limit"]
    note = f"Embedded, with `--threads {THREADS}`. Shares of all CPU time, the kernel's included, as `perf record`"
    note += " samples it by thread name. Only the lanes multiply with the cores. The others are the main thread, the"
    note += " worker's loop and the chunkers. The limit is all CPU time over the busiest single thread's: the most that"
    note += " any number of cores can gain over one. It leaves out waits for locks, memory and the disk."
    section = Section("Work on single threads", note, header)
    for workload in bench.chosen(bench.catalogue.main(), ("lookup", "fact", "big", "tagged")):
        peer = bench.baseline(workload, REPEATS)[0]
        for label, redirected in ("`-o FILE`", False), ("standard output", True):
            if samples := samples_by_thread(bench, workload, redirected, peer):
                section.rows.append([workload.name, label, *shares(samples)])
    return [section]
