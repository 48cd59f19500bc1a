"""Every message type against rosbags: the same fields from its bytes, and the same bytes back."""

import json
import os
import random
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from definitions import FIELDS, WRAPPERS

RECODE = Path(os.environ["LEO_EXAMPLES"]) / "recode"
SOURCE = Path(__file__).parents[2] / "edge-drivers/ros-msgs/src"
DISTRIBUTIONS = [Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY, Stores.ROS2_KILTED]
SAMPLES = 12


def recode(requests):
    """The table of types, and the answer to each (name, bytes)."""
    lines = "".join(json.dumps([name, list(data)]) + "\n" for name, data in requests)
    output = subprocess.check_output([RECODE], input=lines, encoding="utf-8")
    table, *answers = map(json.loads, output.splitlines())
    return table, answers


ROS_TYPES, _ = recode([])


def register(store, name, fields):
    text = "\n".join(field.strip() for field in fields.split(","))
    store.register(get_types_from_msg(text, name.replace("/", "/msg/")))


@pytest.fixture(scope="module", params=DISTRIBUTIONS, ids=lambda store: store.value)
def store(request):
    store = get_typestore(request.param)
    for name, fields in FIELDS.items():
        register(store, name, fields)
    return store


def peer_type(store, name):
    """The rosbags type for a Rust one. rosbags keeps the parts of actions among messages."""
    package, _, ros_name = ROS_TYPES[name].split("/")
    if "Humble" in name:
        ros_name += "Humble"
    wrapper = name.partition("<")[0]
    if wrapper in WRAPPERS:
        fields = WRAPPERS[wrapper].format(f"{package}/{ros_name}")
        ros_name += wrapper
        register(store, f"{package}/{ros_name}", fields)
    return f"{package}/msg/{ros_name}"


def primitive(kind, rng):
    if kind == "string":
        return "".join(rng.choices("abc/_é→", k=rng.randrange(10)))
    if kind == "bool":
        return rng.random() < 0.5
    if kind.startswith("float"):
        return float(np.dtype(kind).type(rng.uniform(-1e3, 1e3)))
    limits = np.iinfo(kind)
    return rng.randint(limits.min, limits.max)


def generate(store, node, rng):
    """A random value as rosbags holds it, and as plain data."""
    kind, detail = node
    if kind == Nodetype.BASE:
        value = primitive(detail[0], rng)
        return value, value
    if kind == Nodetype.NAME:
        fields = {n: generate(store, f, rng) for n, f in store.fielddefs[detail][1]}
        message = store.types[detail](**{n: pair[0] for n, pair in fields.items()})
        plain = {name: pair[1] for name, pair in fields.items()}
        if detail == "std_msgs/msg/Empty":
            # rosbags writes a zero for the placeholder, whatever it holds.
            return store.types[detail](), dict.fromkeys(plain, 0)
        return message, plain["uuid"] if detail.endswith("/UUID") else plain
    element, length = detail
    count = length if kind == Nodetype.ARRAY else rng.randrange(5)
    pairs = [generate(store, element, rng) for _ in range(count)]
    values = [value for value, _ in pairs]
    if element[0] == Nodetype.BASE and element[1][0] != "string":
        values = np.array(values, dtype=element[1][0])
    return values, [plain for _, plain in pairs]


def flattened(value):
    """Rust holds arrays of over 32 elements in rows."""
    if isinstance(value, dict):
        return {name: flattened(field) for name, field in value.items()}
    if isinstance(value, list):
        rows = (row if isinstance(row, list) else [row] for row in value)
        return [flattened(element) for row in rows for element in row]
    return value


@pytest.mark.parametrize("name", ROS_TYPES)
def test_bytes_and_fields_match(store, name):
    ros_type = peer_type(store, name)
    rng = random.Random(name)
    requests, expected = [], []
    for _ in range(SAMPLES):
        message, fields = generate(store, (Nodetype.NAME, ros_type), rng)
        little, big = (
            bytes(store.serialize_cdr(message, ros_type, little_endian=order))
            for order in (True, False)
        )
        requests += [(name, little), (name, big)]
        expected += [{"fields": fields, "bytes": list(little)}] * 2

    _, answers = recode(requests)
    assert flattened(answers) == expected
    for answer in answers:
        ours = bytes(answer["bytes"])
        assert (
            store.serialize_cdr(store.deserialize_cdr(ours, ros_type), ros_type) == ours
        )


def test_no_type_is_left_out():
    source = "".join(path.read_text() for path in SOURCE.glob("*.rs"))
    declared = set(
        re.findall(r'" => (\w+)|impl Message for (\w+)|wrapper!\((\w+)', source)
    )
    compared = {name.partition("<")[0].rpartition(":")[2] for name in ROS_TYPES}
    assert {"".join(groups) for groups in declared} == compared
