"""Limits on CPU and memory, as cgroups under this process's own. Each gives the file by which a process joins."""

import contextlib
import math
import shlex
from collections.abc import Iterator
from pathlib import Path

from hosts import Unavailable

PERIOD_MICROSECONDS = 20_000  # at the usual 100 ms, a throttled worker would hold up each barrier that long
LEAST_QUOTA_MICROSECONDS = 1_000  # the kernel's


def own_group(wanted: str) -> Path:
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    groups = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for kind, controller in ("cgroup", wanted), ("cgroup2", ""):
        for _, folder, mounted, options, *_ in mounts:
            if mounted == kind and (not controller or controller in options.split(",")):
                return Path(folder + next(path for _, names, path in groups if controller in names.split(",")))
    raise Unavailable("no cgroup file system is mounted")


def writing_id_to(files: list[Path]) -> list[str]:
    """Executes the command that follows it, in a process that has written its id to each file."""
    script = "".join(f"echo $$ > {shlex.quote(str(path))}; " for path in files) + 'exec "$@"'
    return ["sh", "-ec", script, "sh"]


@contextlib.contextmanager
def cpu_group(name: str, cpus: float) -> Iterator[Path]:
    period = max(PERIOD_MICROSECONDS, math.ceil(LEAST_QUOTA_MICROSECONDS / cpus))
    group, quota = own_group("cpu") / name, round(cpus * period)
    with contextlib.ExitStack() as stack:
        try:
            group.mkdir()
            stack.callback(group.rmdir)
            if (group / "cgroup.type").exists():
                # In version 2, only a threaded group can have a limit while its parent holds processes.
                (group / "cgroup.type").write_text("threaded")
                if not (group / "cpu.max").exists():
                    (control := group.parent / "cgroup.subtree_control").write_text("+cpu")
                    stack.callback(control.write_text, "-cpu")
                (group / "cpu.max").write_text(f"{quota} {period}")
            else:
                (group / "cpu.cfs_period_us").write_text(str(period))
                (group / "cpu.cfs_quota_us").write_text(str(quota))
        except OSError as error:
            raise Unavailable(f"cannot limit the CPU with {group}: {error.strerror}") from error
        yield group / "cgroup.procs"


@contextlib.contextmanager
def memory_group(name: str, mib: int) -> Iterator[Path]:
    """With no swap, so that the kernel kills a process that overruns."""
    group, size = own_group("memory") / name, str(mib << 20)
    with contextlib.ExitStack() as stack:
        try:
            group.mkdir()
            stack.callback(group.rmdir)
            if not (group / "cgroup.type").exists():
                (group / "memory.limit_in_bytes").write_text(size)
                (group / "memory.memsw.limit_in_bytes").write_text(size)  # memory and swap together
            elif (group / "memory.max").exists():
                (group / "memory.max").write_text(size)
                (group / "memory.swap.max").write_text("0")
            else:
                raise Unavailable(f"{group.parent} does not pass the memory controller to its children")
        except OSError as error:
            raise Unavailable(f"cannot limit the memory with {group}: {error.strerror}") from error
        yield group / "cgroup.procs"
