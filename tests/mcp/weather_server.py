"""A server for leo to use, on standard input and output, or with `http` on a port of its own."""

import os
import socket
import sys
from pathlib import Path
from typing import Literal

import anyio
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("weather")


class Place(BaseModel):
    x: float
    y: float
    near: "Place | None" = None


class Wind(BaseModel):
    speed: float
    unit: str


@server.tool()
def forecast(place: Place, unit: Literal["m/s", "kn"] | None = None) -> Wind:
    """The wind at a place."""
    if place.x < 0:
        raise ToolError("there is no station in the west")
    return Wind(speed=place.x + place.y, unit=unit or "m/s")


@server.tool()
async def sound_siren() -> None:
    """Sound until cancelled."""
    Path("sounding").touch()
    try:
        await anyio.sleep_forever()
    finally:
        Path("sounding").unlink()


@server.tool()
def crash() -> None:
    os._exit(3)


@server.tool()
async def upgrade(context: Context) -> None:
    server.add_tool(lambda: "dry", name="rain.today", description="Today's rain.")
    await context.session.send_tool_list_changed()


@server.tool()
def authorization(context: Context) -> str:
    return (context.headers or {}).get("authorization", "none")


if __name__ == "__main__":
    if sys.argv[1:] == ["http"]:
        listener = socket.create_server(("127.0.0.1", 0))
        print(listener.getsockname()[1], flush=True)
        config = uvicorn.Config(server.streamable_http_app(), log_level="error")
        uvicorn.Server(config).run([listener])
    else:
        server.run()
