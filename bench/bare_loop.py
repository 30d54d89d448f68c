"""The plainest fast loops on confluent-kafka, with just enough of the protocol to be measured."""

import json
import os
import struct
import sys
import threading
import time
from itertools import cycle
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

count = 0


def send(kind: str, **fields: object) -> None:
    os.write(1, json.dumps({"type": kind, "at_ns": time.monotonic_ns(), **fields}).encode() + b"\n")


def tick() -> None:
    while True:
        time.sleep(0.1)
        send("tick", acknowledged=count)


def delivered(error: object, _message: object) -> None:
    global count
    if error is None:
        count += 1


def produce(producer: Producer, topic: str, partitions: list[int], values: list[bytes]) -> None:
    send_one, records = producer.produce, zip(cycle(values), cycle(partitions))
    while True:
        for _, (value, partition) in zip(range(256), records, strict=False):
            while True:
                try:
                    send_one(topic, value, None, partition, delivered)
                    break
                except BufferError:
                    producer.poll(0.001)
        producer.poll(0)


def read_pass(consumer: Consumer, topic: str, ends: dict[str, int], budget_ns: int) -> None:
    records, size, wanted, start_ns = 0, 0, sum(ends.values()), time.monotonic_ns()
    consumer.assign([TopicPartition(topic, int(partition), 0) for partition in ends])
    while records < wanted and time.monotonic_ns() - start_ns < budget_ns:
        batch: list[Any] = consumer.consume(min(500, wanted - records), 0.1)
        for message in batch:
            size += len(message.value())
        records += len(batch)
    send("passed", start_ns=start_ns, end_ns=time.monotonic_ns(), records=records, bytes=size)


def values_of(pool: bytes) -> list[bytes]:
    (size,) = struct.unpack_from(">i", pool, 4)
    return [pool[start : start + size] for start in range(8, len(pool), size + 8)]


def main() -> None:
    job = json.loads(sys.stdin.readline())
    ((topic, partitions),) = job["instances"][0]["topics"].items()
    values = values_of(Path(job["pool"]).read_bytes())
    client: Any = (Producer if job["role"] == "produce" else Consumer)(job["settings"])
    client.list_topics(topic)
    send("hello", protocol=1, effective=job["settings"])
    threading.Thread(target=tick, daemon=True).start()
    for order in map(json.loads, sys.stdin):
        if order["type"] == "go":
            threading.Thread(target=produce, args=(client, topic, partitions, values), daemon=True).start()
        elif order["type"] == "pass":
            read_pass(client, topic, order["ends"][topic], order["budget_ns"])
        elif order["type"] == "rest":
            client.unassign()
            client.poll(order["wait_ns"] / 1e9)
            send("rested")
        elif order["type"] == "stop":
            send("done", acknowledged=count)
            break
    os._exit(0)


main()
