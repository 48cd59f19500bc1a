"""A folder in which `leo mcp` runs, and the simulator's truth about what it did there."""

import json
import math
import os
import subprocess
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult, Implementation

Truth = dict[str, Any]

# Only a hung test waits this long.
PATIENCE_S = 120

# `leo sim` does not wait for its client, so a stall on a busy host would trip these.
PATIENT_WORLD = "[parameters]\nCOM_OF_LOSS_T = 60\nCOM_DISARM_PRFLT = 0\n"


def text(result: CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if block.type == "text")


def distance(truth: Truth, x: float, y: float, z: float) -> float:
    return math.dist((truth["x"], truth["y"], truth["z"]), (x, y, z))


async def wait_for(holds: Callable[[], object]) -> None:
    with anyio.fail_after(PATIENCE_S):
        while not holds():
            await anyio.sleep(0.02)


class Field:
    def __init__(self, folder: Path, mode: str) -> None:
        self.folder = folder
        self.mode = mode
        self._env = {"LEO_HOME": str(folder), "HF_HOME": str(folder / "models")}
        self._aircraft: subprocess.Popen[str] | None = None
        (folder / "truth.jsonl").touch()

    def simulator(self, robot: str = "uav", speed: int = 10) -> list[str]:
        return ["--sim", robot, "--sim-speed", str(speed), "--truth", "truth.jsonl"]

    def real_aircraft(self) -> list[str]:
        """Starts `leo sim`, which leo takes for a real aircraft."""
        (self.folder / "world.toml").write_text(PATIENT_WORLD)
        options = [
            "--sim-speed",
            "2",
            "--world",
            "world.toml",
            "--truth",
            "truth.jsonl",
        ]
        self._aircraft = subprocess.Popen(
            [os.environ["LEO_BIN"], "sim", *options],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self._aircraft.stdout is not None
        return ["--mavlink", self._aircraft.stdout.readline().split()[-1]]

    def close(self) -> None:
        if self._aircraft:
            self._aircraft.terminate()
            self._aircraft.communicate()

    @asynccontextmanager
    async def client(self, *arguments: str, **options: Any) -> AsyncIterator[Client]:
        """On leaving, it waits for the process that controls the robot to end."""
        server = StdioServerParameters(
            command=os.environ["LEO_BIN"],
            args=["mcp", "--no-link", *arguments],
            cwd=self.folder,
            env=self._env,
        )
        async with Client(
            server,
            mode=self.mode,
            client_info=Implementation(name="tests", version="1"),
            read_timeout_seconds=PATIENCE_S,
            **options,
        ) as client:
            yield client
        await wait_for(lambda: "running" not in self.leo("journal", "list").stdout)

    def leo(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [os.environ["LEO_BIN"], *arguments],
            cwd=self.folder,
            env=self._env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    def events(self, kind: str) -> list[dict[str, Any]]:
        lines = self.leo("journal", "show", "--json").stdout.splitlines()
        return [event for event in map(json.loads, lines) if event["type"] == kind]

    def history(self) -> list[Truth]:
        # What follows the last newline is still being written.
        lines = (self.folder / "truth.jsonl").read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines]

    async def truth(self, holds: Callable[[Truth], bool]) -> Truth:
        await wait_for(lambda: any(map(holds, self.history()[-1:])))
        return self.history()[-1]

    async def after(self, seconds: float) -> Truth:
        """Lets that much simulated time pass."""
        until = (await self.truth(lambda _: True))["t"] + seconds
        return await self.truth(lambda truth: truth["t"] >= until)

    async def assert_holds(self) -> Truth:
        settled = await self.after(3)
        later = await self.after(1)
        assert distance(later, settled["x"], settled["y"], settled["z"]) < 0.4
        return later

    def assert_landed_at_home(self) -> None:
        last = self.history()[-1]
        assert distance(last, 0, 0, 0) < 0.4
        assert not last["airborne"] and last["collisions"] == 0
