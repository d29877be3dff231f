"""Stops where a guess would give wrong rows. Following a message's advice must give the right ones."""

import pytest
from cases import Case, each, join, two

RIGHT = 'id,y\n"1",q\n2,"c:\\"\n'  # which an option that was meant for the left would spoil
MANY, TABS = "9,z\n" * 150, "9\tz\n" * 150
NULLS = ["id,x\n<NA>,p\n<NA>,s\n1,t\n", "id,y\n<NA>,q\n<NA>,r\n1,u\n"]


def advised(name, left, advice, rows, args="--on id", right=RIGHT, exit=1, typed=None):
    return pytest.param({"a": left, "b": right}, args, exit, advice, typed or advice, rows, id=name)


@pytest.mark.parametrize(
    ("files", "args", "exit", "advice", "typed", "rows"),
    [
        advised("short rows", "id,x,z\n1,p\n9,s,t\n", "--for 1 --pad", "id,x,z,y\n1,p,,q\n"),
        advised("a footer", "id,x\n1,p\nEnd\n\n", "--rejects FILE", "id,x,y\n1,p,q\n"),
        advised("an open quote", 'id,x\n1,"p\n9,z\n', "--for 1 --quote none", 'id,x,y\n1,"""p",q\n'),
        advised("a quoted tab", f'id\tx\n{TABS}1\t"a\tb"\n', "--for 1 --quote '\"'", "id,x,y\n1,a\tb,q\n"),
        advised(
            "a quoted break",
            f'id\tx\tz\n{TABS.replace("z", "z" + chr(9))}1\t"a\nb"\tc\n',
            "--for 1 --quote '\"'",
            'id,x,z,y\n1,"a\nb",c,q\n',
        ),
        advised("Spark's quote", f'id,x\n{MANY}1,"a\\" b"\n', "--for 1 --escape '\\'", 'id,x,y\n1,"a"" b",q\n'),
        advised("Spark's last quote", f'id,x\n{MANY}1,"a\\""\n9,z\n', "--for 1 --escape '\\'", 'id,x,y\n1,"a""",q\n'),
        advised(
            "Spark's quote and comma", f'id,x\n{MANY}1,"a\\",b"\n', "--for 1 --escape '\\'", 'id,x,y\n1,"a"",b",q\n'
        ),
        advised("MySQL's break", f"x\tid\n{TABS}a\\\nb\t1\n", "--for 1 --escape '\\'", 'x,id,y\n"a\nb",1,q\n'),
        advised("MySQL's tab", f"id\tx\n{TABS}1\ta\\\tb\n", "--for 1 --escape '\\'", "id,x,y\n1,a\tb,q\n"),
        advised(
            "an escaped comma", f"id,x\n{MANY}1,a\\,b\n", "--for 1 --escape '\\' --quote none", 'id,x,y\n1,"a,b",q\n'
        ),
        advised(
            "an escaped key",
            "id\tx\na\\\\b\tp\n",
            "--for 1 --escape '\\'",
            "id,x,y\na\\b,p,q\n",
            right="id,y\na\\b,q\n",
            exit=0,
        ),
        advised(
            "a name short",
            "id,x\n1,p,t\n",
            "--for 1 --skip-rows 1 --columns",
            "id,x,z,y\n1,p,t,q\n",
            typed="--for 1 --skip-rows 1 --columns id,x,z",
        ),
        advised("no header", "1,p\n", "--for 1 --columns", "id,x,y\n1,p,q\n", exit=2, typed="--for 1 --columns id,x"),
        advised("a full title", "a,b\n\nid,x\n1,p\n", "--for 1 --skip-rows 2", "id,x,y\n1,p,q\n", exit=2),
        advised(
            "a rare separator",
            "id:x\n1:p\n",
            "--for 1 --delimiter",
            "id,x,y\n1,p,q\n",
            exit=2,
            typed="--for 1 --delimiter :",
        ),
        advised("data by number", "1,p\n", "--for 1 --no-header", "1,p,q\n", "--on 1", exit=2),
        advised("a header by number", "k,x\na,p\n", "--for 1 --header", "k,x,n\na,p,5\n", "--on 1", "k,n\na,5\n", 2),
        advised("no value", NULLS[0], "--null '<NA>'", "id,x,y\n1,t,u\n", right=NULLS[1]),
        advised(
            "a real key",
            NULLS[0],
            "--not-null '<NA>'",
            "id,x,y\n<NA>,p,q\n<NA>,p,r\n<NA>,s,q\n<NA>,s,r\n1,t,u\n",
            right=NULLS[1],
        ),
        advised(
            "an infinite end",
            "x\n7\n",
            "--null Infinity",
            "x,a,b\n7,5,Infinity\n",
            "--on 'x>=a,x<b'",
            "a,b\n0,5\n5,Infinity\n",
        ),
        advised(
            "a title over no header",
            "track name=x\np\t1\n",
            "--for 1 --skip-rows N",
            "p,1,q\n",
            "--on 2=id --for 1 --no-header",
            exit=2,
            typed="--for 1 --skip-rows 1",
        ),
        advised("no key", 'x,"a, b"\np,1\n', "--on '\"a, b\"'", 'x,"a, b",y\np,1,q\n', "", '"A, b",y\n1,q\n'),
    ],
)
def test_following_the_advice_gives_the_right_rows(every_mode, files, args, exit, advice, typed, rows):
    every_mode.write(files)
    command = f"a b --order input --out-delimiter , {args}"
    assert advice in every_mode.run(command, exit=exit).err
    assert every_mode.run(f"{command} {typed}").out.decode() == rows


@pytest.mark.parametrize(
    ("left", "args", "option"),
    [
        ("id,x\n1\n2,s\n", "", "--pad"),
        ("id,x,z\r\n1,p\np,t\r\n2,s,u\r\n", "", "--pad"),
        ("id,x,z\n1,p\\\n2,s,u\n", "--escape none", "--pad"),
        ("id,x,z\n1,p,t\n2,s", "", "--pad"),
        ("id x z\n1 p t\n2   u\n3 v w\n", "", "--pad"),
        ("id,x\n1\n2,s\n", "", "--rejects"),
        ('id,x\n1,"a,b" c\n2,s\n', "", "--quote"),
        ("k,x\n1,p\n", "", "--no-header"),
        ("k,x\n1,p\n", "", "--skip-rows"),
        ("id,x\n1,p\n", "--out-encoding LATIN1", "--encoding"),
        ("id,x\n1,p\n", "--out-null x", "--null"),
        ("id,x\n1,p\n", "--output-columns x", "--columns"),
    ],
)
def test_no_option_is_named_that_would_give_wrong_rows(master, left, args, option):
    master.write({"a": left, "b": RIGHT})
    result = master.run(f"--on id a b {args}", exit=2 if "--out" in args or left[0] == "k" else 1)
    assert f" {option}" not in result.err


MONTHS = {"m/1": "id,x\n1,p\n", "m/2": "id,x\n1,s\n", "n/2": "id,x\n1,s\n", "b": "id,y\n1,q\n"}
SIDE_BY_SIDE = ["id,x,x_2,y", "1,p,s,q"]


@each(
    two("a header over numbers", "k,n\na,1.5e3\nb,\n", "k,m\na,-2\n", ["k,n,m", "a,1.5e3,-2"], "--on 1"),
    two("a number in the first row", "a,7\nb,2\n", "k,m\na,2\n", None, "--on 1", exit=2, says=["a.csv", "'a,7'"]),
    two("no value over numbers", "a,NA\nb,2\n", "k,m\na,2\n", None, "--on 1", exit=2, says=["--for 1 --header"]),
    two("a part by name", "k,x\na,p\n", "k,x\na,p\n", ["k,x", "a,p"], "--on k,2"),
    two("--header and --columns", "", "", None, "--on 1 --header --columns a", exit=2, says=["--skip-rows"]),
    Case("an expanded glob", "--on id m/1 m/2 b", MONTHS, exit=2, says=["m/1 and m/2", "quotes", "--how inner"]),
    Case("told how", "--on id --how inner m/1 m/2 b", MONTHS, SIDE_BY_SIDE),
    Case("a key for each join", "--on id --on id m/1 m/2 b", MONTHS, SIDE_BY_SIDE),
    Case("two folders", "--on id m/1 n/2 b", MONTHS, SIDE_BY_SIDE),
    two(
        "None multiplies, however quiet",
        *(t.replace("<NA>", "None") for t in NULLS),
        None,
        "--on id -q -o out",
        exit=1,
        says=["--null None"],
        wrote={"out": None},
    ),
    join("in any case", "--on id -i", ["id / Null / null", "id / NULL / NULL"], exit=1, says=["--not-null NULL"]),
    join(
        "named in any case",
        "--on id -i --not-null null",
        ["id / NULL / NULL", "id / Null / null"],
        "id / NULL / NULL / NULL / NULL",
    ),
    join(
        "in a later join", "--on id --on k", ["id,k / 1,NA / 2,NA", "id / 1 / 2", "k / NA / NA"], exit=1, says=["c.csv"]
    ),
    join(
        "repeated on the left only",
        "--on id",
        ["id / nan / nan", "id,y / nan,q"],
        "id,y / nan,q / nan,q",
        says=["--null nan"],
    ),
    join(
        "repeated on the right only",
        "--on id",
        ["id / nan", "id,y / nan,q / nan,r"],
        "id,y / nan,q / nan,r",
        says=["--null nan"],
    ),
    join("a semi join multiplies nothing", "--on id --how semi -q", ["id / NA / NA", "id / NA / NA"], "id / NA / NA"),
    *(
        join(f"under {on}", f"--on '{on}' -o out", tables, exit=1, says=["--not-null NA"], wrote={"out": None})
        for on, tables in [
            ("id,t<=t", ["id,t / NA,1 / NA,2"] * 2),
            ("id,t>=a,t<=b", ["id,t / NA,1 / NA,2", "id,a,b / NA,0,5 / NA,0,5" + " / X,0,0" * 50]),
            ("id,t>=t", ["id,t" + " / NA,1" * 600] * 2),
        ]
    ),
    join(
        "comparisons that give each row one partner",
        "--on 'id,t>=a,t<b' --select t,a",
        ["id,t / NA,1 / NA,2 / NA,6 / NA,7", "id,a,b / NA,0,5 / NA,5,9" + " / X,0,0" * 50],
        "t,a / 1,0 / 2,0 / 6,5 / 7,5",
        says=["in 4 pairs", "--null NA"],
    ),
    join(
        "a pick multiplies nothing",
        "--on 'id,t>=t' --pick closest --select t,t_2",
        ["id,t / NA,3 / NA,4 / NA,0", "id,t / NA,1 / NA,2"],
        "t,t_2 / 3,2 / 4,2",
        says=["in 2 pairs"],
    ),
    join("a word that passes no comparison", "--on 'id,t<t'", ["id,t / NA,1 / NA,1"] * 2, "id,t,t_2"),
    join("a part of a key", "--on id,k", ["id,k / NA,1 / NA,1"] * 2, "id,k" + " / NA,1" * 4),
)
def test_stops(every_mode, case):
    case.check(every_mode)
