"""Runs leo and the peers, and reads the JSON lines that they print."""

import json
import math
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

PATIENCE_S = 120
URDF = Path(__file__).parents[2] / "config/arms/simulated.urdf"
REST = [0.0, -1.3, 1.7, 0.0, 1.7, 0.0]
CAR = '[ros]\nrobot = "car"\nwaive_watchdog_check = true\n'
GO2 = '[ros]\nrobot = "dog"\ndrive = "go2"\nwaive_watchdog_check = true\nscan_topic = false\n'
ARM = f"""
[arm]
urdf = "{URDF}"
tool_link = "tool"
approach_axis = "x"
closing_axis = "y"
gripper_opening_m = 0.12
finger_length_m = 0.07
link_radius_m = 0.03
base_radius_m = 0.35
base_height_m = 0.18
rest = {REST}

[ros.gripper]
joint = "gripper_joint"
open = 0.12
closed = 0.0
"""


class Program:
    def __init__(
        self, folder: Path, command: list, environment: dict[str, str]
    ) -> None:
        folder.mkdir()
        self.output, self.errors = folder / "stdout", folder / "stderr"
        with self.output.open("w") as output, self.errors.open("w") as errors:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=errors,
                env=environment,
                text=True,
            )

    def stop(self) -> None:
        """Also shows what it said, which pytest keeps for a failed test."""
        self.process.terminate()
        try:
            self.process.wait(10)
        finally:
            self.process.kill()
            lines = [line for line in self.text().splitlines() if '"truth"' not in line]
            print(
                f"--- {self.process.args}",
                *lines[-40:],
                self.events("truth")[-1:],
                sep="\n",
            )

    def text(self) -> str:
        return self.output.read_text() + self.errors.read_text()

    def events(self, kind: str) -> list[dict]:
        whole_lines = self.output.read_text().split("\n")[:-1]
        return [
            event for event in map(json.loads, whole_lines) if event["type"] == kind
        ]

    def until(self, check: Callable):
        give_up_at = time.monotonic() + PATIENCE_S
        while not (result := check()):
            assert self.process.poll() is None, f"it ended:\n{self.text()[-2000:]}"
            assert time.monotonic() < give_up_at, "it never happened"
            time.sleep(0.05)
        return result

    def say(self, line: str) -> None:
        print(line, file=self.process.stdin, flush=True)

    def finish(self) -> int:
        return self.process.wait(PATIENCE_S)

    def truth(self) -> dict:
        """A peer's next record, so one from after all that has happened so far."""
        known = len(self.events("truth"))
        return self.until(lambda: self.events("truth")[known + 1 :])[-1]

    def assert_stands_at(self, x: float, y: float, yaw: float) -> None:
        truth = self.truth()
        off_m = math.hypot(truth["x"] - x, truth["y"] - y)
        off_deg = abs(math.remainder(truth["yaw"] - yaw, 360))
        print(f"off by {off_m:.3f} m and {off_deg:.2f} degrees")
        assert off_m <= 0.1 and off_deg <= 3
        assert not truth["moving"] and not truth["collided"]

    def assert_never_moved(self) -> None:
        truth = self.truth()
        assert (truth["x"], truth["y"], truth["yaw"]) == (0, 0, 0)
