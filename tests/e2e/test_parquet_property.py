"""Joins of random typed tables, held to DuckDB's. $MTJOIN_PARQUET_SEEDS=0:500 tries more."""

import os
import random

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from harness import addresses
from typed_tables import KINDS, column, write

SEEDS = range(*map(int, os.environ.get("MTJOIN_PARQUET_SEEDS", "0:20").split(":")))
KEY_KINDS = ("int64", "string", "int32", "date", "decimal", "at_utc", "uint64")
PLACES = (
    "",
    "--chunk-size 2K --threads 3 --plan repartition",
    "--workers {workers}",
    "--workers {workers} --chunk-size 3K",
    "--memory 32M --order input",
)


def make_tables(dice, folder, seed):
    key_kind = KEY_KINDS[seed % len(KEY_KINDS)]
    keys = [KINDS[key_kind][1](dice) for _ in range(900)]
    keys = list(dict.fromkeys(key for key in keys if key != ""))  # to a join, an empty key is a null one
    shuffled = dice.sample(list(KINDS), len(KINDS))
    for side, (name, rows) in enumerate({"left": dice.choice([1, 300, 2500]), "right": 200}.items()):
        kinds = {"id": key_kind} | {kind: kind for kind in shuffled[side::2]}
        columns = {label: column(dice, kind, rows, keys if label == "id" else None) for label, kind in kinds.items()}
        write(dice, folder / f"{name}.parquet", columns, kinds, seed + 3 * side)


def assert_same_rows(database, got, wanted):
    for one, other in ((got, wanted), (wanted, got)):
        assert database.sql(f"({one}) EXCEPT ALL ({other}) LIMIT 3").fetchall() == []


def assert_true_statistics(path):
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        for place, values in enumerate(file.read_row_group(group).columns):
            stated = file.metadata.row_group(group).column(place).statistics
            assert stated.null_count == values.null_count
            if values.null_count == len(values):
                continue
            ends = pc.min_max(values)
            if pa.types.is_temporal(values.type):
                assert (stated.min_raw, stated.max_raw) == (ends["min"].value, ends["max"].value)
            elif pa.types.is_string(values.type) and pc.max(pc.binary_length(values)).as_py() > 64:
                assert not stated.has_min_max or stated.min <= ends["min"].as_py() <= ends["max"].as_py() <= stated.max
            else:
                assert (stated.min, stated.max) == (ends["min"].as_py(), ends["max"].as_py())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_join_of_typed_tables(master, workers, seed):
    dice, folder = random.Random(seed), master.folder
    make_tables(dice, folder, seed)
    how, codec = dice.choice(["inner", "left", "full"]), ("snappy", "zstd", "gzip", "none")[seed % 4]
    place = dice.choice(PLACES).format(workers=addresses(workers))
    master.run(f"--on id left.parquet right.parquet --how {how} {place} --compress {codec} -o out.parquet")

    database = duckdb.connect(config={"threads": 1})
    for name in ("left", "right"):  # by way of pyarrow, since DuckDB lacks some encodings
        database.register(f"{name}_table", pq.read_table(folder / f"{name}.parquet"))
    wanted = f"FROM left_table {how} JOIN right_table USING (id)"
    assert_same_rows(database, f"FROM '{folder}/out.parquet'", wanted)
    by_arrow = pq.read_table(folder / "out.parquet", page_checksum_verification=True)
    database.register("by_arrow", by_arrow)
    assert_same_rows(database, "FROM by_arrow", wanted)
    given = {
        field.name: field.type for name in ("left", "right") for field in pq.read_schema(folder / f"{name}.parquet")
    }
    assert dict(zip(by_arrow.schema.names, by_arrow.schema.types, strict=True)) == given
    assert pl.read_parquet(folder / "out.parquet").equals(pl.from_arrow(by_arrow))
    assert_true_statistics(folder / "out.parquet")
