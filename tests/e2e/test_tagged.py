"""Tagged lines: the classic Hadoop join."""

import gzip

import pytest
from cases import Case, each
from harness import MIB

COMPANIES = {
    "Beijing Red Star": 1,
    "Shenzhen Thunder": 3,
    "Guangzhou Honda": 2,
    "Beijing Rising": 1,
    "Guangzhou Development Bank": 2,
    "Tencent": 3,
    "Back of Beijing": 1,
}
A = "".join(f"A:{name}\t{key}\n" for name, key in COMPANIES.items())
B = "B:1\tBeijing\nB:2\tGuangzhou\nB:3\tShenzhen\nB:4\tXian\n"
JOINED = [
    "Beijing Red Star\tBeijing",
    "Beijing Rising\tBeijing",
    "Back of Beijing\tBeijing",
    "Guangzhou Honda\tGuangzhou",
    "Guangzhou Development Bank\tGuangzhou",
    "Shenzhen Thunder\tShenzhen",
    "Tencent\tShenzhen",
]
PARTLY = "A:s\t2\nA:p\t1\nB:1\tq\nB:3\tr\n"


def files(name, args, contents, rows=None, **more):
    return Case(name, args, contents, rows, ordered=True, **more)


def tagged(name, text, rows=None, args="", **more):
    return files(name, f"in.txt {args}", {"in.txt": text}, rows, **more)


@pytest.mark.threaded
@each(
    files("the classic example", "a.txt b.txt", {"a.txt": A, "b.txt": B}, JOINED),
    files("the files in the other order", "b.txt a.txt", {"a.txt": A, "b.txt": B}, JOINED),
    files("standard input", "-", {"-": B + A}, JOINED),
    files("a folder", "in", {"in/1": "A:p\t1", "in/2.gz": gzip.compress(b"a:s\t1\nb:1\tq\n")}, ["p\tq", "s\tq"]),
    files("a glob", "'*.txt'", {"a.txt": A, "b.txt": B, "c.old": A}, JOINED),
    files("one file is pasted and one is not", "a b", {"a": A.replace("\t", " "), "b": B}, JOINED),
    files("one file has no tags", "a b c", {"a": A, "b": "notes\n", "c": B}, JOINED, says=["1"]),
    files("more files than a join has tables", "a " * 70 + "b", {"a": "A:p\t1\n", "b": "B:1\tq\n"}, ["p\tq"] * 70),
)
def test_inputs(every_mode, case):
    case.check(every_mode)


@each(
    tagged("saved on Windows", "\ufeff" + (A + "\n" + B).replace("\n", "\r\n").rstrip(), JOINED),
    tagged("pasted, tabs turned to spaces", (A + B).replace("\t", " "), JOINED),
    tagged("pasted, each table on one line", "\n".join(" ".join(text.split()) for text in (A, B)), JOINED),
    tagged("pasted, both tags on one line", "A:Red Star 1 B:1 New York\n", ["Red Star\tNew York"]),
    tagged("pasted, with no-break spaces", (A + B).replace("\t", "\u00a0\u00a0 \u00a0"), JOINED),
    tagged("pasted, with wide spaces", (A + B).replace("\t", "\u3000").replace("\n", "\u2003"), JOINED),
    tagged("pasted, spaces within a value are kept", "A:à\u00a0北 1 B:1 x\u3000y\n", ["à\u00a0北\tx\u3000y"]),
    tagged("commas for tabs", (A + B).replace("\t", ","), [], says=["in.txt", "no tab", "'Star,1'"]),
    tagged("semicolons for tabs", (B + A).replace("\t", ";"), [], says=["in.txt", "no tab", "'1;Beijing'"]),
    tagged("pasted, with a comma in a name", "A:Bolt, Nut 1\nB:1 Perth, WA\n", ["Bolt, Nut\tPerth, WA"]),
    tagged("a tag inside a name is data", "A:p B:q\t1\nB:1\tx A:y\n", ["p B:q\tx A:y"]),
    tagged(
        "titles are skipped and counted", f"表1：\n{A}表2：\n{B}C:1\tx\nA\n", JOINED, says=["4"], report={"skipped": 4}
    ),
    tagged("blank lines draw no warning", f"\n{A}\n\n{B}", JOINED, report={"tables.0.rows": 7, "tables.1.rows": 4}),
    tagged("quotes are data, extra fields are not", 'A:"Red\t1\tmore\nB:1\t"5" town\tmore\n', ['"Red\t"5" town']),
    tagged("a quoted key is another key", 'A:p\t"1"\nA:q\t1\nB:1\tx\n', ["q\tx"]),
    tagged("an empty key matches nothing", "A:p\t\nA:q\t1\nB:\tx\nB:1\ty\n", ["q\ty"]),
    files("sides are named by tag", "b a", {"a": "A:p\t1\n", "b": "B:2\tq\n"}, [], says=["A has '1'; table B has '2'"]),
    tagged("UTF-16 by its mark", "A:n\t1\nB:1\tv\n".encode("utf-16"), ["n\tv"]),
    tagged("no input", "", []),
    tagged("one table only", A, []),
    tagged("a line without its tab", "A:p\t1\nB:1\tx\nA:q\n", exit=1, says=["in.txt:3"]),
    tagged("a rejected line", "A:p\t1\nB:1\tx\nA:q\n", ["p\tx"], "--rejects bad", says=["bad"], report={"rejected": 1}),
    tagged("a table given by mistake", "id,name\n1,p\n", exit=1, says=["--on"]),
)
def test_lines(every_mode, case):
    case.check(every_mode)


@each(
    tagged(
        "every name with every value",
        "A:p\t1\nB:1\tx\nA:q\t1\nB:1\ty\nA:p\t1\n",
        ["p\tx", "p\ty", "q\tx", "q\ty", "p\tx", "p\ty"],
    ),
    tagged(
        "keys are ordered as bytes",
        "A:p\t2\nA:q\t10\nA:r\té\nA:s\t1\nB:1\tw\nB:é\tz\nB:2\tx\nB:10\ty\n",
        ["s\tw", "q\ty", "p\tx", "r\tz"],
    ),
    tagged("left", PARTLY, ["p\tq", "s\t"], "--how left"),
    tagged("right", PARTLY, ["p\tq", "\tr"], "--how right"),
    tagged("full", PARTLY, ["p\tq", "s\t-", "-\tr"], "--how full --fill -"),
    *(
        tagged(f"a fill with {c!r}", PARTLY, [], f"--how full --fill 'n{c}a'", exit=2, says=["--fill"])
        for c in "\t\n\r"
    ),
    tagged("a fill in CSV", PARTLY, ["p,q", 's,"n,a"'], "--how left --fill n,a --out-delimiter ,"),
    tagged("semi", PARTLY + "B:1\tt\n", ["p"], "--how semi"),
    tagged("anti", PARTLY, ["s"], "--how anti"),
    tagged("input order", PARTLY, ["s\t", "p\tq"], "--how left --order input"),
    tagged("numeric keys", "A:p\t10\nA:q\t09\nB:9\tx\nB:10\ty\n", ["q\tx", "p\ty"], "--numeric"),
)
def test_joins(every_mode, case):
    case.check(every_mode)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name_bytes", [2 * MIB - 3, 5 * MIB])
def test_an_error_in_a_pasted_file_names_the_physical_line(near_and_far, line_end, name_bytes):
    lines = ["title", *["A:p 1 A:q 2 B:1 x"] * 20_000, f"B:2 y A:{'z' * name_bytes} 1 B:3 z", ""]
    near_and_far.write({"in.txt": line_end.join(lines)})
    result = near_and_far.run("in.txt --memory 32M --skip-rows 1 --how anti", exit=1)
    assert "in.txt:20002: the row is over the limit of 2 MiB" in result.err
