"""Fixtures that start programs, and stop them after the test."""

import itertools
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from programs import Program

SETTINGS = (
    "ROS_",
    "RMW_",
    "CYCLONEDDS_",
    "FASTDDS_",
    "FASTRTPS_",
    "OPENAI_",
    "RUST_LOG",
)


def pytest_configure() -> None:
    if [name for _, name in socket.if_nameindex() if is_up(name)] != ["lo"]:
        pytest.exit("these tests publish velocities: start them with tests/ros/run", 2)


def is_up(interface: str) -> bool:
    return bool(subprocess.check_output(["ip", "link", "show", "dev", interface, "up"]))


@pytest.fixture
def start(tmp_path: Path):
    numbers = itertools.count()
    clean = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(SETTINGS)
    }
    # Fast DDS's shared memory is not confined to the network namespace.
    clean |= {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4", "ROS_HOME": str(tmp_path)}
    with ExitStack() as running:

        def start(*command: object, **environment: str) -> Program:
            folder = tmp_path / str(next(numbers))
            program = Program(folder, list(map(str, command)), clean | environment)
            running.callback(program.stop)
            return program

        yield start


@pytest.fixture
def peer(start):
    """Starts a script in peers/, and waits for its first line."""

    def peer(name: str, *arguments: object) -> Program:
        program = start(
            sys.executable, Path(__file__).parent / f"peers/{name}.py", *arguments
        )
        program.until(program.output.read_text)
        return program

    return peer


@pytest.fixture
def leo(start, tmp_path: Path):
    numbers = itertools.count()

    def leo(config: str, task: str, **environment: str) -> Program:
        number = next(numbers)
        file = tmp_path / f"robot{number}.toml"
        file.write_text(config)
        command = [
            os.environ["LEO_BIN"],
            "run",
            "--config",
            file,
            "--offline",
            "--yes",
            "--json",
        ]
        return start(
            *command,
            task,
            LEO_HOME=str(tmp_path / f"home{number}"),
            **environment,
        )

    return leo


@pytest.fixture
def running_bridge(start):
    def running_bridge(namespace: str) -> Program:
        program = os.environ["LEO_RUNNING_BRIDGE"]
        return start(program, "tcp/127.0.0.1:7447", namespace, ROS_DISTRO="kilted")

    return running_bridge
