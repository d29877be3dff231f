"""Workloads on TPC-H, Parquet and JSON Lines."""

from collections.abc import Callable
from functools import partial

from cache import PEERS_BIN
from data import Made, Table
from scripts import duckdb_copy, in_clickhouse, in_duckdb, in_polars
from workloads import Job, Workload

SCANS = {"csv": "scan_csv", "parquet": "scan_parquet", "jsonl": "scan_ndjson"}
TPCH = {"lineitem": 6_000_000, "orders": 1_500_000, "customer": 150_000}


def converted(table: Table, kind: str, columns: str = "*", options: str = "") -> str:
    if kind == "csv":
        return str(table.path)
    name = f"{table.side}.{kind}"
    return str(Made(name, duckdb_copy(f"SELECT {columns} FROM '{table.path}'", name, options)))


def joined(left: str, right: str, output: str, select: str = "") -> Job:
    kind = left.rpartition(".")[2]
    columns = select or "a.*, b.* EXCLUDE (id)"
    frame = f"pl.{SCANS[kind]}('{left}').join(pl.{SCANS[kind]}('{right}'), on='id')"
    peers = [
        in_duckdb("typed", f"SELECT {columns} FROM '{left}' a JOIN '{right}' b USING (id)", output),
        in_polars("typed", frame + (f".select({select.split(',')})" if select else ""), output),
    ]
    if kind == "csv":
        peers.append(in_polars("text", frame.replace("')", "', infer_schema=False)", 2), output))
    if not select:
        query = f"SELECT a.*, b.* EXCEPT (id) FROM file('{left}') a JOIN file('{right}') b USING (id)"
        peers.append(in_clickhouse("typed", query, output, respells=True))
    return Job([left, right, "--on", "id", *(["--select", select] if select else [])], peers)


def fact(tables: tuple[Table, Table], kind: str, output: str) -> Job:
    return joined(converted(tables[0], kind), converted(tables[1], kind), output)


def tpch(scale: float, kind: str, output: str) -> Job:
    command = f"{PEERS_BIN}/tpchgen-cli {kind} --quiet -s {scale} --tables {','.join(TPCH)} --output-dir tpch"
    folder = Made("tpch", f"sh({command!r})")
    lines, orders, customers = paths = [f"{folder}/{name}.{kind}" for name in TPCH]
    on = ["l_orderkey = o_orderkey", "o_custkey = c_custkey"]

    def query(read: Callable[[str], str], without: str) -> str:
        tables = f"{read(lines)} l JOIN {read(orders)} o ON {on[0]} JOIN {read(customers)} c ON {on[1]}"
        return f"SELECT l.*, o.* {without} (o_orderkey), c.* {without} (c_custkey) FROM {tables}"

    def frame(options: str) -> str:
        first, second, third = (f"pl.{SCANS[kind]}('{path}'{options})" for path in paths)
        first += f".join({second}, left_on='l_orderkey', right_on='o_orderkey')"
        return f"{first}.join({third}, left_on='o_custkey', right_on='c_custkey')"

    is_text = kind == "csv"
    peers = [in_polars("text", frame(", infer_schema=False"))] if is_text else []
    peers += [in_duckdb("text", query("read_csv('{}', all_varchar=true)".format, "EXCLUDE"))] if is_text else []
    peers += [
        in_duckdb("typed", query("'{}'".format, "EXCLUDE"), output, respells=is_text),
        in_polars("typed", frame(""), output, respells=is_text),
        in_clickhouse("typed", query("file('{}')".format, "EXCEPT"), output, respells=True),
    ]
    return Job([*paths, *(word for key in on for word in ("--on", key.replace(" ", "")))], peers)


def main(tables: tuple[Table, Table], scale: float) -> list[Workload]:
    rows, tpch_rows = (tables[0].rows, tables[1].rows), tuple(round(count * scale) for count in TPCH.values())
    workloads = [
        Workload(name, (), output=f"out.{kind}", rows=tpch_rows, spelled_out=partial(tpch, scale, kind, f"out.{kind}"))
        for name, kind in (("tpch", "csv"), ("tpch-parquet", "parquet"))
    ]
    for kind, written in (("parquet", "parquet"), ("parquet", "csv"), ("csv", "parquet"), ("jsonl", "jsonl")):
        name, job = kind if kind == written else f"{kind}-to-{written}", partial(fact, tables, kind, f"out.{written}")
        workloads.append(Workload(name, (), output=f"out.{written}", rows=rows, spelled_out=job))
    return workloads


def reshaped(tables: tuple[Table, Table], kind: str, columns: str, options: str = "", select: str = "") -> Job:
    return joined(converted(tables[0], kind, columns, options), converted(tables[1], kind), "out.csv", select)


def sparse_json(tables: tuple[Table, Table]) -> Job:
    """Each row has three of forty further members."""
    members = " || ".join(f"',\"m' || ({n} + 3 * (hash(sale, {n}) % 13)) || '\":' || product" for n in range(3))
    line = f"'{{\"sale\":' || sale || ',\"id\":' || id || {members} || '}}'"
    code = duckdb_copy(f"SELECT {line} FROM '{tables[0].path}'", "left.jsonl", "FORMAT csv, HEADER false, QUOTE ''")
    select = ",".join(["sale", "id", *(f"m{n}" for n in range(39)), "name"])
    return joined(str(Made("left.jsonl", code)), converted(tables[1], "jsonl"), "out.csv", select)


def width(plain: tuple[Table, Table]) -> list[Workload]:
    left, right = plain
    fewer = Table("left", max(left.rows // 12, 10), left.keys, left.seed), right

    def more(count: int) -> str:
        return ", ".join(["*", *(f"(hash(sale, {n}) % 1000)::INT c{n}" for n in range(count - len(left.columns)))])

    # Polars gives the members of a wide object in an order of its own, unless they are named.
    every = ",".join([*left.columns, *(f"c{n}" for n in range(55)), *right.columns[1:]])
    one_group = f"FORMAT parquet, ROW_GROUP_SIZE {max(left.rows, 2048) * 2}"
    jobs: dict[str, tuple[tuple[Table, Table], Callable[[tuple[Table, Table]], Job]]] = {
        "wide-json": (fewer, partial(reshaped, kind="jsonl", columns=more(60), select=every)),
        "sparse-json": (fewer, sparse_json),
        "parquet-3-of-200": (fewer, partial(reshaped, kind="parquet", columns=more(200), select="sale,amount,name")),
        "parquet-one-group": (plain, partial(reshaped, kind="parquet", columns="*", options=one_group)),
    }
    return [
        Workload(name, (), rows=(tables[0].rows, right.rows), spelled_out=partial(job, tables))
        for name, (tables, job) in jobs.items()
    ]
