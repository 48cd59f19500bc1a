"""A Go2's sport service: bare Cyclone DDS endpoints, and no ros_discovery_info."""

import itertools
import json
import math
import sys
import time

from body import Body, report
from cyclone import BEST_EFFORT, Participant, Time, now, struct, take
from cyclonedds.idl.types import (
    array,
    float32,
    int8,
    int16,
    int32,
    int64,
    sequence,
    uint8,
    uint32,
)

BALANCE_STAND, STOP_MOVE, STAND_UP, STAND_DOWN, MOVE = 1002, 1003, 1004, 1005, 1008
BALANCING, WALKING, LYING, LOCKED = 1, 3, 5, 6
MOVE_LASTS_S = 1.0
RISE_M_S = 0.3

Request = struct(
    "unitree_api/msg/Request",
    id=int64,
    api_id=int64,
    lease=int64,
    priority=int32,
    noreply=bool,
    parameter=str,
    binary=sequence[uint8],
)
Response = struct(
    "unitree_api/msg/Response",
    id=int64,
    api_id=int64,
    code=int32,
    data=str,
    binary=sequence[int8],
)
State = struct(
    "unitree_go/msg/SportModeState",
    stamp=Time,
    error_code=uint32,
    quaternion=array[float32, 4],
    gyroscope=array[float32, 3],
    accelerometer=array[float32, 3],
    rpy=array[float32, 3],
    temperature=int8,
    mode=uint8,
    progress=float32,
    gait=uint8,
    foot_raise=float32,
    position=array[float32, 3],
    body_height=float32,
    velocity=array[float32, 3],
    yaw_speed=float32,
    range_obstacle=array[float32, 4],
    foot_force=array[int16, 4],
    feet=array[float32, 24],
)


def state_of(body: Body, mode: int, height_m: float):
    return State(
        stamp=now(),
        error_code=1002,
        quaternion=[math.cos(body.yaw / 2), 0.0, 0.0, math.sin(body.yaw / 2)],
        gyroscope=[0.0, 0.0, body.turn],
        accelerometer=[0.0, 0.0, 9.8],
        rpy=[0.0, 0.0, body.yaw],
        temperature=40,
        mode=mode,
        progress=0.0,
        gait=1,
        foot_raise=0.09,
        position=[body.x, body.y, height_m],
        body_height=height_m,
        velocity=[body.forward, body.left, 0.0],
        yaw_speed=body.turn,
        range_obstacle=[2.0] * 4,
        foot_force=[20] * 4,
        feet=[0.0] * 24,
    )


def main() -> None:
    dds, body = Participant(), Body()
    requests = dds.reader("rt/api/sport/request", Request)
    responses = dds.writer("rt/api/sport/response", Response)
    states = [
        dds.writer(f"rt/{topic}", State, BEST_EFFORT)
        for topic in ["sportmodestate", "lf/sportmodestate"]
    ]
    if "--listener" in sys.argv:
        # What `ros2 topic echo` would be.
        listener = Participant()
        listener.reader("rt/api/sport/request", Request)
        listener.announce("echo", gid_bytes=16)
    mode, height_m, moved_at = LYING, 0.07, 0.0
    for tick in itertools.count():
        rise_m = RISE_M_S * body.step() * (-1 if mode == LYING else 1)
        height_m = min(max(height_m + rise_m, 0.07), 0.32)
        for request in take(requests):
            api = request.api_id
            report("request", api=api)
            if api == MOVE and mode in (BALANCING, WALKING):
                velocity = json.loads(request.parameter)
                body.command(velocity["x"], velocity["y"], velocity["z"])
                mode, moved_at = WALKING, time.monotonic()
            mode = {
                (STAND_UP, LYING): LOCKED,
                (BALANCE_STAND, LOCKED): BALANCING,
                (STOP_MOVE, WALKING): BALANCING,
            }.get((api, mode), LYING if api == STAND_DOWN else mode)
            if not request.noreply:
                responses.write(Response(request.id, api, 0, "", []))
        if mode == WALKING and time.monotonic() > moved_at + MOVE_LASTS_S:
            mode = BALANCING
        if mode != WALKING:
            body.command(0.0, 0.0, 0.0)
        for writer in states:
            writer.write(state_of(body, mode, height_m))
        if tick % 3 == 0:
            body.report(mode=mode)
        time.sleep(1 / 30)


main()
