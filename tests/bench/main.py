"""Times mtjoin beside its peers. Tables go to standard output as Markdown, and progress to standard error.

examples:
  tests/bench/run                               the main table and the TCP rows
  tests/bench/run width growth diagnostics      every feature, growth, and the cost of diagnostics
  tests/bench/run scale-out unequal recovery    more workers and unequal ones (as root), and a lost one
  tests/bench/run memory serial                 tight memory, a hot key, and work on single threads (as root)
  tests/bench/run objects                       from a bucket to a bucket, on SeaweedFS
  tests/bench/run main -w fact --reuse-peers    one workload, against stored timings of the peers
  tests/bench/run --command fact                make the data, and print mtjoin's command line

environment:
  MTJOIN_BENCH_CACHE   data, builds and results (default: mtjoin-bench in $XDG_CACHE_HOME, else in /var/tmp)
  MTJOIN_BENCH_PEERS   a Python environment with the peers that tests/bench/run lists
  MTJOIN_BENCH_SPARK   a conda environment with pyspark and openjdk; both are made in the cache by default
"""

import argparse
import json
import os
import shlex
import sys
import tempfile
import time
from pathlib import Path

import curves
import report
import suite_cluster
import suite_headline
import suite_memory
import suite_objects
import suite_serial
import suite_width
from bench import TIMED_ONCE_OVER_SECONDS, Bench, Suite
from cache import CACHE, build_mtjoin, say
from catalogue import Catalogue
from mtjoin import Mtjoin
from peers import EXTRA_PEERS
from timing import RunFailed, Runner

SUITES: dict[str, Suite] = {
    "main": suite_headline.main,
    "tcp": suite_headline.tcp,
    "diagnostics": suite_headline.diagnostics,
    "width-large": suite_width.large,
    "width-small": suite_width.small,
    "growth": suite_width.growth,
    "memory": suite_memory.suite,
    "serial": suite_serial.suite,
    "objects": suite_objects.suite,
    "scale-out": suite_cluster.scale_out,
    "unequal": suite_cluster.unequal,
    "recovery": suite_cluster.recovery,
}
GROUPS = {"width": ["width-large", "width-small"], "all": list(SUITES)}
METHOD = (
    "From files to a file, with the page cache warm and the old output removed beforehand. Each time"
    " is a median, after a warm-up whose rows were checked against the peers'. Each set-up of a peer is run once and"
    " the fastest is timed; † marks a peer too slow to be timed again."
    " mtjoin is timed as a whole process, and a peer once Python has started and imported it."
    f" A run of mtjoin that takes over {TIMED_ONCE_OVER_SECONDS} s is timed once."
)


def names(text: str) -> list[str]:
    return text.split(",")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tests/bench/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join([*SUITES, *GROUPS])} (default: main tcp)")
    add("-w", "--workloads", type=names, default=[], metavar="A,B", help="only these, by their names in the tables")
    add("--seed", type=int, default=1)
    add("--scale", type=float, default=1.0, help="multiplies the numbers of rows")
    add("--repeats", type=int, help="timed runs of each command (default: 5, and 3 for width)")
    add("--extra", type=names, default=[], metavar="gnu,spark", help="more peers, shown beside the baseline")
    add("--reuse-peers", action="store_true", help="use the peers' stored timings where there are any")
    add("--peers-only", action="store_true", help="time the peers and store the timings, without mtjoin")
    add("--command", metavar="WORKLOAD", help="only make the data, and print mtjoin's command line")
    add("--build", type=Path, default=os.environ.get("MTJOIN_BUILD"), help="a folder with the built programs")
    add("--master-options", type=shlex.split, default=[], metavar="TEXT", help="as in --master-options='--threads 1'")
    add("--worker-options", type=shlex.split, default=[], metavar="TEXT")
    add("--results", type=Path, metavar="DIR", help="for JSON, Markdown and charts (default: a new one in the cache)")
    add("--png", action="store_true", help="draw the charts as PNG as well as SVG")
    options = parser.parse_args()
    catalogue = Catalogue(options.seed, options.scale)
    for kind, given, known in (
        ("suite", options.suites, [*SUITES, *GROUPS]),
        ("workload", [*options.workloads, *filter(None, [options.command])], [*catalogue.main(), *catalogue.width()]),
        ("peer", options.extra, list(EXTRA_PEERS)),
    ):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"no {kind} is named {unknown[0]!r}; there are: {', '.join(known)}")
    if options.repeats is not None and options.repeats < 1:
        parser.error("--repeats must be at least 1")
    return options


def run_suites(bench: Bench, options: argparse.Namespace, results: Path) -> None:
    about = f"{report.machine()}; seed {options.seed}, scale {options.scale:g}."
    about += " The peers' timings may be from an earlier run." if options.reuse_peers else ""
    pages = [f"{about}\n\n{METHOD}\n"]
    print(pages[0], flush=True)
    for name in (name for given in options.suites or ("main", "tcp") for name in GROUPS.get(given, [given])):
        for section in SUITES[name](bench):
            if section.rows:
                pages.append(report.markdown(section))
                print(pages[-1], flush=True)
            charts = [results / f"{name}.{kind}" for kind in ["svg", "png"][: 1 + options.png]]
            if len(section.bars) > 1:
                report.draw(section, charts)
            if section.curves:
                curves.draw(section, charts)
        (results / "tables.md").write_text("\n".join(pages))
        record = {"about": about, "measurements": bench.measurements, "failures": bench.failures}
        (results / "results.json").write_text(json.dumps(record, indent=1))


def main() -> int:
    options = parse_options()
    for variable in ("MTJOIN_WORKERS", "MTJOIN_SECRET_FILE"):  # the benchmark uses only workers of its own
        os.environ.pop(variable, None)
    catalogue = Catalogue(options.seed, options.scale)
    build = options.build or (Path() if options.peers_only else build_mtjoin())
    mtjoin = Mtjoin(build.resolve(), options.master_options, options.worker_options)
    if options.command:
        print(shlex.join(mtjoin.command((catalogue.main() | catalogue.width())[options.command]).words))
        return 0
    results = options.results or CACHE / "results" / time.strftime("%Y%m%d-%H%M%S")
    for folder in (CACHE, results):
        folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="output-") as scratch:
        bench = Bench(
            catalogue,
            mtjoin,
            Runner(Path(scratch, "run")),
            only=options.workloads,
            repeats=options.repeats,
            extras=options.extra,
            reuse_peers=options.reuse_peers,
            peers_only=options.peers_only,
        )
        try:
            run_suites(bench, options, results)
        except RunFailed as error:
            bench.failures.append(str(error))
    say("\n".join([f"Results are in {results}", *(f"FAILED: {failure}" for failure in bench.failures)]))
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
