"""Random joins with comparisons and picks, held to a double loop. MTJOIN_CONDITION_SEEDS=0:2000 runs more."""

import os
import random

import pytest
from conditions_model import KINDS, Join, solve
from harness import Fleet, addresses

SEEDS = range(*map(int, os.environ.get("MTJOIN_CONDITION_SEEDS", "0:120").split(":")))
SPILLING_EVERY = 3
LEAST_MEMORY = "--memory 32M"
HOWS = ["inner", "left", "right", "full", "semi", "anti"]


def draw_join(dice, tables, has_distance, spills):
    """`tables` are those that the left side has columns of."""
    count = dice.choice([0, 1, 1, 1, 2, 2, 2] + [2] * 4 * spills)
    picks = ["all"] * 2 * bool(count) + ["first", "last"] + ["closest"] * 3 * (count == 1)
    pick = dice.choice(picks)
    columns = dice.choice(["pp", "pq", "pq", "qp"]), dice.choice(["pp", "pq", "pq", "qp"])
    names = ["<", "<=", ">", ">="] + ["~"] * 2 * (count == 1 and has_distance)
    operators = [dice.choice(names) for _ in range(count)]
    if count == 2 and dice.random() < 0.7:  # as ranges and overlaps have them
        columns, operators = (
            dice.choice([("pp", "pq"), ("qp", "pq"), ("qp", "pp")]),
            [dice.choice([">", ">="]), dice.choice(["<", "<="])],
        )
    comparisons = [(dice.choice(tables), columns[0][i], operators[i], columns[1][i]) for i in range(count)]
    how = dice.choice(HOWS if pick == "all" else HOWS[:2])
    return Join(how, not count or dice.random() < 0.5, comparisons, pick)


def draw_table(dice, spell, count, steps, keys, padding):
    """Its rows have "p" and "q" as the ends of an interval, mostly."""
    longest, nulls = dice.choice([0, 3, steps // 8, steps]), dice.choice([0, 0, 0.05, 0.3])
    starts = [dice.randint(-steps, steps) for _ in range(count)]
    shape = dice.choice(["any", "any", "rising", "falling", "bunched", "constant"])
    if shape in ("rising", "falling"):
        starts.sort(reverse=shape == "falling")
    elif shape != "any":
        starts = [1 if shape == "constant" or dice.random() < 0.8 else start for start in starts]
    rows = []
    for place, start in enumerate(starts):
        row = {"id": str(place), "k": dice.choice(keys)}
        texts = []
        for column, step in ("p", start), ("q", start + dice.randint(-1, 3 * steps if place == 5 else longest)):
            text, row[column] = spell(dice, step) if dice.random() >= nulls else (dice.choice(["", "\\N"]), None)
            texts.append(text)
        row["line"] = ",".join([row["id"], row["k"], *texts, padding])
        rows.append(row)
    return rows


def draw_job(dice, spills):
    kind = dice.choice(list(KINDS))
    spell, measure = KINDS[kind]
    steps = dice.choice([3, 30, 30, 3000])
    keys = dice.choice([["a"], ["a"] * 9 + ["b", ""], ["a", "b", "c", ""]])
    joins, kept = [], [0]
    for index in range(1 if spills or dice.random() < 0.7 else 2):
        joins.append(draw_join(dice, kept, bool(measure), spills))
        kept += [index + 1] * (joins[-1].how not in ("semi", "anti"))
    sizes = [dice.choice([0, 1, 20, 300, 300] if len(joins) == 1 else [5, 30]) for _ in range(len(joins) + 1)]
    # Wide rows outgrow memory while the double loop is still short. The side file makes records carry them.
    paddings = ["x" * 3000 * spills] * len(sizes)
    if spills:
        sizes = [1500 if len(joins[0].comparisons) == 2 and joins[0].how in ("semi", "anti") else 150, 1500]
    tables = [draw_table(dice, spell, size, steps, keys, pad) for size, pad in zip(sizes, paddings, strict=True)]
    args = [f"t{place}.csv" for place in range(len(tables))] + ["--compare", "text"] * (kind == "text")
    alone = [join for join in joins if len(join.comparisons) == 1]
    needs_within = any(join.comparisons[0][2] == "~" and join.pick != "closest" for join in alone)
    if measure and alone and (needs_within or dice.random() < 0.4):
        text, within = measure(dice.choice([0, 1, steps // 10, steps]))
        args += ["--within", text]
        for join in alone:
            join.within = within
    for index, join in enumerate(joins, 1):
        parts = [f"{left}{table}{name}{right}{index}" for table, left, name, right in join.comparisons]
        parts.insert(dice.randint(0, len(parts)), f"k0=k{index}" * join.keyed)
        args += ["--on", ",".join(filter(None, parts)), "--how", join.how, "--pick", join.pick]
    return tables, joins, kept, [*args, "--select", ",".join(f"id{place}" for place in kept)]


@pytest.fixture(scope="module")
def small_workers(environment):
    with Fleet(environment) as fleet:
        yield fleet.start(3, f"--threads 2 {LEAST_MEMORY}")


def assert_counts(report, joins, outcomes):
    for counts, join, outcome in zip(report["joins"], joins, outcomes, strict=True):
        assert (counts["unmatched_left"], counts["unmatched_right"]) == tuple(map(len, outcome.unmatched))
        if len(join.comparisons) == 1:
            assert (counts["no_partner"], counts["outside_within"]) == (outcome.no_partner, outcome.outside_within)


@pytest.mark.threaded
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_join_agrees_with_a_double_loop(master, small_workers, seed):
    dice, spills = random.Random(seed), seed % SPILLING_EVERY == 0
    tables, joins, kept, args = draw_job(dice, spills)
    for place, rows in enumerate(tables):
        header = ",".join(f"{name}{place}" for name in ("id", "k", "p", "q", "pad"))
        master.write({f"t{place}.csv": "".join(f"{line}\n" for line in [header, *(row["line"] for row in rows)])})
    in_order = dice.random() < 0.3
    args += ["--order", "input"] * in_order + ["--plan", dice.choice(["auto", "repartition", "broadcast"])]
    args += ["--workers", addresses(small_workers[: dice.choice([0, 0, 1, 3])]) or "local", "--threads", "4"]
    args += LEAST_MEMORY.split() + ["--chunk-size", "100"] * (not spills and dice.random() < 0.3)
    args += ["--unmatched-left", "left", "--unmatched-right", "right"] * (len(joins) == 1)
    result = master.run([*args, "-q", "--report", "report.json"])

    outcomes = solve(tables, joins)
    last = len(tables[-1]) + 10**6
    expected = [tuple(int(row[1 + t]["id"]) if row[1 + t] else last for t in kept) for row in outcomes[-1].rows]
    found = [tuple(int(text.strip('"') or last) for text in line.split(",")) for line in result.lines[1:]]
    assert (found if in_order else sorted(found)) == sorted(expected), args
    assert_counts(master.report(), joins, outcomes)
    if len(joins) == 1:
        for name, rows in ("left", [row for (row,) in outcomes[0].unmatched[0]]), ("right", outcomes[0].unmatched[1]):
            assert sorted(master.read(name).decode().splitlines()[1:]) == sorted(row["line"] for row in rows)
    for path in master.folder.iterdir():
        if path.suffix != ".json":
            path.unlink()
