"""The plainest fast loops on confluent-kafka."""

import time
from itertools import cycle
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from serving import job, partitions, serve, topic, values

count = 0
client: Any = (Producer if job["role"] == "produce" else Consumer)(job["settings"])


def delivered(error: object, _message: object) -> None:
    global count
    if error is None:
        count += 1


def produce() -> None:
    send_one, records, name = client.produce, zip(cycle(values), cycle(partitions)), topic
    while True:
        for _, (value, partition) in zip(range(256), records, strict=False):
            while True:
                try:
                    send_one(name, value, None, partition, delivered)
                    break
                except BufferError:
                    client.poll(0.001)
        client.poll(0)


def read(wanted: int, deadline_ns: int) -> tuple[int, int]:
    records = size = 0
    client.assign([TopicPartition(topic, partition, 0) for partition in partitions])
    while records < wanted and time.monotonic_ns() < deadline_ns:
        batch = client.consume(min(500, wanted - records), 0.1)
        for message in batch:
            if message.error():  # errors come among the records
                raise KafkaException(message.error())
            size += len(message.key() or b"") + len(message.value())
        records += len(batch)
    return records, size


def rest(seconds: float) -> None:
    client.unassign()
    client.poll(seconds)


client.list_topics(topic)
serve(lambda: count, produce, read, rest)
