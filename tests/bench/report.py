"""Figures as text, tables as Markdown, and charts."""

import platform
import re
from pathlib import Path

import peers
from bench import Section
from cache import CPUS
from timing import Timing

NOTHING = "–"


def duration(timing: Timing | None) -> str:
    if not timing:
        return NOTHING
    seconds = timing.seconds
    text = f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"
    return text if timing.repeated else f"{text} †"


def named(timing: Timing) -> str:
    return f"{duration(timing)} ({', '.join(filter(None, (timing.tool, timing.setup)))})"


def ratio(above: Timing | None, below: Timing | None) -> str:
    return f"{above.seconds / below.seconds:.1f}x" if above and below else NOTHING


def memory(timing: Timing | None) -> str:
    return f"{timing.peak_mib:,.0f} MiB" if timing else NOTHING


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {version}" for name, version in peers.versions().items())
    return f"{CPUS} CPUs of {model[1] if model else platform.machine()}; {versions}"


def markdown(section: Section) -> str:
    table = [section.header, ["---"] * len(section.header), *section.rows]
    lines = "\n".join(f"| {' | '.join(cells)} |" for cells in table)
    return f"## {section.title}\n\n{lines}\n\n{section.note}\n"


def draw(section: Section, paths: list[Path]) -> None:
    """How many times as fast as its fastest peer mtjoin is, a bar for each workload."""
    from matplotlib.figure import Figure  # slow to load, and most runs for tuning draw nothing

    figure = Figure(figsize=(8, 1.2 + 0.32 * len(section.bars)), layout="constrained")
    axes = figure.subplots()
    speedups = [peer.seconds / ours.seconds for _, ours, peer in section.bars]
    bars = axes.barh([label for label, _, _ in section.bars], speedups, color="#2a6fb0", height=0.65)
    labels = [f"{ratio(peer, ours)}   {duration(ours)}; {peer.tool} {duration(peer)}" for _, ours, peer in section.bars]
    axes.bar_label(bars, labels, padding=4, fontsize=8.5)
    axes.axvline(1, color="#999999", linewidth=1, linestyle="--", zorder=0)
    axes.set(xlim=(0, 1.6 * max(*speedups, 1)), ylim=(len(speedups) - 0.4, -0.6), title=section.title)
    axes.set_xlabel(f"Times as fast as the fastest peer, on {CPUS} CPUs")
    axes.spines[["top", "right"]].set_visible(False)
    for path in paths:
        figure.savefig(path, dpi=130)
