"""The Nth write, rename, open, thread start or large allocation fails, for every N."""

import gzip
import itertools
import re
import shutil

import pytest
from harness import SANITIZED, addresses, open_files, open_sockets, wait_until
from samples import zstd

CAUSES = {
    "write": "No space left",
    "rename": "Input/output error",
    "open": "Too many open files",
    "thread": "cannot start a thread",
    # libzmq hangs up on a frame that it has no room for.
    "memory": "out of memory|no memory|Cannot allocate memory|no worker is left|needs the library",
}
FAULTS = [(call, lasts) for call in CAUSES for lasts in (False, True) if (call, lasts) != ("rename", True)]
KEYS = range(300)


class SmallJob:
    """It replaces its own input and two more files, and makes new ones beside them."""

    def __init__(self, master, output, padding=0):
        self.master, self.output = master, output
        key = f"{{:~<{padding}}}".format
        self.before = {
            "a.csv": ("id,x\n" + "".join(f"{key(n)},x{n}\n" for n in KEYS) + "too,many,fields\n").encode(),
            "b/0.csv.gz": gzip.compress(("id,y\n" + "".join(f"{key(n // 2 + 200)},y{n}\n" for n in KEYS)).encode(), 1),
            "out.csv": b"old rows\n",
            "report.json": b"old report\n",
        }
        self.expected = {
            "rows": ["x,y", *(f"x{n // 2 + 200},y{n}" for n in range(200))],
            "a.csv": ["id,x", *(f"{key(n)},x{n}" for n in range(200))],
            "right.zst": ["id,y", *(f"{key(n // 2 + 200)},y{n}" for n in range(200, 300))],
        }

    def files(self):
        """With None for a folder."""
        return {
            name: None if (self.master.folder / name).is_dir() else self.master.read(name)
            for name in self.master.listing()
        }

    def run(self, flags, **options):
        """The error, or None if the result is whole."""
        shutil.rmtree(self.master.folder)
        self.master.write(self.before)
        side_files = "--unmatched-left a.csv --unmatched-right right.zst --rejects rejects --report report.json"
        args = f"--on id a.csv b --select x,y -o {self.output} {side_files} {flags}"
        result = self.master.run(args, exit=None, **options)
        if result.exit == 0:
            return self._assert_whole()
        assert result.exit == 3, result.err
        assert self.files() == {**self.before, "b": None}, result.err
        return result.err

    def _assert_whole(self):
        files = self.files()
        if self.output.endswith("/"):
            rows = [row for n, part in enumerate(self.master.parts(self.output)) for row in part[n > 0 :]]
        else:
            rows = files[self.output].decode().split()
        found = {"rows": rows, "a.csv": files["a.csv"].decode().split()}
        found["right.zst"] = zstd(files["right.zst"], "-d").decode().split()
        assert {name: sorted(lines) for name, lines in found.items()} == {
            name: sorted(lines) for name, lines in self.expected.items()
        }
        assert files["rejects"].endswith(b"too,many,fields\n")
        assert self.master.report()["rows_out"] == 200
        others = {name for name in files if not name.startswith("new")}
        assert others == {*self.before, "b", "right.zst", "rejects"}


def sweep(saboteur, call, lasts, run, step=1):
    """Returns how many runs failed."""
    errors = 0
    for nth in itertools.count(1, step):
        saboteur.arm(call, nth, lasts)
        print(f"call {nth} fails")
        error = run()
        if not saboteur.disarm():
            assert error is None
            assert nth > 1
            return errors
        assert error is None or re.search(CAUSES[call], error), error
        errors += error is not None


def output_for(call, lasts):
    return "new/parts/" if lasts or call == "rename" else "out.csv"


@pytest.mark.parametrize(("call", "lasts"), FAULTS)
@pytest.mark.parametrize("where", ["embedded", pytest.param("tcp", marks=pytest.mark.slow)])
def test_a_call_fails_in_the_master(master, saboteur, request, where, call, lasts):
    job = SmallJob(master, output_for(call, lasts))
    workers = addresses(request.getfixturevalue("workers")[:2]) if where == "tcp" else "local"
    errors = sweep(saboteur, call, lasts, lambda: job.run(f"--threads 2 --workers {workers}", env=saboteur.env))
    assert errors or (call, lasts) == ("memory", False)  # one refusal is met by giving spare memory back


@pytest.mark.parametrize(("call", "lasts"), [fault for fault in FAULTS if fault[0] != "rename"])
def test_a_call_fails_in_a_worker_that_serves_on(master, fleet, saboteur, tmp_path_factory, call, lasts):
    flags = f"--threads 2 --data-dir {tmp_path_factory.getbasetemp()}"
    [victim] = fleet.start(1, flags, env=saboteur.env)
    # Alone, it is sure to get each kind of work. It then has neither a receiver nor links to others.
    team = [victim, *fleet.start(call in ("thread", "memory"), flags)]
    plan = "repartition" if len(team) > 1 else "auto"
    job = SmallJob(master, "new/parts/")
    master.run(f"--status --workers {victim.address}")
    wait_until(lambda: len(open_sockets(victim.process.pid)) == 1, "the caller to leave")
    idle_files = len(open_files(victim.process.pid))

    def run():
        error = job.run(f"--workers {addresses(team)} --shared-storage --plan {plan}")
        assert error is None or f"worker {victim.address}: " in error
        return error

    assert sweep(saboteur, call, lasts, run) or (call, lasts) == ("memory", False)
    assert not lasts or re.search(CAUSES[call], victim.log)
    wait_until(lambda: not victim.is_working and len(open_files(victim.process.pid)) == idle_files, "an idle worker")
    assert re.search(r"\b0 jobs", master.run(f"--status --workers {victim.address}").out.decode())


@pytest.mark.slow
@pytest.mark.parametrize("call", ["open", "memory"])
def test_a_call_fails_in_a_worker_that_spills(master, fleet, saboteur, call):
    [victim] = fleet.start(1, "--threads 2 --memory 32M", env=saboteur.env)
    job = SmallJob(master, "out.csv", padding=12_000)
    flags = f"--workers {victim.address} --plan repartition --order key"
    assert sweep(saboteur, call, True, lambda: job.run(flags), step=7 if call == "memory" else 1)
    assert master.report()["joins"][0]["spilled_bytes"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("where", ["master", "worker"])
def test_memory_is_refused_to_a_job_in_other_formats(master, fleet, saboteur, where):
    master.write({"t.csv": "id,n\n" + "".join(f"{n % 50},{n}\n" for n in range(5_000))})
    for name in "t.parquet", "t.jsonl.zst":
        master.run(f"--on n --how semi t.csv t.csv -o {name}")
    workers = addresses(fleet.start(1, "--threads 2", env=saboteur.env)) if where == "worker" else "local"
    args = f"--on id,n>=n --pick first t.parquet t.jsonl.zst --order input --threads 2 --workers {workers}"

    def rows():
        return master.run("--on n --how semi out.parquet t.csv --order input").out

    def run():
        (master.folder / "out.parquet").unlink(missing_ok=True)
        result = master.run(f"{args} -o out.parquet", exit=None, env=saboteur.env if where == "master" else {})
        assert result.exit in (0, 3), result.err
        assert rows() == expected if result.exit == 0 else "out.parquet" not in master.listing()
        return result.err if result.exit else None

    master.run(f"{args} -o out.parquet")
    expected = rows()
    assert expected.count(b"\n") == 5_001
    assert sweep(saboteur, "memory", True, run)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer maps terabytes")
@pytest.mark.slow
def test_a_job_that_meets_a_real_limit_leaves_another_running(master, fleet, large):
    [worker] = fleet.start(1, "--threads 2 --memory 4G")
    master.flags += ["--workers", worker.address]
    master.write({"b.csv": "id\n1\n"})
    bystander = master.start("--on id - b.csv")
    bystander.feed("id\n" + "1\n" * 500_000)
    wait_until(lambda: worker.is_working, "the first job to start")
    worker.limit_address_space(100 << 20)
    assert "out of memory" in master.run(f"{large.oversized.args()} --plan broadcast", exit=3).err
    assert bystander.finish(stdin="1\n").out == b"id\n" + b"1\n" * 500_001
    assert master.run("--on id b.csv b.csv").out == b"id\n1\n"


def test_an_old_file_that_cannot_be_put_back_is_named(master, saboteur):
    master.write({"a.csv": "id\n1\n2\n", "b.csv": "id\n1\n", "out.csv": "old\n"})
    saboteur.arm("rename", 5, lasts=True)  # each new file is linked; then the old a.csv is, and is replaced
    error = master.run("--on id a.csv b.csv --unmatched-left a.csv -o out.csv", exit=3, env=saboteur.env).err
    kept = re.search(r"the old a.csv could not be put back .* is now (\S+)", error)[1]
    assert (master.read(kept), master.read("out.csv")) == (b"id\n1\n2\n", b"old\n")
