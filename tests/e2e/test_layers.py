"""The check of the source's layers finds each kind of fault."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[1] / "layers.py"


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"worker/run/a.c": "worker/join/b.h", "worker/join/b.h": "worker/stage/c.h"}, ""),
        ({"worker/map/a.c": "worker/join/b.h"}, "worker/map/ may not use worker/join/"),
        ({"worker/sort/a.c": "worker/run/b.h"}, "worker/sort/ may not use worker/run/"),
        ({"format/text/a.c": "proto/plan/job.h"}, "format/ may not use proto/plan/"),
        ({"format/text/a.c": "storage/local/file.h"}, "no socket, thread or path"),
        ({"master/plan/a.c": "zmq.h"}, "only proto/link/"),
        ({"worker/join/a.c": "worker/join/b.h", "worker/join/b.c": "worker/join/a.h"}, "circle"),
        ({f"common/base/{number}.c": "stdio.h" for number in range(40)}, "40 files"),
    ],
)
def test_faults_are_named(tmp_path, files, says):
    for name, included in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\n')
    done = subprocess.run([sys.executable, CHECK, tmp_path], capture_output=True, text=True, check=False)
    assert done.returncode == bool(says)
    assert says in done.stderr
