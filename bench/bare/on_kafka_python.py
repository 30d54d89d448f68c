"""The plainest fast loops on kafka-python."""

import time
from itertools import cycle

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from serving import job, partitions, serve, topic, typed_settings, values

_MOST_OUTSTANDING = 10_000
count = 0
client = (KafkaProducer if job["role"] == "produce" else KafkaConsumer)(**typed_settings())


def delivered(_metadata: object) -> None:
    global count
    count += 1


def produce() -> None:
    for sent, (value, partition) in enumerate(zip(cycle(values), cycle(partitions))):
        while sent - count >= _MOST_OUTSTANDING:
            time.sleep(0.01)
        client.send(topic, value, partition=partition).add_callback(delivered)


def read(wanted: int, deadline_ns: int) -> tuple[int, int]:
    records = size = 0
    client.assign([TopicPartition(topic, partition) for partition in partitions])
    for partition in client.assignment():
        client.seek(partition, 0)
    while records < wanted and time.monotonic_ns() < deadline_ns:
        for batch in client.poll(100).values():
            for message in batch:
                size += len(message.key or b"") + len(message.value)
            records += len(batch)
    return records, size


def rest(seconds: float) -> None:
    client.assign([])
    client.poll(seconds * 1000)


serve(lambda: count, produce, read, rest)
