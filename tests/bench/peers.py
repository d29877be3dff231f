"""Each peer's command lines for a workload, one for each set-up that is worth a try."""

import importlib.metadata
import os
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cache import CACHE, CPUS, HERE, PEERS_BIN
from data import Table
from scripts import Script, duckdb_copy, in_clickhouse
from timing import DECOMPRESSORS, Command, shell, with_pipes
from workloads import Workload

CSVTK = CACHE / "csvtk/bin/csvtk"
SETUPS = {"text": False, "typed": True}
CSVTK_UP_TO_ROWS = 50_000  # its quick start decides only small jobs
SQL_KEYS = {
    "--ignore-case": "lower({})",
    "--normalize": "nfc_normalize({})",
    "--trim": "trim({})",
    "--numeric": "CAST({} AS BIGINT)",
    "--null NA": "nullif({}, 'NA')",
}


def command_of(workload: Workload, script: Script) -> Command:
    words = [str(PEERS_BIN / "python"), "-B", str(HERE / "timed_peer.py"), script.modules, script.code]
    return Command(script.tool, script.setup, with_pipes(workload, words), script.respells)


def source(workload: Workload, table: Table) -> str:
    return "/dev/stdin" if workload.piped and table.side == "left" else table.glob


def sql_table(workload: Workload, table: Table, typed: bool) -> str:
    path = source(workload, table).replace("'", "''")
    if workload.tagged:
        first, second = table.columns
        read = f"read_csv('{path}', delim='\\t', quote='', header=false, auto_detect=false, "
        read += "columns={'a': 'VARCHAR', 'b': 'VARCHAR'})"
        untagged = f"SELECT substr(a, 3) AS {first}, b AS {second} FROM {read}"
        return f"(SELECT * REPLACE (CAST(id AS BIGINT) AS id) FROM ({untagged}))" if typed else f"({untagged})"
    options = "header=true, delim=',', quote='\"', escape='\"'"
    if not typed:  # with nothing to detect, it need not sample the file
        columns = ", ".join(f"'{name}': 'VARCHAR'" for name in table.columns)
        options += f", auto_detect=false, columns={{{columns}}}"
    elif workload.key_option in SQL_KEYS:
        options += ", types={'id': 'VARCHAR'}"
    return f"read_csv('{path}', {options})"


def sql_column(workload: Workload, name: str) -> str:
    if name in workload.left.key and workload.how in ("right", "full"):
        return f"coalesce(t0.{name}, t1.{name}) AS {name}"
    if name.endswith("_2"):
        return f"t1.{name.removesuffix('_2')} AS {name}"
    return f"t0.{name}" if name in workload.left.columns else name


def duckdb_code(workload: Workload, typed: bool) -> str:
    key = SQL_KEYS.get(workload.key_option, "{}").format
    equals = "IS NOT DISTINCT FROM" if workload.key_option == "--match-null" else "="
    query = f"SELECT {', '.join(sql_column(workload, name) for name in workload.columns)}"
    query += f" FROM {sql_table(workload, workload.left, typed)} t0"
    for place, table in enumerate(workload.tables[1:], 1):
        query += f" {workload.how} JOIN {sql_table(workload, table, typed)} t{place}"
        if workload.how != "cross":
            query += " ON " + " AND ".join(f"{key(f't0.{k}')} {equals} {key(f't{place}.{k}')}" for k in table.key)
    query += {"any": "", "key": " ORDER BY t0.id", "input": " ORDER BY CAST(t0.sale AS BIGINT)"}[workload.order]
    options = f"FORMAT csv, DELIMITER '{workload.separator}', HEADER {not workload.tagged}"
    options += ", PER_THREAD_OUTPUT true" if workload.output.endswith("/") else ""
    settings = f"SET memory_limit='{workload.memory_mib}MiB';" if workload.memory_mib else ""
    output = "/dev/stdout" if workload.piped or workload.to_pipe else workload.output
    return duckdb_copy(query, output, options, settings)


def duckdb(workload: Workload) -> list[Command]:
    scripts = (Script("DuckDB", setup, "duckdb", duckdb_code(workload, typed)) for setup, typed in SETUPS.items())
    return [command_of(workload, script) for script in scripts]


def clickhouse(workload: Workload) -> list[Command]:
    if workload != Workload(workload.name, workload.tables[:2]) or workload.key_option or workload.left.files > 1:
        return []

    def query(typed: bool) -> str:
        types = ["auto" if typed else f"{' String, '.join(table.columns)} String" for table in workload.tables]
        left, right = (f"file('{table.path}', 'CSVWithNames', '{types[n]}')" for n, table in enumerate(workload.tables))
        keys = ", ".join(workload.left.key)
        return f"SELECT {', '.join(workload.columns)} FROM {left} a JOIN {right} b USING ({keys})"

    return [command_of(workload, in_clickhouse(setup, query(typed))) for setup, typed in SETUPS.items()]


def polars(workload: Workload) -> list[Command]:
    if workload.memory_mib:  # it has no limit to set
        return []
    job = {
        name: getattr(workload, name)
        for name in ("how", "key_option", "columns", "order", "output", "separator", "tagged", "piped")
    }
    job["tables"] = [{"path": source(workload, t), "key": t.key, "columns": t.columns} for t in workload.tables]
    job["to_pipe"] = workload.piped or workload.to_pipe
    return [
        command_of(workload, Script("Polars", setup, "polars_join", f"polars_join.main({job | {'typed': typed}})"))
        for setup, typed in SETUPS.items()
    ]


def is_bare(workload: Workload) -> bool:
    """An inner join of two plain files, with no option: what the simpler peers are given."""
    if not workload.tables:
        return False
    left = workload.left
    return (
        workload == Workload(workload.name, workload.tables[:2])
        and not (workload.key_option or left.compression)
        and left.files == 1
    )


def csvtk(workload: Workload) -> list[Command]:
    is_small = CSVTK.exists() and sum(table.rows for table in workload.tables) <= CSVTK_UP_TO_ROWS
    if not (is_small and workload.how in ("inner", "left") and is_bare(replace(workload, how="inner"))):
        return []
    options = ["--left-join"] if workload.how == "left" else []
    words = [str(CSVTK), "join", "-f", ",".join(workload.left.key), "-o", workload.output, *options]
    return [Command("csvtk", "", [*words, *(table.glob for table in workload.tables)])]


def gnu(workload: Workload) -> list[Command]:
    if not is_bare(workload) or (workload.left.shape, workload.left.style) != ("plain", "number"):
        return []
    left, right = (
        f"<(tail -n +2 {shlex.quote(table.glob)} | sort -S 25% -t, -k{field},{field})"
        for table, field in zip(workload.tables, (2, 1), strict=True)
    )
    join = f"join -t, -1 2 -2 1 -o 1.1,1.2,1.3,1.4,1.5,2.2,2.3,2.4 {left} {right}"
    script = f"export LC_ALL=C; {{ echo {','.join(workload.columns)}; {join}; }} > {workload.output}"
    return [Command("GNU sort + join", "", shell(script))]


def spark(workload: Workload) -> list[Command]:
    if not is_bare(workload) or workload.left.shape != "plain":
        return []
    prefix = Path(os.environ.get("MTJOIN_BENCH_SPARK", CACHE / "spark")).resolve()
    if not (prefix / "bin/spark-submit").exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix), "--channel", "conda-forge"]
        subprocess.run([*create, "pyspark", "openjdk=17"], check=True, stdout=subprocess.DEVNULL)
    environment = ["env", f"JAVA_HOME={prefix}/lib/jvm", f"PYSPARK_PYTHON={prefix}/bin/python"]
    environment += ["SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost"]
    job = [str(CPUS), workload.output, ",".join(workload.columns), *(table.glob for table in workload.tables)]
    words = [*environment, f"{prefix}/bin/python", str(HERE / "spark_join.py"), *job]
    return [Command("Spark", f"local[{CPUS}]", words)]


def floor(workload: Workload, output_bytes: int) -> Command:
    """What no tool can avoid: the pipes, the decompressor, or else reading the inputs and writing as much."""
    write = f"dd if=/dev/zero bs=128K count={output_bytes} iflag=count_bytes status=none"
    if workload.spelled_out:
        return Command("decompressor", "", shell(f"{workload.spelled_out().floor} > /dev/null; : > {workload.output}"))
    if workload.to_pipe:
        return Command("pipes", "", shell(f"{write} | cat > {workload.output}"))
    left = shlex.quote(workload.left.glob)
    if workload.piped:
        script = f"cat {left} | cat > /dev/null & {write} | cat > {workload.output}; wait"
        return Command("pipes", "", shell(script))
    if workload.left.compression:
        script = f"{DECOMPRESSORS[workload.left.compression]} {left} > /dev/null; : > {workload.output}"
        return Command("decompressor", "", shell(script))
    inputs = shlex.join(table.glob for table in workload.tables)
    return Command("cat", "", shell(f"cat {inputs} > /dev/null; {write} > {workload.output}"))


Peer = Callable[[Workload], list[Command]]
EXTRA_PEERS: dict[str, Peer] = {"gnu": gnu, "spark": spark}


def baseline(workload: Workload) -> list[Command]:
    if workload.spelled_out:
        return [command_of(workload, script) for script in workload.spelled_out().peers]
    return [command for peer in (duckdb, polars, clickhouse, csvtk) for command in peer(workload)]


def has_floor(workload: Workload) -> bool:
    if workload.spelled_out:
        return bool(workload.spelled_out().floor)
    return workload.piped or workload.to_pipe or bool(workload.left.compression)


def versions() -> dict[str, str]:
    found = {name: importlib.metadata.version(name) for name in ("duckdb", "polars", "chdb-core", "polars-bio")}
    # A conda environment's records are named PACKAGE-VERSION-BUILD.json.
    return found | dict(each.name.split("-")[:2] for each in CSVTK.parents[1].glob("conda-meta/csvtk-*.json"))
