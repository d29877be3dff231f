"""Random JSON Lines, some of them damaged, against Python's json module."""

import csv
import io
import json
import os
import random

import pyarrow.parquet as pq
import pytest

SEEDS = range(*map(int, os.environ.get("MTJOIN_JSONL_SEEDS", "0:6").split(":")))
LETTERS = 'ab ,:"\\/{}[]\n\t\x01é😀'
NUMBERS = ["0", "-0", "7", "1.50", "-12.25e-3", "1E5", "1234567890123456", "0.12345678901234567890", "NaN"]


def random_text(dice):
    return "".join(dice.choices(LETTERS if dice.random() < 0.3 else "abc", k=dice.choice([0, 1, 2, 5, 15, 16, 17, 70])))


def spell(dice, text):
    return json.dumps(text, ensure_ascii=dice.random() < 0.3)


def spell_object(dice, members, gap):
    return "{" + f",{gap}".join(f"{spell(dice, name)}:{gap}{value}" for name, value in members) + "}"


def random_value(dice, depth):
    kind, gap = dice.randrange(5 if depth else 3), dice.choice(["", " "])
    if kind < 3:
        return [spell(dice, random_text(dice)), dice.choice(NUMBERS), dice.choice(["true", "false", "null"])][kind]
    inner = [random_value(dice, depth - 1) for _ in range(dice.randrange(3))]
    if kind == 3:
        return f"[{gap}{','.join(inner)}{gap}]"
    return spell_object(dice, [(random_text(dice), value) for value in inner], gap)


def random_lines(dice):
    names = [f"n{n}{random_text(dice)}" for n in range(dice.choice([2, 6, 60]))]
    share, depth, gap = dice.choice([0.1, 0.8, 1]), dice.choice([0, 2]), dice.choice(["", " "])
    lines = ['{"id":1}']
    for row in range(1500):
        known = names[: 1 + len(names) * row // 900]
        members = [("id", dice.choice(["1", '"2"', "3", "null"]))]
        members += [(name, random_value(dice, depth)) for name in known if dice.random() < share]
        if dice.random() < 0.1:
            members.append((dice.choice(known), "0"))
            dice.shuffle(members)
        line = spell_object(dice, members, gap)
        if dice.random() < 0.15:
            at = dice.randrange(len(line))
            line = line[:at] + dice.choice(["", *'"\\,:{}[]0.e- \t']) + line[at + dice.choice([0, 1, 1, 9999]) :]
        lines.append(line)
    return [line for line in lines if line.strip(" \t")]


def members_of(line):
    """Each name and its value's spelling, or None for a bad line."""
    try:
        if not isinstance(json.loads(line), dict):
            return None
        # Half a surrogate pair cannot be encoded.
        json.dumps(json.loads(line, object_pairs_hook=list), ensure_ascii=False).encode()
    except ValueError:
        return None
    decode, found, rest = json.JSONDecoder().raw_decode, {}, line.lstrip(" \t")[1:]
    while not (rest := rest.lstrip(" \t,")).startswith("}"):
        name, end = decode(rest)
        rest = rest[end:].lstrip(" \t:")
        end = decode(rest)[1]
        found[name], rest = rest[:end], rest[end:]
    return found


def text_of(spelled):
    return None if spelled == "null" else json.loads(spelled) if spelled[0] == '"' else spelled


@pytest.mark.parametrize("seed", SEEDS)
def test_every_output_has_what_python_reads(near_and_far, seed):
    dice = random.Random(seed)
    lines = random_lines(dice)
    objects = [found for found in map(members_of, lines) if found is not None]
    names = list(dict.fromkeys(name for found in objects for name in found))
    rows = [[found.get(name, "null") for name in names] for found in objects]
    rows = [[*row, {"1": '"Ann"', "2": '"Bo"'}.get(text_of(row[0]), "null")] for row in rows]
    names.append("who")
    near_and_far.write({"log": dice.choice(["\n", "\r\n"]).join(lines), "u.csv": "id,who\n1,Ann\n2,Bo\n"})
    job = f"log u.csv --on id --how left --order input --rejects bad -q --chunk-size {dice.choice(['999', '1M'])}"

    written = near_and_far.run(job).out.decode().split("\n")[:-1]
    assert [list(members_of(line).items()) for line in written] == [list(zip(names, row, strict=True)) for row in rows]
    assert near_and_far.read("bad").count(b"\n") == len(lines) - len(objects) > 0

    texts = [[text_of(value) for value in row] for row in rows]
    fields = csv.reader(io.StringIO(near_and_far.run(f"{job} --out-format csv").out.decode(), newline=""))
    assert list(fields) == [names, *([text or "" for text in row] for row in texts)]

    near_and_far.run(f"{job} -o out.parquet")
    table = pq.read_table(near_and_far.folder / "out.parquet")
    assert (table.column_names, [list(row.values()) for row in table.to_pylist()]) == (names, texts)
