"""Workers that read the tables and write the parts themselves."""

import bz2
import gzip
import os
import random

import pytest
from cases import Case, each, two
from harness import addresses
from samples import assert_same, zstd

RIGHT = "id,y\n1,q\n2,r\n"


@pytest.fixture
def shared(master, fleet, tmp_path):
    """A master in data/. Its workers may touch that and extra/, and nothing else beside them."""
    master.write({"data/b.csv": RIGHT, "extra/a.csv": "id,x\n1,p\n", "data-private/a.csv": "id,x\n1,private\n"})
    workers = fleet.start(2, f"--threads 2 --data-dir {tmp_path}/data --data-dir {tmp_path}/extra")
    master.folder = tmp_path / "data"
    master.flags += ["--workers", addresses(workers), "--shared-storage"]
    return master


@pytest.mark.threaded
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=["LF", "CRLF", "CR"])
def test_ranges_that_start_anywhere(shared, line_end):
    """Seen from inside, the quoted fields look like rows, and a stray quote like the start of a field."""
    fields = ['"p\n2,fake\n2,fake\n"', '"\n2,""s""\n1,"""', '9" nail', '","', '"\r\n"', "plain"]
    written = ['"9"" nail"' if field == '9" nail' else field for field in fields]
    shared.write({"a.csv": line_end.join(["id,x", *(f"1,{field}" for field in fields * 5), ""])})
    for size in 1, 2, 7, 16, 50:
        result = shared.run(f"--on id a.csv b.csv --order input --chunk-size {size} --report report.json")
        assert result.out.decode() == "id,x,y\n" + "".join(f"1,{field},q\n" for field in written * 5), size
        assert (shared.report()["tables"][0]["rows"], shared.report()["skipped"]) == (30, 0)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_a_bad_row_in_a_late_range_is_named_by_its_line(shared, line_end):
    """A survey that reads only the end of its range counts no lines, unless there are rejects to name."""
    shared.write({"a.csv": line_end.join(["\ufeffA title", "", "id,x", *['1,"p\np"'] * 40000, "2", "1,p", ""])})
    assert "a.csv:80004: " in shared.run("--on id a.csv b.csv --chunk-size 40K", exit=1).err
    shared.run("--on id a.csv b.csv --chunk-size 40K --rejects bad.txt")
    assert (shared.folder / "bad.txt").read_text().startswith("a.csv:80004: ")


@each(
    two(
        "a bad row is named by its line",
        "id,x\n" + '1,"p\np"\n' * 20 + "2\n3\n",
        RIGHT,
        None,
        "--on id --chunk-size 5",
        exit=1,
        says=["a.csv:42: "],
    ),
    two(
        "text inside quotes is no bad row",
        'id,x\n1,"p\nshort\ntoo,long,by,far\n"\n',
        RIGHT,
        None,
        "--on id --chunk-size 3",
        report={"rows_out": 1, "rejected": 0},
    ),
    two("a quote left open", 'id,x\n1,p\n2,"s\n3,t\n', RIGHT, None, "--on id --chunk-size 3", exit=1, says=["a.csv:3"]),
    Case(
        "a folder with a compressed part",
        "--on id t b.csv",
        {"t/0": "id,x\n1,p\n", "t/1": gzip.compress(b"x,id\ns,2\n")},
        ["id,x,y", "1,p,q", "2,s,r"],
    ),
    Case(
        "tagged lines", "in --chunk-size 4", {"in": "A:p\t1\nA:s\t2\nB:2\tr\nB:1\tq\n"}, ["p\tq", "s\tr"], ordered=True
    ),
    Case("a second --data-dir", "--on id ../extra/a.csv b.csv", {}, ["id,x,y", "1,p,q"]),
)
def test_inputs(shared, case):
    case.check(shared)


@pytest.mark.slow
@pytest.mark.threaded
def test_parts_are_written_without_passing_through_the_master(shared, large):
    pair = large.oversized
    for path in pair.left, pair.right:
        (shared.folder / path.name).hardlink_to(path)
    shared.run(f"{pair.args('full', 'left.csv right.csv')} -o out/ --report report.json")
    parts = shared.parts("out")
    assert {part[0] for part in parts} == {"x,y"}
    assert_same(sorted(row for part in parts for row in part[1:]), sorted(pair.rows("full")))
    moved = shared.report()["master"]
    assert moved["bytes_sent"] + moved["bytes_received"] < (pair.left.stat().st_size + pair.right.stat().st_size) / 100
    for path in pair.left, pair.right:
        (shared.folder / path.name).unlink()


def test_a_failure_leaves_no_parts(shared):
    shared.write({"a.csv": "id,x\n" + "1,p\n" * 20_000 + "bad\n"})
    shared.run("--on id a.csv b.csv --chunk-size 1K -o out/", exit=1)
    assert shared.listing() == ["a.csv", "b.csv"]


@pytest.mark.parametrize("path", ["{outside}/a.csv", "../data-private/a.csv", "file-link", "folder-link/a.csv"])
def test_a_table_outside_the_data_folders_is_refused(shared, tmp_path, path):
    outside = tmp_path / "data-private"
    (shared.folder / "file-link").symlink_to(outside / "a.csv")
    (shared.folder / "folder-link").symlink_to(outside)
    result = shared.run(f"--on id {path.format(outside=outside)} b.csv", exit=3)
    assert "--data-dir" in result.err
    assert b"private" not in result.out


@pytest.mark.parametrize("path", ["../data-private/out/", "folder-link/out/"])
def test_parts_outside_the_data_folders_are_refused(shared, tmp_path, path):
    (shared.folder / "folder-link").symlink_to(tmp_path / "data-private")
    assert "--data-dir" in shared.run(f"--on id b.csv b.csv -o {path}", exit=3).err
    assert shared.listing("../data-private") == ["a.csv"]


def test_a_link_that_stays_inside_is_followed(shared):
    (shared.folder / "link").symlink_to("../extra/a.csv")
    assert shared.run("--on id link b.csv").lines == ["id,x,y", "1,p,q"]


def test_a_worker_without_a_data_folder_reads_nothing(master, workers):
    master.write({"b.csv": RIGHT})
    assert (
        "--data-dir" in master.run(f"--on id b.csv b.csv --workers {addresses(workers)} --shared-storage", exit=3).err
    )


@pytest.fixture
def allowed(shared):
    """The same, but the master is not told."""
    shared.flags.remove("--shared-storage")
    return shared


def write_parts(master, folder, pack, count, rows):
    """Returns their size. The values hardly compress, and only the last row of each part has a match."""
    noise = random.Random(1)
    parts = {}
    for n in range(count):
        filler = "".join(f"9,{noise.randbytes(50).hex()}\n" for _ in range(rows))
        parts[f"{folder}/{n:03}"] = pack(f"id,x\n{filler}1,p{n}\n".encode())
    master.write(parts)
    return sum(map(len, parts.values()))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd, bz2.compress], ids=["plain", "gzip", "zstd", "bzip2"])
def test_workers_that_can_read_the_input_do_so_unasked(allowed, pack):
    size = write_parts(allowed, "t", pack, count=6, rows=8_000)
    result = allowed.run("--on id t b.csv --order input --report report.json")
    assert result.lines == ["id,x,y", *(f"1,p{n},q" for n in range(6))]
    report = allowed.report()
    assert report["tables"][0]["rows"] == 6 * 8_001
    assert report["master"]["bytes_sent"] + report["master"]["bytes_received"] < size / 100


def test_small_files_share_a_task(allowed):
    size = write_parts(allowed, "t", gzip.compress, count=200, rows=100)
    # Null keys are not sampled, and a sample's size would depend on which worker read what.
    result = allowed.run("--on id t b.csv --null 9 --order input --report report.json")
    assert result.lines == ["id,x,y", *(f"1,p{n},q" for n in range(200))]
    moved = allowed.report()["master"]
    assert moved["bytes_sent"] < size / 5
    assert moved["bytes_received"] < 200 * 100  # less than a DONE for each


def test_the_summary_says_which_way_the_data_went(allowed):
    assert "input read by the workers\n  output sent through the master" in allowed.run("--on id b.csv b.csv -v").err
    assert "input partly read by the workers" in allowed.run("--on id ../data-private/a.csv b.csv -v").err
    assert "input sent through the master" in allowed.run("--on id - ../data-private/a.csv -v", stdin=RIGHT).err
    assert "output written by the workers" in allowed.run("--on id b.csv b.csv -o out/ --shared-storage -v").err


def test_one_file_out_of_reach_sends_its_table_through_the_master(allowed, tmp_path):
    write_parts(allowed, "t", gzip.compress, count=300, rows=1)
    os.symlink(tmp_path / "data-private/a.csv", allowed.folder / "t/zz")
    result = allowed.run("--on id t b.csv --order input")
    assert (result.lines[-1], len(result.lines), result.err) == ("1,private,q", 302, "")


LAST_ROW_BAD = gzip.compress(b"id,x\n" + b'2,"p\np"\n' * 100_000 + b"3\n")


@each(
    Case("a bad row", "--on id a.gz b.csv", {"a.gz": LAST_ROW_BAD}, None, exit=1, says=["a.gz:200002: "]),
    Case("a file cut short", "--on id a.gz b.csv", {"a.gz": LAST_ROW_BAD[:-20]}, None, exit=1, says=["a.gz: "]),
    Case(
        "a mark, a title and a last Ctrl-Z",
        "--on id a.gz b.csv",
        {"a.gz": gzip.compress("\ufeff# title\nid,x\n1,p\n\x1a".encode())},
        ["id,x,y", "1,p,q"],
    ),
    Case("UTF-16", "--on id a.gz b.csv", {"a.gz": gzip.compress("id,x\n1,p\n".encode("utf-16"))}, ["id,x,y", "1,p,q"]),
    Case(
        "JSON Lines",
        "--on id a.gz b.csv --out-format csv",
        {"a.gz": gzip.compress(b'{"id": 1, "x": "p"}\n{"id": 3}')},
        ["id,x,y", "1,p,q"],
    ),
)
def test_compressed_inputs(allowed, case):
    case.check(allowed)
