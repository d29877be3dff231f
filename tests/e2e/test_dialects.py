"""Files as programs write them: escapes, long separators, and what stands among the rows that is not data."""

import csv
import io
import random

import pytest
from cases import Case, each, two
from test_tables import CLEAN, RIGHT, bad, left

MANY = "9,z\n" * 150


def one(name, content, value, args="", **more):
    """A file whose one row with a match has this value, as the output writes it."""
    return left(name, content, ["id,x,y", f"1,{value},q"], args, **more)


@each(
    one("Spark's quote", 'id,x\n1,"3\\" wide"\n', '"3"" wide"'),
    one("Spark's quote at the end", 'id,x\n1,"3\\""\n9,z\n', '"3"""'),
    one("Spark's backslash", 'id,x\n9,"\\"a"\n1,"a,\\\\"\n', '"a,\\"'),
    one("Spark escapes nothing outside quotes", 'x,id\n"\\"a",9\nc:\\,1\n', "c:\\", "--select id,x,y"),
    one("Spark with tabs", 'id\tx\n1\t"3\\" wide"\n', '"3"" wide"'),
    one("Spark under --pad", 'id,x\n9\n1,"3\\" wide"\n', '"3"" wide"', "--pad"),
    one("a path that ends in a backslash", 'id,x\n1,"c:\\"\n', '"c:\\"'),
    one("told that there is no escape", 'id,x\n1,"3\\" wide"\n', '"""3\\"" wide"""', "--escape none"),
    one("a quote as its own escape", 'id,x\n1,"a""b"\n', '"a""b"', "--escape '\"'"),
    one("another escape", 'id,x\n1,"a^"b^^"\n', '"a""b^"', "--escape ^"),
    one("MySQL's line break, tab and CR", "id\tx\n1\ta\\\nb\\\tc\rd\n", '"a\nb\tc\rd"'),
    one("MySQL's line break under --pad", "id\tx\n1\ta\\\nb\n", '"a\nb"', "--pad"),
    one("an escaped comma", "id,x\n1,a\\,b\n", '"a,b"'),
    one("PostgreSQL's letters", "id\tx\n1\ta\\tb\\\\n\\'\n", "a\tb\\n'", "--for 1 --escape '\\'"),
    one("null stays null", "id\tx\n1\t\\N\n", "\\N", "--escape '\\'"),
    one("and its spelling stays text", "id\tx\n1\t\\\\N\n", '"\\N"', "--escape '\\'"),
    one("escapes that nothing needs are pointed out", "id\tx\n1\ta\\tb\n", "a\\tb", says=["--for 1 --escape"]),
    two("between tabs they pass", "id\tx\n1\ta\\tb\n", RIGHT, ["id\tx\ty", "1\ta\\tb\tq"]),
    two("an escaped key", 'id,x\n"a\\"b",p\n', 'id,y\n"a""b",q\n', ["id,x,y", '"a""b",p,q']),
    two(
        "a side file keeps the escapes",
        'id,x\n9,"a\\"b\\\\"\n',
        RIGHT,
        ["id,x,y"],
        "--on id -q --unmatched-left u",
        wrote={"u": ["id,x", '9,"a\\"b\\\\"']},
    ),
    bad("a late escaped quote", f'id,x\n{MANY}1,"3\\" wide"\n', "a.dat:152", "--escape"),
    one("an empty string", 'id;x\n1;""\n', '""'),
)
def test_escapes(every_mode, case):
    case.check(every_mode)


@each(
    left("the header again", "id,x\n1,p\nid,x\n2,s\n", args="--how left", report={"skipped": 1}),
    left("with a mark and quotes", '\ufeffid,x\n1,p\n\ufeff"id","x"\n2,s\n', args="--how left"),
    left("with an empty first name", ",id,x\n0,1,p\n,id,x\n0,2,s\n", args="--how left --select id,x,y"),
    left("a row that only starts like it", "id,x\nid,p\n", ["id,x,y", "id,p,"], "--how left -q"),
    left("a mark before a quoted comma", 'x,id\np,9\n\ufeff"a,b",1\n', ["x,id,y", '"a,b",1,q']),
    left("a mark before a key", "id,x\n1,p\n\ufeff2,s\n"),
    Case("a mark before a tag", "a", {"a": "A:n\t1\n\ufeffB:1\tv\n"}, ["n\tv"]),
    left("Ctrl-Z on a line", "id,x\r\n1,p\r\n2,s\r\n\x1a", args="--how left"),
    left("Ctrl-Z after a value", "id,x\n1,p\n2,s\x1a"),
    one("Ctrl-Z elsewhere is data", "id,x\n1,p\x1a\n9,z\n", "p\x1a"),
    left("sqlcmd", "id,x\n--,-\n1,p\n2,s\n\n(2 rows affected)\n\n", args="--how left", report={"skipped": 4}),
    left("psql", " id | x \n----+---\n  1 | p\n(1 row)\n\n", [" id , x ,y", "  1 , p,q"], "--how left"),
    left("psql with one column", "id\n----\n1\n(1 row)\n\n", ["id,y", "1,q"], "--how left"),
    left("dashes for no value", "id,xyz\n-,-\n", ["id,xyz,y", "-,-,"], "--how left -q"),
    bad("a count that is not last", "id,x\n1,p\n(1 row)\n2,s\n", "a.dat:3"),
    left("UTF-16", "id\tx\r\n1\tp\r\n2\ts\r\n".encode("utf-16")),
    left("big-endian UTF-16", "\ufeffid,x\n1,p\n2,s\n".encode("utf-16-be")),
    left("UTF-32", "id,x\n1,p\n2,s\n".encode("utf-32")),
    two(
        "a key for Excel",
        'id,x\n="01",p\n"=""02""",s\n',
        "id,y\n01,q\n02,r\n",
        ["x,y", "p,q", "s,r"],
        "--on id --select x,y",
    ),
    left("a preamble", '##a="b,c\n' * 5000 + "#x\tid\np\t1\n", ["#x,id,y", "p,1,q"], report={"skipped": 5000}),
    left("notes with any fields", '# columns: x,id\n#a,"b,c,d\n' + "#\n" * 200 + "id,x\n1,p\n2,s\n"),
    left("rows that start with #", "#x,id\n#p,1\n", ["#x,id,y", "#p,1,q"]),
    two("notes and a key by number", "# a note\nid,x\n1,p\n2,s\n", RIGHT, CLEAN, "--on 1"),
    left("a longer comment mark", "id,x\n//a\n1,p\n/,z\n2,s\n", [*CLEAN, "/,z,"], "--comment // --how left"),
)
def test_what_is_not_data(every_mode, case):
    case.check(every_mode)


@each(
    left("colons", "id::x\n1::p\n2::s\n"),
    left("bars", "id||x\r\n1||p\r\n2||s"),
    left("spaces", "  id   x\n  --   -\n   1   p \n   2   s\n(2 rows)\n", args="--how left"),
    left("colons and --columns", "1::p\n2::s\n", args="--for 1 --columns id,x"),
    one("values with commas, colons and quotes", 'id::x\n1::"A" b: c, d\n', '"""A"" b: c, d"'),
    one("a quoted separator", 'id::x\n1::"a::b\nc"\n', '"a::b\nc"'),
    one("a character of two bytes", "id§x\n1§p\n", "p", "--for 1 -d §"),
    left("by name", "1  p\n2 s\n", args="--for 1 -d spaces --columns id,x"),
    left("an unnamed column between bars", "id||x\n1|a|p\n", ["id,,x,y", "1,a,p,q"]),
    left("a word of a name is no key", "the id,x\n1 2,p\n", None, exit=2, says=["'the id'"]),
    bad("lines keep their numbers", 'id::x\n1::"a\nb"\n2\n3::t\n', "a.dat:4"),
    bad("a quote left open", 'id::x\n1::p\n2::"s\n', "a.dat:3", args="--for 1 -d ::"),
    left("R's row names", '"id" "x"\n"1" "1" "p"\n', [',"id","x",y', '"1","1","p",q']),
    left("R's one column", '"id"\n"a" 1\n', [',"id",y', '"a",1,q']),
    bad("a header one name short", "id,x\n1,p,t\n2,s,u\n", "a.dat:2", "--skip-rows 1 --columns"),
)
def test_long_separators_and_row_names(every_mode, case):
    case.check(every_mode)


def spark_field(value):
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"' if set(value) & set(',"\n\r ') else value


def mysql_field(value):
    return "".join("\\" + c if c in "\\\t\n" else c for c in value)


def quoted_field(value):
    return '"' + value.replace('"', '""') + '"'


@pytest.mark.parametrize(
    ("separator", "write", "args"),
    [(",", spark_field, ""), ("\t", mysql_field, ""), ("::", quoted_field, ""), ("   ", quoted_field, "-d spaces")],
)
@pytest.mark.parametrize("cutting", ["--chunk-size 61", "--chunk-size 9K"])
def test_random_values_come_back(near_and_far, separator, write, args, cutting):
    dice = random.Random(separator)
    rows = [[str(n), "".join(dice.choices('ab\\\\"",:\t\n\r n', k=dice.randrange(90))), "z"] for n in range(1500)]
    text = "".join(separator.join(map(write, row)) + "\n" for row in [["id", "x", "z"], *rows])
    near_and_far.write({"a": text, "b": "id\n" + "".join(f"{row[0]}\n" for row in rows)})
    result = near_and_far.run(f"--on id a b --order input --out-delimiter , {cutting} {args and '--for 1 ' + args}")
    assert list(csv.reader(io.StringIO(result.out.decode(), newline="")))[1:] == rows
