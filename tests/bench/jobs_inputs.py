"""Workloads whose left table is in another dialect, codec or layout."""

import shlex
from collections.abc import Callable
from functools import partial

from data import Made, Table
from scripts import Script, duckdb_copy, in_clickhouse, in_duckdb, in_polars
from workloads import Job, Workload

Tables = tuple[Table, Table]
COLUMNS = "sale, id, amount, date, product, name, region, score"
# How each is made from a file, what undoes it alone, and what ClickHouse adds to its name.
CODECS = {
    "bzip2": ("left.csv.bz2", "bzip2 -c {} > left.csv.bz2", "bzip2 -dc", ""),
    "xz": ("left.csv.xz", "xz -1 -c {} > left.csv.xz", "xz -dc", ""),
    "lz4": ("left.csv.lz4", "lz4 -q -c {} > left.csv.lz4", "lz4 -dc", ""),
    "zip": ("left.zip", "zip -q -j left.zip {}", "unzip -p", " :: *.csv"),
}
# A sed script that rewrites the last field or the separators, and DuckDB's and Polars' options for the result.
DIALECTS = {
    "escapes": (r'''2,$s/,([^,]*)$/,"\1\\" wide"/''', r"escape='\'", None),
    "stray-quotes": ('''2,$s/$/" wide/''', "quote=''", "quote_char=None"),
    "spaced-quotes": (r'''2,$s/,([^,]*)$/, "\1"/''', "quote='\"'", None),
    "long-separator": ("s/,/||/g", "delim='||'", None),
}


def joined(left: str, tables: Tables, duckdb_read: str, polars_read: str | None, *options: str) -> Job:
    right = tables[1].path
    query = f"SELECT a.*, b.* EXCLUDE (id) FROM {duckdb_read} a JOIN '{right}' b USING (id)"
    peers = [in_duckdb("typed", query)]
    if polars_read:
        peers.append(in_polars("typed", f"{polars_read}.join(pl.scan_csv('{right}'), on='id')"))
    return Job([left, str(right), "--on", "id", *options], peers)


def shell_made(name: str, command: str, table: Table) -> str:
    return str(Made(name, f"sh({command.replace('{}', shlex.quote(str(table.path)))!r})"))


def dialect(tables: Tables, name: str) -> Job:
    script, duckdb_options, polars_options = DIALECTS[name]
    left = shell_made("left.csv", f"sed -E {shlex.quote(script)} {{}} > left.csv", tables[0])
    polars_read = polars_options and f"pl.scan_csv('{left}', {polars_options})"
    return joined(left, tables, f"read_csv('{left}', {duckdb_options})", polars_read)


def utf_16(tables: Tables) -> Job:
    left = shell_made("left.csv", "iconv -t UTF-16 {} > left.csv", tables[0])
    return joined(left, tables, f"read_csv('{left}', encoding='utf-16')", None, "--out-delimiter", ",")


def codec(tables: Tables, name: str) -> Job:
    file, command, undo, inside = CODECS[name]
    left, right = shell_made(file, command, tables[0]), tables[1].path
    query = f"SELECT {COLUMNS} FROM file('{left}{inside}', 'CSVWithNames') a JOIN file('{right}') b USING (id)"
    piped = f"subprocess.run({[*undo.split(), left]}, capture_output=True).stdout"
    polars = in_polars("typed", f"pl.scan_csv({piped}).join(pl.scan_csv('{right}'), on='id')")
    peers = [Script(polars.tool, polars.setup, "polars,subprocess", polars.code)]
    peers += [in_clickhouse("typed", query)] if name != "bzip2" else []  # chdb is built without it
    return Job([left, str(right), "--on", "id"], peers, f"{undo} {shlex.quote(left)}")


def folder_columns(tables: Tables) -> Job:
    query = f"SELECT *, year(date) AS year, product % 4 AS line FROM '{tables[0].path}'"
    left = str(Made("left", duckdb_copy(query, "left", "FORMAT csv, PARTITION_BY (line, year)")))
    return joined(left, tables, f"read_csv('{left}/**/*.csv', hive_partitioning=true)", None)


def union(tables: Tables) -> Job:
    whole = tables[0].path
    months = [f"SELECT * {'EXCLUDE (product)' * (n % 2)} FROM '{whole}' WHERE sale % 6 = {n}" for n in range(6)]
    code = "\n".join(["sh('mkdir left')", *(duckdb_copy(month, f"left/{n}.csv") for n, month in enumerate(months))])
    left = str(Made("left", code))
    polars_read = f"pl.concat([pl.scan_csv(f'{left}/{{n}}.csv') for n in range(6)], how='diagonal')"
    return joined(left, tables, f"read_csv('{left}/*.csv', union_by_name=true)", polars_read, "--for", "1", "--union")


def small_files(tables: Tables, count: int) -> Job:
    code = f"import os; os.mkdir('left'); header, *rows = open('{tables[0].path}')\n"
    code += f"for n in range({count}): open(f'left/{{n}}.csv', 'w').writelines([header, *rows[n::{count}]])"
    left = str(Made("left", code))
    return joined(left, tables, f"read_csv('{left}/*.csv')", f"pl.scan_csv('{left}/*.csv')")


def width(plain: Tables) -> list[Workload]:
    jobs: dict[str, Callable[[Tables], Job]] = {
        **{name: partial(dialect, name=name) for name in DIALECTS},
        "utf-16": utf_16,
        **{name: partial(codec, name=name) for name in CODECS},
        "folder-columns": folder_columns,
        "union": union,
        "small-files": partial(small_files, count=max(plain[0].rows // 24, 1)),
    }
    rows = plain[0].rows, plain[1].rows
    return [Workload(name, (), rows=rows, spelled_out=partial(job, plain)) for name, job in jobs.items()]
