"""Workloads with comparisons, picks, filters, merges and diffs."""

from collections.abc import Callable
from functools import partial

from data import Made, Table
from scripts import Script, duckdb_copy, in_duckdb, in_polars
from workloads import Job, K, M, Workload

# For each kind of compared value: SQL that spells the number n, and the options that read it.
KINDS: dict[str, tuple[str, list[str]]] = {
    "time": ("strftime(TIMESTAMP '2026-01-01' + to_seconds(n), '%Y-%m-%dT%H:%M:%S')", []),
    "number": ("printf('%d.%d5', n // 10, n % 10)", []),
    "address": ("printf('10.%d.%d.%d', n // 65536, n // 256 % 256, n % 256)", []),
    "text": ("printf('v%08d', n)", ["--compare", "text"]),
}
DUCKDB_ADDRESS = "list_reduce(string_split({}, '.')::BIGINT[], lambda a, b: a * 256 + b)"
POLARS_ADDRESS = (
    "pl.col({0!r}).str.split_exact('.', 3).struct.with_fields(n=sum("
    "pl.field(f'field_{{i}}').cast(pl.Int64) * 256 ** (3 - i) for i in range(4))).struct.field('n')"
)
MOMENTS = 16_000_000


def numbered(name: str, rows: int, columns: str, seed: int, inner: str = "") -> Made:
    """A table in no order. `columns` may use i, from 0, and the random numbers r and s."""
    source = f"SELECT i, (hash(i, {seed}) >> 1)::BIGINT r, (hash(i, {seed}, 1) >> 1)::BIGINT s FROM range({rows}) t(i)"
    source = f"SELECT *, {inner} FROM ({source})" if inner else source
    return Made(name, duckdb_copy(f"SELECT {columns} FROM ({source}) ORDER BY hash(i, {seed}, 2)", name))


def as_of(seed: int, rows: tuple[int, ...], kind: str) -> Job:
    spelled, options = KINDS[kind]
    symbols = max(rows[1] // K, 1)
    step = max(MOMENTS // rows[1], 1)  # no two quotes share a moment, so that no tool has a tie to break
    symbol = f"'S' || (s % {symbols}) symbol"
    moment = f"r % {step * rows[1]} n"
    trades = numbered("trades.csv", rows[0], f"i trade, {symbol}, {spelled} t, r % 997 qty", seed, moment)
    quotes = numbered("quotes.csv", rows[1], f"{symbol}, {spelled} u, r % 9973 bid", seed + 1, f"i * {step} n")
    value = DUCKDB_ADDRESS.format if kind == "address" else "{}".format
    query = f"SELECT a.*, u, bid FROM '{trades}' a ASOF JOIN '{quotes}' b"
    query += f" ON a.symbol = b.symbol AND {value('t')} >= {value('u')}"
    if kind == "time":
        spelled_again = ", ".join(f"strftime({name}, '%Y-%m-%dT%H:%M:%S') AS {name}" for name in "tu")
        query = f"SELECT * REPLACE ({spelled_again}) FROM ({query})"
    key = POLARS_ADDRESS.format if kind == "address" else "pl.col({!r})".format
    left, right = (
        f"pl.scan_csv('{path}', try_parse_dates=True).with_columns(at={key(column)}).sort('at')"
        for path, column in ((trades, "t"), (quotes, "u"))
    )
    frame = f"{left}.join_asof({right}, on='at', by='symbol', check_sortedness=False).drop_nulls('bid').drop('at')"
    words = [str(trades), str(quotes), "--on", "symbol,t>=u", "--pick", "closest", *options]
    return Job(words, [in_duckdb("typed", query), in_polars("typed", frame)])


def in_range(seed: int, rows: tuple[int, ...]) -> Job:
    hits = numbered("hits.csv", rows[0], f"i hit, r % {rows[1] * 1000} ip, s % 1500 size", seed)
    blocks = numbered("blocks.csv", rows[1], "i * 1000 lo, i * 1000 + 800 + r % 199 hi, 'C' || s % 200 country", seed)
    query = f"SELECT * FROM '{hits}' ASOF JOIN '{blocks}' ON ip >= lo WHERE ip <= hi"
    frame = f"pl.scan_csv('{hits}').sort('ip').join_asof(pl.scan_csv('{blocks}').sort('lo'), left_on='ip',"
    frame += " right_on='lo').filter(pl.col('ip') <= pl.col('hi'))"
    words = [str(hits), str(blocks), "--on", "ip>=lo,ip<=hi"]
    return Job(words, [in_duckdb("typed", query), in_polars("typed", frame)])


def overlap(seed: int, rows: tuple[int, ...]) -> Job:
    span = rows[1] * 500
    place, chromosome = f"r % {span} n", "'chr' || s % 24 chrom"
    reads = numbered("reads.csv", rows[0], f'{chromosome}, n "start", n + 150 "end", i AS read', seed, place)
    length = f"CASE WHEN i < 12 THEN {span // 2} ELSE 500 + s % 20000 END"
    genes = numbered("genes.csv", rows[1], f'{chromosome}, n "start", n + {length} "end", i gene', seed + 1, place)
    names = "chrom='chrom_1', start='start_1', end='end_1', read='read_1', start_2='start_2', end_2='end_2'"
    code = "polars_bio.set_option('datafusion.bio.coordinate_system_zero_based', True); "
    code += f"polars_bio.overlap(polars.scan_csv('{reads}'), polars.scan_csv('{genes}'))"
    code += f".select({names}, gene='gene_2').sink_csv('out.csv')"
    words = [str(reads), str(genes), "--on", "chrom,start<end,end>start"]
    return Job(words, [Script("polars-bio", "typed", "polars,polars_bio", code)])


def diff(seed: int, rows: tuple[int, ...]) -> Job:
    def table(name: str, identity: str, amount: str, order: int) -> Made:
        fate, own = f"hash(i, {seed}) % 200 fate", f"(hash(i, {seed}, 3) >> 1)::BIGINT v"
        columns = f"{identity} id, 'name' || v % 99991 AS name, {amount} amount, 'R' || v % 50 region"
        return numbered(name, rows[0], columns, order, f"{fate}, {own}")

    old = table("old.csv", "i", "v % 10007", seed)
    new = table("new.csv", f"CASE WHEN fate = 0 THEN i + {rows[0]} ELSE i END", "v % 10007 + (fate IN (1, 2))::INT", 0)
    names = ("name", "amount", "region")
    changed = f"concat_ws(';', {', '.join(f'CASE WHEN a.{n} != b.{n} THEN {n!r} END' for n in names)})"
    fate = "CASE WHEN a.id IS NULL THEN 'added' WHEN b.id IS NULL THEN 'removed' ELSE 'changed' END"
    query = f"SELECT {fate} _diff, {changed} _changed, coalesce(a.id, b.id) id, a.* EXCLUDE (id),"
    query += f" {', '.join(f'b.{n} {n}_2' for n in names)} FROM '{old}' a FULL JOIN '{new}' b ON a.id = b.id"
    query += f" WHERE {' OR '.join(f'a.{n} IS DISTINCT FROM b.{n}' for n in names)}"
    frame = f"pl.scan_csv('{old}').join(pl.scan_csv('{new}'), on='id', how='full', coalesce=True, suffix='_2')"
    frame += f".filter(pl.any_horizontal([pl.col(n).ne_missing(pl.col(n + '_2')) for n in {names}]))"
    frame += ".select(pl.when(pl.col('name').is_null()).then(pl.lit('added')).when(pl.col('name_2').is_null())"
    frame += ".then(pl.lit('removed')).otherwise(pl.lit('changed')).alias('_diff'), pl.concat_str("
    frame += f"[pl.when(pl.col(n) != pl.col(n + '_2')).then(pl.lit(n)) for n in {names}], separator=';',"
    frame += " ignore_nulls=True).alias('_changed'), pl.all())"
    words = [str(old), str(new), "--on", "id", "--how", "diff"]
    return Job(words, [in_duckdb("typed", query), in_polars("typed", frame)])


def where(tables: tuple[Table, Table]) -> Job:
    left, right = (str(table.path) for table in tables)
    query = f"SELECT * FROM '{left}' JOIN '{right}' USING (id) WHERE product < 300"
    frame = f"pl.scan_csv('{left}').filter(pl.col('product') < 300).join(pl.scan_csv('{right}'), on='id')"
    words = [left, right, "--on", "id", "--where", "product<300"]
    return Job(words, [in_duckdb("typed", query), in_polars("typed", frame)])


def pick(seed: int, tables: tuple[Table, Table]) -> Job:
    left = str(tables[0].path)
    right = numbered("repeats.csv", 3 * tables[1].rows, f"i % {tables[1].rows} id, 'n' || r % 9973 AS name", seed)
    frame = f"pl.scan_csv('{left}').join(pl.scan_csv('{right}').unique('id', keep='first'), on='id')"
    return Job([left, str(right), "--on", "id", "--pick", "first"], [in_polars("typed", frame)])


def merge(seed: int, tables: tuple[Table, Table]) -> Job:
    left = str(tables[0].path)
    columns = "i * 8 sale, r % 1000 product, CASE WHEN s % 2 = 0 THEN s % 5000 END id"
    right = numbered("corrections.csv", tables[1].rows, columns, seed)
    query = "SELECT sale, coalesce(b.id, a.id) id, amount, date, coalesce(b.product, a.product) product"
    query += f" FROM '{left}' a LEFT JOIN '{right}' b USING (sale)"
    frame = f"pl.scan_csv('{left}').update(pl.scan_csv('{right}'), on='sale', maintain_order=None)"
    words = [left, str(right), "--on", "sale", "--how", "left", "--merge", "right"]
    return Job(words, [in_duckdb("typed", query), in_polars("typed", frame)])


def scaled(scale: float, *rows: int) -> tuple[int, ...]:
    return tuple(max(round(count * scale), 20) for count in rows)


def main(seed: int, scale: float) -> list[Workload]:
    jobs: dict[str, tuple[Callable[[int, tuple[int, ...]], Job], tuple[int, ...]]] = {
        "as-of": (partial(as_of, kind="time"), scaled(scale, 10 * M, 2 * M)),
        "range": (in_range, scaled(scale, 10 * M, 500 * K)),
        "overlap": (overlap, scaled(scale, 2 * M, 200 * K)),
        "diff": (diff, scaled(scale, 10 * M, 10 * M)),
    }
    return [Workload(name, (), rows=rows, spelled_out=partial(job, seed, rows)) for name, (job, rows) in jobs.items()]


def width(seed: int, scale: float, plain: tuple[Table, Table]) -> list[Workload]:
    rows, sizes = scaled(scale, 8 * M, M), (plain[0].rows, plain[1].rows)
    return [
        *(Workload(f"as-of-{kind}", (), rows=rows, spelled_out=partial(as_of, seed, rows, kind)) for kind in KINDS),
        Workload("where", (), rows=sizes, spelled_out=partial(where, plain)),
        Workload("pick", (), rows=sizes, spelled_out=partial(pick, seed, plain)),
        Workload("merge", (), rows=sizes, spelled_out=partial(merge, seed, plain)),
    ]
