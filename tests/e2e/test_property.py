"""Random jobs on awkward tables, against SQLite. The same ones run each time; $MTJOIN_EXAMPLES sets how many."""

import csv
import gzip
import io
import os
import re
import shlex
import tempfile
from dataclasses import dataclass

import pytest
from harness import SANITIZED, Master, addresses, raw
from hypothesis import HealthCheck, assume, given, note, settings
from hypothesis import strategies as st
from model import Field, Join, Query, Table, columns_after, solve
from samples import KINDS
from tripwire import SURVEY, BeforeFirst, Tripwire

EXAMPLES = int(os.environ.get("MTJOIN_EXAMPLES", 60 if SANITIZED else 400))
SEPARATORS = [",", "\t", ";", "|", "\x01"]
SPLIT_EVERYWHERE = "\t\x01"  # separators that quotes do not hide, unless --quote is given

# A job draws its keys from a few families, so that they match often, and nearly match as often.
KEY_FAMILIES = [
    ["1", "2", "3"],
    ["7", "007", "+7.0", "7.", "70", "-7", "-0", "0.00", "0.5", "7e0"],
    ["a", "A", " a", "a ", "a\u00a0", "a!"],
    ["é", "É", "e\u0301", "E\u0301", "ß", "SS"],
    ["", " ", r"\N", "NA", "na", " NA"],
    ["a,b", 'a"b', '"a"', "a\nb", "a\tb", "a\0", "a\x01", "k" * 70],
]
FRAGMENTS = ["p", " ", '"', *SEPARATORS, "\n", "\r\n", "\\", "#", "é", "\udcff", "\0", "1.50", "z" * 61]
TEXT = st.lists(st.sampled_from(FRAGMENTS), max_size=3).map("".join)


def some_of(values, **limits):
    return st.lists(st.sampled_from(values), unique=True, **limits)


@dataclass
class Trial:
    query: Query
    files: dict
    args: list
    separator: str
    worker_count: int
    side_files: bool


def draw_field(draw, values, separator):
    value = draw(values)
    needs_quotes = separator in value or "\n" in value or value.lstrip(" ").startswith('"')
    return Field(value, needs_quotes or draw(st.integers(0, 3)) == 3)


def draw_table(draw, name, keys, with_bad_rows):
    separator = draw(st.sampled_from(SEPARATORS))
    columns = draw(st.permutations([f"{name}_key1", f"{name}_key2", f"{name}_text", f"{name}_row"]))
    flaws = ["", "short", separator.join("toolong")] if with_bad_rows else [""]
    lines = []
    for number in range(draw(st.sampled_from([4, 0, 1, 2, 6, 9]))):
        values = {f"{name}_text": TEXT, f"{name}_row": st.just(f"{name}{number}")}
        lines.append([draw_field(draw, values.get(column, keys), separator) for column in columns])
        if draw(st.integers(0, 5)) == 5:
            lines.append(draw(st.sampled_from(flaws)))
    has_header = name == "a" or not lines or draw(st.integers(0, 4)) < 4
    return Table(f"{name}.dat", columns, lines, separator, draw(st.sampled_from(["\n", "\r\n", "\r"])), has_header)


def draw_file(draw, table):
    text = table.line_end.join(text for text, _ in table.texts())
    if table.lines[-1:] == [""] or draw(st.booleans()):
        text += table.line_end
    data = raw(draw(st.sampled_from(["", "\ufeff"])) + text)
    return gzip.compress(data, mtime=0) if draw(st.integers(0, 4)) == 4 else data


def input_options(table):
    """Only what cannot be detected."""
    options = [] if table.has_header else ["--columns", ",".join(table.columns), "-d", table.separator]
    hidden = any(table.separator in cell.value or "\n" in cell.value for row in table.rows for cell in row)
    return options + (["--quote", '"'] if hidden and table.separator in SPLIT_EVERYWHERE else [])


def draw_query(draw, with_bad_rows):
    families = draw(st.lists(st.sampled_from(KEY_FAMILIES), min_size=1, max_size=2))
    keys = st.sampled_from(draw(some_of([key for family in families for key in family], min_size=2, max_size=5)))
    tables = [
        draw_table(draw, name, keys, with_bad_rows) for name in "abcd"[: draw(st.sampled_from([2, 2, 2, 3, 3, 4]))]
    ]
    columns, joins = tables[0].columns, []
    for table in tables[1:]:
        how = draw(st.sampled_from([*KINDS, "cross"]))
        parts = 0 if how == "cross" else draw(st.sampled_from([1, 1, 2]))
        sides = [
            draw(st.permutations([name for name in side if "key" in name]))[:parts] for side in (columns, table.columns)
        ]
        joins.append(Join(how, list(zip(*sides, strict=True))))
        columns = columns_after(columns, joins[-1], table)
    return Query(
        tables,
        joins,
        key_options=draw(some_of(["--ignore-case", "--normalize", "--trim", "--numeric", "--match-null"])),
        nulls=draw(some_of(["NA", "1"], max_size=1)),
        select=draw(st.lists(st.sampled_from(columns), max_size=4)) if draw(st.booleans()) else [],
        fill=draw(st.sampled_from(["", "1", 'n,"a"'])),
        order=draw(st.sampled_from(["any", "input", "key"] if joins[-1].keys else ["any", "input"])),
    )


def query_options(query):
    args = [
        *query.key_options,
        "--fill",
        query.fill,
        "--order",
        query.order,
        "--not-null=NA",
        *(f"--null={text}" for text in query.nulls),
    ]
    args += ["--select", ",".join(query.select)] if query.select else []
    for join in query.joins:
        args += ["--how", join.how] + (["--on", ",".join(map("=".join, join.keys))] if join.keys else [])
    for place, table in enumerate(query.tables, 1):
        args += ["--for", str(place), *options] if (options := input_options(table)) else []
    return args


def add_ballast(table):
    """Rows that match nothing, and whose keys alone are more than --memory 32M holds."""
    for number in range(40):
        name = f"{table.path[0]}_ballast{number}"
        table.lines.append([Field(name.ljust(100_000 * ("key" in column), "_")) for column in table.columns])


@st.composite
def trials(draw, spills=False):
    with_bad_rows = draw(st.booleans())
    query = draw_query(draw, with_bad_rows)
    if spills:
        assume(all(join.keys for join in query.joins))
        for table in query.tables[:2]:
            add_ballast(table)
    files = {table.path: draw_file(draw, table) for table in query.tables}
    separator = draw(st.sampled_from([None, *SEPARATORS]))
    side_files = (
        len(query.joins) == 1 and bool(query.joins[0].keys) and query.tables[1].has_header and draw(st.booleans())
    )
    args = [*files, "--report", "report.json", "--threads", str(draw(st.integers(1, 4)))]
    args += ["--plan", draw(st.sampled_from(["auto", "repartition", "broadcast"]))]
    args += ["--chunk-size", draw(st.sampled_from(["1M", "1", "20", "100"]))]
    args += ["--out-delimiter", separator] if separator else []
    args += ["--rejects", "rejects"] if with_bad_rows else []
    args += ["--unmatched-left", "left", "--unmatched-right", "right"] if side_files else []
    separator = separator or query.tables[0].separator
    return Trial(query, files, args + query_options(query), separator, draw(st.integers(0, 3)), side_files)


def parse(data, separator):
    return list(csv.reader(io.StringIO(data.decode(errors="surrogateescape"), newline=""), delimiter=separator))


def assert_counts(report, query, answer):
    assert report["rows_out"] == len(answer.rows)
    assert report["skipped"] == sum(table.lines.count("") for table in query.tables)
    assert report["rejected"] == sum(len(list(table.rejects())) for table in query.tables)
    assert [table["rows"] for table in report["tables"]] == [len(table.rows) for table in query.tables]
    for join, counts, (left, right) in zip(query.joins, report["joins"], answer.unmatched, strict=True):
        if join.keys:
            assert (counts["unmatched_left"], counts["unmatched_right"]) == (len(left), len(right))


def assert_side_files(master, trial, answer):
    tables = trial.query.tables
    if trial.side_files:
        for name, table, expected in zip(("left", "right"), tables, answer.unmatched[0], strict=True):
            data = master.read(name)
            header, *rows = parse(data, separator=chr(data[len(table.columns[0])]))
            assert (header, sorted(rows)) == (table.columns, sorted(expected))
    if "--rejects" in trial.args:
        lines = master.read("rejects").decode().splitlines()
        found = [re.fullmatch(r"(\S+:\d+): .+: (.+)", line).groups() for line in lines]
        assert sorted(found) == sorted(reject for table in tables for reject in table.rejects())


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )


def check(trial, environment, flags):
    """Returns the report."""
    note(f"files: {trial.files!r:.4000}\nmtjoin-master {shlex.join(trial.args + flags)}")
    answer = solve(trial.query)
    with tempfile.TemporaryDirectory() as folder, Master(folder, environment) as master:
        master.write(trial.files)
        header, *rows = parse(master.run(trial.args + flags).out, trial.separator)
        arrange = sorted if trial.query.order == "any" else list
        assert (header, arrange(rows)) == (answer.header, arrange(answer.rows))
        assert_counts(master.report(), trial.query, answer)
        assert_side_files(master, trial, answer)
        return master.report()


@pytest.mark.threaded
@seeded(EXAMPLES)
@given(trial=trials())
def test_a_random_job_agrees_with_sqlite(environment, shared_workers, trial):
    check(trial, environment, ["--workers", addresses(shared_workers[: trial.worker_count]) or "local"])


def test_a_random_job_in_surveyed_ranges_agrees(environment, fleet):
    first, *others = fleet.start(3, f"--insecure --threads 2 --data-dir {tempfile.gettempdir()}")
    surveyed = []

    @seeded(EXAMPLES // 5)
    @given(trial=trials(), range_bytes=st.sampled_from(["1", "7", "20"]))
    def run(trial, range_bytes):
        with Tripwire(first.port, BeforeFirst(SURVEY), strike=lambda: None) as wire:
            cluster = ["--insecure", "--workers", addresses([wire, *others[: trial.worker_count]])]
            check(trial, environment, [*cluster, "--shared-storage", "--chunk-size", range_bytes])
            surveyed.append(wire.struck.is_set())

    run()
    assert sum(surveyed) > len(surveyed) / 2  # a file that is compressed or has no rows needs no survey


@pytest.mark.slow
def test_a_random_job_that_spills_agrees(environment, fleet):
    workers = fleet.start(1, "--threads 2 --memory 32M")

    @seeded(EXAMPLES // 25)
    @given(trial=trials(spills=True))
    def run(trial):
        flags = ["--workers", addresses(workers[: trial.worker_count]) or "local", "--memory", "32M"]
        assert check(trial, environment, [*flags, "--plan", "repartition"])["joins"][0]["spilled_bytes"] > 0

    run()
