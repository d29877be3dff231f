"""What can be a table (folders, globs and pipes), and how large it may be."""

import gzip
import os
import threading

import pytest
from cases import Case, each, two
from harness import MIB

RIGHT = "id,y\n1,q\n2,r\n"
CLEAN = ["id,x,y", "1,p,q", "2,s,r"]
PARTS = {
    "t/part-0": "id,x\n1,p",
    "t/more/part-1.gz": gzip.compress(b"x,id\ns,2\n"),
    "t/part-2": "",
    "t/_SUCCESS": "",
    "t/.part-0.crc": b"\x01\x02",
    "t/_temporary/part-9": "id,x\n1,old\n",
}


def table(name, argument, files, rows=None, **more):
    return Case(name, f"--on id {argument} b.csv", {**files, "b.csv": RIGHT}, rows, **more)


@pytest.mark.threaded
@each(
    table("a job's output folder", "t", PARTS, ["x,id,y", "p,1,q", "s,2,r"]),
    table(
        "path order",
        "--order input t",
        {"t/b": "id,x\n1,p\n", "t/a": "id,x\n2,s\n"},
        ["id,x,y", "2,s,r", "1,p,q"],
        ordered=True,
    ),
    table("an empty first file", "t", {"t/0": "", "t/1": "id;x\n1;p\n"}, ["id;x;y", "1;p;q"]),
    table("a byte-order mark in each file", "t", {"t/0": "\ufeffid,x\n1,p\n", "t/1": "\ufeffid,x\n2,s\n"}, CLEAN),
    table(
        "lines skipped in each file",
        "--for 1 --skip-rows 1 t",
        {"t/0": "a\nid,x\n1,p\n", "t/1": "b\nid,x\n2,s\n"},
        CLEAN,
    ),
    table("all lines skipped", "--for 1 --skip-rows 9 a", {"a": "id,x\n1,p\n2,s\n"}, exit=1, says=["--skip-rows 9"]),
    table("all lines are comments", "--comment '#' a", {"a": "#id,x\n"}, exit=1, says=["--comment"]),
    table("no lines to skip", "--skip-rows 9 a", {"a": ""}, exit=1, says=["a is empty", "--for 1 --no-header"]),
    table("extra commas in one file", "t", {"t/0": "id,x\n1,p\n", "t/1": "id,x\n2,s,\n"}, CLEAN),
    table("parts with other columns", "t", {**PARTS, "t/part-3": "id,z\n1,p\n"}, exit=1, says=["part-3"]),
    table("a bad row in a later part", "t", {**PARTS, "t/part-3": "id,x\n1,p\n2\n"}, exit=1, says=["t/part-3:3"]),
    table("a folder without data", "t", {"t/_SUCCESS": ""}, exit=1),
    table("a glob", "'t/part-*'", PARTS, CLEAN[:2]),
    table("a glob that finds nothing", "'u/*'", PARTS, exit=1, says=["u/*"]),
    table("a name in braces that is missing", "'t/{part-0,part-7}'", PARTS, exit=1, says=["t/part-7"]),
    table("an underscore in braces", "'t/{_a,b}'", {"t/_a": "id,x\n1,p\n", "t/b": "id,x\n2,s\n"}, CLEAN),
    table("an underscore in one name", "'_*/*/*'", {"_t/a/0": "id,x\n1,p\n", "_t/_a/0": "id,x\n2,s\n"}, CLEAN[:2]),
    table("hidden files, but not the folder above", "'t/.*'", {"t/.a": "id,x\n1,p\n", "t/b": "id,x\n2,s\n"}, CLEAN[:2]),
    table("a file whose name looks like a glob", "'a[1].csv'", {"a[1].csv": "id,x\n1,p\n"}, CLEAN[:2]),
    table("a file whose name looks like an option", "-- -a.csv", {"-a.csv": "id,x\n1,p\n"}, CLEAN[:2]),
    table("a missing file", "gone.csv", {}, exit=1, says=["gone.csv"]),
    table("gzip on standard input", "-", {"-": gzip.compress(b"id,x\n1,p\n2,s\n")}, CLEAN),
    table("a pipe by its path", "/dev/stdin", {"-": "id,x\n1,p\n2,s\n"}, CLEAN),
    table("nothing on standard input", "-", {}, exit=1),
    Case(
        "options after the files",
        "a.tsv - --on id",
        {"a.tsv": "id\tx\n1\tp,s\n", "-": "id\ty\n1\tq\n"},
        ["id\tx\ty", "1\tp,s\tq"],
    ),
    Case(
        "a piped table without a header keeps its first row",
        "--on code=1 a.csv - --for 2 --no-header",
        {"a.csv": "code,tree\nt1,ash\nt2,elm\n", "-": "t1,0.50\nt2,12\n"},
        ["code,tree,column2", "t1,ash,0.50", "t2,elm,12"],
    ),
)
def test_sources(every_mode, case):
    case.check(every_mode)


TREE = ["t/1.csv", "t/d/2.csv", "t/d/e/3.csv", "t/d/4.txt", "t/{o,d}[d]*\\/5.csv", "t/s.csv/6", "u/7.csv"]
PASSED_OVER = ["t/_tmp/8.csv", "t/.git/8.csv", "t/d/_9.csv", "t/d/.9.csv"]


def files_read(master, pattern):
    """The last digit of each file's name, in the order of reading."""
    return "".join(line[2] for line in master.run(["--on", "id", "--order", "input", pattern, "b"]).lines[1:])


@pytest.fixture
def tree(master):
    master.write(
        {path: f"id,x\n1,{path.split('/')[-1].strip('_.')[0]}\n" for path in TREE + PASSED_OVER} | {"b": RIGHT}
    )
    return master


@pytest.mark.parametrize(
    ("pattern", "read"),
    [
        ("t/**/*.csv", "12365"),
        ("**/*.csv", "123657"),
        ("{here}/t/**/*.csv", "12365"),
        ("t/**", "124365"),
        ("t/**/", "124365"),
        ("t/**/*", "124365"),
        ("t/*/**", "24365"),
        ("t/**/**/*.csv", "12365"),
        ("**/d/**/*.csv", "23"),
        ("t/**/e/3.csv", "3"),
        ("{u,t/d}/**/*.{txt,csv}", "2437"),
        ("t/**/_*.csv", "9"),
        ("t/_tmp/**/*.csv", "8"),
        ("t/{1.csv,1*}", "1"),
        ("{t/**/[23].csv,u}", "237"),
        ("t/{d/{e,none*},_tmp}/*.csv", "83"),
        ("t/*/../[1].csv", "1"),
    ],
)
def test_a_glob_reads_each_file_once_at_any_depth(tree, pattern, read):
    assert files_read(tree, pattern.replace("{here}", str(tree.folder))) == read


@pytest.mark.parametrize("pattern", ["t/**/*.csv", "t/**/*/*.csv"])
def test_a_glob_follows_links_but_reads_no_file_twice(tree, pattern):
    links = {"t/d/up": "..", "t/also": "d", "t/latest.csv": "d/2.csv", "t/~u": "../u", "t/gone": "0", "t/loop": "loop"}
    for name, target in links.items():
        (tree.folder / name).symlink_to(target)
    assert sorted(files_read(tree, pattern)) == list("123567")


def test_hard_links_are_files_of_their_own(tree):
    os.link(tree.folder / "u/7.csv", tree.folder / "u/same.csv")
    assert files_read(tree, "u/*") == "77"


@pytest.mark.parametrize("pattern", ["t/**.csv", "t/d**/*.csv", "t/**/***"])
def test_two_stars_are_never_taken_for_one(tree, pattern):
    assert "** must be a whole name" in tree.run(["--on", "id", pattern, "b"], exit=2).err


@pytest.mark.threaded
def test_both_tables_from_fifos(every_mode):
    for name, text in {"a": "id,x\n" + "1,p\n" * 300, "b": RIGHT}.items():
        os.mkfifo(every_mode.folder / name)
        threading.Thread(target=(every_mode.folder / name).write_text, args=[text], daemon=True).start()
    assert every_mode.run("--on id a b").lines == ["id,x,y"] + ["1,p,q"] * 300


def small_files(count):
    """Their columns, packing and last line ends take turns, and each has the keys 1 and 2."""
    texts = [f"id,x\n1,p{n}\n2,s{n}" if n % 2 == 0 else f"x,id\np{n},1\ns{n},2\n" for n in range(count)]
    return {f"t/{n:03}": gzip.compress(text.encode()) if n % 7 == 3 else text for n, text in enumerate(texts)}


@pytest.mark.threaded
def test_small_files_that_share_chunks_keep_their_columns_and_order(every_mode):
    rows = [row for n in range(200) for row in (f"1,p{n},q", f"2,s{n},r")]
    table("", "t --order input", small_files(200), ["id,x,y", *rows], ordered=True).check(every_mode)


def test_a_bad_row_in_a_shared_chunk_is_named_by_its_own_file_and_line(every_mode):
    files = small_files(200) | {"t/101": "id,x\n1,p\n\n2\n"}
    table("", "t", files, exit=1, says=["t/101:4:"]).check(every_mode)


def test_more_parts_than_descriptors(master):
    master.write({f"t/part-{n:03}": "id,x\n1,p\n" for n in range(600)} | {"b.csv": RIGHT})
    assert master.run("--on id --threads 2 t b.csv", prefix="prlimit --nofile=256").lines[1:] == ["1,p,q"] * 600


@each(
    two("a row longer than a frame", f"id,x\n1,{'z' * 1_500_000}\n", RIGHT, ["id,x,y", f"1,{'z' * 1_500_000},q"]),
    two("too many columns", "id" + ",c" * 65_536 + "\n", RIGHT, exit=1, says=["65"]),
    Case("too many tables", "--on id --how inner" + " a" * 65, {"a": "id\n1\n"}, exit=1, says=["64"]),
)
def test_limits(every_mode, case):
    case.check(every_mode)


def test_the_most_tables(near_and_far):
    near_and_far.write({"a": "id,x\n1,p\n"})
    assert near_and_far.run("--on id --how inner" + " a" * 64).lines[1:] == ["1" + ",p" * 64]


def test_the_most_columns(near_and_far):
    rows = ["id," + ",".join(f"c{n}" for n in range(65_535)), "1" + ",p" * 65_535]
    two("", "\n".join(rows), "id\n1\n", rows).check(near_and_far)


@pytest.mark.parametrize(("memory", "limit_mib"), [("1G", 16), ("32M", 2)])
class TestRowLimit:
    def test_a_row_just_under_it_passes(self, master, memory, limit_mib):
        value = "z" * (limit_mib * MIB - 100)
        master.write({"a.csv": f"id,x\n1,{value}\n", "b.csv": RIGHT})
        intact = master.run(f"--on id a.csv b.csv --memory {memory}").lines == ["id,x,y", f"1,{value},q"]
        assert intact

    def test_a_joined_row_over_it_is_refused(self, master, memory, limit_mib):
        master.write({"a.csv": f"id,x\n1,{'z' * (limit_mib * MIB * 2 // 3)}\n"})
        assert f"{limit_mib} MiB" in master.run(f"--on id a.csv a.csv --memory {memory}", exit=1).err

    @pytest.mark.parametrize("start", ["", "id,x\n1,", 'id,x\n1,"'], ids=["header", "field", "quoted field"])
    def test_an_endless_row_is_refused_without_waiting_for_its_end(self, master, memory, limit_mib, start):
        master.write({"b.csv": RIGHT})
        job = master.start(f"--on id - b.csv --memory {memory}", bufsize=0)
        with pytest.raises(BrokenPipeError):
            job.feed(start)
            for _ in range(8 * limit_mib + 32):
                job.feed(b"z" * MIB)
        assert f"{limit_mib} MiB" in job.finish(exit=1).err
