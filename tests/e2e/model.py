"""What a job must give, worked out without mtjoin: Python reads the keys, and SQLite joins and orders them."""

import contextlib
import re
import sqlite3
import unicodedata
from dataclasses import dataclass, field
from decimal import Decimal


@dataclass(frozen=True)
class Field:
    value: str
    quoted: bool = False

    def __str__(self):
        return '"' + self.value.replace('"', '""') + '"' if self.quoted else self.value


@dataclass
class Table:
    path: str
    columns: list  # no two tables share a name
    lines: list  # each a row (a list of Fields), a bad row (a str) or an empty row ("")
    separator: str
    line_end: str
    has_header: bool

    @property
    def rows(self):
        return [line for line in self.lines if isinstance(line, list)]

    def texts(self):
        """Each of the header and the lines as it stands in the file, beside what it is."""
        header = [self.columns] if self.has_header else []
        return [
            (self.separator.join(map(str, line)) if isinstance(line, list) else line, line)
            for line in header + self.lines
        ]

    def rejects(self):
        """(FILE:LINE, row) for each bad row."""
        number = 1
        for text, line in self.texts():
            if line and isinstance(line, str):
                yield f"{self.path}:{number}", text
            number += 1 + text.count("\n")


@dataclass
class Join:
    how: str
    keys: list  # (left column, right column); none for a cross join


@dataclass
class Query:
    tables: list
    joins: list
    key_options: list
    nulls: list
    select: list  # empty for all columns
    fill: str
    order: str

    def key(self, cell):
        """A part as it is compared, in a form that Python orders as mtjoin must; None for null."""
        text = cell.value if cell.quoted else cell.value.strip(" ")
        if "--trim" in self.key_options:
            text = text.strip()
        if text in ("", r"\N", *self.nulls):
            return None
        if "--ignore-case" in self.key_options:
            text = text.casefold()
        if "--normalize" in self.key_options:
            text = unicodedata.normalize("NFC", text)
        if "--numeric" in self.key_options and re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)", text, re.ASCII):
            return 0, Decimal(text)
        return 1, text.encode(errors="surrogateescape")


@dataclass
class Answer:
    header: list = field(default_factory=list)
    rows: list = field(default_factory=list)
    unmatched: list = field(default_factory=list)  # for each join, (left rows, right rows)


def columns_after(columns, join, right):
    if join.how in ("semi", "anti"):
        return columns
    return columns + [name for name in right.columns if name not in dict(join.keys).values()]


class Database:
    """Column C holds a place in `cells` and C_key the rank of its key, so SQLite sees only integers.

    Table tN is the Nth input, jN is the result after it, and place_N is a row's place in tN.
    """

    def __init__(self, query, connection):
        self.query, self.sql = query, connection.execute
        self.cells = list({cell for table in query.tables for row in table.rows for cell in row})
        ranks = {key: rank for rank, key in enumerate(sorted(set(map(query.key, self.cells)) - {None}))}
        stored = {cell: (place, ranks.get(query.key(cell))) for place, cell in enumerate(self.cells)}
        for n, table in enumerate(query.tables):
            self.sql(f"CREATE TABLE t{n} (place_{n}, {', '.join(f'{name}, {name}_key' for name in table.columns)})")
            for place, row in enumerate(table.rows):
                values = [place, *(number for cell in row for number in stored[cell])]
                self.sql(f"INSERT INTO t{n} VALUES ({', '.join('?' * len(values))})", values)
        self.sql("CREATE TABLE j0 AS SELECT *, 1 AS present FROM t0")

    def values(self, columns, source, missing=""):
        found = self.sql(f"SELECT {', '.join(columns)} FROM {source}")
        return [[missing if place is None else self.cells[place].value for place in row] for row in found]

    def join(self, n, join, columns, places):
        """Makes jN, and returns the rows of each side that match nothing."""
        left, right, table = f"j{n - 1} l", f"t{n} r", self.query.tables[n]
        equals = "IS" if "--match-null" in self.query.key_options else "="
        on = " AND ".join(f"l.{ours}_key {equals} r.{theirs}_key" for ours, theirs in join.keys) or "1"
        lone_left = f"{left} WHERE NOT EXISTS (SELECT 1 FROM {right} WHERE {on})"
        lone_right = f"{right} WHERE NOT EXISTS (SELECT 1 FROM {left} WHERE {on})"
        if join.how == "anti":
            result = f"l.* FROM {lone_left}"
        elif join.how == "semi":
            result = f"l.* FROM {left} WHERE EXISTS (SELECT 1 FROM {right} WHERE {on})"
        else:
            partner = {ours + part: theirs + part for ours, theirs in join.keys for part in ("", "_key")}
            names = [name + part for name in columns_after(columns, join, table) for part in ("", "_key")]
            outputs = [
                f"iif(l.present, {name}, {partner[name]}) AS {name}" if name in partner else name for name in names
            ]
            result = f"{', '.join(places + outputs)}, 1 AS present FROM {left} {join.how} JOIN {right} ON {on}"
        self.sql(f"CREATE TABLE j{n} AS SELECT {result}")
        return self.values(columns, lone_left), self.values(table.columns, lone_right)


def solve(query):
    answer, columns, places = Answer(), query.tables[0].columns, ["place_0"]
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        database = Database(query, connection)
        for n, join in enumerate(query.joins, 1):
            places += [] if join.how in ("semi", "anti") else [f"place_{n}"]
            answer.unmatched.append(database.join(n, join, columns, places))
            columns = columns_after(columns, join, query.tables[n])
        by_key = [f"{name}_key NULLS FIRST" for name, _ in query.joins[-1].keys if query.order == "key"]
        order = ", ".join(by_key + [f"{place} NULLS LAST" for place in places])
        answer.header = query.select or columns
        answer.rows = database.values(answer.header, f"j{len(query.joins)} ORDER BY {order}", query.fill)
    return answer
