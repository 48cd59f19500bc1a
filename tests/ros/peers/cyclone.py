"""ROS 2's conventions on plain Cyclone DDS, as no wheel has rmw_cyclonedds."""

import time
from collections.abc import Iterator

from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct, make_idl_struct
from cyclonedds.idl.types import (
    array,
    int8,
    int32,
    int64,
    sequence,
    uint8,
    uint32,
    uint64,
)
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

XCDR1 = Policy.DataRepresentation(use_cdrv0_representation=True)
RELIABLE = Qos(Policy.Reliability.Reliable(10**9), Policy.History.KeepLast(10), XCDR1)
LATCHED = Qos(Policy.Durability.TransientLocal, base=RELIABLE)
BEST_EFFORT = Qos(Policy.Reliability.BestEffort, XCDR1)
ACCEPTED, EXECUTING, CANCELLING, SUCCEEDED, CANCELLED, ABORTED = range(1, 7)


def struct(ros_type: str, /, **fields: object) -> type[IdlStruct]:
    package, kind, name = ros_type.split("/")
    return make_idl_struct(name, f"{package}::{kind}::dds_::{name}_", fields)


Time = struct("builtin_interfaces/msg/Time", sec=int32, nanosec=uint32)
Uuid = array[uint8, 16]
GoalInfo = struct("action_msgs/msg/GoalInfo", uuid=Uuid, stamp=Time)
GoalStatus = struct("action_msgs/msg/GoalStatus", info=GoalInfo, status=int8)
GoalStatusArray = struct("action_msgs/msg/GoalStatusArray", list=sequence[GoalStatus])


def now():
    return Time(*divmod(time.time_ns(), 10**9))


def take(reader: DataReader) -> Iterator:
    return (sample for sample in reader.take(100) if sample.sample_info.valid_data)


class Participant:
    """Bare DDS endpoints, which `announce` makes into a ROS node."""

    def __init__(self) -> None:
        self.dds = DomainParticipant(0)
        self.readers: list[DataReader] = []
        self.writers: list[DataWriter] = []

    def reader(self, topic: str, kind: type, qos: Qos = RELIABLE) -> DataReader:
        self.readers.append(DataReader(self.dds, Topic(self.dds, topic, kind), qos))
        return self.readers[-1]

    def writer(self, topic: str, kind: type, qos: Qos = RELIABLE) -> DataWriter:
        self.writers.append(DataWriter(self.dds, Topic(self.dds, topic, kind), qos))
        return self.writers[-1]

    def announce(self, name: str, gid_bytes: int) -> None:
        """A GID has 24 bytes in Humble, and 16 since."""
        gid = array[uint8, gid_bytes]
        Gid = struct("rmw_dds_common/msg/Gid", data=gid)
        Node = struct(
            "rmw_dds_common/msg/NodeEntitiesInfo",
            namespace=str,
            name=str,
            readers=sequence[Gid],
            writers=sequence[Gid],
        )
        Info = struct(
            "rmw_dds_common/msg/ParticipantEntitiesInfo", gid=Gid, nodes=sequence[Node]
        )

        def gids(entities: list) -> list:
            return [Gid(each.guid.bytes.ljust(gid_bytes, b"\0")) for each in entities]

        node = Node("/", name, gids(self.readers), gids(self.writers))
        info = Info(*gids([self.dds]), [node])
        self.writer("ros_discovery_info", Info, LATCHED).write(info)


class Service:
    """Requests and replies begin with the client and a sequence number."""

    def __init__(
        self, node: Participant, name: str, ros_type: str, request: dict, reply: dict
    ):
        header = {"client": uint64, "number": int64}
        self.Reply = struct(f"{ros_type}_Response", **header, **reply)
        Request = struct(f"{ros_type}_Request", **header, **request)
        self.requests = node.reader(f"rq/{name}Request", Request)
        self.replies = node.writer(f"rr/{name}Reply", self.Reply)

    def answer(self, request, *fields: object) -> None:
        self.replies.write(self.Reply(request.client, request.number, *fields))


class ActionServer:
    """Works on one goal at a time. A new goal aborts the last."""

    def __init__(
        self, node: Participant, name: str, ros_type: str, goal, result, feedback
    ):
        path = f"{name}/_action"
        self.send_goal = Service(
            node,
            f"{path}/send_goal",
            f"{ros_type}_SendGoal",
            {"uuid": Uuid, "goal": goal},
            {"accepted": bool, "stamp": Time},
        )
        self.get_result = Service(
            node,
            f"{path}/get_result",
            f"{ros_type}_GetResult",
            {"uuid": Uuid},
            {"status": int8, "result": result},
        )
        self.cancel_goal = Service(
            node,
            f"{path}/cancel_goal",
            "action_msgs/srv/CancelGoal",
            {"info": GoalInfo},
            {"code": int8, "cancelling": sequence[GoalInfo]},
        )
        self.Feedback = struct(
            f"{ros_type}_FeedbackMessage", uuid=Uuid, feedback=feedback
        )
        self.feedback = node.writer(f"rt/{path}/feedback", self.Feedback)
        self.status = node.writer(f"rt/{path}/status", GoalStatusArray, LATCHED)
        self.goal = self.uuid = None
        self.ended: dict[bytes, tuple] = {}
        self.waiting: list = []

    def serve(self, blank_result, report) -> None:
        for request in take(self.send_goal.requests):
            if self.goal:
                self.end(ABORTED, blank_result)
            self.goal, self.uuid = request.goal, bytes(request.uuid)
            self.send_goal.answer(request, True, now())
            self.publish_status(EXECUTING)
            report("goal", uuid=self.uuid.hex(), text=repr(self.goal))
        for request in take(self.cancel_goal.requests):
            uuid = bytes(request.info.uuid)
            report("cancel", uuid=uuid.hex())
            if self.goal and uuid == self.uuid:
                self.cancel_goal.answer(request, 0, [request.info])
                self.end(CANCELLED, blank_result)
            else:
                self.cancel_goal.answer(request, 3 if uuid in self.ended else 2, [])
        self.waiting += take(self.get_result.requests)
        for request in [
            each for each in self.waiting if bytes(each.uuid) in self.ended
        ]:
            self.waiting.remove(request)
            self.get_result.answer(request, *self.ended[bytes(request.uuid)])
            report("result", status=self.ended[bytes(request.uuid)][0])

    def give_feedback(self, feedback) -> None:
        self.feedback.write(self.Feedback(self.uuid, feedback))

    def end(self, status: int, result) -> None:
        self.ended[self.uuid], self.goal = (status, result), None
        self.publish_status(status)

    def publish_status(self, status: int) -> None:
        entry = GoalStatus(GoalInfo(self.uuid, now()), status)
        self.status.write(GoalStatusArray([entry]))
