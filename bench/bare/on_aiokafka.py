"""The plainest fast loops on aiokafka."""

import asyncio
import time
from itertools import cycle
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from serving import job, partitions, serve, topic, typed_settings, values

count = 0
run = asyncio.new_event_loop().run_until_complete
assigned = [TopicPartition(topic, partition) for partition in partitions]


async def start() -> Any:
    started = (AIOKafkaProducer if job["role"] == "produce" else AIOKafkaConsumer)(**typed_settings())
    await started.start()
    return started


def delivered(future: asyncio.Future[object]) -> None:
    global count
    if future.exception() is None:
        count += 1


async def produce() -> None:
    for value, partition in zip(cycle(values), cycle(partitions)):
        (await client.send(topic, value, partition=partition)).add_done_callback(delivered)


async def read(wanted: int, deadline_ns: int) -> tuple[int, int]:
    records = size = 0
    if not client.assignment():
        client.assign(assigned)
    for partition in assigned:
        client.seek(partition, 0)
    client.resume(*assigned)
    while records < wanted and time.monotonic_ns() < deadline_ns:
        for batch in (await client.getmany(timeout_ms=100)).values():
            for message in batch:
                size += len(message.key or b"") + len(message.value)
            records += len(batch)
    return records, size


async def rest(seconds: float) -> None:
    client.pause(*assigned)
    await asyncio.sleep(seconds)


client = run(start())
serve(
    lambda: count,
    lambda: run(produce()),
    lambda *limits: run(read(*limits)),
    lambda seconds: run(rest(seconds)),
)
