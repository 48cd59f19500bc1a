"""pymavlink flies `leo sim` as both autopilots."""

import math
import os
import struct
import subprocess

import pytest
from pymavlink import mavutil

from simulator import PATIENCE_S, PATIENT_WORLD

mav = mavutil.mavlink
NAN = math.nan
BOTH = pytest.mark.parametrize("autopilot", ["px4", "ardupilot"])
POSITION_AND_YAW = 2552


class Client:
    def __init__(self, address):
        self.link = mavutil.mavlink_connection(
            address, source_system=1, source_component=191
        )
        # Left alone, pymavlink would listen on every interface.
        self.link.port.bind(("127.0.0.1", 0))
        self.heard = []
        self.link.message_hooks.append(lambda _, message: self.heard.append(message))
        self.link.mav.heartbeat_send(
            mav.MAV_TYPE_ONBOARD_CONTROLLER, mav.MAV_AUTOPILOT_INVALID, 0, 0, 0
        )

    def receive(self, kind, wanted=lambda _: True):
        while True:
            message = self.link.recv_match(type=kind, blocking=True, timeout=PATIENCE_S)
            assert message is not None, f"no {kind}"
            sender = (message.get_srcSystem(), message.get_srcComponent())
            if sender == (1, 1) and wanted(message):
                return message

    def discard_backlog(self):
        """A socket that was left unread is full, and would drop the next answer."""
        while self.link.recv_msg() or self.link.select(0):
            pass

    def command(self, command, *params):
        self.discard_backlog()
        padded = [*params, *[0] * (7 - len(params))]
        self.link.mav.command_long_send(1, 1, command, 0, *padded)
        return self.receive("COMMAND_ACK", lambda ack: ack.command == command).result

    def request(self, kind):
        message_id = getattr(mav, f"MAVLINK_MSG_ID_{kind}")
        assert self.command(mav.MAV_CMD_REQUEST_MESSAGE, message_id) == 0
        return self.receive(kind)

    def set_mode(self, autopilot, name):
        """The numbers come from pymavlink's own tables."""
        if autopilot == "px4":
            numbers = mavutil.px4_map[name]
        else:
            numbers = (1, mavutil.mode_mapping_byname(mav.MAV_TYPE_QUADROTOR)[name])
        return self.command(mav.MAV_CMD_DO_SET_MODE, *numbers)

    def go_to(self, north, east, down, yaw):
        frame, unused = mav.MAV_FRAME_LOCAL_NED, [0] * 6
        self.link.mav.set_position_target_local_ned_send(
            0, 1, 1, frame, POSITION_AND_YAW, north, east, down, *unused, yaw, 0
        )

    def wait_to_hear(self, words):
        def said():
            return "".join(m.text for m in self.heard if m.get_type() == "STATUSTEXT")

        while words not in said():
            self.receive("STATUSTEXT")


@pytest.fixture
def connect():
    clients = []

    def connect(simulator):
        clients.append(Client(simulator.address))
        return clients[-1]

    yield connect
    for client in clients:
        client.link.close()
        assert not [m for m in client.heard if m.get_type() == "BAD_DATA"]


@BOTH
def test_a_delivery_flight(start_simulator, connect, autopilot):
    simulator = start_simulator("--autopilot", autopilot)
    assert simulator.address.startswith("udpout:127.0.0.1:")
    client = connect(simulator)
    home = client.request("HOME_POSITION")
    assert min(abs(home.x), abs(home.y), abs(home.z)) >= 3

    if autopilot == "px4":
        guided, altitude = "OFFBOARD", home.altitude / 1000 + 4
    else:
        guided, altitude = "GUIDED", 4
        assert client.set_mode(autopilot, guided) == 0
    assert client.command(mav.MAV_CMD_COMPONENT_ARM_DISARM, 1) == 0
    takeoff = (0, 0, 0, NAN, NAN, NAN, altitude)
    assert client.command(mav.MAV_CMD_NAV_TAKEOFF, *takeoff) == 0
    simulator.wait_until_at(0, 0, 4)

    # 8 m east, 3 m south and 6 m up, facing north.
    target = (home.x - 3, home.y + 8, home.z - 6, 0)
    client.go_to(*target)
    assert client.set_mode(autopilot, guided) == 0
    client.go_to(*target)
    assert simulator.wait_until_at(8, -3, 6)["yaw"] == pytest.approx(90, abs=1)
    assert mavutil.mode_string_v10(client.request("HEARTBEAT")) == guided

    position = client.request("GLOBAL_POSITION_INT")
    assert position.relative_alt == pytest.approx(6000, abs=300)
    assert (position.lat - home.latitude) * 0.011_12 == pytest.approx(-3, abs=0.3)

    if autopilot == "px4":
        state = client.request("HIL_STATE_QUATERNION")
        latitude, altitude_mm, w = state.lat, state.alt, state.attitude_quaternion[0]
    else:
        state = client.request("SIM_STATE")
        latitude, altitude_mm, w = state.lat_int, state.alt * 1000, state.q1
    assert (latitude - home.latitude) * 0.011_12 == pytest.approx(-3, abs=0.3)
    assert altitude_mm - home.altitude == pytest.approx(6000, abs=300)
    assert w == pytest.approx(1, abs=0.01)

    client.command(mav.MAV_CMD_DO_GRIPPER, 1, mav.GRIPPER_ACTION_RELEASE)
    assert client.command(mav.MAV_CMD_NAV_RETURN_TO_LAUNCH) == 0
    end = simulator.wait_until(lambda truth: not truth["armed"])
    assert [end["x"], end["y"], end["z"]] == pytest.approx([0, 0, 0], abs=0.3)
    assert end["objects"]["parcel"] == pytest.approx([8, -3, 0.05], abs=0.4)
    assert (end["holding"], end["collisions"]) == (None, 0)


@pytest.mark.parametrize(
    ("autopilot", "result", "prefix"),
    [("px4", 1, "Preflight Fail: "), ("ardupilot", 4, "Arm: ")],
)
def test_a_refusal_to_arm_carries_its_reason(
    start_simulator, connect, autopilot, result, prefix
):
    reason = "The compass disagrees with the gyroscopes by far too much"
    world = f'[[fault]]\nat_s = 0\nkind = "refuse_arming"\ntext = "{reason}"'
    simulator = start_simulator("--autopilot", autopilot, world=world)
    client = connect(simulator)
    assert client.command(mav.MAV_CMD_COMPONENT_ARM_DISARM, 1) == result
    client.wait_to_hear(prefix + reason)
    simulator.wait_seconds(1)
    assert not any(truth["armed"] for truth in simulator.history())


def test_px4_refuses_offboard_without_setpoints(start_simulator, connect):
    simulator = start_simulator("--start", "-2,3,5,-90")
    client = connect(simulator)
    assert client.set_mode("px4", "OFFBOARD") == mav.MAV_RESULT_TEMPORARILY_REJECTED
    assert mavutil.mode_string_v10(client.request("HEARTBEAT")) == "LOITER"
    simulator.wait_seconds(3)
    assert simulator.wait_until_at(-2, 3, 5)["yaw"] == pytest.approx(-90, abs=1)


def test_ardupilot_refuses_an_unarmed_takeoff_and_setpoints_do_not_lift_it(
    start_simulator, connect
):
    simulator = start_simulator("--autopilot", "ardupilot")
    client = connect(simulator)
    assert client.set_mode("ardupilot", "GUIDED") == 0
    takeoff = (0, 0, 0, 0, 0, 0, 5)
    assert client.command(mav.MAV_CMD_NAV_TAKEOFF, *takeoff) == mav.MAV_RESULT_FAILED
    assert client.command(mav.MAV_CMD_COMPONENT_ARM_DISARM, 1) == 0
    client.go_to(0, 0, -20, 0)
    simulator.wait_until(lambda truth: truth["setpoints_received"] == 1)
    assert simulator.wait_seconds(8)["z"] == 0


def test_ardupilot_obeys_the_older_messages_that_pymavlink_sends(
    start_simulator, connect
):
    simulator = start_simulator("--autopilot", "ardupilot")
    client = connect(simulator)
    client.link.mav.set_mode_send(1, mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, 4)
    simulator.wait_until(lambda truth: truth["mode"] == "GUIDED")
    client.link.mav.request_data_stream_send(1, 1, mav.MAV_DATA_STREAM_ALL, 4, 1)
    assert client.receive("BATTERY_STATUS").battery_remaining > 95
    assert client.receive("GPS_RAW_INT").fix_type == mav.GPS_FIX_TYPE_3D_FIX
    assert client.receive("EKF_STATUS_REPORT").flags & mav.EKF_POS_HORIZ_ABS


@BOTH
def test_parameters_are_listed_in_the_firmwares_encoding(
    start_simulator, connect, autopilot
):
    world = PATIENT_WORLD + "COM_LOW_BAT_ACT = 2\nBATT_FS_LOW_ACT = 1"
    client = connect(start_simulator("--autopilot", autopilot, world=world))
    client.link.mav.param_request_list_send(1, 1)
    listed = [client.receive("PARAM_VALUE")]
    listed += [client.receive("PARAM_VALUE") for _ in range(listed[0].param_count - 1)]
    assert [value.param_index for value in listed] == list(range(len(listed)))
    values = {value.param_id: value.param_value for value in listed}
    if autopilot == "px4":
        assert struct.pack("<f", values["COM_LOW_BAT_ACT"]) == struct.pack("<i", 2)
    else:
        assert values["BATT_FS_LOW_ACT"] == 1


def test_a_bad_world_is_one_message_and_exit_code_2(tmp_path):
    world = tmp_path / "yard.toml"
    world.write_text('[[object]]\nname = "box"\npositon = [1, 2, 3]\n')
    result = subprocess.run(
        [os.environ["LEO_BIN"], "sim", "--world", world],
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
        check=False,
    )
    assert result.returncode == 2
    [message] = result.stderr.splitlines()
    assert "yard.toml:3: unknown field `positon`" in message
