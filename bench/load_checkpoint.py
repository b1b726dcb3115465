"""Times the loading of Model Garden's R50-FPN checkpoint from the page cache, beside reading and checking its bytes."""

import statistics
import subprocess
from pathlib import Path

PROGRAM = Path(__file__).parents[1] / "build/bin/load-bench"
REPEATS = 9


def report_loading(prefix: Path) -> None:
    runs: dict[str, list[list[float]]] = {"read": [], "load": []}
    for _ in range(REPEATS):
        for kind, results in runs.items():
            output = subprocess.run([PROGRAM, kind, prefix], capture_output=True, text=True, check=True).stdout
            results.append([float(word) for word in output.split()])
    read, _, _ = map(statistics.median, zip(*runs["read"], strict=True))
    load, added, size = map(statistics.median, zip(*runs["load"], strict=True))
    print(f"\nA TensorFlow checkpoint of {size / 1e6:.0f} MB")
    print(f"loading takes {load:.3f} s, {load / read:.2f} times the {read:.3f} s to read and check (target: under 2)")
    print(f"and adds {added / size:.2f} times its size to the peak memory (target: at most 2)")
