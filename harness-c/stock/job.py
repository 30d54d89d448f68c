"""The job, as far as rdkafka_performance can do it."""

import os
import struct
from pathlib import Path
from typing import Any

from tool import AdapterError

PROTOCOL = 1
_FIELDS = {
    "type",
    "protocol",
    "role",
    "pool",
    "settings",
    "options",
    "instances",
    "partitioner",
    "stamp",
    "scratch",
}
_LENGTHS_WITHOUT_KEY = struct.Struct(">ii")


class Job:
    def __init__(self, message: dict[str, Any]) -> None:
        if message["type"] != "job" or message["protocol"] != PROTOCOL:
            raise AdapterError(f"the first message must be a job of protocol {PROTOCOL}")
        if unknown := [*message.keys() - _FIELDS, *message["options"]]:
            raise AdapterError(f"unknown job field or option {unknown[0]}")
        instances = message["instances"]
        if len(instances) != 1 or len(instances[0]["topics"]) != 1:
            raise AdapterError("rdkafka_performance runs one instance on one topic")
        if message["stamp"] != "none":
            raise AdapterError("rdkafka_performance runs only unpaced produce and consume scenarios")
        self.produces: bool = message["role"] == "produce"
        self.pool = Path(message["pool"])
        self.topic: str = next(iter(instances[0]["topics"]))
        self.partitions: list[int] = instances[0]["topics"][self.topic]
        self.settings: dict[str, str] = message["settings"]
        if self.produces and message["partitioner"] == "round-robin":
            # It cannot take partitions in turn. A random one for each record spreads them as evenly.
            self.settings["sticky.partitioning.linger.ms"] = "0"

    def value_size(self) -> int:
        """The pool's mean: the tool sends one value, of one size."""
        count = total = 0
        with self.pool.open("rb") as pool:
            while lengths := pool.read(_LENGTHS_WITHOUT_KEY.size):
                key_length, value_length = _LENGTHS_WITHOUT_KEY.unpack(lengths)
                if key_length != -1:
                    raise AdapterError("rdkafka_performance can send only one key; remove `keys`")
                pool.seek(value_length, os.SEEK_CUR)
                count, total = count + 1, total + value_length
        return round(total / count)
