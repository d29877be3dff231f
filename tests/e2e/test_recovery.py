"""What a second epoch leaves out, and what the filter of build keys keeps off the links."""

import pytest
from harness import NO_TIMEOUT, addresses
from relay import Relay
from samples import KINDS, Pair, assert_same, overlapping
from tripwire import InPhase, Tripwire

SCAN, FINISH, SORT = 3, 4, 6
TO_THE_END = 10**6


def totals(master, name):
    report = master.report(name)
    joins = [(join["rows_out"], join["unmatched_left"], join["unmatched_right"]) for join in report["joins"]]
    return report["rows_out"], report["tables"], joins, sum(worker["rows_mapped"] for worker in report["workers"])


@pytest.fixture
def run_on_three(master, fleet):
    """Gives the result, and the bytes that the workers sent each other. The first is killed at `moment`, if any."""

    def run(args, moment=None):
        first, *others = fleet.start(3, "--insecure --threads 2")
        wires = [Tripwire(first.port, moment, first.kill), *(Relay(worker.port) for worker in others)]
        for wire in wires:
            master.enter_context(wire)
        result = master.run(f"{args} --insecure {NO_TIMEOUT} --workers {addresses(wires)} --report report.json")
        report = master.report()
        assert report["epochs"] == (2 if moment else 1)
        master.run(f"{args} --report alone.json")
        assert totals(master, "report.json") == totals(master, "alone.json")
        streams = [stream for wire in wires[1:] for stream in wire.streams]
        # The keys are padded with this, and the master sends them only as text, in which a comma follows.
        return result, sum(stream.count(b"~\xc4") for stream in streams)

    return run


@pytest.mark.parametrize("how", ["inner", "full"])
def test_committed_partitions_are_not_shuffled_again(run_on_three, tmp_path, how):
    pair = overlapping(tmp_path, 20_000, key_bytes=12)
    args = f"{pair.args(how)} --plan repartition --chunk-size 8K"
    _, clean = run_on_three(args)
    result, with_loss = run_on_three(args, InPhase(FINISH, TO_THE_END, is_last=True))
    pair.assert_joined(result, how)
    assert clean > 10_000
    assert with_loss < 1.2 * clean


def test_committed_ranges_are_not_spread_again(run_on_three, tmp_path):
    pair = overlapping(tmp_path, 20_000, key_bytes=12)
    result, _ = run_on_three(f"{pair.args()} --order input --chunk-size 8K", InPhase(SORT, 12, is_last=True))
    assert_same(result.lines[1:], pair.rows())


@pytest.mark.parametrize("how", ["inner", "full"])
@pytest.mark.parametrize("phase", [SCAN, FINISH])
def test_a_broadcast_reads_again_only_the_lost_workers_chunks(run_on_three, master, tmp_path, how, phase):
    """Each right key is matched by one chunk at most, so a mark that was lost would show."""
    pair = Pair.write(tmp_path, range(60_000), range(30_000, 90_000, 10), key_bytes=30)
    args = f"{pair.args(how)} --plan broadcast --chunk-size 16K"
    result, _ = run_on_three(args, InPhase(phase, TO_THE_END, is_last=True))
    pair.assert_joined(result, how)
    report = master.report()
    assert report["joins"][0]["unmatched_right"] == 3_000
    read_again = report["master"]["bytes_sent"] / (pair.left.stat().st_size + pair.right.stat().st_size) - 1
    assert read_again < 0.9


def rarely_matching(folder):
    return Pair.write(folder, (row * 7919 % 40_000 for row in range(40_000)), range(38_000, 48_000), key_bytes=12)


@pytest.mark.parametrize("how", KINDS)
def test_probe_rows_that_cannot_match_are_not_shuffled(run_on_three, master, tmp_path, how):
    pair = rarely_matching(tmp_path)
    result, shuffled = run_on_three(f"{pair.args(how)} --plan repartition --unmatched-left left --chunk-size 32K")
    pair.assert_joined(result, how)
    assert master.report()["joins"][0]["filter_bytes"] > 0
    assert shuffled < 8_000  # of 50,000 rows, four in nine would pass these two relays


def test_the_filter_is_the_same_after_a_loss(run_on_three, master, tmp_path):
    pair = rarely_matching(tmp_path)
    result, _ = run_on_three(f"{pair.args('full')} --plan repartition --chunk-size 32K", InPhase(FINISH, 12, 1, True))
    pair.assert_joined(result, "full")
    assert master.report()["joins"][0]["filter_bytes"] > 0


def test_there_is_no_filter_where_most_rows_match(run_on_three, master, tmp_path):
    run_on_three(f"{overlapping(tmp_path, 20_000).args()} --plan repartition")
    assert master.report()["joins"][0]["filter_bytes"] == 0
