"""Warnings, checks, side files and the report."""

import gzip
import re

import pytest
from cases import Case, each, join
from harness import addresses
from samples import KINDS, Pair, overlapping

AB = ["id,x / 1,p / 1,s / 3,t / ,u", "id,y / 1,q / 2,r / ,v / ,w"]
JOINED = "id,x,y / 1,p,q / 1,s,q"
APART = ["id,x / north,p", "id,y / 17,q"]
ALIKE = ["id,x / 1,p", "id,x / 1,q", "id,x / 1,r"]
UNMATCHED = {"l.csv": ["id,x", "3,t", ",u"], "r.csv": ["id,y", "2,r", ",v", ",w"]}
AWKWARD = "\x1b[31m\x07\udcff\u009b"  # an escape sequence, a bell, a byte that is not UTF-8, and a C1 control


def near_miss(option, ours, theirs):
    tables = [f"id,x / k,p / {ours},s", f"id,y / k,q / {theirs},r"]
    return join(f"keys that {option} would match", "--on id", tables, "id,x,y / k,p,q", says=[option])


@each(
    near_miss("--ignore-case", "Oslo", "OSLO"),
    near_miss("--numeric", "00501", "501.0"),
    near_miss("--trim", "Oslo\u00a0", "Oslo"),
    near_miss("--normalize", "Malmo\u0308", "Malmö"),
    join("no key matched", "--on id", APART, "id,x,y", says=["north", "17"]),
    join("quiet", "--on id -q", APART, "id,x,y"),
    join("quiet still tells errors", "--on id -q", ["id,x / 1", APART[1]], exit=1, says=["a.csv:2"]),
    *(
        join(f"{key} matched as a key", "--on id", [f"id / {key}"] * 2, f"id / {key}", says=["--null"])
        for key in ("NULL", "null", "NA", "N/A")
    ),
    join("na beside --null NA", "--on id -i --null NA", ["id / na"] * 2, "id / na", says=["--null for each way"]),
    join("null, ignoring case", "--on id -i", ["id / null", "id / Null"], "id / null", says=["--null for each way"]),
    join("each spelling named", "--on id -i --null NA --null na", ["id / na / NA / 1"] * 2, "id / 1"),
    join("NA that matches nothing", "--on id", ["id / NA / 1", "id / 1"], "id / 1"),
    join("a key that repeats, but in a small result", "--on id -o /dev/null", ["id" + " / k" * 100] * 2),
    join("alike tables with --how", "--on id --how inner", ALIKE, "id,x,x_2,x_3 / 1,p,q,r"),
    join("the summary", "--on id -v", ["id,x / 1,p / lonely,s", "id,y / 1,q / single,r"], says=["lonely", "single"]),
)
def test_warnings(every_mode, case):
    case.check(every_mode)


@pytest.mark.parametrize(
    ("key", "option", "advice"),
    [("unknown", "", "name it with --null"), ("Unknown", "-i", "--null for each way"), ("", "--match-null", "is null")],
)
def test_one_key_explodes(every_mode, key, option, advice):
    tables = ["id,x" + f" / {key},p" * 400, "id,y" + f" / {key},q" * 300]
    says = [f"'{key.lower()}'", "400", "300", advice]
    join("", f"--on id -o /dev/null {option}", tables, says=says).check(every_mode)


def test_the_rows_of_a_hot_key_are_counted_exactly(near_and_far):
    tables = ["id,x" + " / hot,p / warm,p / hot,p" * 30_000, "id,y" + " / hot,q / warm,q" * 3]
    join("", "--on id -o /dev/null", tables, says=["'hot' makes 180,000 rows", "60,000"]).check(near_and_far)


def test_one_near_miss_is_found_among_ten_thousand_rows(near_and_far, tmp_path):
    left, right = [f"l{n}" for n in range(9_998)], [f"r{n}" for n in range(9_998)]
    pair = Pair.write(tmp_path, ["k", *left, "Oslo"], ["k", *right, "OSLO"])
    warning = near_and_far.run(pair.args()).err
    assert "--ignore-case" in warning
    assert "oslo" in warning.lower()
    assert "--numeric" not in warning


def test_examples_do_not_depend_on_the_order_of_the_work(every_mode, tmp_path):
    numbers = range(900, 100, -1)
    pair = Pair.write(tmp_path, [str(n) for n in numbers], [f"{zeros}{n}" for n in numbers for zeros in ("0", "00")])
    told = every_mode.run(f"{pair.args()} -v").err
    assert re.search(r"'00101' is '101'", told)
    assert "unmatched: '101', '102', '103'" in told
    assert "unmatched: '00101', '00102', '00103'" in told


def test_near_misses_in_large_tables_are_counted_within_a_factor_of_two(near_and_far, tmp_path):
    keys = range(1_000_000, 1_200_000)
    pair = Pair.write(tmp_path, [f"0{key}" if key % 20 == 0 else key for key in keys], keys)
    warning = near_and_far.run(f"{pair.args()} -o /dev/null").err
    [count] = re.findall(r"about ([\d,]+) unmatched rows .* --numeric", warning)
    assert 5_000 <= int(count.replace(",", "")) <= 20_000


@each(
    join("one that holds", "--on id --validate m:1", AB, JOINED),
    join("one that always holds", "--on id --validate m:m", ["id / 1 / 1"] * 2, "id / 1 / 1 / 1 / 1"),
    join("one that fails", "--on id --validate 1:1 -o out.csv", AB, exit=1, wrote={"out.csv": None}),
    join(
        "a right repeat that matches nothing",
        "--on id --validate m:1",
        ["id / 1", "id / 1 / twice / twice"],
        exit=1,
        says=["twice"],
    ),
    join(
        "a left repeat that matches nothing",
        "--on id --validate 1:m",
        ["id / twice / 1 / twice", "id / 1"],
        exit=1,
        says=["twice"],
    ),
    join("in a semi join", "--on id --how semi --validate m:1", ["id / k", "id / k / k"], exit=1),
    join("keys as compared", "--on id --numeric --validate m:1", ["id / 7", "id / 7 / 007"], exit=1),
    join("nulls do not count", "--on id --validate 1:1", [r"id / \N / \N / 1"] * 2, "id / 1"),
    join("left nulls that match", "--on id --validate 1:m --match-null", [r"id / \N / \N", r"id / \N"], exit=1),
    join("right nulls that match", "--on id --validate m:1 --match-null", [r"id / \N", r"id / \N / \N"], exit=1),
    join("one null on each side", "--on id --validate 1:1 --match-null", [r"id / \N"] * 2, r"id / \N"),
    join(
        "a repeat that an earlier join made",
        "--on id --validate 1:m --validate 1:1",
        ["id / twice", "id,x / twice,p / twice,s", "id,y / twice,q"],
        exit=1,
        says=["twice"],
    ),
)
def test_validation(every_mode, case):
    case.check(every_mode)


@pytest.mark.threaded
@each(
    *(
        join(
            f"unmatched, {how}",
            f"--on id --how {how} --unmatched-left l.csv --unmatched-right r.csv",
            AB,
            wrote=UNMATCHED,
        )
        for how in KINDS
    ),
    join(
        "unmatched rows are whole",
        "--on id --select y --unmatched-left l.csv --unmatched-right r.csv",
        AB,
        "y / q / q",
        wrote=UNMATCHED,
    ),
    join("none unmatched", "--on id --unmatched-left l.csv", ["id / 1"] * 2, wrote={"l.csv": ["id"]}),
    join("unmatched in a chain", "--on id --how inner --unmatched-left l.csv", ALIKE, exit=2, wrote={"l.csv": None}),
    join("one path twice", "--on id -o out --unmatched-left out", AB, exit=2, wrote={"out": None}),
    join("one path in two spellings", "--on id --rejects out --report ./out", AB, exit=2, wrote={"out": None}),
    join(
        "a report that cannot be written",
        "--on id -o out --report gone/r",
        AB,
        exit=3,
        says=["gone"],
        wrote={"out": None},
    ),
    join(
        "the report",
        "--on id",
        AB,
        JOINED,
        report={
            "rows_out": 2,
            "tables.0.rows": 4,
            "tables.1.rows": 4,
            "joins.0.unmatched_left": 2,
            "joins.0.unmatched_right": 3,
        },
    ),
)
def test_side_files(every_mode, case):
    case.check(every_mode)


@each(
    join(
        "the join goes on",
        "--on id --rejects bad.txt",
        ["id,x / 1,p / 1 / , / 1,s,t / 1,u", "id,y / 1,q"],
        "id,x,y / 1,p,q / 1,u,q",
        says=["bad.txt"],
        report={"rejected": 2, "skipped": 1, "tables.0.rows": 2},
    ),
    join("none", "--on id --rejects bad.txt", AB, JOINED, wrote={"bad.txt": []}, report={"rejected": 0}),
    join("a bad header", "--on id --rejects bad.txt", ['id,"x,z" w / 1,p', AB[1]], exit=1, wrote={"bad.txt": None}),
    join(
        "a quote that swallows a line break",
        "--on id --rejects bad.txt",
        ['id,x / 1,"p / 2,"s"', AB[1]],
        exit=1,
        says=["a.csv:2"],
        wrote={"bad.txt": None},
    ),
    Case("a truncated file", "--on id a a --rejects bad.txt", {"a": gzip.compress(b"id\n1\n")[:-6]}, exit=1),
)
def test_rejects(every_mode, case):
    case.check(every_mode)


def test_each_reject_is_one_line_with_its_place(every_mode):
    every_mode.write({"a.csv": 'id,x\n1,p\n2,"s\r\ns",t\n3\n', "b.csv": 'id,y\n1,q\n4,"r,r" w\n'})
    assert every_mode.run("--on id a.csv b.csv --rejects bad.txt").lines == ["id,x,y", "1,p,q"]
    lines = sorted(every_mode.read("bad.txt").decode().splitlines())
    expected = [r'a\.csv:3: .+: 2,"s\\.+s",t', r"a\.csv:5: .+: 3", r'b\.csv:3: .+: 4,"r,r" w']
    for pattern, line in zip(expected, lines, strict=True):
        assert re.fullmatch(pattern, line)


def test_the_report_has_every_key(master, tmp_path):
    pair = overlapping(tmp_path, 100)
    master.run(f"{pair.args()} --plan repartition --report report.json")
    report, rows = master.report(), len(pair.rows())
    assert report.items() >= {"rows_out": rows, "skipped": 0, "rejected": 0, "epochs": 1}.items()
    assert report["seconds"] >= 0
    assert [table["rows"] for table in report["tables"]] == [100, 100]
    [only_join], [only_worker] = report["joins"], report["workers"]
    assert only_join.items() >= {"plan": "repartition", "spilled_bytes": 0, "splits": 0, "blocks": 0}.items()
    assert only_worker.items() >= {"address": "embedded", "lost": False, "rows_mapped": 200, "rows_out": rows}.items()


@pytest.mark.parametrize("plan", ["repartition", "broadcast"])
def test_the_workers_rows_add_up(master, workers, tmp_path, plan):
    pair = overlapping(tmp_path, 5_000)
    master.run(f"{pair.args('full')} --workers {addresses(workers)} --plan {plan} --chunk-size 1K --report report.json")
    report = master.report()
    assert report["joins"][0]["plan"] == plan
    assert sorted(worker["address"] for worker in report["workers"]) == sorted(worker.address for worker in workers)
    assert sum(worker["rows_out"] for worker in report["workers"]) == report["rows_out"] == len(pair.rows("full"))
    assert sum(worker["rows_mapped"] for worker in report["workers"]) == 10_000


def test_the_report_is_json_whatever_the_names_and_keys(near_and_far):
    name = f'a"\\{AWKWARD}.csv'
    near_and_far.write({name: f"k{AWKWARD},x\n{AWKWARD}\0,p\n1,s\n", "b.csv": "id\n1\n"})
    near_and_far.run(["--on", f"k{AWKWARD}=id", name, "b.csv", "--report", "report.json"])
    assert near_and_far.report()["joins"][0]["unmatched_left"] == 1


@pytest.mark.parametrize(
    ("left", "args", "exit"),
    [
        pytest.param(f"id\nk{AWKWARD}\n", "--on id -v", 0, id="a sample key"),
        pytest.param(f"id\nk{AWKWARD}\nk{AWKWARD}\n", "--on id --validate 1:1", 1, id="a repeated key"),
        pytest.param(f"k{AWKWARD}\n1\n", "--on id", 2, id="a column"),
        pytest.param(f"k{AWKWARD}\np\n", "--on 1", 2, id="a first line"),
        pytest.param(f"title{AWKWARD}\nid,x\n1,p\n", "--on id", 0, id="a title"),
        pytest.param(f"id,x\n{AWKWARD}\n", "--on id", 1, id="a bad row"),
        pytest.param("id\n1\n", f"--on id --how {AWKWARD}", 2, id="an option's value"),
    ],
)
def test_messages_escape_what_they_quote(near_and_far, left, args, exit):
    near_and_far.write({f"a{AWKWARD}": left, "b": "id\n1\n"})
    message = near_and_far.run(f"{args} a{AWKWARD} b", exit).err
    assert message
    assert message.replace("\n", "").isprintable(), repr(message)
