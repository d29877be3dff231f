"""--order key where the embedded worker ranks the smaller table's keys."""

import collections
import io
import random

import pyarrow.parquet
import pytest
from harness import MIB

AWKWARD = ["a", "a\0", "a\0\0", "a\1", "a\1\1", "a\2", "ab", "é", "z" * 300, "z" * 300 + "a"]


def tables(keys=2000, probes=30_000, copies=1, hot=0.0, in_order=False, padding=0):
    """A small table and a large one, as (key, value). Some keys of each are not in the other."""
    chance = random.Random(keys + probes)
    known = AWKWARD + [str(n * 7) for n in range(keys)]
    small = [(key, f"s{n}") for n, key in enumerate(known * copies + ["", "lonely"])]
    chance.shuffle(small)
    known += ["", "missing"]
    picked = ["7" if chance.random() < hot else chance.choice(known) for _ in range(probes)]
    return small, [(key, f"l{n}" + "x" * padding) for n, key in enumerate(sorted(picked) if in_order else picked)]


def write(master, left, right):
    for name, rows in (("a", left), ("b", right)):
        master.write({f"{name}.csv": f"id,{name}\n" + "".join(f"{key},{value}\n" for key, value in rows)})


def joined(left, right):
    partners = collections.defaultdict(list)
    for key, value in right:
        partners[key].append(value)
    in_order = sorted(left, key=lambda row: row[0].encode())
    return [f"{key},{value},{other}" for key, value in in_order if key for other in partners[key]]


def assert_rows(got, wanted):
    assert next(((a, b) for a, b in zip(got, wanted, strict=False) if a != b), None) is None
    assert len(got) == len(wanted)


def rows_of(text):
    return text.decode().split("\n")[1:-1]


ARGS = "--on id --order key a.csv b.csv --report report.json"
SHAPES = {
    "unique keys": {},
    "repeated keys": {"keys": 500, "copies": 3},
    "a hot key": {"hot": 0.6, "copies": 2},
    "few keys": {"keys": 2},
    "sorted already": {"in_order": True},
    "many keys": {"keys": 20_000, "probes": 40_000, "padding": 30},
    "long rows": {"keys": 20, "probes": 60, "padding": 70_000},
}


@pytest.mark.threaded
@pytest.mark.parametrize("small_side", ["left", "right"])
@pytest.mark.parametrize("shape", SHAPES)
def test_rows_go_by_key_and_then_by_position(master, shape, small_side):
    sides = tables(**SHAPES[shape])[:: 1 if small_side == "left" else -1]
    write(master, *sides)
    wanted = joined(*sides)
    master.run(f"{ARGS} --threads 4 --chunk-size 16K -o out.csv")
    assert_rows(rows_of(master.read("out.csv")), wanted)
    report = master.report()
    assert (report["rows_out"], report["joins"][0]["rows_out"]) == (len(wanted), len(wanted))
    assert (report["joins"][0]["plan"], report["joins"][0]["build"]) == ("broadcast", small_side)


def test_a_stream_a_side_file_and_parquet(master):
    small, large = tables(copies=2)
    write(master, large, small)
    wanted = joined(large, small)
    assert_rows(master.run(f"{ARGS} --unmatched-right rest.csv").lines[1:], wanted)
    assert sorted(rows_of(master.read("rest.csv"))) == sorted(f"{k},{v}" for k, v in small if k in ("", "lonely"))
    master.run(f"{ARGS} -o out.parquet")
    rows = pyarrow.parquet.read_table(io.BytesIO(master.read("out.parquet"))).to_pylist()
    assert_rows([f"{row['id']},{row['a']},{row['b']}" for row in rows], wanted)


@pytest.mark.parametrize("hot", [0, 0.5])
def test_ranked_rows_spill(master, hot):
    small, large = tables(probes=120_000, hot=hot, padding=300)
    write(master, large, small)
    master.run(f"{ARGS} --memory 64M -o out.csv")
    assert_rows(rows_of(master.read("out.csv")), joined(large, small))
    assert master.report()["sort"]["spilled_bytes"] > MIB
