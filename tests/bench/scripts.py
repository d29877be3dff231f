"""A peer's job as a line of Python."""

from dataclasses import dataclass
from pathlib import PurePath

from cache import CPUS


@dataclass(frozen=True)
class Script:
    tool: str
    setup: str
    modules: str
    code: str
    respells: bool = False  # it writes some values otherwise than it read them, so only its rows are counted


def duckdb_copy(query: str, output: str, options: str = "", settings: str = "") -> str:
    kinds = {".parquet": "FORMAT parquet, COMPRESSION snappy", ".jsonl": "FORMAT json"}
    options = options or kinds.get(PurePath(output).suffix, "FORMAT csv")
    # It must not fetch extensions: what it needs is in its wheel.
    start = f"SET threads={CPUS}; SET preserve_insertion_order=false; SET autoinstall_known_extensions=false;"
    start += " SET enable_progress_bar=false;"
    statements = f"{start} {settings} COPY ({query}) TO '{output}' ({options});"
    return f"duckdb.connect().execute({statements!r})"


def in_duckdb(setup: str, query: str, output: str = "out.csv", respells: bool = False) -> Script:
    return Script("DuckDB", setup, "duckdb", duckdb_copy(query, output), respells)


def in_polars(setup: str, rows: str, output: str = "out.csv", respells: bool = False) -> Script:
    """`rows` is a lazy frame, written with `pl`."""
    sinks = {".parquet": "sink_parquet(compression='snappy', ", ".jsonl": "sink_ndjson("}
    sink = sinks.get(PurePath(output).suffix, "sink_csv(datetime_format='%Y-%m-%dT%H:%M:%S', ")
    code = f"pl = polars; ({rows}).{sink}path={output!r}, maintain_order=False, engine='streaming')"
    return Script("Polars", setup, "polars", code, respells)


def in_clickhouse(setup: str, query: str, output: str = "out.csv", respells: bool = False) -> Script:
    kind = {".parquet": "Parquet", ".jsonl": "JSONEachRow"}.get(PurePath(output).suffix, "CSVWithNames")
    settings = f"max_threads={CPUS}, output_format_parquet_compression_method='snappy'"
    statement = f"INSERT INTO FUNCTION file('{output}', '{kind}') {query} SETTINGS {settings}"
    return Script("ClickHouse", setup, "chdb", f"chdb.query({statement!r})", respells)
