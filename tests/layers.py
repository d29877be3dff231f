#!/usr/bin/env python3
"""Checks who includes whom, against the order of docs/architecture.md."""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOST_FILES = 32

# A folder may use those after it. Folders that share an entry may not use each other.
ORDER = [
    *("master", "master/cli", "master/cluster", "master/schedule", "master/explain"),
    *("master/output", "master/plan", "master/values", "master/input"),
    *("worker", "worker/service", "worker/run"),
    "worker/map worker/shuffle worker/join worker/sort worker/emit",
    *("worker/match", "worker/store", "worker/stage"),
    *("proto/link", "proto/wire", "proto/plan"),
    *("format", "storage", "common/cli", "common/key", "common/base"),
]
RANKS = {folder: rank for rank, entry in enumerate(ORDER) for folder in entry.split()}
TOPS = sorted({folder.split("/")[0] for folder in RANKS})
# Libraries and calls that stay behind a seam, with the only folder that may name them.
CONFINED = {"zmq.h": "proto/link/", "msgpack.h": "proto/wire/"}
NOT_IN_FORMATS = ("fcntl.h", "sys/socket.h", "common/base/thread.h", "storage/local/")


def layer(path: str) -> str:
    """The longest entry of ORDER that holds the file. A folder inside one is a part of it."""
    folder = Path(path).parent
    while folder.as_posix() not in RANKS and folder.parts[0] in TOPS and folder.parts[2:]:
        folder = folder.parent
    return folder.parts[0] if folder.parts[0] in ("format", "storage") else folder.as_posix()


def include_faults(path: str, included: str) -> list[str]:
    own, faults = layer(path), []
    if included.split("/")[0] in TOPS:
        other = layer(included)
        if own not in RANKS or other not in RANKS or (other != own and RANKS[other] <= RANKS[own]):
            faults.append(f"{own}/ may not use {other}/")
    if not path.startswith(CONFINED.get(included, "")):
        faults.append(f"only {CONFINED[included]} may use it")
    if own == "format" and included.startswith(NOT_IN_FORMATS):
        faults.append("a format has no socket, thread or path")
    return [f"{path} includes {included}: {fault}" for fault in faults]


def find_faults(root: Path) -> list[str]:
    faults: list[str] = []
    modules: dict[str, set[str]] = {}
    files = sorted(file for top in TOPS for file in (root / top).rglob("*") if file.is_file())
    for file in files:
        path = file.relative_to(root).as_posix()
        module = path.rpartition(".")[0]
        for included in re.findall(r'^#include ["<](.*)[">]', file.read_text(), re.MULTILINE):
            faults += include_faults(path, included)
            if path.startswith("worker/") and (other := included.rpartition(".")[0]) != module:
                modules.setdefault(module, set()).add(other)
    for folder in sorted({file.parent for file in files}):
        if (count := sum(file.parent == folder for file in files)) > MOST_FILES:
            faults.append(f"{folder.relative_to(root)}/ has {count} files, and {MOST_FILES} are the most")
    try:
        graphlib.TopologicalSorter(modules).prepare()
    except graphlib.CycleError as circle:
        faults.append(f"these modules form a circle: {', '.join(circle.args[1])}")
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(sys.argv[1]) if sys.argv[1:] else ROOT)) or 0)
