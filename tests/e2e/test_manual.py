"""The manual says what the programs do."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from deployment import ROOT
from harness import BUILD, PATIENCE_SECONDS

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
# Examples on the other pages need more machines than one, or measure this one.
TOPICS = [
    "recipes",
    "input",
    "keys-and-joins",
    "conditions",
    "columns",
    "diff",
    "output",
    "formats",
    "unmatched",
    "report",
]
RUNNABLE = ["README", *(f"docs/{topic}" for topic in TOPICS)]
CONSOLE_BLOCK = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def shell(command, folder, environment):
    """What a command prints on both streams, and its exit code."""
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env={
            **environment,
            "PATH": f"{BUILD}:{Path(sys.executable).parent}:{environment['PATH']}",
            "LC_ALL": "C.UTF-8",
        },
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    return done.stdout, done.returncode


def steady(output):
    """Less the time, which differs between runs."""
    return re.sub(r"^(Wrote .* in) .*", r"\1", output, flags=re.MULTILINE)


def section(page, heading):
    return (ROOT / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def first_column(text):
    return [cell.replace("\\|", "|") for cell in re.findall(r"^\| `(.+?)` \|", text, re.MULTILINE)]


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path / "examples")


@pytest.mark.parametrize("page", RUNNABLE)
def test_examples_print_what_they_show(page, examples, environment):
    shown = EXAMPLE.findall("".join(CONSOLE_BLOCK.findall((ROOT / f"{page}.md").read_text())))
    assert shown
    for command, expected in shown:
        output, code = shell(command, examples, environment)
        assert steady(output) == steady(expected), command
        assert bool(code) == ("mtjoin: error:" in expected), command


def test_the_first_commands_of_the_readme_work(examples, environment, workers):
    commands = re.findall(r"^(mtjoin\S* [^#\n]*) #", (ROOT / "README.md").read_text(), re.MULTILINE)
    hosts = ",".join(worker.address for worker in workers)
    # tests/s3 has the server for the one with a bucket.
    local = [command.replace("host1,host2", hosts) for command in commands if "s3://" not in command]
    results = [shell(command, examples, environment) for command in local]
    assert [(len(output.splitlines()), code) for output, code in results] == [(4, 0), (4, 0), (7, 0), (6, 0)]


def test_the_options_page_lists_what_help_does(environment):
    groups = {}
    for program in "mtjoin-master", "mtjoin-worker":
        text, _ = shell(f"{program} --help-all", ROOT, environment)
        for heading, lines in re.findall(r"^(\w+):\n((?: +-.*\n)+)", text, re.MULTILINE):
            groups[heading] = [line.strip().split("  ")[0] for line in lines.splitlines()]
    assert {heading: first_column(section("docs/options.md", heading)) for heading in groups} == groups
    assert len(first_column((ROOT / "docs/options.md").read_text())) == sum(map(len, groups.values()))


def key_paths(value, path=""):
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return key_paths(value[0], f"{path}[]")
    if isinstance(value, dict):
        return [found for key, inner in value.items() for found in key_paths(inner, f"{path}.{key}".lstrip("."))]
    return [path]


def test_the_report_page_lists_every_key(master):
    master.write({"a.csv": "id,NAME\n1,a\n"})
    master.run("--on id a.csv a.csv --how diff --report report.json")
    assert sorted(first_column((ROOT / "docs/report.md").read_text())) == sorted(key_paths(master.report()))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
