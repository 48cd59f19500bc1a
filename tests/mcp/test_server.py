"""The SDK as a client of `leo mcp`, with the handshake and with the protocol that has none."""

import base64
import json
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import anyio
import pytest
from mcp import MCPError
from mcp.types import ElicitResult, ToolListChangedNotification

from field import PATIENCE_S, Field, distance, text

pytestmark = pytest.mark.anyio

FAR = {"x": 40, "y": 0, "z": 3}
YES = ElicitResult(action="accept", content={"approve": True})


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture(params=["legacy", "2026-07-28"])
def field(tmp_path: Path, request: pytest.FixtureRequest) -> Iterator[Field]:
    field = Field(tmp_path, request.param)
    yield field
    field.close()


class User:
    """Gives these answers in turn."""

    def __init__(self, *answers: ElicitResult) -> None:
        self.answers = list(answers)
        self.questions: list[str] = []

    async def answer(self, _context: Any, question: Any) -> ElicitResult:
        self.questions.append(question.message)
        return self.answers.pop(0)


async def test_it_flies_sees_and_is_refused_at_the_fence(field: Field) -> None:
    (field.folder / "robot.toml").write_text("[limits]\nfence = { radius_m = 8 }")
    options = ["--world", "room", "--config", "robot.toml"]
    async with field.client(*field.simulator(), *options) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {"uav_fly", "land", "stop", "robot_state", "camera"} <= names
        for hidden in ["forget", "decline", "ask_operator"]:
            assert hidden not in names
            with pytest.raises(MCPError, match="no tool"):
                await client.call_tool(hidden, {})

        reports = []

        async def note(_progress: float, _total: float | None, line: str | None) -> None:
            reports.append(line)

        goal = {"x": 2, "y": 1, "z": 2, "yaw": 0}
        flown = await client.call_tool("uav_fly", goal, progress_callback=note)
        assert not flown.is_error and reports, text(flown)
        assert distance(await field.after(0.2), 2, 1, 2) < 0.3

        refused = await client.call_tool("uav_fly", {"x": 20, "y": 1, "z": 3})
        assert refused.is_error and "fence" in text(refused)
        malformed = await client.call_tool("uav_fly", {"x": "east"})
        assert malformed.is_error and "Bad arguments" in text(malformed)

        picture = await client.call_tool("camera")
        assert picture.content[0].mime_type == "image/jpeg"
        jpeg = base64.b64decode(picture.content[0].data)
        assert jpeg[:2] + jpeg[-2:] == b"\xff\xd8\xff\xd9" and "tv" in text(picture)

        state = (await client.call_tool("robot_state")).structured_content
        assert state["airborne"] and state["simulated"] and not state["busy"]
        assert distance(state["pose"], 2, 1, 2) < 0.3
        assert "tv" in [seen["name"] for seen in state["objects"]]

    field.assert_landed_at_home()
    assert max(truth["x"] for truth in field.history()) < 2.5
    assert {task["by"] for task in field.events("task")} == {"MCP tests"}
    assert not (field.folder / "models").exists()
    replay = field.leo("journal", "replay")
    assert replay.returncode == 0, replay.stdout + replay.stderr


async def test_one_motion_at_a_time_and_a_cancelled_one_halts(field: Field) -> None:
    async with field.client(*field.simulator(speed=4)) as client:
        async with anyio.create_task_group() as calls:
            calls.start_soon(client.call_tool, "uav_fly", FAR)
            await field.truth(lambda truth: truth["x"] > 1)
            second = await client.call_tool("uav_fly", {"x": 0, "y": 9, "z": 3})
            assert second.is_error and "busy" in text(second)
            assert (await client.call_tool("robot_state")).structured_content["busy"]
            calls.cancel_scope.cancel()
        assert (await field.assert_holds())["x"] < 30
        assert not (await client.call_tool("uav_fly", {"x": 0, "y": 0, "z": 2})).is_error
    assert max(truth["y"] for truth in field.history()) < 1
    assert field.events("end")[0]["reason"] == "it was cancelled"


async def test_only_a_person_lifts_a_stop(field: Field) -> None:
    user = User(ElicitResult(action="decline"), YES)
    options = field.simulator(speed=4)
    async with field.client(*options, elicitation_callback=user.answer) as client:

        async def fly() -> None:
            assert "stopped" in text(await client.call_tool("uav_fly", FAR))

        async with anyio.create_task_group() as calls:
            calls.start_soon(fly)
            await field.truth(lambda truth: truth["x"] > 1)
            assert "At rest" in text(await client.call_tool("stop"))

        assert (await client.call_tool("resume", {"approve": True})).is_error
        for tool, arguments in [("uav_fly", FAR), ("land", {})]:
            assert "has stopped the robot" in text(await client.call_tool(tool, arguments))
        assert (await field.assert_holds())["x"] < 30

        assert not (await client.call_tool("resume")).is_error
        assert not (await client.call_tool("return_home")).is_error
    field.assert_landed_at_home()
    assert field.events("operator")[-1]["by"] == "user of MCP tests"


async def test_a_real_aircraft_moves_only_on_the_users_yes(field: Field) -> None:
    noes = [
        ElicitResult(action="decline"),
        ElicitResult(action="cancel"),
        ElicitResult(action="accept", content={"approve": False}),
    ]
    user = User(*noes, YES)
    goal = {"x": 1, "y": 0, "z": 2}
    async with field.client(*field.real_aircraft(), elicitation_callback=user.answer) as client:
        for _ in noes:
            result = await client.call_tool("uav_fly", goal)
            assert result.is_error and "rejected" in text(result)
        assert (await field.after(0.3))["setpoints_received"] == 0

        result = await client.call_tool("uav_fly", goal)
        assert not result.is_error, text(result)
        assert distance(await field.after(0.2), 1, 0, 2) < 0.3
        assert "take off and fly to x=1.0 y=0.0 z=2.0" in user.questions[-1]
    field.assert_landed_at_home()


async def test_a_client_that_cannot_ask_is_told_of_yes(field: Field) -> None:
    async with field.client(*field.real_aircraft()) as client:
        result = await client.call_tool("takeoff")
        assert result.is_error and "--yes" in text(result)
        assert "only a person" in text(await client.call_tool("resume"))
    assert (await field.after(0.3))["setpoints_received"] == 0


async def test_the_aircraft_lands_after_the_client_has_killed_its_server(
    field: Field,
) -> None:
    async with field.client(*field.real_aircraft(), "--yes") as client:
        assert not (await client.call_tool("uav_fly", {"x": 5, "y": 0, "z": 5})).is_error
        left_at = field.history()[-1]["t"]
    field.assert_landed_at_home()
    # The SDK waits 2 s before it kills, which at this speed is at most 4 s of flight.
    assert any(truth["airborne"] and truth["t"] > left_at + 8 for truth in field.history())


async def test_it_drives_a_car(field: Field) -> None:
    async with field.client(*field.simulator("car")) as client:
        assert "land" not in {tool.name for tool in (await client.list_tools()).tools}
        assert not (await client.call_tool("car_run", {"x": 1.5, "y": 1})).is_error
    last = field.history()[-1]
    assert distance(last, 1.5, 1, last["z"]) < 0.3


async def test_the_client_hears_of_a_tool_that_appears(field: Field) -> None:
    server = [sys.executable, str(Path(__file__).with_name("weather_server.py"))]
    late = [
        "/bin/sh",
        "-c",
        'until [ -e go ]; do /bin/sleep 0.1; done; exec "$@"',
        "-",
        *server,
    ]
    config = f"[mcp.weather]\nprogram = {json.dumps(late)}\nwait_s = 0.1"
    (field.folder / "robot.toml").write_text(config)
    changed = anyio.Event()

    async def hear(message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            changed.set()

    options = [*field.simulator(), "--config", "robot.toml"]
    async with (
        field.client(*options, message_handler=hear) as client,
        AsyncExitStack() as stack,
    ):

        async def has_it() -> bool:
            return "weather_forecast" in {tool.name for tool in (await client.list_tools()).tools}

        if field.mode != "legacy":
            await stack.enter_async_context(client.listen(tools_list_changed=True))
        assert not await has_it()
        (field.folder / "go").touch()
        with anyio.fail_after(PATIENCE_S):
            while True:
                await changed.wait()
                changed = anyio.Event()
                if await has_it():
                    break
