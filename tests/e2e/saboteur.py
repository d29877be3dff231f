"""Makes chosen calls of a running program fail, through saboteur.c."""

import mmap
import os
import struct
import subprocess
from pathlib import Path

CALLS = ["write", "rename", "open", "thread", "memory"]  # as in saboteur.c, from 1
PLAN = struct.Struct("4i")


def build(folder):
    library, source = folder / "saboteur.so", Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-O1", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


class Saboteur:
    """Programs that get `env` fail as arm() says."""

    def __init__(self, library, path):
        path.write_bytes(bytes(PLAN.size))
        with path.open("r+b") as file:
            self._plan = mmap.mmap(file.fileno(), PLAN.size)
        self.env = {
            "LD_PRELOAD": str(library),
            "SABOTEUR_PLAN": str(path),
            "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
        }

    def arm(self, call, nth, lasts=False):
        """With `lasts`, so do all that follow."""
        self._plan[:] = PLAN.pack(0, nth, lasts, 0)
        self._plan[:4] = struct.pack("i", CALLS.index(call) + 1)

    def disarm(self):
        """Whether any call failed."""
        self._plan[:4] = bytes(4)
        return PLAN.unpack(self._plan)[-1] > 0
