"""How one file is read: separators, quotes, headers, bad rows, encodings and compression."""

import csv
import gzip
import io

import pytest
from cases import Case, each, two
from samples import zstd

LEFT = b"id,x\n1,p\n2,s\n"
RIGHT = "id,y\n1,q\n2,r\n"
CLEAN = ["id,x,y", "1,p,q", "2,s,r"]
ZSTD = bytes.fromhex("28b52ffd200d690000") + LEFT


def left(name, content, rows=CLEAN, args="", **more):
    return Case(name, f"--on id a.dat b.csv --out-delimiter , {args}", {"a.dat": content, "b.csv": RIGHT}, rows, **more)


def bad(name, content, *says, args=""):
    return left(name, content, None, args, exit=1, says=says)


@each(
    left("tabs", "id\tx\n1\tp\n2\ts\n"),
    left("semicolons", "id;x\n1;p\n2;s\n"),
    left("bars", "id|x\n1|p\n2|s\n"),
    left("Hive's separator", "id\x01x\n1\x01p\n2\x01s\n"),
    left(
        "semicolons with decimal commas", "id;x, EUR\n1;1,50\n2;2,75\n", ['id,"x, EUR",y', '1,"1,50",q', '2,"2,75",r']
    ),
    left("commas with a bar in the header", "id,x|z\n1,p\n2,s\n", ["id,x|z,y", "1,p,q", "2,s,r"]),
    left("tabs come before bars", "id\tx|z\n1\tp|t\n", ["id,x|z,y", "1,p|t,q"]),
    left("by its code", "id:x\n1:p\n2:s\n", args=r"--for 1 -d '\x3a'"),
    left("by the word tab", "id\tx\n1\tp\n2\ts\n", args="--for 1 --delimiter tab"),
    left("by its escape", "id\tx\n1\tp\n2\ts\n", args=r"--for 1 -d '\t'"),
    bad("when none fits, the one with most fields", "id,x,z;w\n1,p,t\n2,s\n", "a.dat:3"),
    two("whatever the extension", "id\tx\n1\tp\n", RIGHT, ["id\tx\ty", "1\tp\tq"]),
    two(
        "--for ends at the next --for",
        "id:x\n1:p\n",
        "id/y\n1/q\n",
        ["id:x:y", "1:p:q"],
        "--on id --for 1 -d : --for 2 -d /",
    ),
    two(
        "an option before --for is for all",
        "id:x\n1:p\n",
        "t\nid:y\n1:q\n",
        ["id:x:y", "1:p:q"],
        "--on id -d : --for 2 --skip-rows 1",
    ),
    Case(
        "one column in a .tsv", "--on id a.tsv b", {"a.tsv": "id\n1,5\n", "b": 'id,y\n"1,5",q\n'}, ["id\ty", "1,5\tq"]
    ),
    Case("one column elsewhere", "--on id a.txt b", {"a.txt": "id\n1\n", "b": "id\ty\n1\tq\n"}, ["id,y", "1,q"]),
)
def test_separators(every_mode, case):
    case.check(every_mode)


@each(
    two(
        "a quoted key is the same key",
        'id,x\n"1",p\n"a""b",s\n',
        'id,y\n1,q\na"b,r\n',
        ["id,x,y", '"1",p,q', '"a""b",s,r'],
    ),
    left(
        "commas, quotes and line breaks",
        'id,x\n1,"a,""b""\n2,c\r\n"\n2,d\n',
        ["id,x,y", '1,"a,""b""\n2,c\r\n",q', "2,d,r"],
    ),
    left("a lone CR inside quotes", 'id,x\r1,"p\rp"\r', ["id,x,y", '1,"p\rp",q']),
    left("a line break in a name", 'id,"x\nz"\n1,p\n', ['id,"x\nz",y', "1,p,q"]),
    left("a stray quote is data", 'id,x\n1,9" nail\n2,7" nail\n', ["id,x,y", '1,"9"" nail",q', '2,"7"" nail",r']),
    left("spaces after commas", 'x, id\np, 1\n"s", "2" \n', ["x, id,y", "p, 1,q", '"s",2,r']),
    left("text after a closing quote", 'id,x\n1,"Red" Star\n', ["id,x,y", '1,"""Red"" Star",q']),
    left("no quoting", 'id,x\n1,"p\n2,s"\n', ["id,x,y", '1,"""p",q', '2,"s""",r'], "--for 1 --quote none"),
    left("another quote", "id;x\n'1';'p;''t'''\n", ["id,x,y", "1,p;'t',q"], '--for 1 --quote "\'"'),
    bad("text after quotes that held a separator", 'id,x\n1,p\n2,"s,t" u\n', "a.dat:3"),
    bad("a quote left open", 'id,x\n1,p\n2,"s\n3,t\n', "a.dat:3"),
    bad("a quote closed by another row", 'id,x\n1,"p\n2,"s"\n', "a.dat:2"),
    left("tabs with an unclosed quote", 'id\tx\n1\t"Red\n2\tStar"\n', ["id,x,y", '1,"""Red",q', '2,"Star""",r']),
    left(
        "tabs as a spreadsheet quotes them",
        'id\tx\n"1"\t"p\np"\n2\t"s\t""s"""\n',
        ["id,x,y", '1,"p\np",q', '2,"s\t""s""",r'],
    ),
    left("tabs under --quote", 'id\tx\n1\t"Red\n2\tStar"\n', ["id,x,y", '1,"Red\n2\tStar",q'], "--quote '\"'"),
    bad("tabs with a quoted tab far down", "id\tx\n" + "1\tp\n" * 150 + '2\t"s\ts"\n', "a.dat:152", "--quote"),
    two(
        "lone quotes between tabs pass through",
        'id\titem\n6"\tpipe\n4\tplain\n2"\ttap "mini"\n',
        'id\tnote\n2"\tfits 2"\n4\tok\n6"\twide\n',
        ["id\titem\tnote", '6"\tpipe\twide', "4\tplain\tok", '2"\ttap "mini"\tfits 2"'],
    ),
)
def test_quotes(every_mode, case):
    case.check(every_mode)


@each(
    left("CRLF with the key last", "\ufeffx,id\r\np,1\r\ns,2", ["x,id,y", "p,1,q", "s,2,r"]),
    left("CR line ends", "id,x\r1,p\r2,s\r"),
    left("mixed line ends", "id,x\r\n1,p\r2,s\n", report={"skipped": 0}),
    left(
        "empty rows", "\nid,x\n\n1,p\n,\n  \n2,s\n,\n\n", args="--how left", report={"skipped": 6, "tables.0.rows": 2}
    ),
    left("a quoted empty row is a row", 'id,x\n1,p\n"",\n', ["id,x,y", "1,p,q", '"",,'], "--how left"),
    left(
        "a title above the header",
        "Sales, 2026,\n\nid,x,z\n1,p,t\n",
        ["id,x,z,y", "1,p,t,q"],
        says=["a.dat"],
        report={"skipped": 2},
    ),
    left("Excel's sep line", "sep=;\nid;x\n1;p\n2;s\n", says=["a.dat"]),
    left("a full line is no title", "a,b\nid,x\n1,p\n", None, exit=2, says=["id"]),
    left("a header too far down", "title\n" * 100 + "id,x\n1,p\n", None, exit=2, says=["id"]),
    left("lines skipped by count", 'a,"b\nc,d\nid,x\n1,p\n2,s\n', args="--for 1 --skip-rows 2"),
    left("comments", "# it's \"new\nid,x\n1,p\n#2,t\n2,s\n", args="--comment '#'"),
    left(
        "a comment mark inside a row", 'id,x\n1,#p\n2,"s\n#t"\n', ["id,x,y", "1,#p,q", '2,"s\n#t",r'], "--comment '#'"
    ),
    left("a no-break space after a name", "Title\nid\u00a0,x\n1,p\n", ["id\u00a0,x,y", "1,p,q"], says=["title"]),
    two("a name with its accent apart", "cle\u0301,x\n1,p\n", RIGHT, ["cle\u0301,x,y", "1,p,q"], "--on clé=id"),
    left("a header alone", "id,x\n", ["id,x,y"]),
    left("a header without a line end", "id,x", ["id,x,y"]),
    bad("an empty file", "", "a.dat"),
    left("named columns", "1|p|\n2|s|\n", args="--for 1 --columns id,x"),
    two("no headers", "p,1\ns,2\n", "1,q\n2,r\n", ["p,1,q", "s,2,r"], "--no-header --on 2=1", header=False),
    two("no header and no bytes", "", "1,q\n", [], "--no-header --on 1"),
    two(
        "a header on the left only", "id,x\n1,p\n", "1,q\n", ["id,x,column2", "1,p,q"], "--on id=1 --for 2 --no-header"
    ),
    two("a header on the right only", "1,p\n", RIGHT, ["1,p,q"], "--on 1=id --for 1 --no-header"),
)
def test_rows_and_headers(every_mode, case):
    case.check(every_mode)


@each(
    left(
        "a short row",
        'id,x\n1,"p\np"\n2\n3\n',
        None,
        "-o out.csv",
        exit=1,
        says=["a.dat:4: "],
        wrote={"out.csv": None},
    ),
    bad("both counts", "id,a,b,c,d,e,f\nk,,,,,,\nk,,,,t\n", "a.dat:3: ", "7", "5"),
    bad("lines that end in CRLF", "id,x\r\n\r\n1,p\r\n2\r\n", "a.dat:4: "),
    bad("lines that end in CR", "id,x\r1,p\r2\r", "a.dat:3: "),
    bad("skipped lines count", "t\nid,x\n#\n1,p\n2\n", "a.dat:5: ", args="--for 1 --skip-rows 1 --comment '#'"),
    bad("in a compressed file", gzip.compress(LEFT + b"3\n"), "a.dat:4: "),
    two("a long row that would not match", "id,x\n1,p\n", "id,y\n1,q\n9,r,s\n", exit=1, says=["b.csv:3"]),
    two(
        "the physical line, on the right",
        LEFT,
        'id,note,qty\n1,"two\nlines",4\n2,plain\n3\n',
        exit=1,
        says=["b.csv:4:"],
    ),
    two(
        "without a header the first row sets the width",
        "1,p\n2,s,t\n",
        "1,q\n",
        None,
        "--no-header --on 1",
        exit=1,
        says=["a.csv:2"],
    ),
    left("a comma after every data row", "id,x\n1,p,\n2,s,\n"),
    left("a comma after the first data row only", "id,x\n1,p,\n2,s\n"),
    bad("one row with an extra comma", "id,x\n1,p\n2,s,\n", "a.dat:3"),
    bad("an extra field that is not empty", "id,x\n1,p,\n2,s,t\n3,u\n", "a.dat:3"),
    left("short rows, padded", "id,x\n1\n2,s\n", ["id,x,y", "1,,q", "2,s,r"], "--pad"),
    left("a padded key is null", "x,id\np\ns,2\n", ["x,id,y", "p,,", "s,2,r"], "--pad --how left"),
    bad("--pad does not excuse a long row", "id,x\n1,p\n2,s,t\n", "a.dat:3", args="--pad"),
)
def test_bad_rows(every_mode, case):
    case.check(every_mode)


@each(
    two(
        "bytes that are not UTF-8", b"id,x\n\xe9,\xff\x00z\n", b"id,y\n\xe9,\x80\n", ["id,x,y", b"\xe9,\xff\x00z,\x80"]
    ),
    left("UTF-16", "id\tx\r\n1\t北京\r\n".encode("utf-16"), ["id,x,y", "1,北京,q"], "--for 1 --encoding UTF-16"),
    # In UTF-16, 上 holds the byte of a line feed and 本 the byte of a comma.
    two(
        "a UTF-16 table joins a UTF-8 one",
        "id,x\n上海,p\n日本,q\n",
        "\ufeffid,y\r\n日本,é\r\n上海,s\r\n".encode("utf-16-le"),
        ["id,x,y", "上海,p,s", "日本,q,é"],
        "--on id --for 2 --encoding UTF-16",
    ),
    left(
        "GBK, with a bar byte in a character",
        "id|x\n1|東\n".encode("gbk"),
        ["id,x,y", "1,東,q"],
        "--for 1 --encoding GBK",
    ),
    bad("bytes outside the encoding", b"id,x\n1,\xff\n", "a.dat", args="--for 1 --encoding ASCII"),
    bad("UTF-16 cut in a character", "id,x\n1,p\n".encode("utf-16")[:-1], "a.dat", args="--for 1 --encoding UTF-16"),
    left("gzip in two members", gzip.compress(LEFT[:10]) + gzip.compress(LEFT[10:])),
    left("gzip around UTF-16", gzip.compress(LEFT.decode().encode("utf-16")), args="--for 1 --encoding UTF-16"),
    bad("gzip cut short", gzip.compress(LEFT)[:-6], "a.dat"),
    bad("gzip with a wrong checksum", gzip.compress(LEFT)[:-8] + bytes(4) + gzip.compress(LEFT)[-4:], "a.dat"),
    left("zstd", ZSTD),
    bad("zstd cut short", ZSTD[:-4], "a.dat"),
)
def test_encodings_and_compression(every_mode, case):
    case.check(every_mode)


@each(
    bad("a workbook", b"\xd0\xcf\x11\xe0\xa1", "a.dat", "save it as CSV"),
    bad("Parquet", b"PAR1\x15\x04", "a.dat", "Parquet"),
    left("a name that starts like a mark", "PAR1,id\np,1\n", ["PAR1,id,y", "p,1,q"]),
    left("UTF-16 with no mark", LEFT.decode().encode("utf-16-le"), None, exit=2, says=["--for 1 --encoding"]),
    two("GBK unannounced", "编号,x\n1,p\n".encode("gbk"), RIGHT, None, "--on 编号=id", exit=2, says=["--encoding"]),
    left("an unusual separator", "id:x\n1:p\n", None, exit=2, says=["--delimiter"]),
    left("no header", "1,p\n2,s\n", None, exit=2, says=["--columns"]),
)
def test_a_file_read_the_wrong_way_gets_a_hint(master, case):
    case.check(master)


def parts(name, first, second, rows=None, **more):
    return Case(name, "--on id t b.csv", {"t/1": first, "t/2": second, "b.csv": RIGHT}, rows, **more)


@each(
    parts("another case and order", "id,Größe\n1,p\n", "GRÖSSE ,ID\ns,2\n", ["id,Größe,y", "1,p,q", "2,s,r"]),
    parts("case tells two apart", "id,x,X\n1,p,P\n", "X,x,ID\nS,s,2\n", ["id,x,X,y", "1,p,P,q", "2,s,S,r"]),
    parts("repeated names keep their order", "id,x,x\n1,p,P\n", "x,x,id\ns,S,2\n", ["id,x,x,y", "1,p,P,q", "2,s,S,r"]),
    parts("two that could be either", "id,ab,AB\n1,p,P\n", "id,Ab,aB\n2,s,S\n", exit=1, says=["t/2:1", "'ab'"]),
    parts("one more that differs in case", "id,x\n1,p\n", "id,x,X\n2,s,S\n", exit=1, says=["t/2:1", "adds", "'X'"]),
)
def test_later_files_are_lined_up_by_name(every_mode, case):
    case.check(every_mode)


def test_zstd_in_two_frames(every_mode):
    left("", zstd(LEFT[:10]) + zstd(LEFT[10:])).check(every_mode)


SHEET = [["id", "x"], ["1", 'Zoë, "the boss"; 1,50'], ["2", "a tab\tand two\r\nlines"]]


@pytest.mark.parametrize(
    ("encoding", "args", "dialect"),
    [
        pytest.param("utf-8-sig", "", {}, id="Excel, CSV UTF-8"),
        pytest.param("cp1252", "--for 1 --encoding WINDOWS-1252", {"delimiter": ";"}, id="Excel, European CSV"),
        pytest.param("utf-16", "--for 1 --encoding UTF-16", {"delimiter": "\t"}, id="Excel, Unicode text"),
        pytest.param("mac-roman", "--for 1 --encoding MACINTOSH", {"lineterminator": "\r"}, id="Excel, Macintosh CSV"),
        pytest.param("utf-8", "", {"quoting": csv.QUOTE_ALL, "lineterminator": "\n"}, id="Calc, all cells quoted"),
    ],
)
def test_a_sheet_joins_the_same_however_it_is_saved(every_mode, encoding, args, dialect):
    saved = io.StringIO()
    csv.writer(saved, **dialect).writerows(SHEET)
    every_mode.write({"a.csv": saved.getvalue().encode(encoding), "b.csv": RIGHT})
    result = every_mode.run(f"--on id a.csv b.csv --order input --out-delimiter , {args}")
    assert list(csv.reader(io.StringIO(result.out.decode()))) == [
        [*row, y] for row, y in zip(SHEET, "yqr", strict=True)
    ]


@pytest.mark.threaded
@pytest.mark.parametrize("plan", ["repartition", "broadcast"])
def test_the_earliest_bad_row_is_named_whichever_chunk_fails_first(near_and_far, plan):
    near_and_far.write({"a.csv": "id,x\n" + '1,"p\np"\n' * 20_000 + "bad\n" * 40_000, "b.csv": RIGHT})
    result = near_and_far.run(f"--on id a.csv b.csv --threads 4 --chunk-size 16K --plan {plan}", exit=1)
    assert "a.csv:40002: " in result.err
