"""Objects give the rows that files give, and boto3 reads what is written."""

import gzip
import io
import re
import shlex
import zipfile
from pathlib import Path

import pyarrow.parquet
import pytest
from harness import MIB, SANITIZED
from tables import HEADER, rows_of

ENDINGS = [".csv", ".csv.gz", ".parquet"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_bucket_is_joined_into_a_bucket_and_each_byte_is_fetched_once(either, tables, lake, proxy, ending):
    either.run(f"{tables.join(ending=ending)} -o {lake}/out/ --report report.json")
    assert rows_of(*lake.parts("out/")) == tables.rows
    stored = len(tables.objects[f"orders{ending}"])
    assert sum(get["sent"] for get in proxy.of_kind("get", f"orders{ending}")) < stored * 1.02 + MIB * 0.7
    assert proxy.requests[-1]["name"].endswith("/out/_SUCCESS")
    if either.flags:
        report = either.report()["master"]
        assert report["bytes_sent"] + report["bytes_received"] < stored / 100 + 100_000


def test_one_object_is_written_in_parts_and_may_replace_a_table(either, tables, lake, proxy):
    lake.write({"t.csv": tables.objects["orders.csv"]})
    either.run(f"--on customer {lake}/t.csv {tables.prefix}/customers.csv -o {lake}/t.csv")
    assert rows_of(lake.read("t.csv")) == tables.rows and lake.names() == ["t.csv"]
    assert len(proxy.of_kind("part")) == 2


def test_parquet_is_written_as_parts_and_as_one_object(either, tables, lake):
    either.run(f"{tables.join('few')} -o {lake}/out/ --out-format parquet")
    either.run(f"{tables.join('few')} -o {lake}/one.parquet")
    for files in lake.parts("out/"), [lake.read("one.parquet")]:
        rows = [row for file in files for row in pyarrow.parquet.read_table(io.BytesIO(file)).to_pylist()]
        assert sorted(",".join(map(str, row.values())).encode() for row in rows) == tables.few_rows


def test_sorted_parts_are_in_order_by_name(either, tables, lake):
    either.run(f"{tables.join()} --order input -o {lake}/out/")
    ids = [int(row.partition(b",")[0]) for part in lake.parts("out/") for row in part.splitlines()[1:]]
    assert ids == list(range(len(tables.rows)))


def test_side_files_and_an_empty_result_are_objects_too(either, lake):
    lake.write({"a.csv": b"k,v\n1,x\n2,y,extra\n", "b.csv": b"k,w\n3,z\n", "left.csv.gz": b"old"})
    sides = f"--unmatched-left {lake}/left.csv.gz --rejects {lake}/bad.txt --report {lake}/report.json"
    either.run(f"--on k {lake}/a.csv {lake}/b.csv -o {lake}/out/ {sides}")
    assert lake.parts("out/") == [b"k,v,w\n"]
    assert gzip.decompress(lake.read("left.csv.gz")) == b"k,v\n1,x\n"
    assert lake.read("bad.txt").startswith(f"{lake}/a.csv:3: ".encode())
    assert b'"rows_out"' in lake.read("report.json")


def test_workers_that_may_read_the_bucket_do_so_with_no_option_and_others_get_the_bytes(master, enlist, tables):
    workers = enlist(2, master_flags="")
    assert rows_of(master.run(f"{tables.join()} --report report.json").out) == tables.rows
    assert master.report()["master"]["bytes_sent"] < MIB / 4
    assert enlist(1, "--data-url s3://lake/elsewhere/", master_flags="") == workers
    assert rows_of(master.run(f"{tables.join()} --report report.json").out) == tables.rows
    assert master.report()["master"]["bytes_sent"] > len(tables.objects["orders.csv"]) / 4


TREE = ["a.csv", "b.tsv.csv", "a b+c.csv", "é%41&=.csv", "x/c.csv", "x/y/d.csv", "xy/e.csv", "[1].csv", "z.txt"]
HIDDEN = ["_SUCCESS", ".f.csv", "_tmp/g.csv", "x/_h.csv"]
PATTERNS = [
    "",
    "x",
    "x/",
    "*.csv",
    "*/",
    "**/*.csv",
    "x*/*.csv",
    "{a,x/c,a}.csv",
    "?.csv",
    "[1].csv",
    "_*/*",
    "a b+c.csv",
]


def test_prefixes_and_globs_name_the_objects_that_they_would_name_as_files(either, lake):
    files = {f"t/{name}": f"k,from\n1,{name}\n".encode() for name in TREE + HIDDEN}
    either.write({**files, "one.csv": "k\n1\n"})
    lake.write({**files, "one.csv": b"k\n1\n", "t/empty.csv": b"", "t/marked/": b"", "t/x_$folder$": b""})
    flags = either.flags
    for pattern in PATTERNS:
        either.flags = []
        expected = sorted(either.run(f"--on k {shlex.quote(f't/{pattern}')} one.csv").lines)
        either.flags = flags
        assert sorted(either.run(f"--on k '{lake}/t/{pattern}' {lake}/one.csv").lines) == expected and len(expected) > 1


def test_more_than_a_page_of_keys_with_folder_columns(master, enlist, lake, proxy):
    objects = {f"t/day={n % 3}/city=São Paulo+/{n}.csv": f"k,n\n1,{n}\n".encode() for n in range(1100)}
    lake.write({**objects, "t/z.csv": b"k,n\n1,z\n", "one.csv": b"k\n1\n"})
    expected = sorted(["k,n,day,city", *(f"1,{n},{n % 3},São Paulo+" for n in range(1100))])
    assert sorted(master.run(f"--on k '{lake}/t/day=*/' {lake}/one.csv").lines) == expected
    assert len(proxy.of_kind("list")) == 2 and len(proxy.of_kind("get")) <= 1102
    assert 1 < len({request["connection"] for request in proxy.requests}) <= 32 * 8
    assert master.run(f"--on k '{lake}/t/*.csv' {lake}/one.csv").lines == ["k,n", "1,z"]


def test_other_formats_and_codecs(either, lake):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("inner.csv", "k,w\n1,zipped\n")
    lake.write({"a.jsonl": b'{"k":1,"v":"x"}\n', "b.zip": archive.getvalue(), "c.csv": "k,u\n1,é\n".encode("utf-16")})
    either.run(f"--on k {lake}/a.jsonl {lake}/b.zip {lake}/c.csv -o {lake}/out.csv")
    assert lake.read("out.csv") == "k,v,w,u\n1,x,zipped,é\n".encode()


def test_only_the_needed_columns_and_row_groups_of_parquet_are_fetched(either, tables, proxy):
    assert len(either.run(f"{tables.join(ending='.parquet')} --select id,name").lines) == len(tables.rows) + 1
    stored = len(tables.objects["orders.parquet"])
    assert sum(get["sent"] for get in proxy.of_kind("get", "orders.parquet")) < stored / 8
    proxy.requests.clear()
    assert len(either.run(f"{tables.join(ending='.parquet')} --for 1 --where 'id<10'").lines) == 11
    assert sum(get["sent"] for get in proxy.of_kind("get", "orders.parquet")) < stored / 3


def ignore_ranges(exchange):
    del exchange.headers["Range"]
    exchange.pass_on()


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_server_that_ignores_ranges_sends_an_object_once(master, tables, proxy, ending):
    proxy.spoil("get", ignore_ranges)
    assert rows_of(master.run(tables.join(ending=ending)).out) == tables.rows
    assert len(proxy.of_kind("get", f"orders{ending}")) == 2  # the first is broken off


def test_workers_and_globs_work_with_a_server_that_ignores_ranges(either, tables, proxy):
    proxy.spoil("get", ignore_ranges)
    assert rows_of(either.run(tables.join("order*", ".csv")).out) == tables.rows


def test_a_web_url_is_read_through_redirects_and_its_query_is_never_shown(master, enlist, store, tables, proxy):
    def signed(name):
        return store.client.generate_presigned_url(
            "get_object", {"Bucket": "lake", "Key": f"{tables.prefix.key}/{name}"}
        )

    proxy.rule = lambda exchange: exchange.answer(302, headers={"Location": signed("customers.csv")})
    join = f"--on customer '{signed('few.parquet')}' '{proxy.url}/moved.csv?X-Amz-Token=1' -v --report report.json"
    assert rows_of(master.run(join).out) == tables.few_rows
    assert f"{proxy.url}/moved.csv" in master.run(join.replace("--on customer", "--on id"), exit=2).err
    enlist(1, f"--data-url {proxy.url}/ --data-url {store.url}/lake/")
    assert rows_of(master.run(join).out) == tables.few_rows


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n",
        b"HTTP/1.1 206 Partial Content\r\nContent-Range: bytes 0-1/99\r\nContent-Length: 2\r\n\r\n1\n",
    ],
    ids=["not ready", "always the same part"],
)
def test_an_answer_that_is_not_the_whole_file_is_refused(master, proxy, answer):
    def send(exchange):
        exchange.wfile.write(answer)
        exchange.close_connection = True

    proxy.rule = send
    master.write({"b.csv": "1\n"})
    assert "the whole file" in master.run(f"--no-header --on 1 {proxy.url}/a.csv b.csv", exit=3).err


def test_an_answer_that_is_cut_among_its_headers_is_asked_for_again(master, proxy):
    whole = b"HTTP/1.1 200 OK\r\nServer: x\r\nContent-Length: 2\r\n\r\n1\n"
    answers = [whole[:35], whole[:35], whole]

    def send(exchange):
        exchange.wfile.write(answers.pop(0))
        exchange.close_connection = True

    proxy.rule = send
    master.write({"b.csv": "1,x\n"})
    assert master.run(f"--no-header --on 1 {proxy.url}/a.csv b.csv").lines == ["1,x"]


def test_a_web_server_that_gives_no_size_or_version(master, tables, proxy):
    def send_until_closed(exchange):
        exchange.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + tables.objects[exchange.name[1:]])
        exchange.close_connection = True

    proxy.rule = send_until_closed
    assert rows_of(master.run(f"--on customer {proxy.url}/few.csv.gz {proxy.url}/customers.csv").out) == tables.few_rows


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory is resident too")
def test_memory_holds_from_a_bucket_to_a_bucket(master, enlist, tables, lake, proxy):
    body = tables.objects["orders.csv"]
    lake.write({"large.csv": body + body.partition(b"\n")[2] * 7})
    join = f"--memory 32M --on customer {lake}/large.csv {tables.prefix}/customers.csv"
    master.run(f"{join} -o {lake}/one.csv", prefix="/usr/bin/time -f %M -o peak")
    assert int(master.read("peak")) * 1024 < 64 * MIB
    (worker,) = enlist(1, "--data-url s3://lake/ --memory 32M")
    master.run(f"{join} -o {lake}/out/")
    assert worker.peak_resident_bytes < 64 * MIB
    assert sum(get["sent"] for get in proxy.of_kind("get", "large.csv")) < 2 * 8 * len(body) * 1.05
    size = 8 * sum(len(row) + 1 for row in tables.rows)
    assert len(lake.read("one.csv")) == size + len(HEADER) + 1
    assert sum(len(part) - len(HEADER) - 1 for part in lake.parts("out/")) == size


def test_the_commands_of_the_kubernetes_example(master, enlist, tables, lake):
    def arguments(name):
        listed = re.search(r"args: \[(.*)\]", (Path(__file__).parents[2] / "deploy/kubernetes" / name).read_text())[1]
        return listed.replace(", ", " ").replace("s3://lake", str(lake))

    lake.write({"orders/1.csv": b"customer,n\n1,2\n", "customers.csv": b"id,name\n1,x\n"})
    enlist(3, arguments("bucket-workers.yaml"), master_flags="")
    master.run(arguments("bucket-job.yaml"))
    assert lake.parts("joined/") == [b"customer,n,name\n1,2,x\n"]
