"""Times the steps of Headway's peers, each in a process of its own."""

import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
GARDEN_PYTHON = HERE.parent / "build/garden/bin/python"


@dataclass
class Timing:
    name: str
    seconds: list[float]
    peak_gib: float

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def measure(name: str, command: list[str]) -> tuple[str, float]:
    """Returns the command's output, and the peak memory of its largest process in GiB."""
    print(f"timing {name}...", file=sys.stderr)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{name} failed")
    return output, usage.ru_maxrss / 2**20


def time_script(name: str, python: str, script: str, *arguments: str) -> Timing:
    """For a script that ends by printing the seconds of its steps."""
    output, peak = measure(name, [python, str(HERE / script), *arguments])
    timing = Timing(name, json.loads(output.splitlines()[-1])[1:], peak)
    print(timing, file=sys.stderr)
    return timing


def print_timings(title: str, timings: list[Timing]) -> None:
    """Ours is the first."""
    print(f"\n{title}, float32, {len(os.sched_getaffinity(0))} cores")
    print(f"{'':54}{'s a step':>9}{'range':>15}{'to ours':>9}{'peak GiB':>10}")
    for timing in timings:
        spread = f"{min(timing.seconds):.2f} to {max(timing.seconds):.2f}"
        ratio = timing.median / timings[0].median
        print(f"{timing.name:54}{timing.median:9.2f}{spread:>15}{ratio:9.2f}{timing.peak_gib:10.1f}")
