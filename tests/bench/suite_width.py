"""Every feature beside its fastest peer, at two sizes; and growth with ten times the rows."""

from dataclasses import replace

import peers
from bench import Bench, Section
from catalogue import Catalogue
from report import NOTHING, duration, named, ratio

REPEATS = 3
SMALL_FRACTION = 0.01


def width_at(bench: Bench, title: str, catalogue: Catalogue, has_floors: bool) -> Section:
    header = ["Feature", "Rows", "Fastest peer", "Embedded", "Speed-up", "Encrypted TCP", "Speed-up"]
    header += ["`--insecure` TCP", "Speed-up"]
    note = "TCP is two workers on loopback that share the master's CPUs."
    if has_floors:
        header.append("Floor, and embedded over it")
        note += " The floor is the pipes or the decompressor alone."
    section = Section(title, note, header)
    for workload in bench.chosen(catalogue.width()):
        peer = bench.baseline(workload, REPEATS)[0]
        embedded = bench.one(workload, bench.mtjoin.command(workload), peer, REPEATS)
        row = [workload.name, workload.size, named(peer), duration(embedded), ratio(peer, embedded)]
        for links, insecure in (("encrypted", False), ("`--insecure`", True)):
            with bench.workers(2, insecure) as options:
                remote = bench.one(workload, bench.mtjoin.command(workload, links, options), peer, REPEATS)
            row += [duration(remote), ratio(peer, remote)]
        if has_floors:
            floor = bench.floor(workload, peer, REPEATS) if peers.has_floor(workload) else None
            row.append(f"{duration(floor)}, {ratio(embedded, floor)}" if floor else NOTHING)
        section.rows.append(row)
        if embedded:
            section.bars.append((workload.name, embedded, peer))
    return section


def large(bench: Bench) -> list[Section]:
    return [width_at(bench, "Features, on large inputs", bench.catalogue, has_floors=True)]


def small(bench: Bench) -> list[Section]:
    catalogue = replace(bench.catalogue, scale=bench.catalogue.scale * SMALL_FRACTION)
    return [width_at(bench, "Features, on small inputs", catalogue, has_floors=False)]


def growth(bench: Bench) -> list[Section]:
    header = ["Workload", "Rows", "mtjoin", "Ten times the rows", "mtjoin", "Growth"]
    section = Section("Growth", "Embedded.", header)
    tenths = replace(bench.catalogue, scale=bench.catalogue.scale / 10).main()
    usual = ("lookup", "fact", "big", "tagged", "as-of", "range", "overlap", "diff")
    for whole in bench.chosen(bench.catalogue.main(), usual):
        tenth = tenths[whole.name]
        before, after = (
            bench.one(workload, bench.mtjoin.command(workload), bench.baseline(workload, REPEATS)[0], 5)
            for workload in (tenth, whole)
        )
        row = [whole.name, tenth.size, duration(before), whole.size, duration(after), ratio(after, before)]
        section.rows.append(row)
    return [section]
