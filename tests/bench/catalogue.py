"""The workloads, by seed and scale."""

import math
from dataclasses import dataclass, replace

import jobs_conditions
import jobs_formats
import jobs_inputs
from data import Table
from workloads import KEY_OPTIONS, PRODUCTS, K, M, Workload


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
            *jobs_conditions.main(self.seed, self.scale),
            *jobs_formats.main(fact, self.scale),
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
            Workload("pipe-output", plain, to_pipe=True),
            *jobs_inputs.width(plain),
            *jobs_conditions.width(self.seed, self.scale / 4, plain),
            *jobs_formats.width(plain),
        ]
        return {workload.name: workload for workload in workloads}
