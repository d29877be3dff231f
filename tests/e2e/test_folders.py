"""Columns that come from folders and file names, unions, archives and the rarer codecs."""

import bz2
import gzip
import io
import lzma
import struct
import tarfile
import zipfile
import zlib

import pyarrow
import pytest
from cases import Case, each
from test_tables import CLEAN, LEFT, RIGHT, bad, left


def table(name, files, rows=None, args="", path="t", **more):
    return Case(name, f"--on id {path} b.csv {args}", {**files, "b.csv": RIGHT}, rows, **more)


DAYS = {"t/day=1/_c0=a%2Cb/p": "id\n1\n", "t/day=2/_c0=__HIVE_DEFAULT_PARTITION__/p": "id\n2\n"}
DAY_ROWS = ["id,day,_c0,y", '1,1,"a,b",q', "2,2,,r"]
GROWN = {"t/1": "id,x\n1,p\n", "t/2": "z,ID\nt,2\n"}


@each(
    table("below a folder", {**DAYS, "t/day=2/_c0=z/p._COPYING_": "id\n1\n", "t/empty": ""}, DAY_ROWS),
    table("from the first wildcard on", DAYS, DAY_ROWS, path="'./t//*/**/p'"),
    table("not above it", DAYS, ["id,_c0,y", '1,"a,b",q'], path="'t/day=1/*'"),
    table("not of a named file", DAYS, ["id,y", "1,q"], path="t/day=1/_c0=a%2Cb/p"),
    table("as the key", {"t/id=1/p": "x\np\n", "t/id=2/p": "x\ns\n"}, ["x,id,y", "p,1,q", "s,2,r"]),
    table("the file's own comes first", {"t/x=a/1": "id,x\n1,p\n", "t/x=s/2": "id\n2\n"}, CLEAN),
    table("a file outside them", {"t/x=p/1": "id\n1\n", "t/z": "id\n2\n"}, exit=1, says=["t/z", "--for 1 --union"]),
    table("united", {"t/x=p/1": "id\n1\n", "t/z": "id\n2\n"}, ["id,x,y", "1,p,q", "2,,r"], "--union"),
    table("other columns", GROWN, exit=1, says=["t/2:1", "--for 1 --union"]),
    table("a union", GROWN, ["id,x,z,f,y", "1,p,,t/1,q", "2,,t,t/2,r"], "--for 1 --union --file-column f"),
    table("a union's key may be absent", {**GROWN, "t/3": "x\nu\n"}, ["id,x,z", ",u,"], "--union --how anti"),
    table("a file that shares no column", {**GROWN, "t/3": "id;x\n1;u\n"}, None, "--union", exit=1, says=["t/3:1"]),
    table("a name that is taken", {"t/1": LEFT}, None, "--file-column X", exit=2, says=["--file-column"]),
    table(
        "in a side file",
        {"t/d=a/1": "id,x\n1,p\n8,s\n", "t/d=b/2": "z,id\nt,9\n"},
        ["id,x,z,d,y", "1,p,,a,q"],
        "--union --unmatched-left u",
        wrote={"u": ["id,x,z,d", "8,s,,a", "9,,t,b"]},
    ),
    table(
        "a folder's value in a side file, where other files hold it",
        {"t/x=a/1": "id,x\n1,p\n", "t/x=s/2": "id\n9\n"},
        ["id,x,y", "1,p,q"],
        "--unmatched-left u",
        wrote={"u": ["id,x", "9,s"]},
    ),
)
def test_columns_that_files_lack(every_mode, case):
    case.check(every_mode)


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return packed.getvalue()


def tarred(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as file:
        for name, data in members:
            member = tarfile.TarInfo(name)
            member.size, member.type = (0, tarfile.SYMTYPE) if data is None else (len(data), tarfile.REGTYPE)
            file.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def hadoop(data, codec="snappy"):
    pieces = [pyarrow.compress(half, codec, asbytes=True) for half in (data[:5], data[5:]) if half]
    return struct.pack(">I", len(data)) + b"".join(struct.pack(">I", len(piece)) + piece for piece in pieces)


def lz4_by_lines(data):
    """Each line is a block, which refers to the text of earlier ones. There is no checksum."""
    packed = pyarrow.BufferOutputStream()
    with pyarrow.CompressedOutputStream(packed, "lz4") as stream:
        for line in data.splitlines(keepends=True):
            stream.write(line)
            stream.flush()
    return packed.getvalue().to_pybytes()


def legacy_lz4(data):
    block = pyarrow.compress(data, "lz4_raw", asbytes=True)
    return struct.pack("<II", 0x184C2102, len(block)) + block


def bgzip_block(data):
    body = gzip.compress(data)[10:]
    return b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC" + struct.pack("<HH", 2, len(body) + 17) + body


def bgzip(data):
    return bgzip_block(data[:5]) + bgzip_block(data[5:]) + bgzip_block(b"")


CODECS = {
    "a.bgz": bgzip,
    "a.xz": lzma.compress,
    "a.bz2": bz2.compress,
    "a.lz4": lambda data: pyarrow.compress(data, "lz4", asbytes=True),
    "a.deflate": zlib.compress,
    "a.snappy": hadoop,
    "hadoop.lz4": lambda data: hadoop(data, "lz4_raw"),
}
PHRASES = b"id,x\n9,Harbour Freight Lines\n8,Red Maple Joinery\n1,Harbour Freight Lines\n2,Red Maple Joinery\n"
SKIPPABLE_FRAME = struct.pack("<II", 0x184D2A50, 4) + b"note"
PARTS = {"é/1.csv": b"id,x\n1,p\n", "é/2.csv.gz": gzip.compress(b"x,id\ns,2\n"), "__MACOSX/._1.csv": b"\0\5"}


@each(
    *(table(name, {name: pack(LEFT[:8]) + pack(LEFT[8:])}, CLEAN, path=name) for name, pack in CODECS.items()),
    *(table(f"empty {name}", {f"t/{name}": pack(b""), "t/z": LEFT}, CLEAN) for name, pack in CODECS.items()),
    left(
        "lz4 with short linked blocks",
        lz4_by_lines(PHRASES),
        ["id,x,y", "1,Harbour Freight Lines,q", "2,Red Maple Joinery,r"],
    ),
    left("lz4 after an empty and a skippable frame", lz4_by_lines(b"") + SKIPPABLE_FRAME + lz4_by_lines(LEFT)),
    left("legacy lz4", legacy_lz4(LEFT[:8]) + legacy_lz4(LEFT[8:])),
    bad("lz4 with a later frame's mark damaged", lz4_by_lines(LEFT) + b"junk", "a.dat", "other bytes follow"),
    bad("bgzip cut between blocks", bgzip(LEFT) + bgzip_block(b"3,t\n"), "a.dat", "no end marker"),
    left("a column x before Hive's separator", "x\x01id\np\x011\n", ["x,id,y", "p,1,q"]),
    left("a zip", zipped(PARTS)),
    left("a tar", lzma.compress(tarred(PARTS.items()))),
    table("a zip in a pipe", {"-": zipped(PARTS)}, CLEAN, path="-"),
    table("a tar in a pipe", {"-": gzip.compress(tarred(PARTS.items()))}, CLEAN, path="-"),
    table("archives in a folder", {"t/1": "id,x\n1,p\n", "t/2.zip": zipped({"a": "id,x\n2,s\n"})}, CLEAN),
    left(
        "in path order, with folder columns",
        tarred([("./d=2/a", b"id\n2\n"), ("./d=1/é", b"id\n9\n"), ("./d=1/é", b"id\n1\n")]),
        ["id,d,f,y", "1,1,a.dat/d=1/é,q", "2,2,a.dat/d=2/a,r"],
        "--order input --how left --for 1 --file-column f",
        ordered=True,
    ),
    bad("a bad row is named by its member", zipped({"m.csv": "id,x\n1,p\n2\n"}), "a.dat/m.csv:3"),
    bad("a workbook", zipped({"[Content_Types].xml": "<x/>"}), "a.dat", "save it as CSV"),
    bad("an archive in an archive", zipped({"a.zip": zipped(PARTS)}), "a.dat/a.zip", "unpack"),
    bad("a link", tarred([("a", LEFT), ("b", None)]), "a.dat", "link"),
    bad("zips end to end", zipped({"a": LEFT}) + zipped({"b": LEFT}), "a.dat", "several zips"),
    bad("an empty zip after another", zipped({"a": LEFT}) + zipped({}), "a.dat", "several zips"),
    bad("a tar cut between its files", tarred(PARTS.items())[:1024], "a.dat", "truncated"),
    bad("a tar with a wrong checksum", gzip.compress(tarred(PARTS.items()))[:-8] + bytes(8), "a.dat", "checksum"),
    bad("Avro under gzip", gzip.compress(b"Obj\1\4\x14avro.codec"), "a.dat", "Avro"),
    bad("two codecs", gzip.compress(lzma.compress(LEFT)), "a.dat", "xz"),
)
def test_codecs_and_archives(near_and_far, case):
    case.check(near_and_far)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*CODECS, "a.zip"])
def test_a_file_cut_anywhere_or_with_more_after_it_is_refused(master, name):
    whole = CODECS[name](LEFT) if name in CODECS else zipped({"a": LEFT})
    for data in [*(whole[:size] for size in range(10, len(whole))), *([whole + b"junk!"] * (name in CODECS))]:
        master.write({name: data, "b.csv": RIGHT})
        assert name in master.run(f"--on id {name} b.csv", exit=1).err


@pytest.mark.slow
def test_an_xz_dictionary_counts_as_it_fills(master):
    dictionary = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 64 << 20}]
    large = LEFT + (b"9," + b"z" * 1000 + b"\n") * 20_000
    master.write({name: lzma.compress(data, filters=dictionary) for name, data in [("small", LEFT), ("large", large)]})
    master.write({"b.csv": RIGHT})
    assert len(master.run("--on id small b.csv --memory 64M").lines) == 3
    assert "--memory" in master.run("--on id large b.csv --memory 64M", exit=3).err
    assert len(master.run("--on id large b.csv --memory 256M").lines) == 3
