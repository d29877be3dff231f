"""Parquet as a table and as the output: what is read of a file, and what is written."""

import datetime as dt
import decimal
import gzip
import io
import random
import struct

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import MIB, Fleet, addresses

NAMES = "id,name\n1,Ann\n2,Bo\n3,Cy\n"


def parquet(columns, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue()


def rows_of(master, name):
    return sorted(map(tuple, map(dict.values, pq.read_table(master.folder / name).to_pylist())), key=repr)


def scribbled(content, column, groups):
    """With some chunks of one column overwritten, so that reading them fails."""
    about, changed = pq.read_metadata(io.BytesIO(content)), bytearray(content)
    for group in groups:
        chunk = about.row_group(group).column(column)
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        changed[start : start + chunk.total_compressed_size] = b"\xff" * chunk.total_compressed_size
    return bytes(changed)


def numbers(count, **options):
    return parquet({"id": range(count), "twice": range(0, 2 * count, 2)}, **options)


TEXTS = {
    "strings": (pa.array(["", None, 'a,"b"']), ['""', "", '"a,""b"""']),
    "flags": (pa.array([True, None, False]), ["true", "", "false"]),
    "floats": (pa.array([1.1, None, 0.25], pa.float32()), ["1.1", "", "0.25"]),
    "unsigned": (pa.array([2**64 - 1, 0, None], pa.uint64()), ["18446744073709551615", "0", ""]),
    "decimals": (pa.array([decimal.Decimal(text) for text in ("7.00", "-0.05", "0.00")]), ["7.00", "-0.05", "0.00"]),
    "dates": (pa.array([dt.date(1969, 12, 31), dt.date(2024, 2, 29), None]), ["1969-12-31", "2024-02-29", ""]),
    "moments": (
        pa.array([0, None, 60], pa.timestamp("ms", "UTC")),
        ["1970-01-01T00:00:00Z", "", "1970-01-01T00:00:00.06Z"],
    ),
    "nulls": (pa.nulls(3), ["", "", ""]),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_values_as_text_and_as_themselves(every_mode, kind):
    values, texts = TEXTS[kind]
    every_mode.write({"a": parquet({"id": [1, 2, 3], "v": values}), "b": NAMES})
    lines = every_mode.run("--on id a b --select id,v --order input").lines
    assert lines == ["id,v", *(f"{row + 1},{text}" for row, text in enumerate(texts))]
    every_mode.run("--on id a b --order input -o out.parquet")
    assert pq.read_table(every_mode.folder / "out.parquet")["v"].combine_chunks() == values


def test_spark_s_timestamps_stay_as_they_are(master):
    moments = pa.array([dt.datetime(1500, 1, 2, 3, 4, 5), None, dt.datetime(2024, 1, 1)], pa.timestamp("us"))
    master.write({"a": parquet({"id": [1, 2, 3], "at": moments}, use_deprecated_int96_timestamps=True), "b": NAMES})
    assert master.run("--on id a b --select at --order input").lines[1] == "1500-01-02T03:04:05"
    master.run("--on id a b --order input -o out.parquet")
    assert (
        pq.read_table(master.folder / "out.parquet", coerce_int96_timestamp_unit="us")["at"].combine_chunks() == moments
    )


def test_text_becomes_strings_or_the_types_that_are_asked_for(every_mode):
    every_mode.write({"a": 'id,qty,note\n1,007,\n2,,""\n4,x,\\N\n', "b": NAMES})
    every_mode.run("--on id a b -o out.parquet --types qty=int")
    assert rows_of(every_mode, "out.parquet") == [("1", 7, None, "Ann"), ("2", None, "", "Bo")]
    assert "qty" in every_mode.run("--on id a b --how left -o bad.parquet --types qty=int", exit=1).err
    assert "bad.parquet" not in every_mode.listing()


@pytest.mark.parametrize("target", ["out.parquet", "out/"])
def test_no_rows_are_a_valid_file(every_mode, target):
    every_mode.write({"a": parquet({"id": pa.array([], pa.int32())}), "b": NAMES})
    every_mode.run(f"--on id a b --out-format parquet -o {target}")
    written = pq.read_table(every_mode.folder / target)
    assert (written.num_rows, written.schema) == (0, pa.schema({"id": pa.int32(), "name": pa.string()}))


@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_pipes_in_and_out(every_mode, wrap):
    every_mode.write({"b": NAMES})
    result = every_mode.run("--on id - b --out-format parquet --order input", stdin=wrap(numbers(50, row_group_size=2)))
    assert pq.read_table(io.BytesIO(result.out)).to_pydict() == {
        "id": [1, 2, 3],
        "twice": [2, 4, 6],
        "name": ["Ann", "Bo", "Cy"],
    }


def test_a_folder_whose_files_differ(every_mode):
    every_mode.write(
        {
            "t/year=2023/part-0.parquet": parquet({"id": pa.array([1], pa.int64()), "x": pa.nulls(1)}),
            "t/year=2024/part-0.parquet": parquet({"x": [2.5], "id": pa.array([2], pa.int32()), "y": [True]}),
            "t/_SUCCESS": "",
            "b": NAMES,
        }
    )
    assert "--union" in every_mode.run("--on id t b", exit=1).err
    every_mode.run("--on id t b --union -o out.parquet")
    assert rows_of(every_mode, "out.parquet") == [(1, None, None, "2023", "Ann"), (2, 2.5, True, "2024", "Bo")]


def write_two_files(master, first, later):
    master.write({"t/1": parquet({"id": [1], "x": first}), "t/2": parquet({"id": [2], "x": later}), "b": NAMES})


@pytest.mark.parametrize(
    ("first", "later", "types", "united"),
    [
        ([1], ["02"], ("int64", "string"), ["1", "02"]),
        (pa.array([1], pa.int32()), [2**40], ("int32", "int64"), [1, 2**40]),
        (pa.array([0.5], pa.float32()), [0.1], ("float32", "float64"), [0.5, 0.1]),
        ([0.5], [2**53 + 1], ("float64", "int64"), ["0.5", str(2**53 + 1)]),
        (
            pa.array([0], pa.timestamp("ms")),
            pa.array([0], pa.timestamp("ms", "UTC")),
            ("timestamp(ms)", "timestamp(ms, UTC)"),
            ["1970-01-01T00:00:00", "1970-01-01T00:00:00Z"],
        ),
    ],
)
def test_a_later_file_s_type_that_would_change_values(every_mode, first, later, types, united):
    write_two_files(every_mode, first, later)
    for output in ("-o", "--unmatched-left"):
        said = every_mode.run(f"--on id t b {output} out.parquet", exit=1).err
        assert f"t/2: the column 'x' is {types[1]} here, but {types[0]} by" in said
        assert "--union" in said
        assert not (every_mode.folder / "out.parquet").exists()
    assert len(every_mode.run("--on id t b --out-format csv").lines) == 3
    every_mode.run("--on id t b --union -o out.parquet")
    assert rows_of(every_mode, "out.parquet") == [(1, united[0], "Ann"), (2, united[1], "Bo")]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (pa.array([2**40]), pa.array([-2], pa.int32())),
        (pa.array([1], pa.int16()), pa.array([255], pa.uint8())),
        (pa.array([decimal.Decimal("10.25")]), pa.array([decimal.Decimal("2.5")])),
        (pa.array([1], pa.timestamp("us", "UTC")), pa.array([1], pa.timestamp("ms", "UTC"))),
        (pa.array([1]), pa.nulls(1)),
    ],
)
def test_a_later_file_s_narrower_type_is_widened(every_mode, first, later):
    write_two_files(every_mode, first, later)
    every_mode.run("--on id t b -o out.parquet")
    assert rows_of(every_mode, "out.parquet") == [(1, first[0].as_py(), "Ann"), (2, later[0].as_py(), "Bo")]


def test_unmatched_rows_are_in_their_table_s_format(every_mode):
    every_mode.write({"a": numbers(6), "b": NAMES + "9,Di\n"})
    every_mode.run("--on id a b --select name --unmatched-left left.parquet --unmatched-right right.csv")
    assert rows_of(every_mode, "left.parquet") == [(0, 0), (4, 8), (5, 10)]
    assert every_mode.read("right.csv") == b"id,name\n9,Di\n"


def test_a_rejected_row_is_text(every_mode):
    every_mode.write({"a": parquet({"id": [1, 2], "n": ["5", "five"]}), "b": NAMES})
    assert every_mode.run("--on id a b --where n>1 --rejects bad").lines == ["id,n,name", "1,5,Ann"]
    assert every_mode.read("bad").startswith(b"a: row 2: ")
    assert every_mode.read("bad").endswith(b": 2,five\n")


@pytest.mark.parametrize(("tables", "built"), [("large small", "right"), ("small large", "left")])
def test_the_smaller_table_is_the_one_that_is_indexed(master, tables, built):
    master.write({"large/1": numbers(9000), "large/2": numbers(9000), "small": numbers(10_000)})
    master.run(f"--on id {tables} --report report.json")
    assert master.report()["joins"][0]["build"] == built


def test_times_are_compared_by_value(every_mode):
    times = pa.array([1_000, 5_000], pa.timestamp("ms"))
    every_mode.write({"a": gzip.compress(parquet({"t": times})), "b": "t,v\n1970-01-01 00:00:02,x\n1970-01-01,y\n"})
    lines = every_mode.run("--on t>=t a b --pick closest --select v --order input").lines
    assert lines == ["v", "y", "x"]


def test_only_needed_columns_are_read(every_mode):
    every_mode.write({"a": scribbled(numbers(4), 1, [0]), "b": NAMES})
    assert sorted(every_mode.run("--on id a b --drop twice").lines) == ["1,Ann", "2,Bo", "3,Cy", "id,name"]
    assert 'a: column "twice"' in every_mode.run("--on id a b", exit=1).err


def test_nested_columns_can_only_be_left_out(every_mode):
    every_mode.write({"a": parquet({"s": [{"x": 1, "y": [2]}], "id": [1], "l": [[1, 2]], "v": ["kept"]}), "b": NAMES})
    assert every_mode.run("--on id a b --drop s,l").lines == ["id,v,name", "1,kept,Ann"]
    message = every_mode.run("--on id a b --drop s", exit=1).err
    assert "'l' is nested" in message
    assert "--drop" in message
    assert "--drop leaves it out, as 2.l" in every_mode.run("--on id a a --drop s,l,2.s", exit=1).err
    assert every_mode.run("--on id a a --drop s,l,2.s,2.l").lines == ["id,v,v_2", "1,kept,kept"]
    assert "--how anti" in every_mode.run("--on id a b --drop s,l --unmatched-left u", exit=1).err


DAYS = [dt.date(2024, 1, 1) + dt.timedelta(n) for n in range(30)]
RULED_OUT = {
    "v>=20": (range(30), [0, 1], range(20, 30)),
    "v>19": (range(30), [0, 1], range(20, 30)),
    "v<10": (range(30), [1, 2], range(10)),
    "v<=10": (range(30), [2], range(11)),
    "v=15": (range(30), [0, 2], [15]),
    "v=015": (range(30), [0, 2], []),
    "v!=1": ([n // 10 for n in range(30)], [1], [*range(10), *range(20, 30)]),
    "v>9": ([str(n + 2) for n in range(30)], [], range(8, 30)),  # as text, 9 would be the greatest
    "v=k25": ([f"k{n:02}" for n in range(30)], [0, 1], [25]),
    "v>2024-01-25": (DAYS, [0, 1], range(25, 30)),
    "v<0.5": ([None] * 10 + [n / 4 for n in range(20)], [0, 2], [10, 11]),
    "v=": ([None if n == 3 else n for n in range(30)], [1, 2], [3]),
}


@pytest.mark.parametrize("test", RULED_OUT)
def test_row_groups_that_where_rules_out_are_not_read(near_and_far, test):
    values, unread, kept = RULED_OUT[test]
    content = scribbled(parquet({"id": range(30), "v": values}, row_group_size=10), 0, unread)
    near_and_far.write({"a": content, "b": "id\n" + "".join(f"{n}\n" for n in range(30))})
    lines = near_and_far.run(
        ["--on", "id", "a", "b", "--where", test, "--select", "id", "--report", "report.json"]
    ).lines
    assert sorted(map(int, lines[1:])) == list(kept)
    assert near_and_far.report()["tables"][0]["filtered"] == 30 - len(kept)


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()])
@pytest.mark.parametrize("nans", [0, 2])
def test_statistics_count_nans(near_and_far, kind, nans):
    values = [float("nan")] * nans + [float("-inf"), None, 1.0][: 3 - nans]
    near_and_far.write({"a": parquet({"id": [1, 2, 3], "v": pa.array(values, kind)}), "b": NAMES})
    near_and_far.run("--on id a b --select v -o out.parquet")
    # No reader shows this field. It is number 9, and follows either field 3 or field 8 as the last of its struct.
    ending = b"\x36\x00\x66\x04\0\0\0" if nans else b"\x11\x11\x16\x00\0\0\0"
    assert ending in near_and_far.read("out.parquet")


def test_a_bound_is_never_a_part_of_a_document(master):
    texts = [f'"{letter * 70}"' for letter in "abc"]
    master.write({"a": parquet({"id": [1, 2, 3], "text": texts, "json": pa.array(texts, pa.json_())}), "b": NAMES})
    master.run("--on id a b --select text,json -o out.parquet")
    group = pq.read_metadata(master.folder / "out.parquet").row_group(0)
    assert group.column(0).statistics.min == texts[0][:64]
    assert not group.column(1).statistics.has_min_max


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


CHECKED = numbers(100, compression="none", use_dictionary=False, write_page_checksum=True)
REFUSED = {
    "cut short": CHECKED[:-1],
    "does not end as Parquet": CHECKED[:7],
    "checksum": flipped(CHECKED, 200),
    "longer than the file": CHECKED[:-8] + struct.pack("<I", 1 << 30) + b"PAR1",
    "footer cannot be read": CHECKED[:-200] + b"\xff" * 192 + CHECKED[-8:],
    "header cannot be read": scribbled(CHECKED, 0, [0]),
    "Brotli": numbers(3, compression="brotli"),
    "encrypted": b"PARE" + CHECKED[4:-4] + b"PARE",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read(every_mode, cause):
    every_mode.write({"broken": REFUSED[cause], "b": NAMES})
    message = every_mode.run("--on id broken b -o out.csv", exit=1).err
    assert "broken" in message
    assert cause in message
    assert "out.csv" not in every_mode.listing()


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    """One row group, with pages of many megabytes."""
    folder = tmp_path_factory.mktemp("sales")
    duckdb.sql(
        f"""COPY (SELECT i AS sale, hash(i) % 5000 AS id, (hash(i + 1) % 9999) / 100 AS amount, 'R' || i % 7 AS region
                  FROM range(400000) t(i)) TO '{folder}/sales.parquet' (ROW_GROUP_SIZE 1000000);
            COPY (SELECT i::UBIGINT AS id, md5(i::TEXT) AS name FROM range(4500) t(i)) TO '{folder}/names.parquet';
            COPY (FROM '{folder}/sales.parquet' JOIN '{folder}/names.parquet' USING (id))
            TO '{folder}/joined.parquet'"""
    )
    return folder


def assert_joined(sales, written):
    digest = "SELECT count(*), sum(hash(sale, id, amount, region, name)) FROM '{}'"
    assert (
        duckdb.sql(digest.format(written)).fetchall() == duckdb.sql(digest.format(sales / "joined.parquet")).fetchall()
    )


def sales_args(sales):
    return f"--on id {sales}/sales.parquet {sales}/names.parquet"


@pytest.mark.threaded
@pytest.mark.parametrize("order", ["any", "input"])
def test_written_files_are_compact_and_have_useful_row_groups(near_and_far, sales, order):
    near_and_far.run(f"{sales_args(sales)} --threads 2 --order {order} -o out.parquet")
    written = near_and_far.folder / "out.parquet"
    assert_joined(sales, written)
    about = pq.read_metadata(written)
    assert about.num_rows / about.num_row_groups > 16_000
    assert about.row_group(0).column(3).has_dictionary_page
    assert written.stat().st_size <= 1.2 * (sales / "joined.parquet").stat().st_size
    if order == "input":
        in_file = pq.read_table(written)["sale"].to_pylist()
        assert in_file == sorted(in_file)


SHAPES = {
    "sorted text": "'customer-' || (1000000 + i)",
    "random digits": "(hash(i) % 1000000)::TEXT",
    "a long cycle": "md5((i % 9000)::TEXT)",
    "whole seconds": "to_timestamp(1700000000 + hash(i) % 30000000)",
    "zero bits": "IF(hash(i) % 3 = 0, 1, 4294967296) * (hash(i + 1) % 1000000)::BIGINT",
    "whole doubles": "(hash(i) % 1000000)::DOUBLE",
}


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_column_is_about_as_small_as_duckdb_s(master, shape, codec):
    given, written = master.folder / "a", master.folder / "out.parquet"
    duckdb.sql(
        f"COPY (SELECT {SHAPES[shape]} AS v FROM range(60000) t(i)) TO '{given}' (FORMAT parquet, CODEC {codec})"
    )
    master.write({"b": "one\n1\n"})
    master.run(f"a b --how cross --select v --order input --threads 1 --compress {codec} -o out.parquet")
    assert pq.read_table(written).equals(pq.read_table(given))
    assert written.stat().st_size <= 1.2 * given.stat().st_size


def test_workers_read_one_row_group_together_and_write_the_parts(master, fleet, sales):
    workers = addresses(fleet.start(2, f"--threads 1 --data-dir {sales} --data-dir {master.folder}"))
    master.run(
        f"{sales_args(sales)} --workers {workers} --shared-storage --out-format parquet -o out/ --report report.json"
    )
    assert_joined(sales, master.folder / "out/part-*.parquet")
    report = master.report()
    assert all(worker["rows_mapped"] > 10_000 for worker in report["workers"])
    assert max(report["master"]["bytes_sent"], report["master"]["bytes_received"]) < MIB


@pytest.mark.parametrize("shared", ["", "--shared-storage"])
def test_a_lost_worker_leaves_each_row_once(master, fleet, sales, shared):
    workers = fleet.start(3, f"--threads 1 --data-dir {sales}")
    flags = f"--workers {addresses(workers)} {shared} --chunk-size 256K --memory 32M --report report.json"
    job = master.start(f"{sales_args(sales)} {flags} --out-format parquet", bufsize=0)
    start = job.process.stdout.read(4)  # the full pipe now holds the job in mid-run
    workers[0].kill()
    master.write({"out.parquet": start + job.finish().out})
    assert_joined(sales, master.folder / "out.parquet")
    assert master.report()["workers"][0]["lost"]


@pytest.mark.slow
@pytest.mark.memory
@pytest.mark.parametrize(
    ("codec", "encoding", "worker_count"),
    [
        ("snappy", "PLAIN", 0),
        ("snappy", "PLAIN", 2),
        ("zstd", "DELTA_BYTE_ARRAY", 0),
        ("lz4", None, 0),
        ("gzip", "DELTA_LENGTH_BYTE_ARRAY", 0),
        ("none", "PLAIN", 0),
    ],
)
def test_a_page_larger_than_the_memory(master, environment, codec, encoding, worker_count):
    dice = random.Random(1)
    notes = [None if n % 97 == 0 else dice.randbytes(20).hex() * 40 for n in range(45_000)]
    unlimited = {"data_page_size": 1 << 30, "dictionary_pagesize_limit": 1 << 30, "max_rows_per_page": 1 << 30}
    encodings = {"use_dictionary": False, "column_encoding": {"note": encoding}} if encoding else {}
    table = {"id": [n % 3 + 1 for n in range(len(notes))], "note": notes}
    master.write(
        {"a": parquet(table, compression=codec, write_page_checksum=True, **unlimited, **encodings), "b": NAMES}
    )
    with Fleet(environment) as fleet:
        workers = fleet.start(worker_count, "--memory 32M --threads 2")
        flags = f"--memory 32M --threads 2 --workers {addresses(workers) or 'local'}"
        master.run(
            f"--on id a b {flags} --order input -o out.parquet", prefix="/usr/bin/time --format %M --output peak"
        )
        peaks = [int(master.read("peak")) * 1024, *(worker.peak_resident_bytes for worker in workers)]
    assert pq.read_table(master.folder / "out.parquet")["note"].to_pylist() == notes
    assert max(peaks) < (32 + 32) * MIB


@pytest.mark.slow
@pytest.mark.memory
def test_many_columns_in_the_least_memory(master):
    dice = random.Random(1)
    values = pa.array([dice.getrandbits(60) for _ in range(20_000)])
    master.write({"a": parquet({"id": [1] * len(values)} | {f"c{n}": values for n in range(300)}), "b": NAMES})
    master.run("--on id a b --memory 32M --threads 2 -o out.parquet", prefix="/usr/bin/time --format %M --output peak")
    assert (
        pq.read_table(master.folder / "out.parquet", columns=["c299"])["c299"]
        .sort()
        .equals(pa.chunked_array([values.sort()]))
    )
    assert int(master.read("peak")) * 1024 < (32 + 32) * MIB
