"""Where the tool is, against ikpy's reading of the same URDF."""

import json
import os
import subprocess
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from ikpy.chain import Chain

TOOL_POSES = Path(os.environ["LEO_EXAMPLES"]) / "tool_poses"
ARMS = Path(__file__).parents[2] / "edge-drivers/arm/tests/arm/arms"

pytestmark = pytest.mark.filterwarnings("ignore:.*fixed")


def direction(axis):
    return np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1)


@pytest.mark.parametrize("name", ["four", "six", "seven", "sliding"])
def test_forward_kinematics(name, tmp_path):
    table = ARMS / f"{name}.toml"
    config = tomllib.loads(table.read_text())
    # ikpy has no continuous joints, and takes an axis to be of unit length.
    urdf = (ARMS / config["urdf"]).read_text()
    urdf = urdf.replace("continuous", "revolute").replace('"0 0 2"', '"0 0 1"')
    (tmp_path / "arm.urdf").write_text(urdf)
    root = ElementTree.fromstring(urdf).find("link").get("name")
    chain = Chain.from_urdf_file(tmp_path / "arm.urdf", [root], symbolic=False)
    moving = [link.joint_type != "fixed" for link in chain.links]

    yaw = np.radians(config.get("base_link_yaw_deg", 0))
    body_from_base = np.eye(4)
    body_from_base[:2, :2] = [[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]]
    body_from_base[:3, 3] = config.get("base_link_at_m", 0)
    x, y = direction(config["approach_axis"]), direction(config["closing_axis"])
    link_from_tool = np.eye(4)
    link_from_tool[:3, :3] = np.column_stack([x, y, np.cross(x, y)])
    link_from_tool[:3, 3] = config.get("tool_offset_m", 0)

    samples = np.random.default_rng(1).uniform(-3, 3, (200, len(moving))) * moving
    lines = "".join(json.dumps(row[moving].tolist()) + "\n" for row in samples)
    output = subprocess.check_output([TOOL_POSES, table], input=lines, text=True)
    for positions, line in zip(samples, output.splitlines(), strict=True):
        ours = np.reshape(json.loads(line), (4, 4), order="F")
        theirs = body_from_base @ chain.forward_kinematics(positions) @ link_from_tool
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12)
