"""leo as the client of a server that is written with the SDK."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from field import PATIENCE_S

HERE = Path(__file__).parent
KEY = "hush-hush"


class Agent:
    def __init__(self, folder: Path, *arguments: str) -> None:
        self.folder = folder
        # The manual's `python3` must be the one that has the SDK.
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        options = ["--sim", "uav", "--json", "--no-link", "--config", "robot.toml"]
        self.process = subprocess.Popen(
            [os.environ["LEO_BIN"], "run", *options, *arguments],
            cwd=folder,
            env={"LEO_HOME": str(folder), "PATH": path, "WEATHER_KEY": KEY},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._watchdog = threading.Timer(2 * PATIENCE_S, self.process.kill)
        self._watchdog.start()

    def say(self, line: str) -> None:
        print(line, file=self.process.stdin, flush=True)

    def next(self, kind: str) -> dict[str, Any]:
        assert self.process.stdout is not None
        for line in self.process.stdout:
            print(line, end="")
            assert KEY not in line
            if (event := json.loads(line))["type"] == kind:
                return event
        pytest.fail(f"leo ended without a further {kind}")

    def call(self, line: str) -> dict[str, Any]:
        self.say(line)
        observation = self.next("observation")
        self.next("end")
        return observation

    def close(self) -> None:
        self.process.communicate()
        self._watchdog.cancel()


def wait_for(holds: Callable[[], object]) -> None:
    give_up_at = time.monotonic() + PATIENCE_S
    while not holds():
        assert time.monotonic() < give_up_at
        time.sleep(0.2)


def from_manual() -> str:
    blocks = (HERE.parent.parent / "docs/own-tools.md").read_text().split("```")
    return next(block for block in blocks if "[mcp.weather]" in block).removeprefix("toml")


@pytest.fixture(params=["stdio", "http"])
def agent(tmp_path: Path, request: pytest.FixtureRequest) -> Iterator[Agent]:
    shutil.copy(HERE / "weather_server.py", tmp_path)
    table, server = from_manual(), None
    if request.param == "http":
        command = [sys.executable, "weather_server.py", "http"]
        server = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        assert server.stdout is not None
        url = f"http://127.0.0.1:{server.stdout.readline().strip()}/mcp"
        table = f"[mcp.weather]\nurl = '{url}'\napi_key_env = 'WEATHER_KEY'\n"
    (tmp_path / "robot.toml").write_text(f"{table}wait_s = {PATIENCE_S}\n")
    agent = Agent(tmp_path)
    yield agent
    agent.close()
    if server:
        server.kill()
        server.communicate()


def test_a_tool_gets_checked_arguments_and_gives_data_or_its_error(
    agent: Agent,
) -> None:
    wind = agent.call("""/weather_forecast place='{"x": 2, "y": 1.5}' unit=kn""")
    assert wind["ok"] and wind["data"] == {"speed": 3.5, "unit": "kn"}
    for arguments, cause in [
        ("""place='{"x": -1, "y": 0}'""", "no station in the west"),
        ("""place='{"x": 1}'""", "Bad arguments: place.y is missing"),
        ("""place='{"x": 1, "y": 0}' unit=mph""", "Bad arguments: unit must be one of"),
    ]:
        failed = agent.call(f"/weather_forecast {arguments}")
        assert not failed["ok"] and cause in failed["text"]


def test_a_stop_cancels_the_call_in_the_server(agent: Agent) -> None:
    sounding = agent.folder / "sounding"
    agent.say("/weather_sound_siren")
    wait_for(sounding.exists)
    agent.say("stop")
    assert agent.next("end")["outcome"] == "stopped"
    wait_for(lambda: not sounding.exists())


@pytest.mark.parametrize("agent", ["stdio"], indirect=True)
def test_a_new_tool_appears_and_a_crashed_server_is_started_again(agent: Agent) -> None:
    assert agent.call("/weather_upgrade")["ok"]
    wait_for(lambda: agent.call("/weather_rain_today")["text"] == "dry")
    assert not agent.call("/weather_crash")["ok"]
    wait_for(lambda: agent.call("/weather_authorization")["ok"])


@pytest.mark.parametrize("agent", ["http"], indirect=True)
def test_the_key_reaches_the_server_and_no_event(agent: Agent) -> None:
    assert agent.call("/weather_authorization")["text"] == "Bearer [key]"
