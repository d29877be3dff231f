"""What `cmake --install` puts in place, read by the programs that it is for."""

import contextlib
import os
import pty
import re
import select
import subprocess
import time

import pytest
from deployment import need, run
from harness import BUILD, PATIENCE_SECONDS

pytestmark = pytest.mark.system
each_program = pytest.mark.parametrize("program", ["mtjoin", "mtjoin-master", "mtjoin-worker"])
each_shell = pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def help_lines(prefix, program):
    """Each option's line of --help-all, with single spaces."""
    text = run(prefix / "bin" / program, "--help-all").stdout
    lines = [" ".join(line.split()) for line in re.findall(r"^ +(?:-\w, )?--.*", text, re.M)]
    assert len(lines) >= 10
    return lines


def read_until_all(terminal, expected):
    seen, deadline = "", time.monotonic() + PATIENCE_SECONDS
    while missing := [word for word in expected if not re.search(rf"{re.escape(word)}(?![\w-])", seen)]:
        assert select.select([terminal], [], [], max(0, deadline - time.monotonic()))[0], f"no {missing} in {seen!r}"
        seen += os.read(terminal, 1 << 16).decode(errors="replace")
    return seen


@contextlib.contextmanager
def interactive(command, setup, **options):
    """The terminal of a shell that has run `setup` and shows its prompt."""
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(["setsid", "--ctty", *command], stdin=theirs, stdout=theirs, stderr=theirs, **options)
    try:
        os.write(ours, f"stty rows 500 cols 200; {setup}; PS1=ready$((6 * 7))\n".encode())
        read_until_all(ours, ["ready42"])
        yield ours
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


def assert_offers(shell, prefix, folder, line, expected):
    """Each shell must find the completions by itself, from the prefix alone. Returns what it showed."""
    need(shell)
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(prefix), "XDG_DATA_DIRS": f"{prefix}/share"}
    options = {"cwd": folder, "env": env | {"TERM": "xterm", "LANG": "C.UTF-8"}}
    if shell == "fish":
        done = run("fish", "--command", f"complete --do-complete '{line}'", **options)
        assert not done.stderr
        assert set(expected) <= {offer.split("\t")[0].rpartition("=")[2] for offer in done.stdout.splitlines()}
        return done.stdout
    functions = prefix / "share/zsh/site-functions"
    command, setup, list_key = {
        "bash": ("bash --norc", "source /usr/share/bash-completion/bash_completion", "\x1b="),
        "zsh": ("zsh -f", f"fpath+={functions}; autoload compinit; compinit -uD; bindkey -e", "\4"),
    }[shell]
    with interactive(command.split(), setup, **options) as terminal:
        os.write(terminal, f"{line}{list_key}".encode())
        return read_until_all(terminal, expected)


@each_shell
@each_program
def test_a_shell_offers_every_option(prefix, tmp_path, shell, program):
    names = [re.search(r"--[\w-]+", line)[0] for line in help_lines(prefix, program)]
    assert_offers(shell, prefix, tmp_path, f"{program} --", names)


@each_shell
def test_a_shell_offers_choices_files_and_folders(prefix, tmp_path, shell):
    (tmp_path / "orders.csv").touch()
    (tmp_path / "spill").mkdir()
    for line, expected in {
        "mtjoin-master --how ": ["inner", "anti", "cross"],
        "mtjoin-master --plan=": ["auto", "broadcast"],
        "mtjoin-master --validate ": ["1:1", "m:1"],
        "mtjoin-master --on id ": ["orders.csv"],
        "mtjoin-master -o ": ["orders.csv"],
        "mtjoin-worker --temp-dir ": ["spill/"],
    }.items():
        shown = assert_offers(shell, prefix, tmp_path, line, expected)
        assert ("orders.csv" in shown) == ("orders.csv" in expected)


@each_program
def test_the_man_page_explains_every_option_as_help_does(prefix, program):
    need("man")
    done = run("man", "--warnings", "--manpath", prefix / "share/man", program, env={**os.environ, "MANWIDTH": "200"})
    assert not done.stderr
    page = " ".join(done.stdout.split())
    assert [line for line in help_lines(prefix, program) if line not in page] == []


@pytest.fixture
def unit(prefix, tmp_path):
    """The installed unit, with the path of the worker, which is not where systemd would search."""
    need("systemd-analyze")
    text = (prefix / "lib/systemd/system/mtjoin-worker.service").read_text()
    copy = tmp_path / "mtjoin-worker.service"
    copy.write_text(text.replace("ExecStart=", f"ExecStart={prefix}/bin/"))
    return copy


def test_systemd_accepts_the_unit(prefix, unit):
    need("man")
    done = run("systemd-analyze", "verify", unit, env={**os.environ, "MANPATH": f"{prefix}/share/man"})
    assert unit.name not in done.stdout + done.stderr  # an unknown setting is only a warning


def test_systemd_rates_the_unit_as_hardened(unit):
    done = run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
    assert re.search(r"exposure level for mtjoin-worker.service: [01]\.\d", done.stdout)
