"""Fixtures for tests of the whole programs, which are taken from $MTJOIN_BUILD (default: build/)."""

import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))  # for hosts.py
pytest.register_assert_rewrite("harness", "cases", "samples")

from harness import MODES, SANITIZED, Fleet, Master, addresses, private_environment  # noqa: E402
from saboteur import Saboteur, build  # noqa: E402
from samples import LargeTables  # noqa: E402


def pytest_runtest_setup(item):
    if SANITIZED and item.get_closest_marker("memory"):
        pytest.skip("a sanitizer's own memory is resident too")


def pytest_terminal_summary(terminalreporter):
    """tests/run names these at its end, where they cannot scroll by."""
    with open(os.environ.get("MTJOIN_SKIPS", os.devnull), "a") as skips:
        for report in terminalreporter.stats.get("skipped", []):
            test = report.nodeid.rpartition("/")[2].partition("[")[0]
            print(f"{test} ({report.longrepr[2].removeprefix('Skipped: ')})", file=skips)


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """Holds the secret that masters and workers share, unless a test says otherwise."""
    return private_environment(tmp_path_factory.mktemp("config"))


@pytest.fixture(scope="session")
def shared_workers(environment):
    """Three workers that serve job after job. A test that harms a worker starts its own from `fleet`."""
    with Fleet(environment) as fleet:
        yield fleet.start(3, "--threads 2")


@pytest.fixture
def workers(shared_workers):
    yield shared_workers
    for worker in shared_workers:
        worker.assert_alive()


@pytest.fixture
def fleet(environment):
    with Fleet(environment) as fleet:
        yield fleet


@pytest.fixture
def master(environment, tmp_path):
    """A master with no options, in an empty folder."""
    with Master(tmp_path, environment) as master:
        yield master


@pytest.fixture(scope="session")
def saboteur_library(tmp_path_factory):
    return build(tmp_path_factory.mktemp("saboteur"))


@pytest.fixture
def saboteur(saboteur_library, tmp_path_factory):
    return Saboteur(saboteur_library, tmp_path_factory.mktemp("saboteur") / "plan")


def in_mode(request, master):
    flags = MODES[request.param]
    if "{workers}" in flags:
        flags = flags.format(workers=addresses(request.getfixturevalue("workers")))
    master.flags += flags.split()
    return master


@pytest.fixture(params=MODES)
def every_mode(request, master):
    """The master in each of the four modes."""
    return in_mode(request, master)


@pytest.fixture(params=["embedded", "cluster"])
def near_and_far(request, master):
    """The master embedded and over TCP, for inputs too large for chunks of a few bytes."""
    return in_mode(request, master)


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    tables = LargeTables(tmp_path_factory.mktemp("large"))
    yield tables
    tables.remove()
