"""Two tables in a bucket, in each format, and their join as plain Python works it out."""

import gzip
import io
import random

import pyarrow.csv
import pyarrow.parquet

HEADER = b"id,customer,note,name"


def parquet_of(text):
    stored = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(io.BytesIO(text)), stored, row_group_size=10_000)
    return stored.getvalue()


class Tables:
    """`orders` takes several requests to read, and the join two parts to upload. `few` is the start of it."""

    def __init__(self, prefix):
        chance = random.Random(1)
        orders = [f"{n},{chance.randrange(1000)},n{chance.randbytes(80).hex()}" for n in range(60_000)]
        joined = [f"{order},name{order.split(',')[1]}".encode() for order in orders]
        self.prefix, self.rows, self.few_rows = prefix, sorted(joined), sorted(joined[:2000])
        self.objects = {}
        for name, lines in {
            "orders": ["id,customer,note", *orders],
            "few": ["id,customer,note", *orders[:2000]],
            "customers": ["customer,name", *(f"{n},name{n}" for n in range(1000))],
        }.items():
            text = "".join(f"{line}\n" for line in lines).encode()
            packed = {".csv": text, ".csv.gz": gzip.compress(text, 1), ".parquet": parquet_of(text)}
            self.objects |= {name + ending: stored for ending, stored in packed.items()}
        prefix.write(self.objects)

    def join(self, left="orders", ending=".csv"):
        return f"--on customer {self.prefix}/{left}{ending} {self.prefix}/customers{ending}"


def rows_of(*texts):
    """The sorted rows of files that each start with the header."""
    files = [text.splitlines() for text in texts]
    assert {lines[0] for lines in files} == {HEADER}
    return sorted(row for lines in files for row in lines[1:])
