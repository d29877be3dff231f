"""The output's columns, quoting and order, and where it goes."""

import gzip
import os
import re
import stat
import subprocess

import pytest
from cases import Case, each, join, two
from samples import ONE_ROW_EACH, assert_same, overlapping, zstd

AB = ["id,x / 1,p", "id,y / 1,q"]
JOINED = b"id,x,y\n1,p,q\n"
QUOTED = ['id,x / "1","a,b"', 'id,y / 1,"9"" c\td"']
MIXED = ["id,x / 10,a / 9,b / ,c / 10,d / z,e", "id,y / 9,f / 10,g / 1,h / 10,i"]


@each(
    join("names that are taken", "--on id", ["id,x,x_2 / 1,p,s", "id,x / 1,q"], "id,x,x_2,x_2_2 / 1,p,s,q"),
    join(
        "a suffixed name that is taken too",
        "--on id",
        ["id,qty,qty_2 / 1,p,q", "qty,id / r,1", "id,qty / 1,s"],
        "id,qty,qty_2,qty_2_2,qty_3 / 1,p,q,r,s",
    ),
    join("select", "--on id --select y,1,y", ["x,id / p,1", "id,y / 1,q"], "y,x,y / q,p,q"),
    join("select by table", "--on id --select 2.x,1.x", ["id,x / 1,p", "id,x / 1,q"], "x_2,x / q,p"),
    join("select an unknown column", "--on id --select z", AB, exit=2, says=["z"]),
    join("select a column that a semi join drops", "--on id --how semi --select y", AB, exit=2),
    join(
        "fill",
        "--on id --how full --fill 'n,a'",
        ["id,x / 1, / 2,p", "id,y / 1, / 3,q"],
        'id,x,y / 1,, / 2,p,"n,a" / 3,"n,a",q',
    ),
)
def test_columns(every_mode, case):
    case.check(every_mode)


@each(
    join("a row of one empty field", "--on id --select y", ["id / 1", "id,y / 1,"], 'y / ""'),
    join("a row of one missing field", "--on id --how left --select y", ["id / 1", "id,y"], 'y / ""'),
    join("by the extension .tsv", "--on id -o out.tsv", QUOTED, wrote={"out.tsv": ["id\tx\ty", '1\ta,b\t"9"" c\td"']}),
    join(
        "by the extension .csv",
        "--on id -o out.csv",
        ["id;x / 1;a,b", AB[1]],
        wrote={"out.csv": ["id,x,y", '1,"a,b",q']},
    ),
    join(
        "an option beats the extension",
        "--on id -o out.tsv --out-delimiter ';'",
        AB,
        wrote={"out.tsv": ["id;x;y", "1;p;q"]},
    ),
    join(
        "beside tabs only a leading quote is quoted",
        "--on id --out-delimiter tab",
        ['id,x / 1,"9"""', 'id,y / 1,"""a"'],
        'id\tx\ty / 1\t9"\t"""a"',
    ),
    join("CRLF", "--on id --out-crlf", ["id / 1", "id,y / 1,q"], "id,y\r / 1,q\r"),
    join("bare values", "--on id --out-delimiter '|' --out-quote none", QUOTED, 'id|x|y / 1|a,b|9" c\td'),
    join("a separator cannot be bare", "--on id --out-quote none", QUOTED, exit=1),
    join("a line break cannot be bare", "--on id --out-quote none", ['id,x / 1,"p\np"', AB[1]], exit=1),
    join(
        "a value that is not written need not be bare",
        "--on id --out-quote none",
        [AB[0], 'id,y / 1,q / 2,"a,b"'],
        "id,x,y / 1,p,q",
    ),
    Case(
        "tabs to tabs keeps every byte",
        "--on id a.tsv b.tsv",
        {"a.tsv": 'id\tx\n1\t"Red\n', "b.tsv": 'id\ty\n"1"\t"Star"\n'},
        ["id\tx\ty", '1\t"Red\t"Star"'],
    ),
)
def test_dialects(every_mode, case):
    case.check(every_mode)


@pytest.mark.threaded
@each(
    join(
        "input",
        "--on id --how full --order input",
        MIXED,
        "id,x,y / 10,a,g / 10,a,i / 9,b,f / ,c, / 10,d,g / 10,d,i / z,e, / 1,,h",
        ordered=True,
    ),
    join(
        "key",
        "--on id --how full --order key",
        MIXED,
        "id,x,y / ,c, / 1,,h / 10,a,g / 10,a,i / 10,d,g / 10,d,i / 9,b,f / z,e,",
        ordered=True,
    ),
    join(
        "numeric",
        "--on id --how left --numeric --order key",
        ["id / 10 / a / -2 / 9.5 / -10 / 0.5 / -2.5", "id / 10"],
        "id / -10 / -2.5 / -2 / 0.5 / 9.5 / 10 / a",
        ordered=True,
    ),
    join(
        "part by part",
        "--on j,k --how left --order key",
        ["j,k / a!,a / a,z / a,b", "j,k / a,b"],
        "j,k / a,b / a,z / a!,a",
        ordered=True,
    ),
    join(
        "as compared",
        "--on id -i --how left --order key",
        ["id / b / B / a / C", "id / a"],
        "id / a / b / B / C",
        ordered=True,
    ),
    join(
        "by the last join's key",
        "--on id --on k --order key",
        ["id,k / 1,z / 2,a", "id / 1 / 2", "k / z / a"],
        "id,k / 2,a / 1,z",
        ordered=True,
    ),
)
def test_orders(every_mode, case):
    case.check(every_mode)


@each(
    join("to a file", "--on id -o out.csv", AB, wrote={"out.csv": ["id,x,y", "1,p,q"]}),
    join("onto an input", "--on id --output a.csv", AB, wrote={"a.csv": ["id,x,y", "1,p,q"]}),
    two(
        "a failure keeps the old output",
        "id,x\n1\n",
        "id,y\n1,q\n",
        None,
        "--on id -o b.csv",
        exit=1,
        wrote={"b.csv": ["id,y", "1,q"]},
    ),
    join("to a full device", "--on id -o /dev/full", AB, exit=3, says=["/dev/full"]),
    join("into a missing folder", "--on id -o gone/out.csv", AB, exit=3, says=["gone"], wrote={"gone": None}),
    join("to a folder", "--on id -o out/", AB, wrote={"out/_SUCCESS": []}),
    Case(
        "to a folder in use",
        "--on id a a -o out/",
        {"a": "id\n1\n", "out/mine": "kept\n"},
        exit=2,
        wrote={"out/mine": ["kept"]},
    ),
    Case("to a folder with a hidden file", "--on id a a -o out/", {"a": "id\n1\n", "out/.mine": ""}, exit=2),
)
def test_destinations(every_mode, case):
    case.check(every_mode)


@pytest.fixture
def join_to(near_and_far):
    """Joins two small tables to a name in the test's folder, and returns its path."""
    near_and_far.write(ONE_ROW_EACH)

    def run(name, **options):
        assert near_and_far.run(f"--on id a.csv b.csv -o {name}", **options).out == b""
        return near_and_far.folder / name

    return run


def test_a_new_file_follows_the_umask(join_to):
    assert stat.S_IMODE(join_to("out", umask=0o027).stat().st_mode) == 0o640


def test_a_replaced_file_keeps_its_mode(join_to, tmp_path):
    (tmp_path / "out").write_text("longer than the result will be")
    (tmp_path / "out").chmod(0o606)
    path = join_to("out")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (JOINED, 0o606)


@pytest.mark.parametrize("dangling", [False, True])
def test_a_link_is_followed(join_to, tmp_path, dangling):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/link").symlink_to("target")
    if not dangling:
        (tmp_path / "sub/target").write_text("old")
    assert join_to("sub/link").is_symlink()
    assert (tmp_path / "sub/target").read_bytes() == JOINED


def test_a_fifo_is_written_in_place(join_to, tmp_path):
    os.mkfifo(tmp_path / "out")
    with open(os.open(tmp_path / "out", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert join_to("out").is_fifo()
        assert reader.read() == JOINED


def test_standard_output_by_its_path(near_and_far):
    near_and_far.write(ONE_ROW_EACH)
    assert near_and_far.run("--on id a.csv b.csv -o /dev/stdout").out == JOINED


def test_standard_output_appends_where_the_shell_says_so(near_and_far):
    near_and_far.write({**ONE_ROW_EACH, "log": "before\n"})
    with (near_and_far.folder / "log").open("ab") as log:
        near_and_far.run("--on id a.csv b.csv", stdout=log)
    assert near_and_far.read("log") == b"before\n" + JOINED


def test_full_standard_output(near_and_far):
    near_and_far.write(ONE_ROW_EACH)
    with open("/dev/full", "wb") as full:
        assert near_and_far.run("--on id a.csv b.csv", exit=3, stdout=full).err


@pytest.mark.threaded
@pytest.mark.parametrize("count", [0, 20_000])
@pytest.mark.parametrize(
    ("ending", "expand"), [("gz", gzip.decompress), ("zst", lambda data: zstd(data, "-d"))], ids=["gz", "zst"]
)
def test_compressed_output(near_and_far, tmp_path, ending, expand, count):
    pair = overlapping(tmp_path, count)
    near_and_far.run(f"{pair.args()} --chunk-size 16K --order input -o out.tsv.{ending}")
    lines = expand(near_and_far.read(f"out.tsv.{ending}")).decode().splitlines()
    assert lines == [row.replace(",", "\t") for row in ["x,y", *pair.rows()]]


@pytest.mark.threaded
@pytest.mark.parametrize("count", [0, 20_000])
def test_parts_each_have_a_header_and_keep_the_order(near_and_far, tmp_path, count):
    pair = overlapping(tmp_path, count)
    near_and_far.run(f"{pair.args()} --chunk-size 16K --order input -o out/")
    parts = near_and_far.parts("out")
    assert {part[0] for part in parts} == {"x,y"}
    assert [row for part in parts for row in part[1:]] == pair.rows()


def filesystem_of(path):
    return subprocess.check_output(["findmnt", "-no", "FSTYPE", "--target", path], text=True).split()[-1]


@pytest.mark.threaded
@pytest.mark.parametrize("threads", [2, 8], ids=["written", "mapped"])
@pytest.mark.parametrize("order", ["any", "input"])
def test_lanes_fill_one_large_file_together(master, threads, order):
    value = "v" * 300
    keys = [n * 7919 % 1000 for n in range(70_000)]
    left = "".join(f"{key},{n}\n" for n, key in enumerate(keys))
    master.write({"a.csv": f"id,x\n{left}", "b.csv": "id,y\n" + "".join(f"{key},{value}\n" for key in range(1000))})
    if threads > 4 and filesystem_of(master.folder) not in ("ext4", "xfs"):
        pytest.skip("only a file on ext4 or XFS is mapped")
    args = f"--on id a.csv b.csv -o out.csv --order {order} --threads {threads} --memory 2G"
    master.run(args, prefix=["sh", "-ec", '"$@"; cat /proc/$$/io >io', "sh"])
    written_bytes = int(re.search(r"wchar: (\d+)", master.read("io").decode())[1])
    was_mapped = written_bytes < len(master.read("out.csv")) / 2
    assert was_mapped == (threads > 4)
    header, *rows = master.read("out.csv").decode().splitlines()
    wanted = [f"{key},{n},{value}" for n, key in enumerate(keys)]
    assert header == "id,x,y"
    assert_same(*((rows, wanted) if order == "input" else (sorted(rows), sorted(wanted))))


def test_a_folder_of_parts_is_a_table(join_to, master):
    join_to("out/")
    assert master.run("--on id --how semi out a.csv").out == JOINED


@pytest.mark.parametrize("output", ["out.csv", "out.csv.gz", "out/"])
def test_a_late_failure_leaves_nothing(near_and_far, output):
    near_and_far.write({**ONE_ROW_EACH, "a.csv": "id,x\n" + "1,p\n" * 50_000 + "bad\n"})
    near_and_far.run(f"--on id a.csv b.csv --chunk-size 4K --unmatched-left l --unmatched-right r -o {output}", exit=1)
    assert near_and_far.listing() == ["a.csv", "b.csv"]


def test_a_side_file_cannot_be_where_standard_output_goes(master):
    master.write(ONE_ROW_EACH)
    redirected = ["sh", "-c", 'exec "$@" > out.csv', "sh"]
    result = master.run("--on id a.csv b.csv --rejects out.csv", exit=2, prefix=redirected)
    assert "both go to out.csv" in result.err


def test_many_columns_are_selected_by_number_or_in_another_case(master):
    columns = range(1, 60_000)
    for name in "ab":
        header, row = (",".join(f"{name}{mark}{i}" for i in columns) for mark in "nv")
        (master.folder / f"{name}.csv").write_text(f"id,{header}\n1,{row}\n")
    chosen = columns[::12]
    select = ",".join(f"{i + 1},BN{i}" for i in chosen)
    result = master.run(f"--on id a.csv b.csv --select {select}")
    assert result.lines[1] == ",".join(f"av{i},bv{i}" for i in chosen)
