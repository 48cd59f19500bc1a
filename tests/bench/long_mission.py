"""Flies the simulated aircraft with the real `tiny`, to see that time and memory stay flat.

A step is one reply of the planner. The exit code is 1 if the last fifth of the flight takes over a
quarter more time for each step, or a tenth more memory, than the second fifth. The first fifth
fills the history and the caches. This needs Linux.

Usage: long_mission.py LEO [STEPS] [OPTIONS_OF_LEO_RUN ...]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import cycle, pairwise
from pathlib import Path

PARTS = 5
MOST_TIME_GROWTH, MOST_MEMORY_GROWTH = 1.25, 1.1
# The aircraft keeps to one place, and little time passes, so that one battery lasts.
ORDERS = [
    "turn left 20 degrees",
    "how much battery is left?",
    "turn right 20 degrees",
    "move forward 0.5 m",
    "move back 0.5 m",
]
SIMULATOR = ["--sim=uav", "--start=0,0,3,0", "--sim-speed=100", "--no-link"]


@dataclass
class Reading:
    steps: int
    planner_s: float
    process_s: float
    resident_mib: float


def read(process: int, steps: int) -> Reading:
    """Times are of the processor, so other programs disturb them little."""
    folder = Path(f"/proc/{process}")
    ticks_per_s = os.sysconf("SC_CLK_TCK")

    def cpu_s(task: Path) -> float:
        fields = (task / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / ticks_per_s

    planner_s = 0.0
    for task in (folder / "task").iterdir():
        try:
            name = (task / "comm").read_text()
        except (FileNotFoundError, ProcessLookupError):
            continue
        if name.startswith(("inference", "kernels", "planner")):
            planner_s += cpu_s(task)
    pages = int((folder / "statm").read_text().split()[1])
    resident_mib = pages * os.sysconf("SC_PAGE_SIZE") / 2**20
    return Reading(steps, planner_s, cpu_s(folder), resident_mib)


def fly(leo: subprocess.Popen[str], wanted_steps: int) -> list[Reading]:
    assert leo.stdin and leo.stdout
    orders, outcomes = cycle(ORDERS), Counter[str]()
    readings: list[Reading] = []
    steps = 0
    print(next(orders), file=leo.stdin, flush=True)
    for event in map(json.loads, leo.stdout):
        steps += event["type"] in ("thought", "answer")
        if event["type"] == "task" and not readings:
            readings.append(read(leo.pid, steps))
        elif event["type"] == "question":
            print("yes", file=leo.stdin, flush=True)
        elif event["type"] == "safety":
            sys.exit(f"The flight was disturbed at step {steps}: {event['text']}")
        elif event["type"] == "end":
            outcomes[event["outcome"]] += 1
            if steps * PARTS >= wanted_steps * len(readings):
                readings.append(read(leo.pid, steps))
            if len(readings) > PARTS:
                print(f"Tasks: {dict(outcomes)}")
                return readings
            print(next(orders), file=leo.stdin, flush=True)
    sys.exit(f"leo ended at step {steps}")


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    steps = int(sys.argv[2]) if sys.argv[2:] else 500
    command = [sys.argv[1], "run", "--json", "--model=tiny", *SIMULATOR, *sys.argv[3:]]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"LEO_HOME": home},
        ) as leo,
    ):
        try:
            readings = fly(leo, steps)
        finally:
            leo.kill()

    print("steps  CPU ms a step: planner  whole process  resident MiB")
    parts = []
    for before, after in pairwise(readings):
        count = after.steps - before.steps
        planner_ms = (after.planner_s - before.planner_s) / count * 1e3
        process_ms = (after.process_s - before.process_s) / count * 1e3
        parts.append((planner_ms, process_ms, after.resident_mib))
        print("{:5}{:24.0f}{:15.0f}{:14.1f}".format(after.steps, *parts[-1]))
    *times, memory = (last / second for second, last in zip(parts[1], parts[-1]))
    return int(max(times) > MOST_TIME_GROWTH or memory > MOST_MEMORY_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
