"""Has real programs write the awkward table, with their default settings: write.py FOLDER.

Prints the programs that are not installed. No database server is started, and Spark stays on loopback.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from xml.sax.saxutils import escape

from awkward import ROWS


def run(*command: str | Path, text: str = "", user: str | None = None) -> bytes:
    done = subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True, user=user, cwd="/")
    return done.stdout


def sql(spell: Callable[[str], str], kind: str = "text") -> str:
    """Values go in as hexadecimal, so that no program's rules for literals matter."""
    rows = (f"('{key}', {'NULL' if text is None else spell(text.encode().hex())}, {n})" for key, text, n in ROWS)
    return f"CREATE TABLE t (id text, value {kind}, n int);\nINSERT INTO t VALUES {', '.join(rows)};\n"


def spark(out: Path, work: Path) -> None:
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    table = builder.getOrCreate().createDataFrame(ROWS, "id string, value string, n int").coalesce(1)
    for codec in "none", "deflate", "snappy", "lz4":
        table.write.csv(str(work / codec), compression=codec)
        (part,) = (work / codec).glob("part-*")
        shutil.copy(part, out / f"spark.{part.name.partition('.')[2]}")


def postgresql(out: Path, work: Path) -> None:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None
    work.chmod(0o777)
    run(programs / "initdb", "--no-sync", "--encoding=UTF8", "--locale=C", work / "data", user=user)
    script = sql(lambda digits: f"convert_from('\\x{digits}', 'UTF8')")
    script += f"COPY t TO '{work}/postgresql.txt';\nCOPY t TO '{work}/postgresql.csv' CSV;\n"
    run(programs / "postgres", "--single", "-D", work / "data", "postgres", text=script, user=user)
    for file in work.glob("postgresql.*"):
        shutil.copy(file, out)


def mariadb(out: Path, work: Path) -> None:
    script = "CREATE DATABASE d;\nUSE d;\n" + sql(lambda digits: f"x'{digits}'", "text CHARACTER SET utf8mb4")
    script += f"SELECT * FROM t INTO OUTFILE '{out}/mariadb.txt';\n"
    user = ["--user=root"] if os.geteuid() == 0 else []
    run("/usr/sbin/mariadbd", "--no-defaults", "--bootstrap", f"--datadir={work}", *user, text=script)


def sqlite(out: Path, work: Path) -> None:
    script = sql(lambda digits: f"CAST(x'{digits}' AS text)") + "SELECT * FROM t;\n"
    (out / "sqlite.csv").write_bytes(run("sqlite3", "-csv", "-header", text=script))


def r(out: Path, work: Path) -> None:
    values = ("NA" if text is None else f"intToUtf8(c({', '.join(str(ord(c)) for c in text)}))" for _, text, _ in ROWS)
    # write.table escapes a quote but not a backslash, so R itself cannot read the last value back.
    script = f"""t <- data.frame(id = paste0("K", 1:{len(ROWS)}), value = c({", ".join(values)}), n = 1:{len(ROWS)})
        write.csv(t, "{out}/r.csv")
        write.table(head(t, -1), "{out}/r.txt")"""
    run("env", "LC_ALL=C.UTF-8", "Rscript", "-", text=script + "\n")


def pandas(out: Path, work: Path) -> None:
    import pandas

    pandas.DataFrame(ROWS, columns=["id", "value", "n"]).to_csv(out / "pandas.csv")


def duckdb(out: Path, work: Path) -> None:
    import duckdb

    database = duckdb.connect()
    database.execute(sql(lambda digits: f"decode(unhex('{digits}'))"))
    database.execute(f"COPY t TO '{out}/duckdb.csv'")
    database.execute(f"COPY t TO '{work}/parts' (PARTITION_BY (value))")
    shutil.make_archive(str(out / "duckdb-partitions"), "zip", work / "parts")


def libreoffice(out: Path, work: Path) -> None:
    def cell(value: object) -> str:
        lines = escape("" if value is None else str(value)).replace("\t", "<text:tab/>").split("\n")
        return f"<table:table-cell>{''.join(f'<text:p>{line}</text:p>' for line in lines)}</table:table-cell>"

    table: list[tuple[object, ...]] = [("id", "value", "n"), *ROWS]
    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in table)
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    (work / "libreoffice.fods").write_text(
        f'<?xml version="1.0" encoding="UTF-8"?><office:document {" ".join(spaces)} office:version="1.2" '
        'office:mimetype="application/vnd.oasis.opendocument.spreadsheet"><office:body><office:spreadsheet>'
        f"<table:table>{rows}</table:table></office:spreadsheet></office:body></office:document>",
        encoding="utf-8",
    )
    profile = f"-env:UserInstallation=file://{work}/profile"
    convert = ("--headless", "--convert-to", "csv", "--outdir", out, work / "libreoffice.fods")
    run("env", "LC_ALL=C.UTF-8", "soffice", profile, *convert)


def main(out: Path) -> None:
    writers: dict[Callable[[Path, Path], None], object] = {
        spark: importlib.util.find_spec("pyspark") and shutil.which("java"),
        postgresql: list(Path("/usr/lib/postgresql").glob("*/bin/initdb")),
        mariadb: shutil.which("/usr/sbin/mariadbd"),
        sqlite: shutil.which("sqlite3"),
        r: shutil.which("Rscript"),
        pandas: importlib.util.find_spec("pandas"),
        duckdb: importlib.util.find_spec("duckdb"),
        libreoffice: shutil.which("soffice"),
    }
    out.mkdir(parents=True)
    for write, is_installed in writers.items():
        if is_installed:
            with tempfile.TemporaryDirectory() as work:
                write(out, Path(work))
        else:
            print(write.__name__)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
