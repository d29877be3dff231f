"""Keys, kinds of join and chains."""

import pytest
from cases import each, join

AB = ["x,id / p,1 / s,3 / t, / u,1", "id,y / 1,q / 2,r / ,n / 1,w"]
INNER = "x,id,y / p,1,q / p,1,w / u,1,q / u,1,w"
NULLS = [r"id,x / \N,p / ,s / NA,t / 1,u", r"id,y / \N,q / NA,r / 1,w"]
MONTHS = ["id,n / 1,a / 2,b", "id,n / 2,c / 3,d", "id,n / 3,e / 4,f / 1,g"]
SHOP = ["id,customer,product / 1,7,5 / 2,8,5 / 3,7,6", "id,name,year / 7,Ann,2020", "id,name,year / 5,pen,2021"]


@each(
    join("different names", "--on k=id", ["k,x / 1,p", "y,id,z / q,1,r"], "k,x,y,z / 1,p,q,r"),
    join("a name in another case", "--on id", ["ID,x / 1,p", "Id ,y / 1,q"], "ID,x,y / 1,p,q"),
    join("the exact name wins", "--on id", ["ID,id / 2,1", "id,y / 1,q / 2,r"], "ID,id,y / 2,1,q"),
    join("two names in other cases", "--on id", ["ID,Id / 1,2", "id,y / 1,q"], exit=2, says=["ID", "Id"]),
    join("a name that stands twice", "--on id", ["id,id / 1,2", "id,y / 1,q"], exit=2, says=["id"]),
    join("a year as a name", "--on 2020", ["x,2020 / p,1", "2020,y / 1,q"], "x,2020,y / p,1,q"),
    join("a number that is another column's name", "--on 1", ["x,1 / p,1", "1,y / 1,q"], exit=2),
    join("a number with its mark", "--header --on '#1'", ["x,1 / p,1", "k,y / p,q"], "x,1,y / p,1,q"),
    join("numbers", "-q --on 2=1", AB, INNER),
    join("a number past the last column", "--on 3=1", AB, exit=2, says=["x", "id"]),
    join("the number zero", "--on 0", AB, exit=2),
    join("an unknown column", "--on id", ["key,price / 1,p", AB[1]], exit=2, says=["key", "price"]),
    join(
        "a space after the semicolon hides neither name nor key",
        "--on 'part no' --how left",
        ["item; part no; bin / bolt; p7; top / nut; p8; low", "finish;part no / zinc;p7"],
        "item; part no; bin;finish / bolt; p7; top;zinc / nut; p8; low;",
    ),
)
def test_naming_keys(every_mode, case):
    case.check(every_mode)


@each(
    join("values keep their spelling", "--on id", ["id,x / 007,1.50", "id,y / 007,1e3"], "id,x,y / 007,1.50,1e3"),
    join(
        "long numbers stay apart",
        "--on id",
        ["id,x / 9007199254740993,p / 9007199254740992,s", "id,y / 9007199254740993,q"],
        "id,x,y / 9007199254740993,p,q",
    ),
    join("spaces count inside quotes only", "-q --on id", ['id,x /  1 ,p / " 1",s', "id,y / 1,q"], "id,x,y /  1 ,p,q"),
    join(
        "parts do not run together",
        "--on j,k",
        ['j,k,x / 1,23,p / 12,3,s / "a,b",c,t', 'j,k,y / 12,3,q / a,"b,c",r'],
        "j,k,x,y / 12,3,s,q",
    ),
    join("nor across a zero byte", "--on j,k", ["j,k / a\0,b / c,d", "j,k / a,\0b / c,d"], "j,k / c,d"),
    join(
        "parts in another order",
        "--on j=n,k=m --how full",
        ["j,x,k / 1,p,2 / 4,s,", "m,y,n / 2,q,1 / 1,r,2 / ,t,4"],
        "j,x,k,y / 1,p,2,q / 4,s,, / 2,,1,r / 4,,,t",
    ),
    join("empty keys match nothing", "--on id", ['id,x / ,p / "",s / 1,t', "id,y / ,q / 1,r"], "id,x,y / 1,t,r"),
    join(
        "null keys on both sides do not multiply",
        "--on ref --how full",
        [r'ref,x / ,p / "",q / \N,r / r1,s', r"ref,y / ,10 / ,20 / r1,30 / \N,40"],
        r'ref,x,y / ,p, / "",q, / \N,r, / r1,s,30 / ,,10 / ,,20 / \N,,40',
    ),
    join("null spellings", "--on id --null NA", NULLS, "id,x,y / 1,u,w"),
    join("several null spellings", "--on id --null NA --null -", ["id / NA / - / 1", "id / NA / - / 1"], "id / 1"),
    join(
        "a null spelling for one table",
        "--on id --match-null --for 1 --null -",
        ["id,x / -,p", "id,y / ,q / -,r"],
        "id,x,y / -,p,q",
    ),
    join("nulls that match", "--on id --null NA --match-null --how semi", NULLS, r"id,x / \N,p / ,s / NA,t / 1,u"),
    join("nulls match part by part", "--on j,k --match-null", ["j,k / 1, / 2,", "j,k,y / 1,,q / ,1,r"], "j,k,y / 1,,q"),
    join(
        "ignore case",
        "--on id -i",
        ["id,x / STRASSE,p / Émile,s", "id,y / straße,q / éMILE,r"],
        "id,x,y / STRASSE,p,q / Émile,s,r",
    ),
    join(
        "folding leaves other bytes apart",
        "--on id -i --normalize",
        ["id / \udce9 / \udce8", "id / \udce9"],
        "id / \udce9",
    ),
    join("normalize", "--on id --normalize", ["id,x / e\u0301,p", "id,y / é,q"], "id,x,y / e\u0301,p,q"),
    join("trim", "--on id --trim", ['id,x / " a\u00a0",p', "id,y / a\u3000,q"], 'id,x,y / " a\u00a0",p,q'),
    join(
        "numeric",
        "--on id --numeric",
        [
            "id,x / 007,p / -0,s / 70,t / 12345678901234567890123.10,u / 7a,v",
            "id,y / +7.0,q / 0.00,r / 12345678901234567890123.1,w / 12345678901234567890124.1,z / 07a,z",
        ],
        "id,x,y / 007,p,q / -0,s,r / 12345678901234567890123.10,u,w",
    ),
    join("an exponent is text", "--on id --numeric", ["id / 1e3 / 7.", "id / 1000 / 7"], "id / 7."),
    join(
        "trimmed before the test for null", "--on id --trim --null NA", ['id / " NA" / 1', 'id / " NA" / 1'], "id / 1"
    ),
    join("folded after the test for null", "-q --on id -i --null NA", ["id / NA / na", "id / Na"], "id / na"),
)
def test_comparing_keys(every_mode, case):
    case.check(every_mode)


@pytest.mark.threaded
@each(
    join("inner", "--on id", AB, INNER),
    join("left", "--on id --how left", AB, f"{INNER} / s,3, / t,,"),
    join("right", "--on id --how right", AB, f"{INNER} / ,2,r / ,,n"),
    join("full", "--on id --how full", AB, f"{INNER} / s,3, / t,, / ,2,r / ,,n"),
    join("semi", "--on id --how semi", AB, "x,id / p,1 / u,1"),
    join("anti", "--on id --how anti", AB, "x,id / s,3 / t,"),
    join("cross", "--how cross", ["id / 1 / 2", "id,y / 3,q / 4,r"], "id,id_2,y / 1,3,q / 1,4,r / 2,3,q / 2,4,r"),
)
def test_kinds(every_mode, case):
    case.check(every_mode)


@each(
    join("one match each", "--on id", ["x,id / p,1 / s,3 / t,1", "id,y / 1,q / 2,r"], "x,id,y / p,1,q / t,1,q"),
    join("many to many", "--on id", ["id,x / 1,a / 1,b", "id,y / 1,c / 1,d"], "id,x,y / 1,a,c / 1,a,d / 1,b,c / 1,b,d"),
    join("tables that are only keys", "--on id", ["id / 1 / 3", "id / 1 / 1"], "id / 1 / 1"),
    join("a list of keys", "--on id --how semi", ["id,y / 1,q / 2,r", "id / 2"], "id,y / 2,r"),
    join(
        "semi keeps each matched row once",
        "--on pet --how semi",
        ["pet,age / cat,1 / dog,2 / cat,1 / emu,4", "pet,toy / cat,ball / emu,bell / cat,yarn / cat,box"],
        "pet,age / cat,1 / cat,1 / emu,4",
    ),
    join("left with an empty right", "--on id --how left", ["id,x / 1,p", "y,id,z"], "id,x,y,z / 1,p,,"),
    join("full with an empty left", "--on id --how full", ["x,id", "id,y / 1,q"], "x,id,y / ,1,q"),
    join("anti with an empty right", "--on id --how anti", ["id / 1", "id"], "id / 1"),
    join("cross with an empty right", "--how cross", ["x / p", "y"], "x,y"),
    join("cross with a key", "--how cross --on id", AB, exit=2, says=["--on"]),
    join(
        "a right-only row has every part of its key",
        "--on site,day --how full",
        ["site,temp,day / north,4,mon / north,6,tue", "day,rain,site / mon,0,north / mon,9,south"],
        "site,temp,day,rain / north,4,mon,0 / north,6,tue, / south,,mon,9",
    ),
)
def test_shapes(every_mode, case):
    case.check(every_mode)


@pytest.mark.threaded
@each(
    join("three tables, one key", "--on id --how full", MONTHS, "id,n,n_2,n_3 / 1,a,,g / 2,b,c, / 3,,d,e / 4,,,f"),
    join(
        "a star",
        "--on customer=id --on product=id --how left --how inner --select id,name,3.name",
        SHOP,
        "id,name,name_3 / 1,Ann,pen / 2,,pen",
    ),
    join(
        "a key by its table",
        "--on customer=id --on product=id --on 3.year=year --select id,tax",
        [*SHOP, "year,tax / 2020,5 / 2021,6"],
        "id,tax / 1,6",
    ),
    join(
        "a key by its output name",
        "--on customer=id --on product=id --on year_3=year --select id,tax",
        [*SHOP, "year,tax / 2020,5 / 2021,6"],
        "id,tax / 1,6",
    ),
    join(
        "a right key by its table",
        "--on id=k --on 2.k=id --how left",
        ["id / 1 / 2", "k / 1", "id,z / 1,q / 2,r"],
        "id,z / 1,q / 2,",
    ),
    join(
        "a key that two tables have",
        "--on customer=id --on product=id --on year",
        [*SHOP, "year,tax / 2020,5"],
        exit=2,
        says=["year"],
    ),
    join(
        "fill is not a key",
        "--on id --on k --how left --fill 0",
        ["id / 1 / 2", "id,k / 2,0", "k,z / 0,zero"],
        "id,k,z / 1,0,0 / 2,0,zero",
    ),
    join("anti inside a chain", "--on id --how anti --how inner", MONTHS, "id,n,n_3 / 1,a,g"),
    join(
        "cross inside a chain",
        "--how cross --how inner --on y",
        ["x / p / s", "y / 1 / 2", "y,z / 2,q"],
        "x,y,z / p,2,q / s,2,q",
    ),
    join(
        "a header-only table keeps its columns",
        "--on sku --how full --fill none",
        ["sku,jan / k1,5 / k2,6", "sku,feb", "sku,mar / k2,7 / k3,8"],
        "sku,jan,feb,mar / k1,5,none,none / k2,6,none,7 / k3,none,none,8",
    ),
    join("--on twice for one join", "--on id --on x", AB, exit=2, says=["--on a,b", "--on id,x"]),
    join("--how twice for three joins", "--on id --how left --how full", [*MONTHS, "id / 1"], exit=2, says=["--how"]),
    join("--validate twice for one join", "--on id --validate 1:1 --validate m:1", AB, exit=2, says=["--validate"]),
)
def test_chains(every_mode, case):
    case.check(every_mode)
