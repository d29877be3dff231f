"""The folder outside the checkout that keeps tools, data and results from run to run."""

import functools
import hashlib
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ["MTJOIN_BENCH_CACHE"]).resolve()
PEERS_BIN = Path(os.environ["MTJOIN_BENCH_PEERS"]).resolve() / "bin"
CPUS = len(os.sched_getaffinity(0))


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


@functools.cache
def c_tool(name: str) -> Path:
    """Builds NAME.c. The program's name changes with its source, and so can mark what it made."""
    source = HERE / f"{name}.c"
    program = CACHE / "tools" / f"{name}-{fingerprint(source.read_text())}"
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["gcc", "-std=c11", "-D_GNU_SOURCE", "-O2", source, "-o", program, "-lm"], check=True)
    return program


def build_mtjoin() -> Path:
    checkout = HERE.parents[1]
    folder = CACHE / f"build-{fingerprint(str(checkout))}"
    say(f"Building in {folder}")
    for step in (["-S", str(checkout), "-B", str(folder)], ["--build", str(folder), "--parallel", str(CPUS)]):
        subprocess.run(["cmake", *step], check=True, stdout=subprocess.DEVNULL)
    return folder
