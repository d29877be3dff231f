"""What the tests of deploy/ share."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
BUILD_PATIENCE_SECONDS = 1200  # only turns a hang into a failure


def need(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        pytest.skip(f"not installed: {', '.join(missing)}")


def run(*command, exit=0, **options):
    """`exit` is the code to insist on, or None for any."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    done = subprocess.run(command, capture_output=True, text=True, timeout=BUILD_PATIENCE_SECONDS, **options)
    assert exit in (None, done.returncode), f"exit {done.returncode}: {command}\n{done.stdout}\n{done.stderr}"
    return done
