"""One join in Polars' streaming engine. peers.py describes it."""

import sys
from collections.abc import Callable
from typing import Any

import polars as pl

KEYS: dict[str, Callable[[Any], Any]] = {
    "--ignore-case": lambda key: key.str.to_lowercase(),
    "--normalize": lambda key: key.str.normalize("NFC"),
    "--trim": lambda key: key.str.strip_chars(),
    "--numeric": lambda key: key.cast(pl.Int64),
    "--null NA": lambda key: pl.when(key != "NA").then(key),
}


def scan(job: dict[str, Any], table: dict[str, Any]) -> Any:
    if job["tagged"]:
        schema = dict.fromkeys(table["columns"], pl.String)
        rows = pl.scan_csv(table["path"], separator="\t", quote_char=None, has_header=False, schema=schema)
        rows = rows.with_columns(pl.nth(0).str.slice(2))
        return rows.cast({"id": pl.Int64}) if job["typed"] else rows
    source = sys.stdin.buffer.read() if table["path"] == "/dev/stdin" else table["path"]
    if job["key_option"] not in KEYS:
        return pl.scan_csv(source, infer_schema=job["typed"])
    rows = pl.scan_csv(source, infer_schema=job["typed"], schema_overrides={"id": pl.String})
    return rows.with_columns(compared=KEYS[job["key_option"]](pl.col("id")))


def join(job: dict[str, Any]) -> Any:
    rows = scan(job, job["tables"][0])
    for table in job["tables"][1:]:
        options = {"how": job["how"], "suffix": "_2", "maintain_order": "left" if job["order"] == "input" else "none"}
        if job["how"] != "cross":
            options["on"] = "compared" if job["key_option"] in KEYS else table["key"]
            options["nulls_equal"] = job["key_option"] == "--match-null"
        if job["how"] == "full":
            options["coalesce"] = True
        rows = rows.join(scan(job, table), **options)
    return (rows.sort("id") if job["order"] == "key" else rows).select(job["columns"])


def main(job: dict[str, Any]) -> None:
    output = job["output"]
    compression = {"gz": "gzip", "zst": "zstd"}.get(output.rpartition(".")[2])
    sink = pl.PartitionBy(output, max_rows_per_file=500_000) if output.endswith("/") else output
    join(job).sink_csv(
        sys.stdout.buffer if job["to_pipe"] else sink,
        separator=job["separator"],
        include_header=not job["tagged"],
        compression=compression or "uncompressed",
        compression_level=1 if compression else None,
        maintain_order=job["order"] != "any",
        mkdir=True,
        engine="streaming",
    )
