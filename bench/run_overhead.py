"""Time what 'node-tuning run' adds to a command, on this machine: python -m bench.run_overhead"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from plugins.plugin_utils import zipapp

from .playbook_cost import judge

ROUNDS, MOST_MS = 50, 100


def milliseconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return 1000 * (time.perf_counter() - start)


def main() -> int:
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "node-tuning")
        program.write_bytes(zipapp.build(os.path.realpath(sys.executable)))
        program.chmod(0o755)
        added = [milliseconds(program, "run", "--", "true") - milliseconds("true") for _ in range(ROUNDS)]
    print(f"{ROUNDS} runs: {min(added):.0f} to {max(added):.0f} ms")
    return judge(("ms added to a command, in the median", statistics.median(added), MOST_MS))


if __name__ == "__main__":
    sys.exit(main())
