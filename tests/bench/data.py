"""Input tables: what generate.c is asked for, and where the result is kept."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cache import CACHE, PEERS_BIN, c_tool, fingerprint, say

WIDE_COLUMNS = 200  # as in generate.c
COMPRESSORS = {".gz": ["libdeflate-gzip", "-6"], ".zst": ["zstd", "-q", "--rm"]}


@dataclass(frozen=True)
class Table:
    side: str  # left, right, or product: the third table of a star
    rows: int
    keys: int  # how many distinct keys the right table has; nine in ten left rows have one of them
    seed: int
    shape: str = "plain"  # or crlf, quoted, wide, tagged
    spread: str = "uniform"  # of the left keys; or zipf, hot (half on one key), or sorted, which sorts both sides
    style: str = "number"  # of the keys; or fixed (in width), uuid, long, composite, or one that needs a key option
    compression: str = ""  # or .gz, .zst
    files: int = 1  # more make a directory

    @property
    def key(self) -> list[str]:
        if self.side == "product":
            return ["product"]
        return ["id", "part"] if self.style == "composite" else ["id"]

    @property
    def columns(self) -> list[str]:
        if self.side == "product":
            return ["product", "item", "price"]
        if self.shape == "tagged":
            return ["name", "id"] if self.side == "left" else ["id", "value"]
        if self.side == "right":
            return [*self.key, "name", "region", "remark" if self.shape == "quoted" else "score"]
        names = ["sale", *self.key, "amount", "date", "note" if self.shape == "quoted" else "product"]
        return names + [f"c{n}" for n in range(len(names), WIDE_COLUMNS) if self.shape == "wide"]

    @property
    def path(self) -> Path:
        """The file or directory, made on first use."""
        stem = f"{self.side}-{self.rows}-{fingerprint(repr(self) + c_tool('generate').name)}"
        suffix = "" if self.files > 1 else (".txt" if self.shape == "tagged" else ".csv") + self.compression
        path = CACHE / "data" / (stem + suffix)
        if not path.exists():
            self._generate(path)
        return path

    @property
    def glob(self) -> str:
        return str(self.path / "*.csv" if self.files > 1 else self.path)

    def _generate(self, path: Path) -> None:
        if self.rows >= 1_000_000:
            say(f"Generating {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:  # an interrupted run leaves no short table
            folder = Path(scratch, "table")
            folder.mkdir()
            files = [f"{folder}/{n:05}.csv" for n in range(self.files)]
            words = [self.side, self.shape, self.spread, self.style, self.rows, self.keys, self.seed]
            subprocess.run([c_tool("generate"), *map(str, words), ",".join(self.columns), *files], check=True)
            if self.compression:
                program, *options = COMPRESSORS[self.compression]
                subprocess.run([program, *options, *files], check=True)
            (folder if self.files > 1 else Path(files[0] + self.compression)).rename(path)
        subprocess.run(["sync", path], check=True)  # or it is written back while something is being timed


@dataclass(frozen=True)
class Made:
    """A file or folder that some Python makes, as `name` in its working folder. It has `duckdb` and `sh`."""

    name: str
    code: str

    def __str__(self) -> str:
        """The path, made on first use."""
        folder = CACHE / "data" / fingerprint(self.name + self.code)
        if not folder.exists():
            say(f"Generating {folder / self.name}")
            folder.parent.mkdir(parents=True, exist_ok=True)
            prelude = "import duckdb, subprocess; sh = lambda line: subprocess.run(line, shell=True, check=True)"
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                made = Path(scratch, "made")
                made.mkdir()
                subprocess.run([PEERS_BIN / "python", "-c", f"{prelude}\n{self.code}"], cwd=made, check=True)
                made.rename(folder)
            subprocess.run(["sync", "--file-system", folder], check=True)
        return str(folder / self.name)
