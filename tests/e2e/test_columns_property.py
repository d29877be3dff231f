"""Random filters, merges and diffs, against plain loops. $MTJOIN_COLUMN_SEEDS sets how many run."""

import collections
import csv
import io
import operator
import os
import random
from dataclasses import dataclass, field
from decimal import Decimal

import pytest
from harness import NO_TIMEOUT, SANITIZED, addresses
from tripwire import InPhase, Tripwire

SEEDS = range(int(os.environ.get("MTJOIN_COLUMN_SEEDS", 30 if SANITIZED else 90)))
NULLS = ["", r"\N"]
VALUES = {
    "n": [*NULLS, "-1", "0", "0.0", "9", "9.50", "9.5", "10", "010"],
    "s": [*NULLS, "a", "A", "a,b", 'a"b', "a\nb", "a;b", "é", "z" * 70],
    "t": ["x", "x", "y", ""],
}
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass
class Table:
    columns: list
    rows: list  # of dictionaries
    tests: list = field(default_factory=list)  # column, operator, value

    def text(self, dice):
        out = io.StringIO()
        quoting = dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.DictWriter(out, self.columns, delimiter=dice.choice(",,;"), quoting=quoting)
        writer.writeheader()
        writer.writerows(self.rows)
        return out.getvalue()

    def kept(self):
        return [row for row in self.rows if all(passes(row[column], *rest) for column, *rest in self.tests)]


def passes(value, sign, wanted):
    if sign in ORDERINGS:
        return value not in NULLS and ORDERINGS[sign](Decimal(value), Decimal(wanted))
    return (value == wanted) == (sign == "=")


def draw_table(dice, count, is_unique, padding):
    """Its column `row` is never empty, since a row of empty fields is skipped."""
    names = dice.sample(sorted(VALUES), dice.randint(1, 3))
    keys = dice.sample(range(count * 5 // 4 + 1), count) if is_unique else dice.choices(range(count + 1), k=count)
    rows = []
    for key in keys:
        usual = random.Random(key)  # so that most rows of one key agree across tables
        values = {name: usual.choice(VALUES[name]) for name in sorted(VALUES)}
        row = {name: dice.choice(VALUES[name]) if dice.random() < 0.2 else values[name] for name in names}
        rows.append(row | {"id": dice.choice(NULLS) if dice.random() < 0.05 else str(key), "row": f"r{key}{padding}"})
    table = Table(dice.sample([*names, "id", "row"], len(names) + 2), rows)
    for name in dice.sample(names, min(len(names), dice.choice([0, 0, 1, 2]))):
        signs = ["!=", *ORDERINGS] if name == "n" else ["!=", "!=", "="]
        sign = "!=" if padding else dice.choice(signs)  # a job that is to spill keeps most rows
        table.tests.append((name, sign, dice.choice(VALUES[name][2:])))
    return table


def pairs(left, right, how):
    """In input order, with None for a side that is missing."""
    by_key, found, matched = collections.defaultdict(list), [], set()
    for row in right:
        by_key[row["id"]] += [row] * (row["id"] not in NULLS)
    for row in left:
        partners = by_key[row["id"]]
        matched |= {id(partner) for partner in partners}
        found += [(row, partner) for partner in partners or [None] * (how in ("left", "full"))]
    return found + [(None, row) for row in right if id(row) not in matched and how in ("right", "full")]


def merge(tables, hows, preferred):
    columns, rows = list(tables[0].columns), tables[0].kept()
    for table, how in zip(tables[1:], hows, strict=True):
        columns += [name for name in table.columns if name not in columns]
        merged = []
        for left, right in pairs(rows, table.kept(), how):
            first, second = (left, right) if preferred == "left" else (right, left)
            row = dict(second or {})
            for name, value in (first or {}).items():
                if value not in NULLS or name not in row:
                    row[name] = value
            fate = "both" if left and right else "left_only" if left else "right_only"
            merged.append(dict.fromkeys(columns, "") | row | {"in": fate})
        rows = merged
    return [[*columns, "in"], *([row[name] for name in [*columns, "in"]] for row in rows)]


def diff(old, new, loosen):
    """The rows, and the report's counts."""
    compared = [name for name in old.columns if name in new.columns and name != "id"]
    rights = [name for name in new.columns if name != "id"]
    rows = [["_diff", "_changed", *old.columns, *(f"{name}_2" if name in old.columns else name for name in rights)]]
    counts = dict.fromkeys(["added", "removed", "changed", "same"], 0) | {"columns": dict.fromkeys(compared, 0)}
    for left, right in pairs(old.kept(), new.kept(), "full"):
        changed = [name for name in compared if left and right and loosen(left[name]) != loosen(right[name])]
        fate = "added" if not left else "removed" if not right else "changed" if changed else "same"
        counts[fate] += 1
        for name in changed:
            counts["columns"][name] += 1
        if fate != "same":
            lefts = [(left or {"id": right["id"]}).get(name, "") for name in old.columns]
            rows.append([fate, ";".join(changed), *lefts, *((right or {}).get(name, "") for name in rights)])
    return rows, counts


LOOSENINGS = {
    "--trim": str.strip,
    "--ignore-case": str.casefold,
    "--numeric": lambda value: Decimal(value) if value in VALUES["n"][2:] else value,
}


def check(master, dice, is_diff, count, flags, padding=""):
    """Returns the report."""
    tables = [draw_table(dice, count, is_diff, padding) for _ in range(2 if is_diff else dice.randint(2, 3))]
    files = {f"{letter}.csv": table.text(dice) for letter, table in zip("abc", tables, strict=False)}
    master.write(files)
    order = dice.choice(["any", "input"])
    args = [*files, "--on", "id", "--order", order, "--out-delimiter", ",", "--report", "report.json", *flags]
    if is_diff:
        option = dice.choice(sorted(LOOSENINGS))
        args += ["--how", "diff", option]
        expected, counts = diff(*tables, LOOSENINGS[option])
    else:
        # An order by input puts rows with no first table by their second, which the plain loop does not.
        kinds = ["inner", "left", "right", "full"]
        hows = [dice.choice(kinds[:2] if order == "input" and later else kinds) for later in range(len(tables) - 1)]
        preferred = dice.choice(["left", "right"])
        args += ["--merge", preferred, "--indicator", "in", *(f"--how={how}" for how in hows)]
        expected, counts = merge(tables, hows, preferred), None
    for place, table in enumerate(tables, 1):
        for name, sign, value in table.tests:
            args += ["--for", place, "--where", name + sign + '"' + value.replace('"', '""') + '"']
    header, *rows = csv.reader(io.StringIO(master.run(args).out.decode(), newline=""))
    arrange = sorted if order == "any" else list
    assert [header, *arrange(rows)] == [expected[0], *arrange(expected[1:])], args
    report = master.report()
    assert report.get("diff") == counts
    assert [table["filtered"] for table in report["tables"]] == [len(t.rows) - len(t.kept()) for t in tables]
    return report


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_job_agrees(master, workers, seed):
    dice = random.Random(seed)
    flags = ["--workers", addresses(workers[: dice.randint(0, 3)]) or "local", "--threads", dice.randint(1, 3)]
    flags += ["--plan", dice.choice(["auto", "repartition", "broadcast"]), "--chunk-size", dice.choice(["1M", "300"])]
    check(master, dice, seed % 2, dice.choice([0, 1, 10, 40, 700]), flags)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 30 + 1])
def test_a_random_job_that_spills_agrees(master, seed):
    report = check(master, random.Random(seed), seed % 2, 4000, ["--memory", "32M", "--threads", "2"], "~" * 3000)
    assert report["joins"][0]["spilled_bytes"] > 0


@pytest.mark.parametrize("seed", range(4))
def test_a_random_job_that_loses_a_worker_agrees(master, fleet, seed):
    """In the scan, or as the partitions are joined, once some are committed."""
    first, *others = fleet.start(3, "--insecure --threads 2")
    moment = InPhase(4, tasks=1, is_last=True) if seed % 2 else InPhase(3, tasks=2)
    wire = master.enter_context(Tripwire(first.port, moment, first.kill))
    flags = f"--insecure --workers {addresses([wire, *others])} {NO_TIMEOUT} --plan repartition --chunk-size 2K"
    assert check(master, random.Random(seed), seed % 2, 3000, flags.split())["epochs"] > 1
