"""Joins at the least --memory: the rows, the path that made them, and the memory that it took."""

import gzip
import time

import pytest
from harness import MIB, SHORT_TIMEOUT, TIMEOUT_SECONDS, Fleet, addresses
from samples import KINDS, Pair, assert_same, overlapping, zstd

TIGHT = "--memory 32M --threads 2"
RESIDENT_BOUND_BYTES = (32 + 32) * MIB

every_kind = pytest.mark.parametrize("how", KINDS)


@pytest.fixture(params=["embedded", "tcp"])
def tight_workers(request, environment):
    """Fresh for each test, so that their peaks are its own."""
    with Fleet(environment) as fleet:
        yield fleet.start(2 if request.param == "tcp" else 0, TIGHT)


@pytest.fixture
def tight(master, tight_workers):
    master.flags += f"{TIGHT} --report report.json --workers {addresses(tight_workers) or 'local'}".split()
    return master


@every_kind
def test_tables_that_fit(tight, large, how):
    large.fitting.assert_joined(tight.run(large.fitting.args(how)), how)
    assert tight.report()["joins"][0].items() >= {"spilled_bytes": 0, "splits": 0, "blocks": 0}.items()


@pytest.mark.slow
@every_kind
def test_a_planned_spill(tight, large, how):
    large.oversized.assert_joined(tight.run(large.oversized.args(how)), how)
    [join] = tight.report()["joins"]
    assert (join["plan"], join["blocks"]) == ("repartition", 0)
    assert join["spilled_bytes"] > 0


@pytest.mark.slow
@every_kind
def test_a_wrong_estimate(tight, large, how):
    """Both sides look small enough to broadcast, so there are too few partitions."""
    pair = large.deceptive
    pair.assert_joined(tight.run(f"{pair.args(how)} --plan broadcast"), how)
    [join] = tight.report()["joins"]
    assert (join["plan"], join["blocks"]) == ("repartition", 0)
    assert join["splits"] > 0


@pytest.mark.slow
def test_a_pipe_that_turns_out_large(tight, large):
    pair = large.oversized
    pair.assert_joined(
        tight.run(f"{pair.args(tables=f'{pair.left} -')} --plan broadcast", stdin=pair.right.read_bytes())
    )
    assert tight.report()["joins"][0]["plan"] == "repartition"


@pytest.mark.slow
def test_a_repeat_is_found_beside_a_key_that_does_not_fit(master):
    key = "k" * 40
    master.write({"a.csv": f"id,x\n{key},{'p' * 2_000_000}\n{key},s\n", "b.csv": "id\n" + f"{key}\n" * 30_000})
    for plan in "repartition", "broadcast":
        args = f"{TIGHT} --on id --how semi --validate 1:m --plan {plan} --unmatched-left u a.csv b.csv"
        assert f"a.csv: --validate failed: the left side has the key '{key}'" in master.run(args, exit=1).err


@pytest.mark.slow
def test_long_keys_in_order_are_sorted_in_a_few_passes(master):
    """One thread keeps the rows in order, and so makes the same splits on every run."""
    prefix, count = "k" * 300_000, 160
    master.write({"a.csv": "id,x\n" + "".join(f"{prefix}{n:03},{n}\n" for n in range(count)), "b.csv": "id\n"})
    args = "--on id --how left --order key --select x a.csv b.csv --report report.json"
    result = master.run(f"--memory 32M --threads 1 {args}")
    assert result.lines[1:] == [str(n) for n in range(count)]
    sort = master.report()["sort"]
    assert sort["splits"] > 0
    assert sort["spilled_bytes"] < 10 * count * len(prefix)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "key_bytes", "options"),
    [(1_000_000, 0, ""), (20_000, 1_000, "--unmatched-left l --unmatched-right r"), (20_000, 1_000, "--order key")],
    ids=["narrow rows", "side files", "a sort"],
)
def test_temporary_space_is_within_what_the_manual_says(master, count, key_bytes, options):
    master.write({"a.csv": "id\n" + "".join(f"{n:~<{key_bytes}}\n" for n in range(count))})
    size = len(master.read("a.csv"))  # of the rows, of their keys, and of the output
    limit = 2 * (2 * size + 16 * count + size * ("unmatched" in options) + 12 * count * ("order" in options))
    limit += 3 * (2 * size + 2 * 16 * count) * ("order" in options)
    master.run(f"{TIGHT} --on id a.csv a.csv {options} --temp-limit {limit} -o /dev/null --report report.json")
    assert master.report()["joins"][0]["spilled_bytes"] > size


def test_too_many_columns_for_the_memory(master):
    master.write({"a.csv": "id" + "".join(f",c{n}" for n in range(65_000)) + "\n"})
    assert "--memory" in master.run("--memory 32M --on id a.csv a.csv", exit=3).err
    assert master.run("--memory 128M --on id a.csv a.csv").out.count(b",") == 130_000


@pytest.mark.slow
@every_kind
def test_one_key_larger_than_memory(tight, large, how):
    large.one_key.assert_joined(tight.run(large.one_key.args(how)), how)
    [join] = tight.report()["joins"]
    if how not in ("semi", "anti"):  # these need a key only once
        assert join["blocks"] > 0
    assert (join["unmatched_left"], join["unmatched_right"]) == (1, 1)


@pytest.mark.slow
def test_a_cross_join_with_a_side_larger_than_memory(tight, large):
    tight.write({"n.csv": "n\n1\n2\n"})
    rows = tight.run(f"--how cross n.csv {large.one_key.left}").lines[1:]
    assert_same(sorted(rows), sorted(f"{n},{row}" for n in "12" for row in large.one_key.left.read_text().split()[1:]))


@pytest.mark.slow
def test_a_cross_join_with_both_sides_larger_than_memory(master, large):
    master.run(f"{TIGHT} --how cross {large.one_key.left} {large.one_key.right} -o /dev/null --report report.json")
    assert master.report()["rows_out"] == 44 * 44
    assert master.report()["joins"][0]["blocks"] > 0


@pytest.mark.slow
@pytest.mark.threaded
def test_side_files_are_exact_after_a_spill(tight, large):
    pair = large.oversized
    pair.assert_joined(tight.run(f"{pair.args()} --unmatched-left l --unmatched-right r"))
    lone_right = [row[1:] for row in pair.rows("right") if row.startswith(",")]
    for name, expected in ("l", pair.rows("anti")), ("r", lone_right):
        assert_same(sorted(row.partition(",")[2] for row in tight.read(name).decode().split()[1:]), sorted(expected))
    [join] = tight.report()["joins"]
    assert (join["unmatched_left"], join["unmatched_right"]) == (len(pair.rows("anti")), len(lone_right))


@pytest.mark.slow
@pytest.mark.parametrize("order", ["input", pytest.param("key", marks=pytest.mark.threaded)])
def test_the_sort_spills(tight, large, order):
    pair = large.oversized
    rows = tight.run(f"--on id --how left --order {order} {pair.left} {pair.right}").lines[1:]
    expected = pair.rows("left")
    if order == "key":
        expected.sort(key=lambda row: f"{pair.left_keys[int(row[1 : row.index(',')])]}~")
    assert_same([row.partition(",")[2] for row in rows], expected)
    assert tight.report()["sort"]["spilled_bytes"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("small_side", ["left", "right"])
def test_the_small_side_is_broadcast_whichever_it_is(tight, large, small_side):
    tables = (
        [large.fitting.left, large.oversized.right]
        if small_side == "left"
        else [large.oversized.left, large.fitting.right]
    )
    tight.run(["--on", "id", "--how", "full", *tables, "-o", "/dev/null"])
    report = tight.report()
    assert report["rows_out"] == len(large.fitting.left_keys) + len(large.oversized.left_keys)
    assert report["joins"][0].items() >= {"plan": "broadcast", "build": small_side, "spilled_bytes": 0}.items()


@pytest.mark.slow
@pytest.mark.parametrize("how", ["semi", "anti"])
def test_a_filter_keeps_no_payload_of_the_right_table(master, large, how):
    args = f"--on x=y --how {how} --select x {large.oversized.left} {large.oversized.right}"
    rows = master.run(f"{TIGHT} {args} --plan repartition --report report.json").lines[1:]
    assert len(rows) == (0 if how == "semi" else len(large.oversized.left_keys))
    assert master.report()["joins"][0]["spilled_bytes"] == 0


@pytest.mark.slow
@pytest.mark.threaded
def test_a_hot_key_is_spread_over_the_workers(master, fleet, tmp_path):
    count = 200_000
    pair = Pair.write(tmp_path, [row if row % 2 else 0 for row in range(count)], range(count), key_bytes=40)
    # One chunk each. Of many, a worker that happens to run more would take more.
    chunk_bytes = pair.left.stat().st_size // 4 + 1
    flags = f"--workers {addresses(fleet.start(4, '--threads 1'))} --plan repartition --chunk-size {chunk_bytes}"
    pair.assert_joined(master.run(f"{pair.args()} {flags} --report report.json"))
    report = master.report()
    assert report["joins"][0]["hot_partitions"] > 0
    assert max(worker["rows_out"] for worker in report["workers"]) <= 1.5 * count / 4


@pytest.mark.slow
@pytest.mark.memory
class TestResidentMemory:
    # GNU time is small when it forks. A child of this process would start with this process's peak.
    MEASURED = "/usr/bin/time --format %M --output peak"

    @pytest.fixture
    def assert_within_bound(self, tight, tight_workers):
        def check(rows):
            assert tight.report()["rows_out"] == rows
            peaks = [int(tight.read("peak")) * 1024, *(worker.peak_resident_bytes for worker in tight_workers)]
            assert max(peaks) < RESIDENT_BOUND_BYTES, [peak // MIB for peak in peaks]

        return check

    def test_long_rows(self, tight, large, assert_within_bound):
        tight.run(f"{large.one_key.args('full')} -o /dev/null", prefix=self.MEASURED)
        assert_within_bound(len(large.one_key.rows("full")))

    def test_short_rows(self, tight, assert_within_bound):
        tight.write({"a": "id\n" + "\n".join(map(str, range(3_000_000)))})
        tight.run("--on id a a --order key -o /dev/null", prefix=self.MEASURED)
        assert_within_bound(3_000_000)

    def test_compression_in_and_out(self, tight, large, assert_within_bound):
        tight.write({"right.zst": zstd(large.oversized.right.read_bytes())})
        tight.write({"left.gz": gzip.compress(large.oversized.left.read_bytes(), compresslevel=1)})
        tight.run("--on id left.gz right.zst -o out.zst", prefix=self.MEASURED)
        assert_within_bound(len(large.oversized.rows()))

    def test_many_compressed_parts(self, tight, tmp_path, assert_within_bound):
        pair = overlapping(tmp_path, 3_000, key_bytes=1_000)
        tight.write(dict.fromkeys((f"t/{n}.gz" for n in range(40)), gzip.compress(pair.left.read_bytes(), 1)))
        tight.run(f"--on id t {pair.right} --threads 16 -o /dev/null", prefix=self.MEASURED)
        assert_within_bound(40 * len(pair.rows()))

    def test_a_sorted_chain(self, tight, large, assert_within_bound):
        pair = large.oversized
        args = f"--on id --how left --how semi --order key {pair.left} {pair.right} {pair.left}"
        tight.run(f"{args} -o /dev/null", prefix=self.MEASURED)
        assert_within_bound(len(pair.rows("left")))

    def test_a_slow_reader(self, tight, assert_within_bound):
        """The pause is longer than the whole 200 MB take to make, and than a worker may be silent."""
        tight.write({"a": "id,x\n" + f"k,{'p' * 100}\n" * 1_000})
        job = tight.start(f"--on id a a -q {SHORT_TIMEOUT}", prefix=self.MEASURED)
        job.process.stdout.peek()
        time.sleep(1.5 * TIMEOUT_SECONDS)
        lines = sum(block.count(b"\n") for block in iter(job.process.stdout.read1, b""))
        job.finish()
        assert lines == 1_000_001
        assert_within_bound(1_000_000)

    def test_a_long_key_through_a_long_chain(self, tight, assert_within_bound):
        tight.write({"a.csv": f"j,k\n{'k' * 1_900_000},1\n", "b.csv": "j,k\n1,1\n"})
        tight.run(f"--on j,k --how left a.csv {'b.csv ' * 50} -o /dev/null", prefix=self.MEASURED)
        assert_within_bound(1)

    def test_a_long_key_of_many_parts(self, tight, assert_within_bound):
        names = ",".join(f"c{n}" for n in range(400))
        tight.write({"a.csv": f"{names}\n{'k' * 1_900_000}{',1' * 399}\n"})
        tight.run(f"--on {names} a.csv a.csv -o /dev/null", prefix=self.MEASURED)
        assert_within_bound(1)

    def test_many_compressed_tables(self, master):
        rows = "".join(f"{n},{n * 7919 % 1000:010}\n" for n in range(100_000))
        master.write({"t.zst": zstd(f"id,x\n{rows}".encode())})
        args = f"--on id {'t.zst ' * 64} --order key -o /dev/null --report report.json"
        master.run(f"{TIGHT} {args}", prefix=self.MEASURED)
        assert master.report()["rows_out"] == 100_000
        assert int(master.read("peak")) * 1024 < RESIDENT_BOUND_BYTES

    def test_many_files(self, tight, large, assert_within_bound):
        (tight.folder / "parts").symlink_to(large.many_files)
        tight.run("--on id parts parts parts -o /dev/null", prefix=self.MEASURED)
        assert_within_bound(2)

    @pytest.mark.parametrize("more", ["parts/ ./parts", "parts --file-column from"])
    def test_too_many_files_are_refused_within_the_bound(self, master, large, more):
        (master.folder / "parts").symlink_to(large.many_files)
        args = f"--on id parts {more} -o /dev/null"
        assert "too many files for this --memory" in master.run(f"{TIGHT} {args}", exit=3, prefix=self.MEASURED).err
        assert int(master.read("peak").split()[-1]) * 1024 < RESIDENT_BOUND_BYTES

    def test_long_rows_in_order_through_many_threads(self, master, fleet):
        flags = "--memory 32M --threads 16"
        workers = fleet.start(16, flags)
        rows = "".join(f"{n * 7919 % 300:03},{'p' * 1_900_000}\n" for n in range(300))
        master.write({"a.csv": f"id,x\n{rows}", "b.csv": "id\n"})
        args = f"{flags} --workers {addresses(workers)} --on id --how left --order key a.csv b.csv -o out"
        master.run(args, prefix=self.MEASURED)
        assert (master.folder / "out").stat().st_size == (master.folder / "a.csv").stat().st_size
        peaks = [int(master.read("peak")) * 1024, *(worker.peak_resident_bytes for worker in workers)]
        assert max(peaks) < RESIDENT_BOUND_BYTES, [peak // MIB for peak in peaks]

    @pytest.mark.parametrize("plan", ["broadcast", "repartition"])
    def test_long_rows_from_many_workers(self, master, fleet, plan):
        """Under repartition they all go to one worker. The master gets them all either way."""
        workers = fleet.start(32, "--memory 32M --threads 1")
        master.write({"a.csv": "id,x\n" + f"1,{'p' * 2_000_000}\n" * 96, "b.csv": "id\n1\n"})
        args = f"{TIGHT} --workers {addresses(workers)} --plan {plan} --on id a.csv b.csv -o out"
        master.run(args, prefix=self.MEASURED)
        assert len(master.read("out")) == len(master.read("a.csv"))
        peaks = [int(master.read("peak")) * 1024, *(worker.peak_resident_bytes for worker in workers)]
        assert max(peaks) < RESIDENT_BOUND_BYTES, [peak // MIB for peak in peaks]


@pytest.mark.threaded
def test_long_rows_take_turns_between_workers(master, fleet, tmp_path):
    pair = overlapping(tmp_path, 40, key_bytes=1_300_000)
    flags = f"--workers {addresses(fleet.start(3, '--threads 2'))} --plan repartition --chunk-size 1"
    rows = master.run(f"--on id --how full {pair.left} {pair.right} {flags}").lines[1:]
    assert_same(sorted(row.partition(",")[2] for row in rows), sorted(pair.rows("full")))
