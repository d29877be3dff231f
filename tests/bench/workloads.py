"""What is timed. Each workload describes one join, which mtjoin.py and peers.py put into each tool's words."""

import math
from dataclasses import dataclass, replace

from data import Table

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
class Workload:
    name: str
    tables: tuple[Table, ...]
    how: str = "inner"
    select: tuple[str, ...] = ()
    order: str = "any"
    output: str = "out.csv"  # its ending chooses the format; a slash makes a folder of parts
    piped: bool = False  # the left table and the output go through pipes
    memory_mib: int = 0

    @property
    def left(self) -> Table:
        return self.tables[0]

    @property
    def tagged(self) -> bool:
        return self.left.shape == "tagged"

    @property
    def key_option(self) -> str:
        return KEY_OPTIONS.get(self.left.style, "")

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
            for rows in (table.rows for table in self.tables)
        )


@dataclass(frozen=True)
class Catalogue:
    seed: int
    scale: float

    def pair(self, left: float, right: float, copies: int = 1, **looks: str) -> tuple[Table, Table]:
        """Two tables of about these many rows, with `copies` right rows to a key."""
        left_rows, right_rows = (max(round(rows * self.scale), 10) for rows in (left, right))
        table = Table("left", left_rows, right_rows // copies, self.seed, **looks)  # type: ignore[arg-type]
        return table, replace(table, side="right", rows=right_rows)

    def main(self) -> dict[str, Workload]:
        fact, big = self.pair(10 * M, M), self.pair(10 * M, 10 * M)
        tagged = self.pair(10 * M, M, shape="tagged", style="fixed")
        workloads = [
            Workload("lookup", self.pair(10 * M, 10 * K)),
            Workload("fact", fact),
            Workload("big", big),
            Workload("skew", (replace(fact[0], spread="zipf"), fact[1])),
            Workload("fanout", self.pair(2 * M, M, copies=5)),
            Workload("quoted", self.pair(2 * M, 500 * K, shape="quoted", style="uuid")),
            Workload("tagged", tagged, select=("name", "value"), order="key", output="out.tsv"),
            Workload("gzipped", self.pair(10 * M, M, compression=".gz")),
            Workload("big-256M", big, memory_mib=256),
            Workload("tiny", replace(self, scale=1).pair(K, 100)),
        ]
        return {workload.name: workload for workload in workloads}

    def width(self) -> dict[str, Workload]:
        """One workload for each feature. Keys of fixed width sort the same as text and as numbers."""
        left, right = 2.4 * M, 300 * K
        plain, fixed = self.pair(left, right), self.pair(left, right, style="fixed")
        sparse = self.pair(left * 2 / 3, left / 3)  # many right rows stay unmatched
        crossed = replace(self, scale=math.sqrt(self.scale)).pair(2 * K, K)
        workloads = [
            *(Workload(how, plain, how=how) for how in ("inner", "left", "semi", "anti")),
            *(Workload(how, sparse, how=how) for how in ("right", "full")),
            Workload("cross", crossed, how="cross"),
            Workload("composite-key", self.pair(left, right, style="composite")),
            Workload("long-key", self.pair(left / 2, right / 2, style="long")),
            *(
                Workload(option.split()[0].lstrip("-"), self.pair(left, right, style=style))
                for style, option in KEY_OPTIONS.items()
            ),
            Workload("crlf", self.pair(left, right, shape="crlf")),
            Workload("csv-to-tsv", plain, output="out.tsv"),
            Workload("200-columns", self.pair(left / 24, right / 24, shape="wide")),
            Workload("select", plain, select=("name", "amount", "sale")),
            *(Workload(f"order-{order}", fixed, order=order) for order in ("key", "input")),
            Workload("three-tables", (*plain, Table("product", PRODUCTS, PRODUCTS, self.seed))),
            Workload("pipes", plain, piped=True),
            Workload("zstd", self.pair(left, right, compression=".zst")),
            Workload("2000-files", (replace(plain[0], files=min(2000, plain[0].rows)), plain[1])),
            Workload("sorted-input", self.pair(left, right, style="fixed", spread="sorted")),
            Workload("small-left", self.pair(left / 100, left)),
            Workload("gzip-output", plain, output="out.csv.gz"),
            Workload("zstd-output", plain, output="out.csv.zst"),
            Workload("parts-output", plain, output="out/"),
        ]
        return {workload.name: workload for workload in workloads}
