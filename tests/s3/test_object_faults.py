"""Each fault gives the exact rows, or a clear error with nothing left behind."""

import base64
import hashlib
import signal
import threading

import pytest
from harness import DEFAULT_SIGNALS, PATIENCE_SECONDS, wait_until
from proxy import Exchange
from tables import rows_of

IMPATIENT = {"MTJOIN_HTTP_TIMEOUT": "0.3"}


def then(*steps):
    return lambda exchange: [step(exchange) for step in steps]


def refusal(status, code):
    return lambda exchange: exchange.refuse(status, code)


PASSING = {
    "500": refusal(500, "InternalError"),
    "503": refusal(503, "SlowDown"),
    "reset": Exchange.reset,
    "reset in mid-body": then(Exchange.pass_on_half, Exchange.reset),
    "answer lost": then(Exchange.ask_server, Exchange.reset),
}


@pytest.mark.parametrize("fault", PASSING)
def test_passing_faults_of_every_request_change_nothing(either, tables, lake, proxy, fault):
    kinds = ["get", "list", "create", "part", "complete", "put"]
    spoiled = [proxy.spoil(kind, PASSING[fault], times=2) for kind in kinds]
    spoiled.append(proxy.spoil("get", PASSING[fault], times=3, when=lambda exchange: exchange.offset > 10**6))
    either.run(f"{tables.join()} -o {lake}/out/")
    assert all(spoiled) and rows_of(*lake.parts("out/")) == tables.rows


def test_stalls_are_broken_off(master, tables, lake, proxy):
    spoiled = [
        proxy.spoil("get", then(Exchange.pass_on_half, Exchange.stall), 1, lambda exchange: exchange.offset > 0),
        proxy.spoil("part", Exchange.stall, 1),
    ]
    master.run(f"{tables.join('few')} -o {lake}/out.csv", env={"MTJOIN_HTTP_TIMEOUT": "1"})
    assert all(spoiled) and rows_of(lake.read("out.csv")) == tables.few_rows


def test_a_200_that_holds_an_error_is_no_success(master, tables, lake, proxy):
    spoiled = proxy.spoil("complete", refusal(200, "InternalError"), times=2)
    master.run(f"{tables.join('few')} -o {lake}/out.csv")
    assert len(spoiled) == 2 and rows_of(lake.read("out.csv")) == tables.few_rows


def test_faults_that_last_are_exit_3_and_leave_nothing(master, tables, lake, proxy):
    """The jobs run side by side, since each waits out its attempts."""
    lasting = [
        ("get", refusal(503, "SlowDown"), "the server answered 503 SlowDown, in 9 attempts"),
        ("get", Exchange.stall, "the server stalled"),
        ("part", Exchange.reset, ", in 9 attempts"),
        ("complete", refusal(200, "InternalError"), "the server answered 200 InternalError"),
        ("put", refusal(500, "InternalError"), "the server answered 500"),
    ]
    lake.write({f"{n}/in.csv": tables.objects["few.csv"] for n in range(len(lasting))})
    before, jobs = lake.names(), []
    for n, (kind, fault, _) in enumerate(lasting):
        proxy.spoil(kind, fault, when=lambda e, n=n: f"/{n}/" in e.name and (e.offset > 0 or e.kind != "get"))
        join = f"--on customer {lake}/{n}/in.csv {tables.prefix}/customers.csv -o {lake}/{n}/out/"
        jobs.append(master.start(f"{join} --unmatched-left {lake}/left{n}.csv", IMPATIENT if n == 1 else {}))
    for job, (*_, words) in zip(jobs, lasting, strict=True):
        assert words in job.finish(3).err
    assert lake.names() == before


def test_a_failed_commit_puts_back_the_objects_and_files_that_it_replaced(master, tables, lake, proxy):
    lake.write({"out.csv": b"old rows", "left.csv": b"old left"})
    master.write({"right.csv": "old right"})
    proxy.spoil("complete", refusal(403, "AccessDenied"), when=lambda exchange: exchange.name.endswith("out.csv"))
    sides = f"--unmatched-left {lake}/left.csv --unmatched-right right.csv --rejects {lake}/new.txt"
    assert "access is denied" in master.run(f"{tables.join('few')} -o {lake}/out.csv {sides}", exit=3).err
    assert {name: lake.read(name) for name in lake.names()} == {"out.csv": b"old rows", "left.csv": b"old left"}
    assert master.read("right.csv") == b"old right"


def test_a_copy_that_is_accepted_and_not_finished_is_made_again(master, tables, lake, proxy):
    lake.write({"out.csv": b"old rows", "left.csv": b"old left"})
    proxy.spoil("complete", refusal(403, "AccessDenied"), when=lambda exchange: exchange.name.endswith("out.csv"))
    unfinished = proxy.spoil("put", lambda e: e.answer(200, b"\n "), 1, lambda e: e.name.endswith("left.csv"))
    master.run(f"{tables.join('few')} -o {lake}/out.csv --unmatched-left {lake}/left.csv", exit=3)
    assert unfinished
    assert {name: lake.read(name) for name in lake.names()} == {"out.csv": b"old rows", "left.csv": b"old left"}


def lock_objects(proxy):
    """As Amazon does under Object Lock. Returns the list of refused requests."""

    def lacks_signed_digest(exchange):
        digest = base64.b64encode(hashlib.md5(exchange.body).digest()).decode()
        is_signed = "content-md5" in exchange.query["X-Amz-SignedHeaders"][0].split(";")
        return exchange.command == "PUT" and not (is_signed and exchange.headers["Content-MD5"] == digest)

    hint = "<Hint>Content-MD5 OR x-amz-checksum- HTTP header is required</Hint>"
    return proxy.spoil("any", lambda exchange: exchange.refuse(400, "InvalidRequest", hint), when=lacks_signed_digest)


@pytest.mark.parametrize("memory", ["64M", "1G"])
def test_parts_get_digests_once_the_bucket_asks(master, tables, lake, proxy, memory):
    refused = lock_objects(proxy)
    master.run(f"{tables.join()} -o {lake}/out/ --memory {memory}")
    assert refused and rows_of(*lake.parts("out/")) == tables.rows


def test_workers_name_object_lock_and_the_way_round_it(master, enlist, tables, lake, proxy):
    enlist()
    lock_objects(proxy)
    join = f"{tables.join('few')} -o {lake}/out/"
    message = master.run(join, exit=3).err
    assert "Object Lock" in message and "leave out --shared-storage" in message and not lake.names()
    master.flags.remove("--shared-storage")
    master.run(join)
    assert rows_of(*lake.parts("out/")) == tables.few_rows


@pytest.mark.parametrize("heeds_condition", [True, False])
def test_an_object_that_changes_is_bad_input(either, tables, lake, proxy, heeds_condition):
    text = tables.objects["orders.csv"]
    lake.write({"t.csv": text})
    changed = threading.Event()

    def change(exchange):
        lake.write({"t.csv": text.replace(b",n", b",m")})
        changed.set()
        after_change(exchange)

    def after_change(exchange):
        changed.wait(PATIENCE_SECONDS)
        if not heeds_condition:
            del exchange.headers["If-Match"]
        exchange.pass_on()

    for fault, times in (after_change, 10**9), (change, 1):
        proxy.spoil("get", fault, times, lambda exchange: exchange.offset > 3 * 10**6)
    result = either.run(f"--on customer {lake}/t.csv {tables.prefix}/customers.csv -o {lake}/out/", exit=1)
    assert f"{lake}/t.csv changed while it was being read" in result.err and lake.names() == ["t.csv"]


def test_bad_input_after_the_first_upload_leaves_nothing(either, tables, lake):
    lake.write({"t.csv": tables.objects["orders.csv"] + b"1,2,3,4,5\n"})
    result = either.run(f"--on customer {lake}/t.csv {tables.prefix}/customers.csv -o {lake}/out/", exit=1)
    assert f"{lake}/t.csv:{len(tables.rows) + 2}: " in result.err and lake.names() == ["t.csv"]


@pytest.mark.parametrize(("kind", "output"), [("part", "out/"), ("create", "old.csv")])
def test_a_signal_aborts_every_upload(either, tables, lake, proxy, kind, output):
    lake.write({"old.csv": b"old"})
    held = threading.Event()
    proxy.spoil(kind, then(Exchange.ask_server, lambda _: held.set(), Exchange.stall), times=1)
    job = either.start(f"{tables.join()} -o {lake}/{output}", prefix=DEFAULT_SIGNALS)
    assert held.wait(PATIENCE_SECONDS) and lake.open_uploads()
    job.process.send_signal(signal.SIGINT)
    job.finish(-signal.SIGINT)
    assert lake.names() == ["old.csv"] and lake.read("old.csv") == b"old"


@pytest.mark.parametrize("plan", ["broadcast", "repartition"])
def test_a_worker_that_is_killed_while_it_uploads_loses_and_repeats_no_row(master, enlist, tables, lake, proxy, plan):
    workers, killed = enlist(), threading.Event()

    def hold(exchange):
        answer = exchange.ask_server()
        killed.wait(PATIENCE_SECONDS)
        exchange.answer(*answer)

    # With five parts held, each of three workers with two lanes has one.
    held = proxy.spoil("part", hold, when=lambda _: len(proxy.of_kind("part")) > 2)
    job = master.start(f"{tables.join('few')} --plan {plan} --chunk-size 12K -o {lake}/out/ --report report.json")
    wait_until(lambda: len(held) >= 5, "uploads from every worker")
    workers[1].kill()
    killed.set()
    job.finish()
    assert rows_of(*lake.parts("out/")) == tables.few_rows
    assert master.report()["epochs"] > 1 and proxy.of_kind("abort")
