"""A small job written as data: its files, its command line and all that it must do."""

from dataclasses import dataclass, field

import pytest
from harness import raw


@dataclass
class Case:
    name: str
    args: str
    files: dict  # name -> text or bytes; "-" is standard input
    rows: list | None = None  # standard output, one entry a row, byte for byte
    header: bool = True  # the first row must come first
    ordered: bool = False  # every row must come in this order
    exit: int = 0
    says: list = field(default_factory=list)  # on standard error; a success without any must be silent
    wrote: dict = field(default_factory=dict)  # file -> its rows, or None where it must not exist
    report: dict = field(default_factory=dict)  # "joins.0.plan" -> its value in the report

    def check(self, master):
        master.write({name: content for name, content in self.files.items() if name != "-"})
        args = f"{self.args} --report report.json" if self.report else self.args
        result = master.run(args, self.exit, self.files.get("-", ""))
        if self.rows is not None:
            self._assert_rows(result.out, self.rows)
        for text in self.says:
            assert text in result.err
        if not self.says:
            assert bool(result.err) == bool(self.exit), result.err
        for name, rows in self.wrote.items():
            assert (master.folder / name).exists() == (rows is not None), name
            if rows is not None:
                self._assert_rows(master.read(name), rows)
        for path, expected in self.report.items():
            value = master.report()
            for step in path.split("."):
                value = value[int(step) if step.isdigit() else step]
            assert value == expected, path

    def _assert_rows(self, data, rows):
        expected = [raw(row) + b"\n" for row in rows]
        found = split_like(data, expected)
        fixed = len(expected) if self.ordered else int(self.header)
        assert found[:fixed] + sorted(found[fixed:]) == expected[:fixed] + sorted(expected[fixed:])


def split_like(data, rows):
    """Cuts data into lines, but keeps together any of `rows`, which may hold line breaks."""
    longest_first, pieces = sorted(set(rows), key=len, reverse=True), []
    while data:
        pieces.append(next(filter(data.startswith, longest_first), None) or b"".join(data.partition(b"\n")[:2]))
        data = data[len(pieces[-1]) :]
    return pieces


def join(name, args, tables, rows=None, **more):
    """A case on a.csv, b.csv, ... In the tables and in `rows`, " / " stands for a line end."""
    files = {f"{letter}.csv": text.replace(" / ", "\n") + "\n" for letter, text in zip("abcd", tables, strict=False)}
    return Case(name, f"{' '.join(files)} {args}", files, rows and rows.split(" / "), **more)


def two(name, left, right, rows=None, args="--on id", **more):
    """A case on a.csv and b.csv, given byte for byte."""
    return Case(name, f"{args} a.csv b.csv", {"a.csv": left, "b.csv": right}, rows, **more)


def each(*cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)
