"""The shared secret: making it, finding it, and what it keeps out."""

import stat
import subprocess

import pytest
from harness import BUILD, PATIENCE_SECONDS, addresses
from relay import Relay
from samples import ONE_ROW_EACH

JOIN = "--on id a.csv b.csv"
JOINED = ["id,x,y", "1,p,q"]


@pytest.fixture(autouse=True)
def _tables(master):
    master.write(ONE_ROW_EACH)


@pytest.fixture
def elsewhere(tmp_path):
    """The environment of a machine that has no secret yet."""
    return {"XDG_CONFIG_HOME": str(tmp_path / "config")}


def new_secret(env, *args):
    command = [BUILD / "mtjoin-worker", "--new-secret", *args]
    return subprocess.run(command, env=env, capture_output=True, timeout=PATIENCE_SECONDS, check=False)


def test_workers_that_start_together_make_one_private_secret(master, fleet, elsewhere, tmp_path):
    workers = fleet.start(6, "--threads 1", env=elsewhere)
    assert master.listing("config") == ["mtjoin", "mtjoin/secret"]
    assert stat.S_IMODE((tmp_path / "config/mtjoin/secret").stat().st_mode) == 0o600
    assert ["copy" in worker.log.lower() for worker in workers].count(True) == 1
    assert (
        master.run(f"--on id a.csv b.csv --workers {addresses(workers)} --min-workers 6", env=elsewhere).lines == JOINED
    )


def test_a_new_secret_is_random_and_never_replaces_one(master, environment, elsewhere, tmp_path):
    assert new_secret(environment | elsewhere).returncode == 0
    assert new_secret(environment, "--secret-file", tmp_path / "other").returncode == 0
    first = master.read("config/mtjoin/secret")
    assert first != master.read("other")
    new_secret(environment | elsewhere)
    assert master.read("config/mtjoin/secret") == first


def test_without_xdg_the_secret_is_under_home(master, environment, tmp_path):
    env = {name: value for name, value in environment.items() if name != "XDG_CONFIG_HOME"}
    assert new_secret(env | {"HOME": str(tmp_path)}).returncode == 0
    assert master.listing(".config") == ["mtjoin", "mtjoin/secret"]


def test_the_option_comes_before_the_variable_and_that_before_the_folder(master, fleet, environment, tmp_path):
    for name in "right", "wrong":
        new_secret(environment, "--secret-file", tmp_path / name)
    join = f"--on id a.csv b.csv --workers {addresses(fleet.start(1, ['--secret-file', tmp_path / 'right']))}"
    assert master.run(join, env={"MTJOIN_SECRET_FILE": "right"}).lines == JOINED
    assert master.run(f"{join} --secret-file right", env={"MTJOIN_SECRET_FILE": "wrong"}).lines == JOINED


@pytest.mark.threaded
def test_a_wrong_secret(master, workers, environment, tmp_path):
    new_secret(environment, "--secret-file", tmp_path / "other")
    result = master.run(f"{JOIN} --workers {addresses(workers)} --secret-file other", exit=3)
    assert "secret" in result.err
    assert result.out == b""


def test_a_master_without_a_secret_makes_none(master, workers, elsewhere):
    assert "mtjoin/secret" in master.run(f"{JOIN} --workers {addresses(workers)}", exit=3, env=elsewhere).err
    assert master.listing() == sorted(ONE_ROW_EACH)


def test_an_empty_secret(master, workers):
    master.write({"empty": ""})
    assert "secret" in master.run(f"{JOIN} --workers {addresses(workers)} --secret-file empty", exit=3).err


def test_the_embedded_worker_needs_no_secret(master, elsewhere):
    assert master.run("--on id a.csv b.csv", env=elsewhere).lines == JOINED
    assert master.listing() == sorted(ONE_ROW_EACH)


def test_insecure_on_both_sides_needs_no_secret_and_stays_on_loopback(master, fleet, elsewhere):
    workers = fleet.start(2, "--insecure", env=elsewhere, listen="0")
    assert workers[0].address.startswith("127.0.0.1:")
    assert master.run(f"--on id a.csv b.csv --workers {addresses(workers)} --insecure", env=elsewhere).lines == JOINED
    assert master.listing() == sorted(ONE_ROW_EACH)


@pytest.mark.usefixtures("workers")  # they make the master's secret
@pytest.mark.parametrize(("ours", "theirs"), [("--insecure", ""), ("", "--insecure")], ids=["master", "worker"])
def test_insecure_on_one_side(master, fleet, ours, theirs):
    result = master.run(f"{JOIN} --workers {addresses(fleet.start(1, theirs))} {ours}", exit=3)
    assert "--insecure" in result.err
    assert result.out == b""


@pytest.mark.parametrize("flag", ["", "--insecure"], ids=["encrypted", "insecure, to show that the relay sees"])
def test_no_data_crosses_an_encrypted_link_in_clear(master, fleet, elsewhere, flag):
    one, other = fleet.start(2, flag, env=elsewhere)
    master.write({"a": "id,x\n" + "".join(f"{n},confidential\n" for n in range(2_000))})
    with Relay(one.port) as first, Relay(other.port) as second:
        args = (
            f"--on id a a --workers {first.address},{second.address} --min-workers 2 --plan repartition --chunk-size 1K"
        )
        assert len(master.run(f"{args} {flag}", env=elsewhere).lines) == 2_001
    for relay in first, second:
        assert relay.saw(b"confidential") == bool(flag)
        assert flag or not relay.saw(master.read("config/mtjoin/secret").strip())
