"""The method, shared by all suites: choose each peer's set-up, check the rows, and only then time."""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, field

import peers
from cache import CACHE, CPUS, HERE, c_tool, fingerprint, say
from catalogue import Catalogue
from mtjoin import Mtjoin
from timing import Command, RunFailed, Runner, Timing
from workloads import Workload

CONTENDER_WITHIN = 1.1  # one run cannot tell apart tools this close, so both are timed in full
TIMED_ONCE_OVER_SECONDS = 10  # so long a run varies little


@dataclass
class Bench:
    catalogue: Catalogue
    mtjoin: Mtjoin
    runner: Runner
    only: list[str]  # names of workloads; none means all
    repeats: int | None  # overrides each suite's own
    extras: list[str]
    reuse_peers: bool
    peers_only: bool
    failures: list[str] = field(default_factory=list)
    measurements: list[dict[str, object]] = field(default_factory=list)
    _timed_now: set[str] = field(default_factory=set)

    def chosen(self, workloads: dict[str, Workload], usual: Sequence[str] = ()) -> list[Workload]:
        """Those that the user named, else a suite's usual ones, else all."""
        return [workloads[name] for name in self.only or usual or workloads if name in workloads]

    def baseline(self, workload: Workload, repeats: int) -> list[Timing]:
        """Each baseline peer in its best set-up, the fastest first."""
        return self._peers(workload, peers.baseline(workload), repeats)

    def extra(self, workload: Workload, name: str, repeats: int) -> Timing | None:
        commands = peers.EXTRA_PEERS[name](workload)
        return self._peers(workload, commands, repeats, self.baseline(workload, repeats)[0])[0] if commands else None

    def floor(self, workload: Workload, reference: Timing, repeats: int) -> Timing:
        command = peers.floor(workload, reference.output_bytes)
        timing = self.runner.warm_up(workload, command, digested=False)
        self.runner.repeat([(command, timing)], self.repeats or repeats)
        self.record(workload, [timing])
        return timing

    def ours(self, workload: Workload, commands: list[Command], reference: Timing, repeats: int) -> list[Timing]:
        """mtjoin's timings, one for each command, or none if any fails or gives other rows than `reference`."""
        if self.peers_only:
            return []
        try:
            timings = [self.runner.warm_up(workload, command) for command in commands]
            for timing in timings:
                require_same_rows(timing, reference)
            if all(timing.seconds > TIMED_ONCE_OVER_SECONDS for timing in timings):
                repeats = 1
            self.runner.repeat(list(zip(commands, timings, strict=True)), self.repeats or repeats)
        except RunFailed as error:
            self.fail(workload, commands[0], error)
            return []
        self.record(workload, timings)
        return timings

    def one(self, workload: Workload, command: Command, reference: Timing, repeats: int) -> Timing | None:
        return next(iter(self.ours(workload, [command], reference, repeats)), None)

    def workers(self, count: int, insecure: bool) -> AbstractContextManager[list[str]]:
        return nullcontext([]) if self.peers_only else self.mtjoin.workers(count, insecure)

    def _peers(
        self, workload: Workload, commands: list[Command], repeats: int, reference: Timing | None = None
    ) -> list[Timing]:
        # The commands name the data files, so a stored timing is not found once anything that it rests on changes.
        scripts = [script.read_text() for script in sorted(HERE.glob("*_join.py"))]
        key = fingerprint(repr([commands, scripts, c_tool("digest").name, peers.versions(), CPUS]))
        stored = CACHE / "peer-timings" / f"{workload.name}-{key}.json"
        if not (stored.exists() and (self.reuse_peers or key in self._timed_now)):
            timings = self._time_peers(workload, commands, self.repeats or repeats, reference)
            stored.parent.mkdir(parents=True, exist_ok=True)
            stored.write_text(json.dumps([asdict(timing) for timing in timings]))
        timings = [Timing(**fields) for fields in json.loads(stored.read_text())]
        if key not in self._timed_now:
            self._timed_now.add(key)
            self.record(workload, timings)
        return timings

    def _time_peers(
        self, workload: Workload, commands: list[Command], repeats: int, reference: Timing | None
    ) -> list[Timing]:
        best: dict[str, tuple[Command, Timing]] = {}
        for command in commands:
            try:
                timing = self.runner.warm_up(workload, command)
            except RunFailed as error:
                say(f"{workload.name}: {command.tool} ({command.setup}) is left out: {error}")
                continue
            reference = reference or timing
            if command.respells and timing.digest.split()[0] == reference.digest.split()[0]:
                timing.digest = reference.digest
            require_same_rows(timing, reference)
            if command.tool not in best or timing.seconds < best[command.tool][1].seconds:
                best[command.tool] = command, timing
        if not best:
            raise RunFailed(f"no peer finished {workload.name}")
        limit = CONTENDER_WITHIN * min(timing.seconds for _, timing in best.values())
        # Short runs vary most, and cost nothing to repeat.
        self.runner.repeat([pair for pair in best.values() if pair[1].seconds <= max(limit, 0.1)], repeats)
        return sorted((timing for _, timing in best.values()), key=lambda timing: timing.seconds)

    def fail(self, workload: Workload, command: Command, error: RunFailed) -> None:
        self.failures.append(f"{workload.name} {workload.size}, {command.setup}: {error}")
        say(f"FAILED: {self.failures[-1]}")

    def record(self, workload: Workload, timings: list[Timing]) -> None:
        for timing in timings:
            say(f"{workload.name} {workload.size}: {timing.tool} {timing.setup} {timing.seconds:.3f} s")
            self.measurements.append({"workload": workload.name, "size": workload.size, **asdict(timing)})


def require_same_rows(timing: Timing, reference: Timing) -> None:
    if timing.digest != reference.digest:
        found = (f"{each.tool} {each.setup} has {each.digest}" for each in (timing, reference))
        raise RunFailed(f"the rows differ: {'; '.join(found)}")


@dataclass
class Section:
    """What a suite reports: one table, and perhaps bars or curves for a chart."""

    title: str
    note: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    bars: list[tuple[str, Timing, Timing]] = field(default_factory=list)  # a label, mtjoin, its fastest peer
    curves: dict[str, dict[int, Timing]] = field(default_factory=dict)  # by label and number of workers


Suite = Callable[[Bench], list[Section]]
