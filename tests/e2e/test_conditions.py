"""Comparisons, --pick and --within: small jobs with their rows written out, and large ones of awkward shapes."""

import random

import pytest
from cases import each, join
from harness import MIB, NO_TIMEOUT, addresses
from tripwire import InPhase, Tripwire

MANY = ["id / 1 / 1 / 2", "id,y / 1,q / 3,z / 1,r / 1,s"]
TICKS = ["s,t / a,9 / a,10 / a,25 / b,10 / a, / c,1", "s,u,v / a,20,x / a,10,p / a,10,q / b,11,r / a,,n"]
PRICES = "sku,from,to,price / k,2026-01-01,2026-02-01,5 / k,2026-02-01,,6 / k,,2020-01-01,4 / k,,,0"
SPANS = ["c,s,e / x,0,10 / x,50,60 / y,0,10", "c,s,e / x,10,20 / x,9,11 / x,-5,3"]
ONE = ["t / 1", "u / 1"]
LATE = " / ".join(["1,"] * 200000)


def same(name, left, right, options=""):
    """Two spellings of one value."""
    return join(name, f"--on 't>=u,t<=u' --select k {options}", [f"k;t / 1;{left}", f"j;u / 1;{right}"], "k / 1")


def below(name, left, right, options=""):
    return join(name, f"--on 't<u' --select k {options}", [f"k;t / 1;{left} / 2;{right}", f"j;u / 1;{right}"], "k / 1")


def unreadable(text, *says, first="5"):
    tables = [f"k;t / 1;{first} / 2;{text}", f"j;u / 1;{first}"]
    return join(f"{text[:30]} is unreadable", "--on 't>u'", tables, exit=1, says=["a.csv:3", *says])


def refused(args, *says, tables=ONE):
    return join(args, args, tables, exit=2, says=list(says))


@each(
    join("first", "--on id --how left --pick first", MANY, "id,y / 1,q / 1,q / 2,"),
    join(
        "rows that are never picked",
        "--on id --pick last --unmatched-right r.csv",
        MANY,
        "id,y / 1,s / 1,s",
        wrote={"r.csv": ["id,y", "1,q", "3,z", "1,r"]},
    ),
    join("a pick still checks keys", "--on id --pick first --validate 1:m", MANY, exit=1, says=["'1'", "left"]),
    join(
        "a word for no value does not multiply",
        "--on id --pick last -q",
        ["id / NA / NA", "id,y / NA,p / NA,q"],
        "id,y / NA,q / NA,q",
    ),
    join(
        "as of",
        "--on 's,t>=u' --pick closest --within 4 --how left",
        TICKS,
        "s,t,u,v / a,9,, / a,10,10,q / a,25,, / b,10,, / a,,, / c,1,,",
        report={"joins.0.unmatched_left": 5, "joins.0.no_partner": 2, "joins.0.outside_within": 1},
    ),
    join("the reasons", "--on 's,t<u' --within 1 -v", TICKS, says=["1 had no later partner", "1 outside --within"]),
    join("nearest", "--on 't~u' --pick closest", ["t / 15 / 16", "u / 20 / 10"], "t,u / 15,10 / 16,20"),
    join("a band", "--on 't ~ u' --within 0.1", ["t / 0.3", "u / 0.2 / 4e-1 / 0.41"], "t,u / 0.3,0.2 / 0.3,4e-1"),
    join(
        "a distance across a billion digits",
        "--on 't~u' --within 1e900000000",
        ["t / 1e900000000", "u / 1e-900000000 / -1e-900000000 / 2e900000000"],
        "t,u / 1e900000000,1e-900000000 / 1e900000000,2e900000000",
    ),
    join("hours", "--on 't~u' --within 1.5h", ["t / 12:00", "u / 13:30:00 / 10:29:59.9"], "t,u / 12:00,13:30:00"),
    join(
        "open ends",
        "--on 'day>=from,sku,day<to' --select day,price",
        ["sku,day / k,2026-01-31 / k,2026-02-01 / k,2025-01-01 / k,1999-12-31 / k,", PRICES],
        "day,price / 2026-01-31,5 / 2026-02-01,6 / 1999-12-31,4",
    ),
    join(
        "overlaps",
        "--on 'c,s<e,e>s' --how full",
        SPANS,
        "c,s,e,s_2,e_2 / x,0,10,9,11 / x,0,10,-5,3 / x,50,60,, / y,0,10,, / x,,,10,20",
    ),
    join("compared columns do not merge", "--on 't>t' --merge right", ["t,v / 2,a", "t,v / 1,b"], "t,v,t_2 / 2,b,1"),
    join("a key that is compared too", "--on 't=u,t>=u'", ONE, "t,u / 1,1"),
    join(
        "a key from either side is compared later",
        "--on id --how full --on 'id<n' --how inner -q",
        ["id / 1", "id / 2 / 9", "n / 5"],
        "id,n / 1,5 / 2,5",
    ),
    join("names that hold operators", """--on '"a<b">"~"'""", ["a<b / 2", "~ / 1"], "a<b,~ / 2,1"),
    join(
        "a bad value is rejected once",
        "--on 's<e,e>s' --rejects bad -q",
        ["s,e / 0,9 / x,y", "s,e / 1,2"],
        "s,e,s_2,e_2 / 0,9,1,2",
        report={"rejected": 1, "tables.0.rows": 1},
    ),
    join(
        "rows that are filtered out set no kind",
        "--on 't>u' --where what=size",
        ["what,t / day,2026-01-01 / size,2", "u / 1"],
        "what,t,u / size,2,1",
    ),
    join("--null", "--on 't>u' --null -1 --null NA", ["t / NA / 0", "u / -1 / -2"], "t,u / 0,-2"),
    join("no rows to compare with", "--on 't>u' --how left", ["t / 1", "u"], "t,u / 1,"),
)
def test_conditions(every_mode, case):
    case.check(every_mode)


@each(
    same("exponents", "+1500e-3", "1.50"),
    same("zeros", "-0", ".0e7"),
    same("quotes and spaces", '" 7 "', "007."),
    same("a date is midnight", "2024-03-01", "2024-02-29T24:00"),
    same("offsets", "2024-01-01T00:00:00,5Z", "2023-12-31 18:30:00.500000000000-0530"),
    same("a zone", "2026-03-01T12:00+00", "2026-03-01 13:00", "--for 2 --time-zone +01:00"),
    same("a format", "1 Mar 2026 1:02:03.25 PM", "2026-03-01T13:02:03.25", "--time-format '%d %b %Y %I:%M:%S.%f %p'"),
    same("a format of digits", "20260301", "2026-03-01", "--time-format %Y%m%d"),
    same("a format with an offset", "01/03/26 01:00 +0100", "2026-03-01T00:00Z", "--time-format '%d/%m/%y %H:%M %z'"),
    same("seconds since 1970", "-0.5", "1969-12-31T23:59:59.5Z", "--for 1 --time-format %s"),
    same("an address and its integer", "10.0.0.10", "167772170"),
    same("the last address", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff", str(2**128 - 1)),
    below("past a double", "9007199254740992", "9007199254740993"),
    below("long fractions", "-0.1000000000000000000001", "-0.1"),
    below("long negatives", "-1" + "0" * 40 + "1", "-1e41"),
    below("a nanosecond", "0001-01-01T00:00:00", "0001-01-01T00:00:00.000000001"),
    below("text", "10", "9", "--compare text"),
    unreadable("soon", "'soon' is not a number", "--null"),
    unreadable('"1,5"', "'1,5' is not a number; a number has no comma"),
    unreadable("1e", "not a number"),
    unreadable("2026-01-01", "is a time with no offset, not a number"),
    unreadable("1" * 1001, "1000 bytes"),
    unreadable("2100-02-29", "not a time", first="2000-02-29"),
    unreadable("2026-01-01T00:60", "not a time", first="2000-02-29"),
    unreadable("13/01/2026", "; --time-format '%d/%m/%Y' reads", first="2000-02-29"),
    unreadable("2026-01-01T00:00Z", "--time-zone", first="2000-02-29"),
    unreadable("10.0.0.256", "not an address", first="::1"),
    unreadable("10.0.0.010", "not an address", first="::1"),
    join("words", "--on 't>u'", ["t / pear", "u / fig"], exit=1, says=[".csv:2", "--compare text"]),
    join("two kinds", "--on 't>u'", ["t / 12:00", "u / 2026-01-01"], exit=1, says=["a time of day", "'2026-01-01'"]),
    join("no zone", "--on 't>u'", ["t / 2026-03-01T12:00Z", "u / 2026-03-01"], exit=1, says=["--for 2 --time-zone"]),
    join(
        "late values", "--on 't>u'", [f"k,t / {LATE} / 2,12:00", f"j,u / {LATE} / 3,11:00"], "k,t,j,u / 2,12:00,3,11:00"
    ),
    join("a late kind", "--on 't>u'", [f"k,t / {LATE} / 2,12:00", "u / 1"], exit=1, says=["a.csv:200002"]),
    join("two late kinds", "--on 't>u'", [f"k,t / {LATE} / 2,12:00", f"j,u / {LATE} / 3,1"], exit=1, says=["kinds"]),
    refused("--on 't~u'", "--within"),
    refused("--on 't~u,t<u' --within 1", "only comparison"),
    refused("--on 't<u,t<u,t<u'", "at most two"),
    refused("--on 't=>u'", "double quotes"),
    refused("--on 't<'", "missing"),
    refused("--on t=u --pick closest", "exactly one"),
    refused("--on t=u --pick first --how full", "inner or left"),
    refused("--on t=u --within 1", "exactly one"),
    refused("--on 't<u' --within=-1", "negative"),
    refused("--on 't<u' --within 1s", "unit"),
    refused("--on 't<u' --within 1", "unit", tables=["t / 12:00", "u / 13:00"]),
    refused("--on 't<u' --within 1 --compare text", "no distance"),
    refused("--on 't<u' --how diff", "equalities"),
    refused("--on 't<u' --validate m:1", "m:m"),
    refused("--on 't<u' --time-zone Europe/Oslo", "+01:00"),
    refused("--on 't<u' --time-format '%H %Z'", "--time-zone"),
)
def test_values_and_mistakes(master, case):
    case.check(master)


ROWS = 150000
# For each: the right's row i, the options, and the right rows that the left row at 10 i + 5 takes.
# Looking at every pair of them would outlast the tests' patience.
SHAPES = {
    "as of": (lambda i: (10 * i, 0), "'{}t>=lo' --pick closest", lambda i: [i]),
    "one covers all": (lambda i: (10 * i, 10 * i + 9 if i else 10 * ROWS), "'{}t>=lo,t<=hi'", lambda i: {0, i}),
    "nested, semi": (lambda i: (-i, 10 * ROWS + i), "'{}t>=lo,t<=hi' --how semi", None),
    "first by end": (lambda i: (-(i * 7919 % ROWS), 10 * i + 9), "'{}t>=lo,t<=hi' --pick first", lambda i: [i]),
    "last in a band": (
        lambda i: (10 * i, 0),
        "'{}t~lo' --within 9995 --pick last",
        lambda i: [min(i + 1000, ROWS - 1)],
    ),
}


def write_shape(master, name, key=""):
    """Returns the options, and the rows that they must give."""
    ends, options, partners = SHAPES[name]
    order = random.Random(1).sample(range(ROWS), ROWS)
    master.write(
        {
            "a.csv": "k,i,t\n" + "".join(f"k,{i},{10 * i + 5}\n" for i in order),
            "b.csv": "k,j,lo,hi\n" + "".join("k,{},{},{}\n".format(j, *ends(j)) for j in range(ROWS)),
        }
    )
    rows = [f"{i},{j}" for i in order for j in partners(i)] if partners else map(str, order)
    return f"a.csv b.csv --on {options.format(key)} --select i{',j' * bool(partners)} --report report.json", sorted(
        rows
    )


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["32M", "1G"])
@pytest.mark.parametrize("key", ["", "k,"])
@pytest.mark.parametrize("name", SHAPES)
def test_time_grows_with_input_and_output(master, name, key, memory):
    args, rows = write_shape(master, name, key)
    result = master.run(f"{args} --memory {memory} --threads 2", prefix="/usr/bin/time -f %M -o peak")
    assert sorted(result.lines[1:]) == rows
    [counts] = master.report()["joins"]
    assert counts["unmatched_right"] == (1000 if name == "last in a band" else 0)
    if memory == "32M":
        assert (counts["plan"], bool(counts["spilled_bytes"])) == ("repartition", True)
        assert int(master.read("peak")) * 1024 < (32 + 32) * MIB


@pytest.mark.parametrize("plan", ["repartition", "broadcast"])
def test_workers_share_a_join_with_no_key(master, workers, plan):
    args, rows = write_shape(master, "one covers all")
    result = master.run(f"{args} --workers {addresses(workers)} --plan {plan} --chunk-size 16K")
    assert sorted(result.lines[1:]) == rows
    assert master.report()["joins"][0]["plan"] == plan
    assert all(worker["rows_out"] for worker in master.report()["workers"])


@pytest.mark.parametrize("plan, phase", [("repartition", 0), ("repartition", 3), ("repartition", 4), ("broadcast", 3)])
@pytest.mark.parametrize("name", ["one covers all", "nested, semi"])
def test_a_lost_worker_changes_nothing(master, fleet, name, plan, phase):
    args, rows = write_shape(master, name)
    victim, *others = fleet.start(3, "--insecure --threads 1")
    wire = master.enter_context(Tripwire(victim.port, InPhase(phase, 1), victim.kill))
    cluster = f"--workers {addresses([wire, *others])} --insecure {NO_TIMEOUT} --plan {plan} --chunk-size 64K"
    assert sorted(master.run(f"{args} {cluster}").lines[1:]) == rows
    report = master.report()
    assert report["epochs"] > 1
    assert (report["joins"][0]["unmatched_left"], report["joins"][0]["unmatched_right"]) == (0, 0)
