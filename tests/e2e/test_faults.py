"""Workers that are killed, frozen or restarted in mid-job. MTJOIN_FAULT_SEEDS=0:200 runs those seeds."""

import functools
import os
import random
import shutil
import signal
import time

import pytest
from harness import (
    NO_TIMEOUT,
    SANITIZED,
    SHORT_TIMEOUT,
    addresses,
    assert_no_sanitizer_report,
    closed_port,
    freeze,
    wait_until,
)
from samples import assert_same, overlapping
from scenario import Scenario
from tripwire import START, AfterFrames, BeforeFirst, InPhase, Tripwire

FIRST_SEED, LAST_SEED = map(int, os.environ.get("MTJOIN_FAULT_SEEDS", "0:6" if SANITIZED else "0:20").split(":"))
SHAPE_COUNTS = {"spilling": "spilled_bytes", "hot": "hot_partitions"}  # where the report shows that they came about


def test_no_worker_is_called_before_it_has_started_the_epoch(master, fleet):
    """It would drop what it heard, see a gap, and have the caller left out."""
    early, late = fleet.start(2, "--insecure")
    called_early = []
    wire = Tripwire(late.port, BeforeFirst(START), lambda: called_early.append(wire.called_by_peer.wait(0.5)))
    master.enter_context(wire)
    master.write({"a.csv": "id\n" + "".join(f"{n}\n" for n in range(2000))})
    cluster = f"--workers {addresses([early, wire])} --insecure {NO_TIMEOUT}"
    result = master.run(f"--on id a.csv a.csv --plan repartition --chunk-size 1000 {cluster}")
    assert called_early == [False]
    assert wire.called_by_peer.is_set()
    assert (len(result.lines), result.err) == (2001, "")


def random_moment(dice, phases, is_plain, epoch):
    """The moment, and its name."""
    if not is_plain:
        return AfterFrames(dice.randrange(2 * len(phases))), "encrypted"
    phase = dice.choice([*range(len(phases)), phases.index("scan"), len(phases) - 1])
    return InPhase(phase, int(2 ** dice.uniform(0, 6)) - 1, epoch, phase == len(phases) - 1), phases[phase]


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.threaded] * (seed < 3)) for seed in range(FIRST_SEED, LAST_SEED)]
)
def test_a_fault_changes_nothing(master, fleet, tmp_path, record_property, seed):
    dice = random.Random(seed)
    scenario = Scenario(dice, master)
    scenario.start("clean").finish()

    is_plain = dice.random() < 0.8
    security = "--insecure" * is_plain
    flags = f"{security} --threads 2 --memory 32M --data-dir {tmp_path}"
    size = dice.randint(2, 3 if scenario.shape == "spilling" else 5)
    # The ports stay ours while their workers are dead.
    workers = [fleet.start(1, flags, listen=fleet.enter_context(closed_port()))[0] for _ in range(size)]
    victims = dice.sample(workers, min(dice.choice([1, 1, 2]), len(workers) - 1))
    faults = {victim: dice.choice(["kill", "freeze", "restart"]) for victim in victims}

    def harm(victim, delay):
        time.sleep(delay)
        if faults[victim] == "freeze":
            freeze(victim.process)
        else:
            victim.kill()
        if faults[victim] == "restart":
            fleet.start(1, flags, listen=victim.address)

    wires = {}
    for count, victim in enumerate(victims, 1):
        moment, name = random_moment(dice, scenario.phases, is_plain, dice.randint(1, count))
        strike = functools.partial(harm, victim, dice.uniform(0, 0.003))
        wires[victim] = master.enter_context(Tripwire(victim.port, moment, strike))
        record_property("fault", f"{faults[victim]} in {name}")
    timeout = SHORT_TIMEOUT if "freeze" in faults.values() else NO_TIMEOUT
    cluster = f"--workers {addresses(wires.get(worker, worker) for worker in workers)} {timeout}"
    print(scenario, scenario.chunk_size, cluster)
    job = scenario.start("faulty", f"{cluster} {security} {scenario.chunk_size} {'--shared-storage' * scenario.shared}")

    def is_named(victim):
        return f"warning: worker {wires[victim].address} " in master.read("faulty/errors").decode()

    def wake_those_given_up():
        for victim in filter(is_named, victims):
            victim.process.send_signal(signal.SIGCONT)
        return job.process.poll() is not None

    wait_until(wake_those_given_up, "the job to end")
    errors = master.read("faulty/errors").decode()
    assert_no_sanitizer_report(errors)
    assert job.finish(exit=None).exit == 0, errors
    for wire in wires.values():
        wait_until(wire.struck.is_set, "the fault to be complete")
    report = master.report("faulty/report.json")
    assert report["epochs"] > 1
    assert [worker["lost"] for worker in report["workers"]] == [worker in victims for worker in workers], errors
    assert all(map(is_named, victims)), errors
    assert scenario.totals("faulty") == scenario.totals("clean")
    found = scenario.lines("faulty")
    for name, expected in scenario.lines("clean").items():
        assert_same(found[name], expected)
    if scenario.shape in SHAPE_COUNTS:
        assert report["joins"][0][SHAPE_COUNTS[scenario.shape]] > 0
    shutil.rmtree(tmp_path)


def test_the_usual_seeds_have_spills_and_hot_keys(master):
    assert {Scenario(random.Random(seed), master).shape for seed in (0, 5)} == set(SHAPE_COUNTS)


@pytest.fixture
def doomed(master, fleet, tmp_path):
    """Starts a job on plain links, and calls `strike` with the first worker in the middle of the scan."""

    def start(args, strike, count=3, **options):
        first, *others = fleet.start(count, f"--insecure --threads 2 --data-dir {tmp_path}")
        wire = master.enter_context(Tripwire(first.port, InPhase(3, tasks=4), lambda: strike(first)))
        return master.start(f"{args} --insecure --chunk-size 2K --workers {addresses([wire, *others])}", **options)

    return start


@pytest.mark.parametrize("storage", ["", "--shared-storage"])
def test_a_file_that_changes_between_epochs(master, doomed, tmp_path, storage):
    pair = overlapping(tmp_path, 20_000)
    small = tmp_path / "small.csv"  # the build side, which has been read to its end by then
    small.write_text("id,y\n1,old\n")

    def strike(worker):
        small.write_text("id,y\n1,new\n")
        os.utime(small, (1, 1))
        worker.kill()

    result = doomed(f"--on id {pair.left} {small} -o out/ {storage}", strike).finish(exit=1)
    assert "small.csv" in result.err
    assert "changed" in result.err
    assert master.listing() == ["left.csv", "right.csv", "small.csv"]


@pytest.mark.parametrize("storage", ["", "--shared-storage"])
def test_too_few_are_left_and_so_is_no_folder(master, doomed, tmp_path, storage):
    args = f"{overlapping(tmp_path, 20_000).args()} --plan broadcast -o new/out/ --min-workers 3 {storage}"
    assert "--min-workers" in doomed(args, lambda worker: worker.kill()).finish(exit=3).err
    assert master.listing() == ["left.csv", "right.csv"]


def test_a_cancelled_job_on_shared_storage_leaves_no_folder(master, doomed, tmp_path):
    args = f"{overlapping(tmp_path, 20_000).args()} --plan broadcast -o out/ --shared-storage"
    jobs = []

    def cancel(_worker):
        [job] = wait_until(lambda: jobs, "the job")
        job.process.terminate()
        job.process.wait()  # or the job might finish first

    jobs.append(doomed(args, cancel))
    jobs[0].finish(exit=-signal.SIGTERM)
    assert master.listing() == ["left.csv", "right.csv"]


def test_a_worker_that_is_stopped_politely_is_lost_like_any_other(master, doomed, tmp_path):
    def strike(worker):
        worker.process.terminate()
        worker.process.wait()
        worker.kill()

    pair = overlapping(tmp_path, 20_000)
    result = doomed(f"{pair.args('full')} {NO_TIMEOUT}", strike).finish()
    pair.assert_joined(result, "full")
    assert "goes on without it" in result.err
