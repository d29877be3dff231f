"""Reads back what real programs wrote: the fixtures, or in the `programs` stage fresh files from $MTJOIN_WRITTEN."""

import csv
import io
import os
import re
import runpy
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"
WRITTEN = Path(os.environ.get("MTJOIN_WRITTEN", PROGRAMS / "written"))
ROWS = runpy.run_path(str(PROGRAMS / "awkward.py"))["ROWS"]
NAMES = "--for 1 --columns id,value,n"

# The options for a file that has no header, how it spells null, and what its writer loses.
FILES = {
    **dict.fromkeys(["spark.csv", "spark.csv.deflate", "spark.csv.snappy", "spark.csv.lz4"], (NAMES, "", {})),
    "postgresql.csv": (NAMES, "", {}),
    "postgresql.txt": (NAMES, "\\N", {}),
    "mariadb.txt": (NAMES, "\\N", {}),
    "sqlite.csv": ("", "", {}),
    "r.csv": ("", "NA", {}),
    "r.txt": ("", "NA", {"K15": None}),
    "pandas.csv": ("", "", {}),
    "duckdb.csv": ("", "", {}),
    "duckdb-partitions.zip": ("", "", {}),
    "libreoffice.csv": ("--for 1 --encoding WINDOWS-1252", "", {"K9": "atab", "K13": "Zoë ??"}),
}


def join(master, name, options):
    if not (WRITTEN / name).exists() and "MTJOIN_WRITTEN" in os.environ:
        pytest.skip(f"nothing wrote {name}")
    master.write({name: (WRITTEN / name).read_bytes(), "keys": "id\n" + "".join(f"{row[0]}\n" for row in ROWS)})
    return master.run(f"--on id {name} keys --select id,value,n --out-delimiter , {options}")


@pytest.mark.parametrize("name", FILES)
def test_the_values_come_back(every_mode, name):
    options, null, lost = FILES[name]
    result = join(every_mode, name, options)
    # Nothing in PostgreSQL's text is malformed without its escapes, so they are only pointed out.
    assert bool(result.err) == (name == "postgresql.txt")
    if result.err:
        result = join(every_mode, name, options + " " + re.search(r"--for 1 --escape '\\'", result.err)[0])
    expected = {key: null if value is None else value for key, value, _ in ROWS} | lost
    found = sorted(list(csv.reader(io.StringIO(result.out.decode(), newline="")))[1:], key=lambda row: int(row[2]))
    assert found == [[key, expected[key], str(n)] for key, _, n in ROWS if expected[key] is not None]


@pytest.mark.parametrize("name", ["spark.csv", "postgresql.csv", "sqlite.csv", "duckdb.csv"])
def test_an_empty_string_stays_apart_from_null(master, name):
    lines = join(master, name, FILES[name][0] + " --out-delimiter ';'").out.splitlines()
    assert {b'K11;"";11', b"K12;;12"} <= set(lines)
