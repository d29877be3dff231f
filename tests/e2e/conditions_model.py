"""Joins with conditions as a plain double loop, on values that are exact fractions or bytes."""

import ipaddress
import operator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from fractions import Fraction

OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "~": lambda a, b: True}
EPOCH = datetime(2024, 2, 28, 23, 59, tzinfo=UTC)


def spell_scaled(dice, units, power):
    """units * 10**power, in one of its spellings."""
    if power > 0 or dice.random() < 0.3:
        return f"{units}e{power}"
    digits = f"{abs(units):0{1 - power}}"
    return "-" * (units < 0) + (f"{digits[:power]}.{digits[power:]}" if power else digits)


def decimals(power, base=0):
    def spell(dice, step):
        return spell_scaled(dice, base + step, power), (base + step) * Fraction(10) ** power

    return spell, lambda steps: (f"{steps}e{power}", steps * Fraction(10) ** power)


def spell_time(dice, step):
    moment = (EPOCH + timedelta(milliseconds=250 * step)).astimezone(
        timezone(timedelta(minutes=dice.choice([0, -330])))
    )
    return moment.isoformat(dice.choice("T ")).replace("+00:00", "Z"), Fraction(step, 4)


def addresses(base):
    return lambda dice, step: (str(ipaddress.ip_address(base + step)), base + step), lambda steps: (str(steps), steps)


def spell_text(dice, step):
    text = f"{'a long shared start ' * (step % 3)}{step}"
    return text, text.encode()


# Each kind spells the value at a step, and a distance of some steps. Both come with what they are worth.
KINDS = {
    "integer": decimals(0),
    "cents": decimals(-2),
    "tiny": decimals(-20),
    "long": decimals(-19, 10**21),
    "huge": decimals(0, 9 * 10**18),
    "vast": decimals(30, -(10**25)),
    "time": (spell_time, lambda steps: (f"{250 * steps}ms", Fraction(steps, 4))),
    "ipv4": addresses(10 << 24),
    "ipv6": addresses(0x20010DB8 << 96),
    "text": (spell_text, None),
}


@dataclass
class Join:
    how: str
    keyed: bool
    comparisons: list  # (left table, left column, operator, right column); columns are "p" and "q"
    pick: str = "all"
    within: Fraction | None = None


@dataclass
class Outcome:
    rows: list = field(default_factory=list)  # each has a row or None for every table so far
    unmatched: tuple = field(default_factory=lambda: ([], []))
    no_partner: int = 0
    outside_within: int = 0


def compared(values, is_interval):
    """A row's compared values, or None if it matches nothing."""
    return values if values.count(None) <= is_interval else None


def take(join, left_values, matches):
    """`matches` are (place, values), in the right table's order."""
    if join.pick == "closest" and matches:
        way = {"<": 1, ">": -1}.get(join.comparisons[0][2][0])
        if way:
            best = (min if way > 0 else max)(values[0] for _, values in matches)
        else:
            best = min((abs(values[0] - left_values[0]), values[0]) for _, values in matches)[1]
        return [match for match in matches if match[1][0] == best][-1:]
    return {"first": matches[:1], "last": matches[-1:]}.get(join.pick, matches)


def solve_join(join, lefts, rights, width):
    """A row is a dictionary with its key "k" and its values "p" and "q". `width` is the left's count of tables."""
    outcome, taken = Outcome(), set()
    tests = [OPERATORS[name] for _, _, name, _ in join.comparisons]
    ends = [{(table, column) for table, column, _, _ in join.comparisons}, {each[3] for each in join.comparisons}]
    left_is_interval = len(ends[0]) == 2 and len({table for table, _ in ends[0]}) == 1
    by_key = {}
    for place, row in enumerate(rights):
        values = compared([row[column] for *_, column in join.comparisons], len(ends[1]) == 2)
        if values is not None and (row["k"] or not join.keyed):
            by_key.setdefault(join.keyed and row["k"], []).append((place, values))
    for key, *left in lefts:
        values = compared([left[t] and left[t][column] for t, column, _, _ in join.comparisons], left_is_interval)
        candidates = by_key.get(join.keyed and key, []) if values is not None else []
        passing = candidates
        for i, test in enumerate(tests):
            if passing and (value := values[i]) is not None:
                passing = [each for each in passing if each[1][i] is None or test(value, each[1][i])]
        matches = passing
        if passing and join.within is not None:
            low, high = values[0] - join.within, values[0] + join.within
            matches = [each for each in passing if low <= each[1][0] <= high]
        outcome.no_partner += values is not None and bool(candidates or not join.keyed) and not passing
        outcome.outside_within += bool(passing) and not matches
        matches = take(join, values, matches)
        taken.update(place for place, _ in matches)
        if not matches:
            outcome.unmatched[0].append(left)
        if join.how in ("semi", "anti"):
            outcome.rows += [(key, *left, None)] * (bool(matches) == (join.how == "semi"))
        else:
            outcome.rows += [(key, *left, rights[place]) for place, _ in matches]
            outcome.rows += [(key, *left, None)] * (not matches and join.how in ("left", "full"))
    outcome.unmatched[1].extend(row for place, row in enumerate(rights) if place not in taken)
    if join.how in ("right", "full"):
        outcome.rows += [(row["k"] if join.keyed else "", *[None] * width, row) for row in outcome.unmatched[1]]
    return outcome


def solve(tables, joins):
    """An Outcome for each join. Its rows start with the first table's key, which a right join may have filled."""
    outcomes = []
    for index, join in enumerate(joins):
        lefts = outcomes[-1].rows if outcomes else [(row["k"], row) for row in tables[0]]
        outcomes.append(solve_join(join, lefts, tables[index + 1], index + 1))
    return outcomes
