"""The progress line and the summary, on a pseudo-terminal."""

import contextlib
import fcntl
import os
import re
import struct
import termios
import threading
import unicodedata

import pytest
from harness import PATIENCE_SECONDS, addresses, wait_until

CONTROL = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
COLOUR = re.compile(r"\x1b\[[\d;]*m")
RATE = re.compile(r"B/s")
LONG_NAME = "customers-" * 12 + "顧客.csv"
FILES = {"a.csv": "id,x\n" + "1,p\n" * 47 + "lonely,s\n", "b.csv": "id,y\n1,q\n"}
PAST_THE_SAMPLE = "id,x\n" + f"1,{'p' * 100}\n" * 50_000  # enough of a pipe for the job to start


class Terminal:
    def __init__(self, columns):
        self._ours, self.theirs = os.openpty()
        fcntl.ioctl(self.theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self._received = bytearray()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):  # EIO, once the other side is closed
            while data := os.read(self._ours, 1 << 16):
                self._received += data

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.theirs)
        self._reader.join(PATIENCE_SECONDS)
        os.close(self._ours)

    @property
    def text(self):
        return bytes(self._received).decode(errors="replace")

    @property
    def widest(self):
        """The most cells that any line took, redrawn ones included."""
        lines = re.split(r"[\r\n]", CONTROL.sub("", self.text))
        return max(sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in line) for line in lines)

    @property
    def screen(self):
        """The lines that stay, after carriage returns and erasures."""
        lines = []
        for source in self.text.split("\n"):
            line, cursor = "", 0
            for piece in re.split(f"(\r|{CONTROL.pattern})", source):
                if piece == "\r":
                    cursor = 0
                elif piece in ("\x1b[K", "\x1b[0K"):
                    line = line[:cursor]
                elif piece == "\x1b[2K":
                    line = " " * cursor
                elif not CONTROL.fullmatch(piece):
                    line = line[:cursor] + piece + line[cursor + len(piece) :]
                    cursor += len(piece)
            lines.append(line.rstrip())
        return lines


@pytest.fixture(autouse=True)
def _colour_terminal(master):
    kept = {name: value for name, value in master.env.items() if name not in ("NO_COLOR", "COLUMNS")}
    master.env = {**kept, "TERM": "xterm", "LC_ALL": "C.UTF-8"}


@pytest.mark.threaded
@pytest.mark.parametrize("columns", [60, 120])
def test_progress_fits_and_gives_way_to_the_summary(near_and_far, columns):
    near_and_far.write({LONG_NAME: "id,y\n1,q\n" + "x" * 200 + ",r\n"})
    with Terminal(columns) as terminal:
        job = near_and_far.start(f"--on id - {LONG_NAME} --chunk-size 64K -o /dev/null", stderr=terminal.theirs)
        job.feed(PAST_THE_SAMPLE)
        wait_until(lambda: RATE.search(terminal.screen[-1]), "the progress line")
        progress = terminal.screen[-1]
        job.finish(stdin="lonely,s\n")
    assert terminal.widest <= columns, terminal.text
    assert progress not in terminal.screen
    assert len(terminal.screen) < 24
    assert re.search(r"50,?001", terminal.text)
    assert "lonely" in "".join(terminal.screen)


def test_the_summary_names_each_of_several_workers(master, workers):
    master.write(FILES)
    with Terminal(120) as terminal:
        master.run(f"--on id a.csv b.csv --workers {addresses(workers)}", stderr=terminal.theirs)
    for worker in workers:
        assert worker.address in "".join(terminal.screen)


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)], ids=["colour", "NO_COLOR"])
def test_colour(master, env, coloured):
    master.write(FILES)
    with Terminal(80) as terminal:
        master.run("--on id a.csv b.csv", env=env, stderr=terminal.theirs)
    assert "lonely" in terminal.text
    assert bool(COLOUR.search(terminal.text)) == coloured


def test_quiet_prints_nothing(master):
    master.write(FILES)
    with Terminal(80) as terminal:
        master.run("--on id a.csv b.csv -q", stderr=terminal.theirs)
    assert terminal.text == ""


def test_the_summary_is_plain_text_elsewhere(master):
    master.write(FILES)
    summary = master.run("--on id a.csv b.csv -v").err
    assert {"47", "48"} <= set(re.findall(r"\d+", summary))
    assert summary.replace("\n", "").isprintable()


def test_rows_on_the_same_terminal_stay_whole(master):
    master.write(FILES)
    with Terminal(120) as terminal:
        job = master.start("--on id - b.csv --chunk-size 4K", stdout=terminal.theirs, stderr=terminal.theirs)
        job.feed(PAST_THE_SAMPLE)
        job.finish(stdin="lonely,s\n")
    screen = terminal.screen
    assert screen[0] == "id,x,y"
    assert set(screen[1:50_001]) == {f"1,{'p' * 100},q"}
    assert "lonely" in "".join(screen[50_001:])


def test_an_error_replaces_the_progress_line(master):
    master.write(FILES)
    with Terminal(120) as terminal:
        job = master.start("--on id - b.csv --chunk-size 64K -o /dev/null", stderr=terminal.theirs)
        job.feed(PAST_THE_SAMPLE)
        wait_until(lambda: RATE.search(terminal.screen[-1]), "the progress line")
        job.finish(exit=1, stdin="short\n")
    assert ":50002: " in terminal.screen[0]
    assert not RATE.search("".join(terminal.screen))
