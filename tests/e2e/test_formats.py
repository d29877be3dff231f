"""JSON Lines in and out, --types, and how the output's format is chosen."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cases import Case, each
from harness import MIB, addresses
from samples import zstd
from tripwire import InPhase, Tripwire

USERS = "id,name\n1,Ann\n2,Bo\n"
LOG = '{"id":1,"x":"p"}\n{"id":2,"x":"s"}\n'
JOINED = ['{"id":1,"x":"p","name":"Ann"}', '{"id":2,"x":"s","name":"Bo"}']


def log(name, content, rows=JOINED, args="--on id", **more):
    files = content if isinstance(content, dict) else {"log": content}
    return Case(name, f"log u.csv {args}", {**files, "u.csv": USERS}, rows, header="csv" in args, **more)


def bad(name, content, *says, args="--on id", exit=1):
    return log(name, content, None, args, exit=exit, says=says)


def value(spelled, text):
    return log(spelled, f'{{"id":1,"v":{spelled}}}\n', ["id,v,name", f"1,{text},Ann"], "--on id --out-format csv")


@each(
    log("compact", LOG),
    log("as Python spaces it", '{"id": 1, "x": "p"}\n{"id": 2, "x": "s"}\n'),
    log("spaces anywhere", ' { "id" : 1 ,\t"x":  "p" } \n{"id":2,"x":\t"s"}\t\n'),
    log("CRLF, and no last line end", LOG.replace("\n", "\r\n").strip()),
    log("byte-order marks of joined files", "\ufeff" + LOG.replace("\n{", "\n\ufeff{")),
    log("blank lines", "\n \n" + LOG.replace("\n", "\n\t\n"), report={"tables.0.rows": 2}),
    log("gzip", gzip.compress(LOG.encode())),
    log("zstd", zstd(LOG.encode())),
    log("UTF-16", LOG.encode("utf-16"), args="--on id --for 1 --encoding UTF-16"),
    log("lines to skip", "title\n#1\n" + LOG + "#2\n", args="--on id --for 1 --skip-rows 1 --comment '#'"),
    log("another order", '{"id":1,"x":"p"}\n{"x":"s","id":2}\n'),
    log("an escaped name", '{"id":1,"x":"p"}\n{"\\u0069d":2,"x":"s"}\n'),
    log("the last of a repeated name", '{"id":9,"x":"p","id":1}\n{"id":2,"x":0,"x":"s"}\n'),
    log("a key that is a string", '{"id":"\\u0031"}\n', ['{"id":"\\u0031","name":"Ann"}']),
    log(
        "absent and null keys",
        '{}\n{"id":null}\n',
        ['{"id":null,"name":"-"}'] * 2,
        "--on id --how left --fill - -q",
    ),
    log(
        "files with names of their own",
        {"log/day=7/a": '{"id":1,"x":1}', "log/day=8/b.gz": gzip.compress(b'{"y":[2],"id":2}'), "log/day=8/c": ""},
        ['{"id":1,"x":1,"y":null,"day":"7","name":"Ann"}', '{"id":2,"x":null,"y":[2],"day":"8","name":"Bo"}'],
    ),
    log(
        "a folder's key that only some rows have",
        {"log/day=7/a": '{"id":1}', "log/day=8/b": '{"id":2,"day":8,"x":0}\n{"id":2,"day":null}'},
        ['{"id":1,"day":"7","x":null,"name":"Ann"}', '{"id":2,"day":8,"x":0,"name":"Bo"}'],
        "--on id --where day!=",
    ),
    log(
        "--columns picks a folder's key",
        {"log/day=7%2C/a": '{"id":1,"x":"p"}', "log/day=8/b": '{"id":2,"x":"s"}'},
        ["id,day,x,name", '1,"7,",p,Ann', "2,8,s,Bo"],
        "--on id --for 1 --columns id,day,x --out-format csv",
    ),
    log(
        "a name in the last line",
        '{"id":9,"s":"a \\"rare\\":1"}\n' * 300 + '{"id":1,"\\"s":0,"rare":true}\n',
        ['id,s,"""s",rare,name', "1,,0,true,Ann"],
        "--on id --out-format csv",
    ),
    log("--columns picks", '{"y":0,"x":"p","id":1}\n{"id":2,"z":0,"x":"s"}\n', args="--on id --for 1 --columns id,x"),
    log(
        "no rows",
        "",
        ['{"id":"1","name":"Ann"}', '{"id":"2","name":"Bo"}'],
        "--on id --how right --for 1 --format jsonl",
    ),
    log("JSON as a field of text", '{"a":1}\t1\n', ['{"a":1}\t1\tAnn'], "--on 2=id --for 1 --no-header"),
    log(
        "--format csv",
        '{"id"}\n1\n',
        ['"{""id""}",name', "1,Ann"],
        "--on '#1=id' --out-format csv --format csv --header",
    ),
    value('"a,\\"b\\"\\n\\/\\u00e9\\ud83d\\ude00"', '"a,""b""\n/é😀"'),
    value(r'"\uD7FF\uDBFF\uDFFF\\ud83d"', "\ud7ff\U0010ffff\\ud83d"),
    value('""', '""'),
    value(r'"\\N"', r'"\N"'),
    value("null", ""),
    value("-1.50E+999", "-1.50E+999"),
    value("123456789012345678901234567890", "123456789012345678901234567890"),
    value("-Infinity", "-Infinity"),
    value('{"a": [1, {}]}', '"{""a"": [1, {}]}"'),
)
def test_json_lines_as_they_are_written(case, every_mode):
    case.check(every_mode)


NESTED = '{"user":{"id":1,"geo":{"city":"Oslo"}}}\n{"user":{"id":3}}\n{"user":7}\n{"user":{"geo.city":"Rome","id":2}}\n'


@each(
    log("a key", '{"user":{"id":2}}\n', ['{"user":{"id":2},"name":"Bo"}'], "--on user.id=id"),
    log(
        "selected",
        NESTED,
        ["city,user.id,name", "Oslo,1,Ann", "Rome,2,Bo"],
        "--on user.id=id --select city=user.geo.city,1.user.id,name --out-format csv",
    ),
    log("filtered", NESTED, ['{"name":"Bo"}'], "--on user.id=id --where user.geo.city=Rome --select name"),
    log(
        "picked",
        NESTED,
        ["user.id,name", "1,Ann", "2,Bo"],
        "--on user.id=id --out-format csv --for 1 --columns user.id",
    ),
    log(
        "below a picked name",
        '{"user":{"id":2},"z":0}\n',
        ['{"user":{"id":2},"name":"Bo"}'],
        "--on user.id=id --for 1 --columns user",
    ),
    log("a name with a dot comes first", '{"a":{"b":1},"a.b":2}\n', ['{"name":"Bo"}'], "--on a.b=id --select name"),
    log(
        "a full join keeps the right's keys",
        '{"user":{"id":2}}\n',
        ['{"user":{"id":2},"user.id":2,"name":"Bo"}', '{"user":null,"user.id":"1","name":"Ann"}'],
        "--on user.id=id --how full",
    ),
    bad("one that no line has", NESTED, "no column 'user.di'", args="--on user.di=id", exit=2),
)
def test_paths_reach_into_objects(case, every_mode):
    case.check(every_mode)


@each(
    bad("cut short", LOG + '{"id":3,"x":', "log:3: ", "ends before"),
    bad("no object", LOG + "7\n", "log:3: ", "not a JSON object"),
    bad("two objects", LOG + '{"id":3}{"id":4}\n', "log:3: ", "byte 9"),
    bad("a bad member", LOG + '{"id":3,"x":tru}\n', "log:3: ", '"x":tru'),
    bad("not UTF-8", LOG.encode() + b'{"id":3,"x":"\xe9"}\n', "log:3: ", "--encoding"),
    bad("a high surrogate alone", LOG + r'{"id":"\ud83dx"}', "log:3: ", r"\ud83d at byte 8 is half a surrogate pair"),
    bad("a low surrogate alone", LOG + r'{"id":"\n\uDE00"}', "log:3: ", r"\uDE00 at byte 10 is half"),
    bad("two high surrogates", LOG + r'{"id":3,"\ud83d\ud83d":1}', "log:3: ", "at byte 10 is half"),
    bad("an array", '[{"id":1},{"id":2}]\n', "log:1: ", "jq -c '.[]'"),
    bad("an indented array", json.dumps([{"id": 1}], indent=1), "log:1: ", "jq -c '.[]'"),
    bad("an indented object", json.dumps({"id": 1}, indent=1), "log:1: ", "jq -c ."),
    Case("a first line", "a.jsonl u.csv --on id", {"a.jsonl": "// x\n" + LOG, "u.csv": USERS}, exit=1, says=["l:1: "]),
    bad("among text", {"log/a": "id\n1\n", "log/b": LOG}, "log/b: ", "JSON Lines, unlike"),
    bad("not Parquet", USERS, "log: ", "not Parquet", args="--on id --format parquet"),
    bad("too many names", "".join(f'{{"id":1,"{n}":0}}\n' for n in range(65_536)), "65,536", "--columns"),
    log(
        "rejected lines bring no names",
        LOG + '{"new":1,}\n',
        args="--on id --rejects bad -q",
        wrote={"bad": ['log:3: the line is not valid JSON from byte 10 on: }: {"new":1,}']},
    ),
)
def test_bad_json(case, near_and_far):
    case.check(near_and_far)


def typed(kind, text, spelled=None):
    files = {"a.csv": f"id,v\n1,{text}\n9,never written\n", "u.csv": USERS}
    args = f"a.csv u.csv --on id --select v --out-format jsonl --types v={kind}"
    if spelled is None:
        return Case(f"{text} is no {kind}", args, files, exit=1, says=["'v'", f"'{text}'", kind])
    return Case(f"{text} as {kind}", args, files, [f'{{"v":{spelled}}}'])


@each(
    *(typed("int", *pair) for pair in [(" +007 ", 7), ("-0", 0), ("7.00", 7), ("1.5e3", 1500), ('""', "null")]),
    *(typed("int", str(n), n) for n in (-(2**63), 2**63 - 1)),
    *(typed("int", text) for text in (str(2**63), "7.5", "-", "1e", "0x10", "1" * 50)),
    *(typed("float", *pair) for pair in [("1.50", 1.5), ("1e5", 100000), (".1e-6", "1e-07"), ("NaN", '"nan"')]),
    *(typed("float", text) for text in ("1e999", "1.2.3", "+-1")),
    *(typed("bool", *pair) for pair in [("TRUE", "true"), ("0", "false"), ("2",)]),
    *(typed("decimal:2", *pair) for pair in [("-.5", "-0.50"), ("1.230", "1.23"), ("1.234",), ("9" * 37,)]),
    typed("decimal:2", "-" + "9" * 36, "-" + "9" * 36 + ".00"),
    *(typed("date", *pair) for pair in [("2024-02-29", '"2024-02-29"'), ("2023-02-29",), ("2024-01-01T01:00",)]),
    typed("timestamp", "1969-12-31 23:59:59.250", '"1969-12-31T23:59:59.25"'),
    typed("timestamp", "2024-01-01T00:30+01:00", '"2023-12-31T23:30:00Z"'),
    typed("timestamp", "2024-01-01T00:00:00.1234567"),
)
def test_types(case, master):
    case.check(master)


def timed(kind, options, text, spelled):
    files = {"a.csv": f"id,v\n1,{text}\n", "u.csv": USERS}
    args = f"a.csv u.csv --on id --select v --out-format jsonl --types v={kind} --for 1 {options}"
    return Case(f"{text} as {kind} by {options}", args, files, [f'{{"v":"{spelled}"}}'])


@each(
    timed("date", "--time-format %d/%m/%Y", "02/01/2025", "2025-01-02"),
    timed("date", "--time-format %m/%d/%Y", "02/01/2025", "2025-02-01"),
    timed("date", "--time-format %d/%m/%Y --time-zone +09:00", "2025-03-04", "2025-03-04"),
    timed("date", "--time-format %Y-%d-%m", "2025-03-04", "2025-04-03"),
    timed("timestamp", "--time-format '%d.%m.%y %H:%M'", "31.12.24 23:59", "2024-12-31T23:59:00"),
    timed("timestamp", "--time-format %s", "86400.25", "1970-01-02T00:00:00.25Z"),
    timed("timestamp", "--time-zone +01:00", "2025-01-01 00:30", "2024-12-31T23:30:00Z"),
    timed("timestamp", "--time-zone +01:00", "2025-01-01 00:30-02:00", "2025-01-01T02:30:00Z"),
)
def test_types_read_times_as_their_table_writes_them(case, master):
    case.check(master)


def test_a_date_in_another_form_names_the_option(master):
    master.write({"a.csv": "id,v\n1,31.12.2024\n", "u.csv": USERS})
    assert "give --time-format" in master.run("a.csv u.csv --on id --types v=date -o o.parquet", exit=1).err


@pytest.mark.parametrize("table", ["folder", "sparse.jsonl", "strings.parquet", "numbers.parquet"])
def test_a_time_format_serves_every_kind_of_table(every_mode, table):
    sparse = "".join(f'{{"id":9,"n{i}":0}}\n' for i in range(20)) + '{"id":1,"day":20250102}\n'
    every_mode.write({"folder/day=20250102/a": "id\n1\n", "sparse.jsonl": sparse, "u.csv": USERS})
    pq.write_table(pa.table({"id": ["1"], "day": ["20250102"]}), every_mode.folder / "strings.parquet")
    pq.write_table(pa.table({"id": ["1"], "day": [20250102]}), every_mode.folder / "numbers.parquet")
    result = every_mode.run(f"{table} u.csv --on id --time-format %Y%m%d --types day=date --out-format jsonl")
    assert json.loads(result.out)["day"] == "2025-01-02"


FILLED = '{"id":9,"n":null,"s":"7","b":true,"u":{"n":1}}\n{"id":8,"n":2.5,"z":null}\n'


@pytest.mark.parametrize("table", ["t.jsonl", "t.parquet"])
@pytest.mark.parametrize(
    ("fill", "number", "boolean"),
    [("0", 0, "0"), ("-1.5", -1.5, "-1.5"), ("false", "false", False), ("007", "007", "007"), ("NaN", "NaN", "NaN")],
)
def test_a_fill_is_bare_beside_values_of_its_sort(master, table, fill, number, boolean):
    master.write({"t.jsonl": FILLED, "u.csv": "id\n1\n"})
    pq.write_table(pa.table({"id": [9], "n": [2], "s": ["7"], "b": [True]}), master.folder / "t.parquet")
    result = master.run(f"u.csv {table} --on id --how left --fill={fill} --select n,s,b --out-format jsonl -q")
    assert json.loads(result.out) == {"n": number, "s": fill, "b": boolean}


def test_a_fill_reaches_paths_and_columns_of_nulls(master):
    master.write({"t.jsonl": FILLED, "u.csv": "id,x\n1,5\n"})
    result = master.run("t.jsonl u.csv --on id --how full --fill 0 --select u.n,u,z,x --order key -q")
    assert result.out.splitlines()[:2] == [
        b'{"u.n":0,"u":"0","z":0,"x":"5"}',
        b'{"u.n":null,"u":null,"z":null,"x":"0"}',
    ]


def text(name, content, args, rows=None, **more):
    return Case(name, f"a.csv u.csv --on id {args}", {"a.csv": content, "u.csv": USERS}, rows, header=False, **more)


AS_JSON = "--out-format jsonl"


@each(
    text(
        "nulls and escapes",
        'id,a,b,c,d,e\n1,,"",\\N,"\\N","é""\\\n\x01"\n',
        AS_JSON,
        ['{"id":"1","a":null,"b":"","c":null,"d":"\\\\N","e":"é\\"\\\\\\n\\u0001","name":"Ann"}'],
    ),
    text("a repeated name", "id,x,x\n1,p,q\n", AS_JSON, ['{"id":"1","x":"p","x_3":"q","name":"Ann"}']),
    text("a word for null", "id,x\n1,NA\n", f"{AS_JSON} --null NA --types x=int", ['{"id":"1","x":null,"name":"Ann"}']),
    text(
        "merged and made columns",
        "id,name\n1,\n3,Cy\n",
        f"{AS_JSON} --how full --merge left --indicator in --types id=int",
        [
            '{"id":1,"name":"Ann","in":"both"}',
            '{"id":2,"name":"Bo","in":"right_only"}',
            '{"id":3,"name":"Cy","in":"left_only"}',
        ],
    ),
    Case(
        "a diff tells null from empty",
        "a b --on id --how diff --select _changed",
        {"a": '{"id":1,"x":"","y":"q"}', "b": '{"id":1,"x":null,"y":"\\u0071"}'},
        ['{"_changed":"x"}'],
    ),
    text("not UTF-8", b"id,x\n1,\xe9\n", "-o o.jsonl", exit=1, says=["'x'", "--encoding"], wrote={"o.jsonl": None}),
    text("not UTF-8, and not written", b"id,x\n1,p\n3,\xe9\n", AS_JSON, ['{"id":"1","x":"p","name":"Ann"}']),
    text("a name that is not UTF-8", b"id,\xe9\n", AS_JSON, exit=1, says=["a.csv", "--for 1 --encoding"]),
    log("an option of text asks for text", LOG, ["1|p|Ann", "2|s|Bo"], "--on id --out-delimiter '|' --out-no-header"),
    log("by the extension", LOG, [], "--on id -o o.tsv", wrote={"o.tsv": ["id\tx\tname", "1\tp\tAnn", "2\ts\tBo"]}),
    log("the option before it", LOG, [], f"--on id -o o.json {AS_JSON}", wrote={"o.json": JOINED}),
    log(
        "unmatched lines are kept whole",
        {"log/k=a/1": '{ "id": 7 }\n{}\n' + LOG},
        None,
        "--on id --unmatched-left l --unmatched-right r",
        wrote={"l": ['{ "id": 7 ,"k":"a"}', '{"k":"a"}'], "r": ["id,name"]},
    ),
)
def test_typed_output(case, every_mode):
    case.check(every_mode)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("-o o.json", ".jsonl"),
        ("-o o.json.gz", ".jsonl"),
        *((f"-o o.{name}", f".{name}") for name in ("arrow", "avro", "orc")),
        ("-o o.parquet.gz", "--compress gzip"),
        ("-o o.gz --compress zstd", "against the name"),
        ("--compress snappy", "only for Parquet"),
        ("-o o.jsonl --out-delimiter ,", "is for delimited text"),
        ("--out-format csv --types id=int", "--types is for"),
        ("--types id=integer", "decimal:SCALE"),
        ("--types nam=int", "did you mean 'name'"),
        ("--unmatched-right r.jsonl", "their own format"),
        ("--unmatched-left l.csv", "cannot be delimited text"),
        ("--rejects r.parquet", "it is text"),
    ],
)
def test_mistakes_about_formats(master, args, words):
    master.write({"log": LOG, "u.csv": USERS})
    assert words in master.run(f"log u.csv --on id {args}", exit=2).err
    assert master.listing() == ["log", "u.csv"]


@pytest.mark.parametrize(
    ("args", "part", "start"),
    [
        ("", "part-00000.jsonl", b'{"id"'),
        ("--compress gzip", "part-00000.jsonl.gz", b'{"id"'),
        ("--out-format csv", "part-00000", b"id,x,name\n"),
        ("--out-format csv --compress gzip", "part-00000.csv.gz", b"id,x,name\n"),
        ("--out-format tsv --compress gzip", "part-00000.tsv.gz", b"id\tx\tname\n"),
    ],
)
def test_parts_and_standard_output_are_stored_alike(near_and_far, args, part, start):
    near_and_far.write({"log": LOG, "u.csv": USERS})
    near_and_far.run(f"log u.csv --on id --order key -o out/ {args}")
    unpack = gzip.decompress if "gzip" in args else bytes
    assert near_and_far.listing("out") == ["_SUCCESS", part]
    written = unpack(near_and_far.read(f"out/{part}"))
    assert written.startswith(start)
    assert written == unpack(near_and_far.run(f"log u.csv --on id --order key {args}").out)


def test_a_side_file_of_parquet_cannot_be_named_as_compressed(master):
    master.write({"u.csv": USERS})
    master.run("u.csv u.csv --on id -o u.parquet")
    assert "compressed inside" in master.run("u.parquet u.csv --on id --unmatched-left left.gz", exit=2).err


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
@pytest.mark.parametrize("is_shared", [False, True], ids=["embedded", "shared storage"])
def test_parts_that_workers_write_have_their_header_compressed(master, fleet, codec, is_shared):
    master.write({"log": LOG, "u.csv": USERS})
    if is_shared:
        master.flags += ["--workers", addresses(fleet.start(2, f"--data-dir {master.folder}")), "--shared-storage"]
    master.run(f"u.csv log --on id -o out/ --compress {codec}")
    parts = [
        pa.input_stream(master.folder / "out" / name, codec).read().decode().splitlines()
        for name in master.listing("out")[1:]
    ]
    assert {part[0] for part in parts} == {"id,name,x"}
    assert sorted(row for part in parts for row in part[1:]) == ["1,Ann,p", "2,Bo,s"]


@pytest.mark.threaded
@pytest.mark.parametrize("source", ["log", "-"])
def test_names_keep_their_order_across_threads_and_in_a_pipe(near_and_far, source):
    filler = f'{{"id":9,"pad":"{"x" * 999}"}}\n' * 9000
    content = "".join(f'{filler}{{"id":1,"{name}":1}}\n' for name in "dcbda")
    near_and_far.write({"log": content, "u.csv": USERS})
    args = f"{source} u.csv --on id --threads 3 --out-format csv --order input --drop pad,name"
    result = near_and_far.run(args, stdin=content * (source == "-"))
    assert result.out.decode().split() == ["id,d,c,b,a", "1,1,,,", "1,,1,,", "1,,,1,", "1,1,,,", "1,,,,1"]


@pytest.mark.parametrize(
    ("keys", "texts", "args"),
    [
        (pa.array([-20, 0, 9, 10, 10**18]), ["-2e1", "-0.0", "009", "10.", "1e18"], ""),
        (pa.array([-20, 0, 9, 10, 10**18]), ["-20", "0", "9", "10", str(10**18)], "--numeric"),
        (pa.array([1e-7, 0.1, 1.5, 1e22]), ["0.0000001", ".10", "1.5", "1" + "0" * 22], ""),
        (pa.array([0, 1], pa.date32()), ["1970-01-01 00:00", "1970-01-02"], ""),
        (
            pa.array([500, 3_600_000], pa.timestamp("ms", "UTC")),
            ["1970-01-01 00:00:00.50", "1970-01-01T02:00+01"],
            "-i",
        ),
        (pa.array([0, 1], pa.date32()), ["1/1/1970", "02/01/1970"], "--for 2 --time-format %d/%m/%Y"),
        (pa.array([0], pa.timestamp("ms", "UTC")), ["1970-01-01T02:00"], "--time-zone +02:00"),
    ],
)
def test_numbers_and_times_of_parquet_meet_text_by_value(every_mode, keys, texts, args):
    pq.write_table(pa.table({"k": keys, "n": range(len(keys))}), every_mode.folder / "a")
    every_mode.write({"b": "k,m\n" + "".join(f"{text},{n}\n" for n, text in enumerate(texts)) + "other,-1\n"})
    result = every_mode.run(f"a b --on k --select n,m --order key {args}")
    assert result.out.decode().split() == ["n,m", *(f"{n},{n}" for n in range(len(texts)))]


def test_a_float_is_spelled_as_python_has_it(master):
    dice = random.Random(1)
    numbers = [round(dice.uniform(-1, 1) * 10 ** dice.randint(-7, 17), dice.randint(0, 12)) for _ in range(20_000)]
    master.write({"a.csv": "id,v\n" + "".join(f"1,{number:.17g}\n" for number in numbers), "u.csv": USERS})
    result = master.run(f"a.csv u.csv --on id --select v --types v=float --order input {AS_JSON}")
    assert result.out.decode().split() == [f'{{"v":{repr(number).removesuffix(".0")}}}' for number in numbers]


def test_workers_read_and_write_json_themselves_though_one_is_lost(master, fleet, tmp_path):
    lost, kept = fleet.start(2, f"--insecure --data-dir {tmp_path}")
    wire = master.enter_context(Tripwire(lost.port, InPhase(3, 9), lost.kill))
    lines = [f'{{"id":{n % 2 + 1},"n":{n}}}' for n in range(20_000)]
    master.write(
        {"log/a": "\n".join(lines[:15_000]), "log/b": zstd("\n".join(lines[15_000:]).encode()), "u.csv": USERS}
    )
    cluster = f"--workers {addresses([wire, kept])} --insecure --shared-storage --chunk-size 4K"
    master.run(f"log u.csv --on id --drop name -o out/ {cluster}")
    assert wire.struck.is_set()
    parts = (master.folder / "out").glob("part-*.jsonl")
    assert sorted(line for part in parts for line in part.read_text().split()) == sorted(lines)


@pytest.mark.memory
def test_short_lines_that_make_long_rows_fit_the_least_memory(master):
    master.write({"log": "".join(f'{{"id":1,"{n:0200}":0}}\n' for n in range(2000)), "u.csv": USERS})
    job = "log u.csv --on id --memory 32M --threads 4 -o /dev/null --report report.json"
    master.run(job, prefix="/usr/bin/time --format %M --output peak")
    assert master.report()["rows_out"] == 2000
    assert int(master.read("peak")) * 1024 < (32 + 32) * MIB
