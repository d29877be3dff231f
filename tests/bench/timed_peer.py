"""Runs a peer's job, and writes to the file `seconds` how long it took once Python had started and imported the peer.

The arguments are the modules to import, with commas between them, and the code.
"""

import importlib
import sys
import time
from pathlib import Path

modules = {name: importlib.import_module(name) for name in sys.argv[1].split(",")}
start = time.perf_counter()
exec(sys.argv[2], modules)
Path("seconds").write_text(str(time.perf_counter() - start))
