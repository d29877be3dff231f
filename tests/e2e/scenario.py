"""A job drawn from a seed, and all that it leaves, in a form in which two runs can be compared."""

import gzip

from samples import KINDS, zstd

SHAPES = ["plain", "plain", "chain", "chain", "hot", "hot", "spilling", "cross", "tagged"]
SIDE_FILES = {"--unmatched-left": "left.gz", "--unmatched-right": "right", "--rejects": "rejects"}


def unpacked_lines(path):
    data = path.read_bytes()
    if path.suffix == ".zst":
        data = zstd(data, "-d")
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()


class Scenario:
    def __init__(self, dice, master):
        self.dice, self.master = dice, master
        self.shape = dice.choice(SHAPES)
        self.hows = [dice.choice(KINDS) for _ in range(1 + (self.shape == "chain"))]
        if self.shape in ("cross", "tagged"):
            self.hows = ["cross" if self.shape == "cross" else "inner"]
        self.order = dice.choice(["any", "any", "input"] + ["key"] * (self.shape != "cross"))
        self.plan = dice.choice(["repartition", "repartition", "broadcast"])
        if self.shape in ("hot", "spilling"):  # a broadcast would need neither
            self.plan = "repartition"
        self.shared = dice.random() < 0.25
        self.output = dice.choice(["out/", "out/", "out"] if self.shared else ["-", "out", "out.gz", "out.zst", "out/"])
        self.source = dice.choice(["file", "file", "gzip"] + ["pipe", "pipe"] * (not self.shared))
        self.side_files = SIDE_FILES if self.shape != "chain" else {"--rejects": "rejects"}
        if self.shape in ("cross", "tagged") or dice.random() < 0.4:
            self.side_files = {}
        self.tables = list("abc"[: len(self.hows) + 1])
        self.special = dice.choice(self.tables)  # the one that comes from `source`
        self.chunk_size = "" if self.shape == "spilling" else dice.choice(["", "--chunk-size 8K", "--chunk-size 500"])
        self.phases = ["load", "share", "build"] * len(self.hows) + ["scan"] + ["finish"] * len(self.hows)
        self.phases += ["spread", "sort"] * (self.order != "any")
        for name in self.tables:
            text = "".join(self._lines(name)).encode()
            master.write({name: gzip.compress(text, 1) if (self.source, self.special) == ("gzip", name) else text})

    def __str__(self):
        return f"{self.shape} {self._args('.')} ({self.source} {self.special}, shared: {self.shared})"

    def _lines(self, name):
        """With repeated, unmatched and null keys, quoted line breaks, empty rows and perhaps bad ones."""
        dice, is_first = self.dice, name == "a"
        count = {"cross": 200, "spilling": 16_000}.get(self.shape) or dice.randint(4_000, 12_000)
        count *= 4 if self.shape == "hot" and is_first else 1
        padding = "~" * 1_000 * (self.shape == "spilling")
        if self.shape != "tagged":
            yield f"id,{name}\n"
        for row in range(count):
            key, chance = f"{dice.randrange(1, 8_000)}{padding}", dice.random()
            if self.shape == "hot" and (chance > 0.4 if is_first else row < 2):
                key = "0"
            if self.shape == "tagged":
                yield f"A:a{row}\t{key}\n" if dice.random() < 0.5 else f"B:{key}\t{name}{row}\n"
                continue
            yield f'{key},"{name}\n{row}"\n' if row % 97 == 5 else f"{key * (chance > 0.01)},{name}{row}\n"
            if row > 150 and chance < 0.003:
                yield "\nfar,too,long\n" if self.side_files else "\n"

    def _args(self, folder):
        words = ["-" if (self.source, self.special) == ("pipe", name) else name for name in self.tables]
        if self.shape != "tagged":
            words += [f"--how {how}" for how in self.hows] + ["--on id"] * (self.shape != "cross")
        words += ["--select a"] * (self.shape == "spilling" and self.order == "any")
        words += [f"{option} {folder}/{name}" for option, name in self.side_files.items()]
        words += [f"-o {folder}/{self.output}"] * (self.output != "-")
        return f"{' '.join(words)} --order {self.order} --plan {self.plan} --report {folder}/report.json"

    def start(self, folder, flags=""):
        """All that the job writes goes into `folder`, its standard output and error too."""
        (path := self.master.folder / folder).mkdir()
        prefix = ["sh", "-c", f'cat {self.special} | "$@"', "sh"] if self.source == "pipe" else ""
        with (path / "-").open("wb") as out, (path / "errors").open("wb") as err:
            return self.master.start(f"{self._args(folder)} {flags}", prefix=prefix, stdout=out, stderr=err)

    def lines(self, folder):
        """By the name of each output."""
        path = self.master.folder / folder
        if self.output == "out/":
            parts = self.master.parts(f"{folder}/out")
            rows = [line for n, part in enumerate(parts) for line in part[n > 0 and self.shape != "tagged" :]]
        else:
            rows = unpacked_lines(path / self.output)
        found = {name: sorted(unpacked_lines(path / name)) for name in self.side_files.values()}
        return found | {"rows": sorted(rows) if self.order == "any" else rows}

    def totals(self, folder):
        report = self.master.report(f"{folder}/report.json")
        return {key: report[key] for key in ("rows_out", "skipped", "rejected", "tables")} | {
            "joins": [(join["rows_out"], join["unmatched_left"], join["unmatched_right"]) for join in report["joins"]],
            "by workers": [sum(worker[key] for worker in report["workers"]) for key in ("rows_mapped", "rows_out")],
        }
