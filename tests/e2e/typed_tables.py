"""Random typed tables, written by pyarrow in every way that it can."""

import datetime as dt
import decimal
import struct

import pyarrow as pa
import pyarrow.parquet as pq

CODECS = ("none", "snappy", "gzip", "zstd", "lz4")
INTEGERS = ("PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT")
FLOATS = ("PLAIN", "BYTE_STREAM_SPLIT")
STRINGS = ("PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY")
FIXED = ("PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT")
DICTIONARY = "dictionary"


def whole(low, high):
    return lambda dice: dice.choice([low, high, dice.randint(low, high), dice.randint(max(low, -9), 99)])


def real(form):
    def draw(dice):
        value = dice.choice([0.5, float("inf"), round(dice.uniform(-99, 99), 2), dice.uniform(-6e4, 6e4)])
        return struct.unpack(form, struct.pack(form, value))[0]

    return draw


def exact(digits, scale):
    return lambda dice: decimal.Decimal(f"{whole(1 - 10**digits, 10**digits - 1)(dice)}e-{scale}")


def words(dice):
    size = dice.choice([0, 1, 7, 8, 9, 16, 17, 40, dice.choice([64, 65, 252, 253, 254, 3000])])
    return dice.choice(["", "shared/start/"]) + "".join(dice.choices('ab ,"\né字', k=size))


def moment(per_second):
    return whole(-(10**9) * per_second, 4 * 10**9 * per_second)


# Name: the type, how to draw a value, and its encodings.
KINDS = {
    "bool": (pa.bool_(), lambda dice: dice.random() < 0.5, ("PLAIN", "RLE")),
    **{
        f"int{n}": (getattr(pa, f"int{n}")(), whole(-(2 ** (n - 1)), 2 ** (n - 1) - 1), INTEGERS)
        for n in (8, 16, 32, 64)
    },
    **{f"uint{n}": (getattr(pa, f"uint{n}")(), whole(0, 2**n - 1), INTEGERS) for n in (8, 16, 32, 64)},
    "float": (pa.float32(), real("f"), FLOATS),
    "double": (pa.float64(), real("d"), FLOATS),
    "string": (pa.string(), words, STRINGS),
    "binary": (pa.binary(), lambda dice: dice.randbytes(dice.randrange(12)), STRINGS),
    "fixed": (pa.binary(5), lambda dice: dice.randbytes(5), FIXED),
    "decimal": (pa.decimal128(9, 2), exact(9, 2), ("PLAIN", "BYTE_STREAM_SPLIT")),
    "wide": (pa.decimal128(38, 10), exact(38, 10), FIXED),
    "date": (pa.date32(), lambda dice: dt.date.fromordinal(dice.randint(1, 3_000_000)), INTEGERS),
    "time_ms": (pa.time32("ms"), whole(0, 86_399_999), INTEGERS),
    "time_us": (pa.time64("us"), whole(0, 86_399_999_999), INTEGERS),
    "at_ms": (pa.timestamp("ms"), moment(10**3), INTEGERS),
    "at_utc": (pa.timestamp("us", "UTC"), moment(10**6), INTEGERS),
    "at_ns": (pa.timestamp("ns"), moment(10**9), INTEGERS),
}


def column(dice, kind, rows, pool=None):
    """Values that may repeat, come in runs or be null, since each of those is stored in its own way."""
    datatype, draw, _ = KINDS[kind]
    pool = pool or [draw(dice) for _ in range(dice.choice([1, 3, 40, min(rows, 700) + 1]))]
    null_share, longest_run = dice.choice([0, 0, 0.02, 0.5, 0.98]), dice.choice([1, 1, 50])
    values = []
    while len(values) < rows:
        values += [None if dice.random() < null_share else dice.choice(pool)] * dice.randint(1, longest_run)
    return pa.array(values[:rows], datatype)


def write(dice, path, columns, kinds, turn):
    """`turn` steps through the codecs, page versions and encodings, so that a few tables have them all."""
    fields = [
        pa.field(name, array.type, array.null_count > 0 or dice.random() < 0.5) for name, array in columns.items()
    ]
    encodings = {}
    for place, (name, kind) in enumerate(kinds.items()):
        choices = (*KINDS[kind][2], DICTIONARY)
        encodings[name] = choices[(turn // 2 + place) % len(choices)]
    pq.write_table(
        pa.table(list(columns.values()), schema=pa.schema(fields)),
        path,
        compression=CODECS[turn % len(CODECS)],
        data_page_version=("1.0", "2.0")[turn % 2],
        use_dictionary=[name for name, encoding in encodings.items() if encoding == DICTIONARY],
        column_encoding={name: encoding for name, encoding in encodings.items() if encoding != DICTIONARY},
        row_group_size=dice.choice([150, 700, 10**6]),
        data_page_size=dice.choice([100, 4000, 10**6]),
        write_batch_size=dice.choice([37, 1024]),
        dictionary_pagesize_limit=dice.choice([200, 10**6]),
        write_page_checksum=dice.random() < 0.5,
        store_decimal_as_integer=dice.random() < 0.5,
    )
