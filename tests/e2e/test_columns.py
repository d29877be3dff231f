"""Naming, dropping and merging columns, filters, diffs, and what the summary and the report say of them."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cases import Case, each, join, two

TRIPS = ["trip,from,to / 1,A,B", "code,name / A,Aden / B,Bern", "code,name / A,Aden / B,Bern"]
BOTH_ENDS = "--on from=code --on to=code"
OLD_NEW = ["id,city,tel / 1,Oslo,11 / 2,Rome, / 3,Lima,33", "id,tel,city / 1,,Bergen / 2,22,Pisa / 4,44,Kiev"]
SALES = ["id,qty,state / 1,9,open / 2,10,shut / 3,,open / 4,11,", "id,y / 1,p / 2,q / 3,r / 4,s"]
DAILY = ['id,a,b / 1,p,1.5 / 2,p,q / 3,"p",q / 4,x,y', "b,id,a / 1.50,1,p / r,2,s / q,3,p / z,5,w"]
DIFF = "--on id --how diff"


@each(
    join(
        "a prefix and a suffix",
        f"{BOTH_ENDS} --for 2 --prefix from_ --for 3 --suffix _to",
        TRIPS,
        "trip,from,to,from_name,name_to / 1,A,B,Aden,Bern",
    ),
    join(
        "a later join takes the new name",
        "--on from=code --on x_name=name --select trip,code_3 --for 2 --prefix x_ --for 3 --suffix _3",
        TRIPS,
        "trip,code_3 / 1,A",
    ),
    join(
        "one key for tables with prefixes",
        "--on k --how inner --for 1 --prefix a_",
        ["k,x / 1,p"] * 3,
        "a_k,a_x,x,x_3 / 1,p,p,p",
    ),
    join(
        "new names and a wildcard",
        f"{BOTH_ENDS} --select '1.*,start=2.name,end=c.name'",
        TRIPS,
        "trip,from,to,start,end / 1,A,B,Aden,Bern",
    ),
    join("a wildcard has the key", "--on from=code --select 'b.*'", TRIPS[:2], "code,name / A,Aden"),
    join(
        "one new name",
        "--on from=code --select '*,\"a, b\"=name' --drop name,to",
        TRIPS[:2],
        'trip,from,"a, b" / 1,A,Aden',
    ),
    join(
        "an exact name first",
        "--on k --select 'x=y,1.*,b.z'",
        ["k,x=y,y,1.*,b.z / 1,2,3,4,5", "k,z / 1,6"],
        "x=y,1.*,b.z / 2,4,5",
    ),
    join("a quoted name after a file's", "--on k --select 'b.\"p,q\"'", ["k / 1", 'k,"p,q" / 1,6'], '"p,q" / 6'),
    Case(
        "a file's name less its extensions",
        "x/t.2024.csv y/u.csv --on t.k=u.j --select t.2024.v,u.v",
        {"x/t.2024.csv": "k,v\n1,p\n", "y/u.csv": "j,v\n1,q\n"},
        ["v,v_2", "p,q"],
    ),
    Case("two files of one name", "a.csv a.csv --on k --select a.k", {"a.csv": "k\n1\n"}, exit=2, says=["by number"]),
    join("dropping", "--on from=code --drop to --drop 1", TRIPS[:2], "from,name / A,Aden"),
    join("dropping a table", f"{BOTH_ENDS} --drop '2.*'", TRIPS, "trip,from,to,name_3 / 1,A,B,Bern"),
    join("dropping all", "--on from=code --drop '*'", TRIPS[:2], exit=2, says=["no column"]),
    join("dropping what is not there", "--on from=code --drop nme", TRIPS[:2], exit=2, says=["--drop", "'name'?"]),
    join("a right key's own name", "--on from=code --on code --select trip,name_3", TRIPS, "trip,name_3 / 1,Aden"),
    join("two right keys of one name", f"{BOTH_ENDS} --select code", TRIPS, exit=2, says=["'2.code' or '3.code'"]),
    join(
        "an indicator",
        "--on id --how outer --indicator in --select in,id",
        OLD_NEW,
        "in,id / both,1 / both,2 / left_only,3 / right_only,4",
    ),
    join(
        "an indicator of a semi join",
        "--on id --how semi --indicator in --select id",
        OLD_NEW,
        "id,in / 1,both / 2,both",
    ),
    join(
        "an indicator is of the last join",
        "-q --on id --how full --how left --indicator in",
        ["id / 1", "id / 2", "id / 2"],
        "id,in / 1,left_only / 2,both",
    ),
    join("an indicator whose name is taken", "--on id --indicator tel", OLD_NEW, exit=2, says=["--indicator"]),
    join(
        "for Excel",
        "--on id --select id --out-bom --unmatched-left left",
        OLD_NEW,
        "\ufeffid / 1 / 2",
        wrote={"left": ["\ufeffid,city,tel", "3,Lima,33"]},
    ),
    join("no header", "--on id --select id --out-no-header", OLD_NEW, "1 / 2", header=False),
    join("a mark and no header", "--on id --how anti --select id --out-bom --out-no-header", OLD_NEW, "\ufeff3"),
)
def test_shaping(every_mode, case):
    case.check(every_mode)


@each(
    join(
        "corrections", "--on id --how left --merge right", OLD_NEW, "id,city,tel / 1,Bergen,11 / 2,Pisa,22 / 3,Lima,33"
    ),
    join(
        "gaps filled",
        "--on id --how full --merge left --fill -",
        OLD_NEW,
        "id,city,tel / 1,Oslo,11 / 2,Rome,22 / 3,Lima,33 / 4,Kiev,44",
    ),
    join(
        "each spelling of null",
        "--on id --how left --merge right --null NA",
        ["id,V / 1,a / 2,b / 3,c / 4,d / 5,NA", r'id,v / 1,\N / 2,"" / 3,NA / 4,"x,y"'],
        'id,V / 1,a / 2,b / 3,c / 4,"x,y" / 5,NA',
    ),
    join(
        "the right's own value",
        "--on id --merge left --select 'city,new=2.city'",
        OLD_NEW,
        "city,new / Oslo,Bergen / Rome,Pisa",
    ),
    join(
        "layer on layer",
        "--on id --how full --merge right",
        ["id,v / 1,a / 2,a / 3,a", "id,v / 2,b / 3,b / 4,b / 5,", "id,v / 3,c / 4, / 5,c / 1,"],
        "id,v / 1,a / 2,b / 3,c / 4,b / 5,c",
    ),
    join(
        "a later key is the merged value",
        "--on id --on city --how left --merge right --select id,land",
        [*OLD_NEW, "city,land / Bergen,NO / Rome,IT / Lima,PE"],
        "id,land / 1,NO / 2, / 3,PE",
    ),
    join(
        "a later comparison too",
        "--on id --on 'tel>limit' --merge right --select id",
        [*OLD_NEW, "limit / 15"],
        "id / 2",
    ),
)
def test_merging(every_mode, case):
    case.check(every_mode)


def where(name, tests, ids, **more):
    return join(name, f"--on id --select id {tests}", SALES, " / ".join(["id", *ids]), **more)


@each(
    where(
        "by number",
        "--where 'qty>9'",
        "24",
        report={"tables.0.filtered": 2, "tables.0.rows": 2, "tables.1.filtered": 0},
    ),
    where("a null fails", "--where 'qty <= 10.0'", "12"),
    where("text is not a number", "--where qty=9.0", ""),
    where("in two tables", "--where 'state!=shut' --where 'y!=p'", "34"),
    where("in each table that has it", "--where 'id>=4'", "4", report={"tables.0.filtered": 3, "tables.1.filtered": 3}),
    where("in a table by name", "--where 'b.id<2'", "1", report={"tables.0.filtered": 0}),
    where("an empty value", "--where state=", "4"),
    where("as SQL has it", "--where \"state <> 'open'\"", "24"),
    where("as text", "--compare text --where 'state>p'", "2"),
    join("before the join", "--on id --how left --select id,y --for 2 --where y=q", SALES, "id,y / 1, / 2,q / 3, / 4,"),
    join("on no column", "--on id --where size=1", SALES, exit=2, says=["'size'"]),
    join("on another table's", "--on id --for 2 --where qty=1", SALES, exit=2, says=["b.csv has no column 'qty'"]),
    join("with no operator", "--on id --where qty", SALES, exit=2, says=["COLUMN OP VALUE"]),
    join("the wrong way round", "--on id --where 'qty=>9'", SALES, exit=2, says=[">="]),
    join("two tests in one", "--on id --where 'state=open and qty>9'", SALES, exit=2, says=["once for each"]),
    join("a word is not ordered", "--on id --where 'state>p'", SALES, exit=2, says=["--compare text"]),
    join(
        "times and addresses",
        "--on id --select id --where 'at>=2026-03-01' --where 'ip<10.0.0.10'",
        [
            "id,at / 1,2026-02-28 23:59 / 2,2026-03-01T00:00:00 / 3,2027-01-01",
            "id,ip / 1,10.0.0.9 / 2,167772169 / 3,10.0.1.0",
        ],
        "id / 2",
    ),
    two(
        "a value of another kind",
        'id,n\n"1\n",1\n2,soon\n',
        "id\n1\n",
        args="--on id --where 'n>0'",
        exit=1,
        says=["a.csv:4", "'soon'"],
    ),
    join(
        "which another test may rule out",
        "--on id --where 'n>0' --where 'n!=soon'",
        ["id,n / 1,1 / 2,soon", "id / 1 / 2"],
        "id,n / 1,1",
    ),
    join(
        "or --rejects set aside",
        "-q --on id --where 'n>0' --rejects rejects --unmatched-left left",
        ["id,n / 2,soon / 3,0,0 / 1,1 / 4,0 / 5,5", "id / 1 / 2"],
        "id,n / 1,1",
        wrote={"left": ["id,n", "5,5"]},
        report={"rejected": 2, "tables.0.filtered": 1, "tables.0.rows": 2},
    ),
    Case(
        "files whose folders fail are not opened",
        "t b.csv --on id --where 'year>2019' --where 'land!=X Y'",
        {
            "t/year=2019/land=NO/p": b"\x1f\x8bbroken",
            "t/year=2020/land=NO/p": "id\n1\n",
            "t/year=2020/land=X%20Y/p": "other\n",
            "t/year=__HIVE_DEFAULT_PARTITION__/land=NO/p": "other\n",
            "b.csv": "id\n1\n",
        },
        ["id,year,land", "1,2020,NO"],
    ),
    Case(
        "all folders fail",
        "t b.csv --on id --where y=3",
        {"t/y=1/p": "id\n1\n", "t/y=2/p": "id\n1\n", "b.csv": "id\n1\n"},
        ["id,y"],
    ),
    Case(
        "a file's own column goes before its folder",
        "t b.csv --on id --where y=2",
        {"t/y=1/p": "id,y\n1,2\n", "t/y=2/p": "id,y\n2,1\n", "b.csv": "id\n1\n2\n"},
        ["id,y", "1,2"],
    ),
    Case(
        "in a JSON object",
        "a.jsonl b.jsonl --on id --where 'user.age>30' --select id --out-format csv",
        {
            "a.jsonl": '{"id":1,"user":{"age":31}}\n{"id":2,"user":{"age":4}}\n{"id":3}\n',
            "b.jsonl": '{"id":1}\n{"id":2}\n{"id":3}\n',
        },
        ["id", "1"],
    ),
)
def test_filters(every_mode, case):
    case.check(every_mode)


@each(
    join(
        "each fate",
        DIFF,
        DAILY,
        "_diff,_changed,id,a,b,b_2,a_2 / changed,b,1,p,1.5,1.50,p / changed,a;b,2,p,q,r,s"
        " / removed,,4,x,y,, / added,,5,,,z,w",
        report={"diff": {"added": 1, "removed": 1, "changed": 2, "same": 1, "columns": {"a": 1, "b": 2}}},
    ),
    join("by value", f"{DIFF} --numeric --select _diff,id", DAILY, "_diff,id / changed,2 / removed,4 / added,5"),
    join(
        "less a column",
        f"{DIFF} --drop b",
        DAILY,
        "_diff,_changed,id,a,a_2 / changed,a,2,p,s / removed,,4,x, / added,,5,,w",
    ),
    join(
        "exactly",
        f"{DIFF} --select id",
        [r'id,v / 1,a / 2,\N / 3,"" / 4,"x""y" / 5,a / 6,NA', 'id,v / 1,a  / 2, / 3, / 4,x"y / 5,A / 6,'],
        "id / 1 / 2 / 5 / 6",
    ),
    join(
        "exactly, for bare output too",
        f"{DIFF} --select id --out-quote none",
        [r'id,v,w / 1,a,1 / 2,\N,1 / 3,"x,y",1 / 4,"x,y",z', 'id,v,w / 1,a ,1 / 2,,1 / 3,"x,y","1" / 4,x,"y,z"'],
        "id / 1 / 2 / 4",
    ),
    join(
        "loosely",
        f"{DIFF} --select id -i --trim --normalize",
        [r"id,v / 1,a / 2,\N / 3,é", "id,v / 1,A  / 2, / 3,E\u0301"],
        "id / 2",
    ),
    join(
        "in two dialects",
        f"{DIFF} --select id",
        ['id,v / 1,"a,b" / 2,a;b / 3,c', 'id;v / 1;a,b / 2;"a;b" / 3;d'],
        "id / 3",
    ),
    join(
        "names that need quotes",
        f"{DIFF} --select _changed",
        ['id,"a,b",c / 1,1,1', 'id,"A,B",c / 1,2,2'],
        '_changed / "a,b;c"',
    ),
    join(
        "columns that one table lacks",
        f"{DIFF} --select id",
        ["id,v,old / 1,a,x / 2,b,x", "id,new,v / 1,y,a / 2,y,c"],
        "id / 2",
        says=["a.csv has the column 'old'", "b.csv has the column 'new'"],
    ),
    join(
        "with prefixes",
        f"{DIFF} --for 1 --prefix old_ --for 2 --prefix new_",
        ["id,v / 1,a", "id,v / 1,b"],
        "_diff,_changed,old_id,old_v,new_v / changed,v,1,a,b",
    ),
    join(
        "of diffs",
        DIFF,
        ["id,_diff / 1,a", "id,_diff / 1,b"],
        "_diff,_changed,id,_diff_1,_diff_2 / changed,_diff,1,a,b",
    ),
    join(
        "null keys",
        f"-q {DIFF} --fill -",
        ["id,v / ,a / ,a", "id,v / ,a"],
        "_diff,_changed,id,v,v_2 / removed,,,a,- / removed,,,a,- / added,,,-,a",
    ),
    join("only keys", DIFF, ["id / 1 / 2", "id / 2"], "_diff,_changed,id / removed,,1", report={"diff.same": 1}),
    *(
        join(f"a key repeated in {path}, {fate}", DIFF, tables, exit=1, says=[path, "'twice'", "diff"])
        for fate, other in (("matched", "id,a / twice,p / 2,p / 3,p / 4,p"), ("alone", "id,a / 1,p"))
        for path, tables in (
            ("a.csv", ["id,a / twice,p / twice,p", other]),
            ("b.csv", [other, "id,a / twice,p / twice,p"]),
        )
    ),
    join("of three tables", DIFF, ["id / 1"] * 3, exit=2, says=["two tables"]),
)
def test_diffs(every_mode, case):
    case.check(every_mode)


def read_rows(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("output", ["out.jsonl", "out.parquet"])
def test_made_columns_in_typed_output(near_and_far, output):
    master = near_and_far
    master.write({"a.csv": 'id,"v""",w\n1,a,\\N\n2,b,x\n3,c,x\n', "b.csv": 'id,"v""",w\n1,z,\n2,"b",x\n4,,y\n'})
    master.run(f"a.csv b.csv {DIFF} --merge right --indicator in --order key -o {output}")
    assert read_rows(master.folder / output) == [
        {"_diff": "changed", "_changed": 'v";w', "id": "1", 'v"': "z", "w": None, "in": "both"},
        {"_diff": "removed", "_changed": None, "id": "3", 'v"': "c", "w": "x", "in": "left_only"},
        {"_diff": "added", "_changed": None, "id": "4", 'v"': None, "w": "y", "in": "right_only"},
    ]


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl"])
def test_a_diff_of_parquet_and_text_compares_values(near_and_far, output):
    master = near_and_far
    at = pa.array([0, 86_400, None, 1], pa.timestamp("s"))
    columns = {
        "id": [1, 2, 3, 4],
        "price": [1.5, 1e6, None, 2.0],
        "at": at,
        "ok": [True, False, None, True],
        "code": ["7", "", None, "7"],
    }
    pq.write_table(pa.table(columns), master.folder / "a.parquet")
    rows = [
        "01,1.50,1970-01-01,true,7",
        "2,1e6,1970-01-02 00:00:00,FALSE,",
        "3,,,,",
        "4,2.01,1970-01-01T00:00:02,false,07",
    ]
    master.write({"b.csv": "\n".join(["id,price,at,ok,code", *rows])})
    master.run(f"a.parquet b.csv {DIFF} --select _changed -o {output} --report report.json")
    assert master.report()["diff"] == {
        "added": 0,
        "removed": 0,
        "changed": 1,
        "same": 3,
        "columns": {"price": 1, "at": 1, "ok": 1, "code": 1},
    }


def test_an_upsert_keeps_parquet_types(near_and_far):
    master = near_and_far
    pq.write_table(pa.table({"id": [1, 2], "n": [10, 20]}), master.folder / "a.parquet")
    pq.write_table(pa.table({"id": [1, 2, 3], "n": [0, None, 30]}), master.folder / "b.parquet")
    master.run("a.parquet b.parquet --on id --how full --merge right --where 'id<9' --order input -o out.parquet")
    assert read_rows(master.folder / "out.parquet") == [{"id": 1, "n": 0}, {"id": 2, "n": 20}, {"id": 3, "n": 30}]


def test_a_wide_diff_names_every_column(near_and_far):
    names = [f"column {number}" for number in range(3000)]
    for path, value in ("a.csv", "0"), ("b.csv", "1"):
        rows = (",".join([str(key), *[value] * len(names)]) for key in range(20))
        near_and_far.write({path: "\n".join([",".join(["id", *names]), *rows])})
    result = near_and_far.run(f"a.csv b.csv {DIFF} --select _changed -v")
    assert list(csv.reader(io.StringIO(result.out.decode())))[1:] == [[";".join(names)]] * 20
    assert "and 2960 more" in result.err


@pytest.mark.parametrize("left_rows", [3, 3000], ids=["the left is built", "the right is built"])
def test_the_summary_names_the_key_that_multiplied_rows(near_and_far, left_rows):
    right = [0, 1, 1, 2, 2, 2, 2, *["stray"] * 9, *range(5000, 5100)]
    near_and_far.write(
        {"a.csv": "\n".join(map(str, ["id", *range(left_rows)])), "b.csv": "\n".join(map(str, ["id", *right]))}
    )
    said = near_and_far.run("a.csv b.csv --on id --how left -v").err
    assert "4 more rows than the left had\n    '2' is in 4 right rows\n    --pick" in said
    assert "than the left" not in near_and_far.run("a.csv b.csv --on id --how left -v --pick first").err
    assert "--pick" not in near_and_far.run("a.csv b.csv --on id --how full -v").err


def test_the_summary_counts_a_diff_and_a_filter(master):
    master.write({"a.csv": DAILY[0].replace(" / ", "\n"), "b.csv": DAILY[1].replace(" / ", "\n")})
    lines = [" ".join(line.split()) for line in master.run(f"a.csv b.csv {DIFF} -v --where 'id!=5'").err.splitlines()]
    assert "1 more left out by --where" in lines
    at = lines.index("0 added, 1 removed, 2 changed, 1 the same")
    assert [line.split()[:2] for line in lines[at + 1 : at + 3]] == [["a", "1"], ["b", "2"]]


def test_a_quiet_report_has_names_warnings_and_keys(near_and_far):
    near_and_far.write({"a\udcff.csv": "id\nOslo\nb\udcff\n", 'b".csv': "id\nOSLO\n"})
    assert not near_and_far.run(["a\udcff.csv", 'b".csv', "--on", "id", "-q", "--report", "report.json"]).err
    report = near_and_far.report()
    assert [table["name"] for table in report["tables"]] == ["a\\xff.csv", 'b".csv']
    assert [report["joins"][0][f"sample_{side}_keys"] for side in ("left", "right")] == [["Oslo", "b\\xff"], ["OSLO"]]
    assert any("--ignore-case" in warning for warning in report["warnings"])


def test_a_diff_does_not_compare_the_paths_of_files(near_and_far):
    near_and_far.write({"a.csv": "id,v\n1,p\n2,q\n", "b.csv": "id,v\n1,p\n2,r\n"})
    result = near_and_far.run("a.csv b.csv --on id --how diff --file-column f")
    assert (result.lines[1:], result.err) == (["changed,v,2,q,a.csv,r,b.csv"], "")


def test_a_name_that_holds_an_operator_is_told_to_go_in_quotes(master):
    master.write({"a.csv": "id,age<5\n1,p\n"})
    assert 'double quotes: "age<5"' in master.run("a.csv a.csv --on 'age<5'", exit=2).err
    assert master.run("""a.csv a.csv --on '"age<5"'""").lines == ["id,age<5,id_2", "1,p,1"]
