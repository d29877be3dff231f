"""What is timed. Each workload describes one join, which mtjoin.py and peers.py put into each tool's words."""

from collections.abc import Callable
from dataclasses import dataclass

from data import Table
from scripts import Script

K, M = 1_000, 1_000_000
PRODUCTS = 1_000  # as in generate.c
PLAIN = ("lookup", "fact", "big", "skew", "fanout")
# The option under which the keys of each style match.
KEY_OPTIONS = {
    "cased": "--ignore-case",
    "accented": "--normalize",
    "padded": "--trim",
    "zeros": "--numeric",
    "na": "--null NA",
    "empty": "--match-null",
}


@dataclass(frozen=True)
class Job:
    words: list[str]  # mtjoin's, less the output
    peers: list[Script]  # the first gives the rows that all must
    floor: str = ""  # a shell command for what no tool can avoid


@dataclass(frozen=True)
class Workload:
    name: str
    tables: tuple[Table, ...]
    how: str = "inner"
    select: tuple[str, ...] = ()
    order: str = "any"
    output: str = "out.csv"  # its ending chooses the format; a slash makes a folder of parts
    piped: bool = False  # the left table and the output go through pipes
    memory_mib: int = 0
    # A job that the members above cannot describe has no tables, but these.
    rows: tuple[int, ...] = ()
    spelled_out: Callable[[], Job] | None = None
    to_pipe: bool = False  # the output alone goes through a pipe

    @property
    def left(self) -> Table:
        return self.tables[0]

    @property
    def tagged(self) -> bool:
        return bool(self.tables) and self.left.shape == "tagged"

    @property
    def key_option(self) -> str:
        return KEY_OPTIONS.get(self.left.style, "") if self.tables else ""

    @property
    def separator(self) -> str:
        """Of the output."""
        return "\t" if self.output.endswith(".tsv") else ","

    @property
    def columns(self) -> list[str]:
        """Of the output."""
        if self.select:
            return list(self.select)
        names = self.left.columns
        if self.how == "cross":
            return names + [f"{name}_2" if name in names else name for name in self.tables[1].columns]
        if self.how in ("semi", "anti"):
            return names
        return names + [name for table in self.tables[1:] for name in table.columns if name not in table.key]

    @property
    def order_column(self) -> int:
        """The output column, from 1, that has the same sequence however a tool breaks ties; 0 for any order."""
        if self.order == "any":
            return 0
        return 1 + self.columns.index("value" if self.tagged else "id" if self.order == "key" else "sale")

    @property
    def size(self) -> str:
        return " x ".join(
            f"{rows / M:.3g}M" if rows >= M else f"{rows / K:.3g}k" if rows >= K else str(rows)
            for rows in self.rows or (table.rows for table in self.tables)
        )
