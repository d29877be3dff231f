"""The command line."""

import re
import subprocess

import pytest
from harness import BUILD, PATIENCE_SECONDS

FILES = {"a.csv": "customer,x\n1,p\n", "b.csv": "customer,y\n1,q\n"}
PROGRAMS = ["mtjoin", "mtjoin-master", "mtjoin-worker"]


def run(program, environment, *args):
    command = [BUILD / program, *args]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False
    )


@pytest.mark.parametrize("program", PROGRAMS)
def test_help(program, environment):
    done = run(program, environment, "--help-all")
    assert (done.returncode, done.stderr) == (0, "")
    for option in "--threads", "--memory", "--temp-dir", "--secret-file":
        assert option in done.stdout


def test_the_short_help_is_a_part_of_the_whole(environment):
    short, whole = (run("mtjoin", environment, option).stdout.splitlines() for option in ("--help", "--help-all"))
    assert set(short) - set(whole) == {"Common options:"}
    assert sum(" --" in line[:8] for line in short) == 15
    assert len(short) <= 48


@pytest.mark.parametrize("program", PROGRAMS)
def test_version(program, environment):
    done = run(program, environment, "--version")
    assert done.returncode == 0
    assert re.search(rf"^{program} \d+\.\d+", done.stdout)


@pytest.mark.parametrize(
    "args",
    [
        "--how sideways", "--order random", "--plan best", "--validate 2:1", "--out-quote maybe",
        "--threads 0", "--threads -1", "--threads 2x", "--memory 31M", "--memory lots",
        "--memory 99999999999999999999G", "--escape //",
        "--chunk-size 0", "--skip-rows -1", "--for 0", "--for 3 --pad", "--delimiter ab", "--out-delimiter ''",
        "--worker-timeout soon", "--min-workers 0", "--select ''", "--fill", "--fast",
    ],
)  # fmt: skip
def test_a_bad_option_is_named(master, args):
    master.write(FILES)
    result = master.run(f"--on customer a.csv b.csv {args}", exit=2)
    assert args.split()[0] in result.err
    assert result.out == b""


@pytest.mark.parametrize(
    "args",
    [
        "",
        "--on customer a.csv",
        "--on customer - -",
        "--on '' a.csv b.csv",
        "--on customer, a.csv b.csv",
        "--on customer a.csv b.csv --encoding KLINGON",
        "--on customer a.csv b.csv --workers 127.0.0.1:70000",
    ],
)
def test_a_command_that_makes_no_sense(master, args):
    master.write(FILES)
    assert master.run(args, exit=2).err


@pytest.mark.parametrize(
    ("args", "meant"),
    [
        ("--on customer --ignorecase", "--ignore-case"),
        ("--on customer --selcet x", "--select"),
        ("--on customer --left", "--how left"),
        ("--on cutsomer", "customer"),
    ],
)
def test_a_typo_gets_the_nearest_name(master, args, meant):
    master.write(FILES)
    assert re.search(f"mean.*{meant}", master.run(f"a.csv b.csv {args}", exit=2).err)


@pytest.mark.parametrize("args", ["--pad --for 2", "--for 2 --numeric", "--pad --for 2 --for 1 --null NA"])
def test_a_for_that_applies_to_nothing(master, args):
    master.write(FILES)
    assert "no input option follows --for 2" in master.run(f"--on customer a.csv b.csv {args}", exit=2).err


@pytest.mark.parametrize(
    "args",
    [
        "--on customer --rejects a.csv",
        "--on customer --report ./b.csv",
        "--on customer --unmatched-left b.csv",
        "--on customer --unmatched-right a.csv",
        "--unmatched-left a.csv",
    ],
)
def test_a_side_file_does_not_replace_an_input(master, args):
    master.write(FILES)
    assert "would replace the input" in master.run(f"a.csv b.csv {args}", exit=2).err
    assert {name: master.read(name).decode() for name in FILES} == FILES


@pytest.mark.parametrize("option", ["--unmatched-left", "--unmatched-right", "--rejects", "--report"])
@pytest.mark.parametrize("tables", ["--on customer t b.csv", "--on customer b.csv 't/**/*.csv'", "t"])
@pytest.mark.parametrize("path", ["t/d/a.csv", "link", "new/../t/d/a.csv"])
def test_a_side_file_does_not_replace_a_file_of_a_folder_or_glob(master, option, tables, path):
    master.write({**FILES, "t/d/a.csv": FILES["a.csv"]})
    (master.folder / "link").symlink_to("t/d/a.csv")
    assert f"{option} would replace the input t/d/a.csv" in master.run(f"{tables} {option} {path}", exit=2).err
    assert master.read("t/d/a.csv").decode() == FILES["a.csv"]


def test_a_side_file_does_not_replace_standard_input(master):
    master.write(FILES)
    with (master.folder / "a.csv").open() as table:
        result = master.start("--on customer - b.csv --rejects a.csv", stdin=table).finish(exit=2)
    assert "would replace the input" in result.err
    assert master.read("a.csv").decode() == FILES["a.csv"]


def test_a_side_file_may_replace_a_file_that_its_folder_passes_over(master):
    master.write({**FILES, "t/a.csv": FILES["a.csv"], "t/_report": "old"})
    master.run("--on customer t b.csv --report t/_report")
    assert master.report("t/_report")["rows_out"] == 1


def test_a_table_may_be_replaced_by_its_own_unmatched_rows(master):
    master.write({**FILES, "a.csv": "customer,x\n1,p\n2,s\n"})
    master.run("--on customer a.csv b.csv --unmatched-left a.csv")
    assert master.read("a.csv") == b"customer,x\n2,s\n"


@pytest.mark.parametrize("args", ["-o out.xlsx", "-o out.ORC", "--unmatched-left out.csv.bz2"])
def test_text_is_not_written_under_the_name_of_another_format(master, args):
    master.write(FILES)
    assert "mtjoin writes" in master.run(f"--on customer a.csv b.csv {args}", exit=2).err
    assert not list(master.folder.glob("out.*"))


def test_values_may_be_attached_to_their_options(master):
    master.write(FILES)
    master.run("--on=customer -d, -oout a.csv b.csv")
    assert master.read("out") == b"customer,x,y\n1,p,q\n"


@pytest.mark.parametrize("args", ["--fast", "--memory 1M", "--threads 0", "--listen 127.0.0.1:70000", "a.csv"])
def test_a_worker_refuses_a_bad_option(environment, args):
    done = run("mtjoin-worker", environment, "--listen", "127.0.0.1:0", *args.split())
    assert done.returncode == 2
    assert done.stderr


@pytest.mark.parametrize("name", ["nope", "file"])
def test_a_worker_refuses_a_temp_dir_that_it_cannot_use(environment, tmp_path, name):
    (tmp_path / "file").touch()
    done = run("mtjoin-worker", environment, "--listen", "127.0.0.1:0", "--temp-dir", tmp_path / name)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"--temp-dir {tmp_path / name}: " in done.stderr


def test_a_worker_that_never_spills_needs_no_default_folder(master, fleet):
    master.write(FILES)
    [worker] = fleet.start(1, env={"TMPDIR": str(master.folder / "nope")})
    assert master.run(f"--on customer a.csv b.csv --workers {worker.address}").lines == ["customer,x,y", "1,p,q"]
