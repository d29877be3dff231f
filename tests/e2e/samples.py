"""Generated tables, and the rows that joining them must give."""

import gzip
import random
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

KINDS = ["inner", "left", "right", "full", "semi", "anti"]
ONE_ROW_EACH = {"a.csv": "id,x\n1,p\n", "b.csv": "id,y\n1,q\n"}


def zstd(data, *flags):
    return subprocess.run(["zstd", "-qc", *flags], input=data, capture_output=True, check=True).stdout


@dataclass
class Pair:
    """Two tables, `id,x` and `id,y`. Row N has the Nth key, padded to `key_bytes`, and the value xN or yN."""

    left: Path
    right: Path
    left_keys: list
    right_keys: list

    @classmethod
    def write(cls, folder, left_keys, right_keys, key_bytes=0):
        folder.mkdir(exist_ok=True)
        pair = cls(folder / "left.csv", folder / "right.csv", list(left_keys), list(right_keys))
        for path, keys, name in (pair.left, pair.left_keys, "x"), (pair.right, pair.right_keys, "y"):
            with path.open("w") as file:
                file.write(f"id,{name}\n")
                file.writelines(f"{str(key).ljust(key_bytes, '~')},{name}{row}\n" for row, key in enumerate(keys))
        return pair

    def args(self, how="inner", tables=None):
        """Leaves the keys out of the output, which then stays small however long they are."""
        columns = "x" if how in ("semi", "anti") else "x,y"
        return f"--on id --how {how} --select {columns} {tables or f'{self.left} {self.right}'}"

    def rows(self, how="inner"):
        """What args() gives after the header, in input order."""
        matches = defaultdict(list)
        for row, key in enumerate(self.right_keys):
            matches[key].append(f"y{row}")
        if how in ("semi", "anti"):
            return [f"x{row}" for row, key in enumerate(self.left_keys) if (key in matches) == (how == "semi")]
        no_match = [""] if how in ("left", "full") else []
        rows = [f"x{row},{y}" for row, key in enumerate(self.left_keys) for y in matches.get(key, no_match)]
        if how in ("right", "full"):
            present = set(self.left_keys)
            rows += [f",y{row}" for row, key in enumerate(self.right_keys) if key not in present]
        return rows

    def assert_joined(self, result, how="inner"):
        assert_same(sorted(result.lines[1:]), sorted(self.rows(how)))


def assert_same(found, expected):
    """Names the first difference, where pytest would take minutes to compare the whole lists."""
    if found != expected:
        difference = next((pair for pair in zip(found, expected, strict=False) if pair[0] != pair[1]), None)
        raise AssertionError(f"{len(found)} rows for {len(expected)}; first (found, expected): {difference!r:.400}")


def overlapping(folder, count, key_bytes=0):
    """A pair of `count` rows each, in which both sides have matched, repeated and unmatched keys."""
    distinct = count * 19 // 20
    left = (row * 7919 % distinct for row in range(count))
    right = (row % distinct + count // 4 for row in range(count))
    return Pair.write(folder, left, right, key_bytes)


class LargeTables:
    """Inputs for --memory 32M, each made on first use. Their bulk is in the keys, which no join can leave out."""

    def __init__(self, folder):
        self.folder = folder

    @cached_property
    def fitting(self):
        return overlapping(self.folder / "fitting", 2_000, key_bytes=200)

    @cached_property
    def oversized(self):
        """Each side is more than two workers hold together."""
        return overlapping(self.folder / "oversized", 72_000, key_bytes=1_000)

    @cached_property
    def deceptive(self):
        """As large as `oversized`, but gzipped, with a start that hardly compresses, so each looks like a few MB."""
        noise = random.Random(1)
        keys = [noise.randbytes(500).hex() for _ in range(1_500)]
        left, right = self.oversized.left_keys, self.oversized.right_keys
        pair = Pair.write(self.folder / "deceptive", [*keys, *left], [*keys, *right], key_bytes=1_000)
        for path in pair.left, pair.right:
            path.write_bytes(gzip.compress(path.read_bytes(), compresslevel=1))
        return pair

    @cached_property
    def one_key(self):
        """On each side, the rows of key 0 alone are more than one worker holds."""
        return Pair.write(self.folder / "one_key", [1, *[0] * 42, 2], [2, *[0] * 42, 3], key_bytes=900_000)

    @cached_property
    def many_files(self):
        """100,000, of which two have a row. Links are far quicker to make and remove than files."""
        (folder := self.folder / "many").mkdir()
        for n in range(100_000):
            if n < 4:
                (folder / f"{n}.csv").write_text("id,x\n" + f"{n},p\n" * (n >= 2))
            else:
                (folder / f"{n}.csv").hardlink_to(folder / f"{n % 2}.csv")
        return folder

    def remove(self):
        shutil.rmtree(self.folder)
