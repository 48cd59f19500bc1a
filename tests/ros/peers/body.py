"""The physics and the record of truth that the peers share."""

import json
import math
import time
from dataclasses import dataclass

RADIUS_M = 0.2
WALLS_M = 4.0
BEAMS = 180
JOINTS = {
    "shoulder_pan_joint": 0.6,
    "shoulder_lift_joint": -1.0,
    "elbow_joint": 1.4,
    "forearm_roll_joint": 0.0,
    "wrist_pitch_joint": 1.4,
    "wrist_roll_joint": 0.0,
    "gripper_joint": 0.12,
}


def report(event: str, **fields: object) -> None:
    print(json.dumps({"type": event, "t": time.monotonic(), **fields}), flush=True)


@dataclass
class Body:
    """A disc in a square room. It keeps its last velocity for ever."""

    pillar: tuple[float, float, float] | None = None
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    forward: float = 0.0
    left: float = 0.0
    turn: float = 0.0
    collided: bool = False

    def __post_init__(self) -> None:
        self.stepped_at = time.monotonic()

    def step(self) -> float:
        """Moves on to the present, and returns the seconds that passed."""
        now = time.monotonic()
        seconds, self.stepped_at = now - self.stepped_at, now
        heading = self.yaw + self.turn * seconds / 2
        cos, sin = math.cos(heading), math.sin(heading)
        self.x += (self.forward * cos - self.left * sin) * seconds
        self.y += (self.forward * sin + self.left * cos) * seconds
        self.yaw = math.remainder(self.yaw + self.turn * seconds, math.tau)
        if self.pillar:
            x, y, radius = self.pillar
            self.collided |= math.hypot(self.x - x, self.y - y) < radius + RADIUS_M
        return seconds

    def command(self, forward: float, left: float, turn: float) -> None:
        self.forward, self.left, self.turn = forward, left, turn

    def ranges(self, mount_yaw: float = 0.0) -> list[float]:
        first = self.yaw + mount_yaw - math.pi
        return [self.range(first + beam * math.tau / BEAMS) for beam in range(BEAMS)]

    def range(self, bearing: float) -> float:
        cos, sin = math.cos(bearing), math.sin(bearing)
        hits = [
            (math.copysign(WALLS_M, slope) - at) / slope
            for at, slope in [(self.x, cos), (self.y, sin)]
            if slope
        ]
        if self.pillar:
            x, y, radius = self.pillar
            along = (x - self.x) * cos + (y - self.y) * sin
            across = (x - self.x) * sin - (y - self.y) * cos
            if along > 0 and abs(across) < radius:
                hits.append(along - math.sqrt(radius**2 - across**2))
        return min(hits)

    def report(self, **more: object) -> None:
        moving = any([self.forward, self.left, self.turn])
        pose = {"x": self.x, "y": self.y, "yaw": math.degrees(self.yaw)}
        report("truth", **pose, moving=moving, collided=self.collided, **more)


class Arm:
    """Joints that follow a trajectory's last point along a cubic."""

    def __init__(self) -> None:
        self.joints = dict(JOINTS)
        self.swings: dict[str, tuple[float, float, float, float]] = {}

    def follow(self, names: list[str], positions: list[float], duration) -> None:
        seconds = duration.sec + duration.nanosec / 1e9
        for name, to in zip(names, positions, strict=True):
            self.swings[name] = (self.joints[name], to, time.monotonic(), seconds)

    def step(self) -> None:
        for name, (start, to, began, seconds) in self.swings.items():
            share = min((time.monotonic() - began) / seconds, 1.0)
            self.joints[name] = start + (to - start) * share**2 * (3 - 2 * share)
