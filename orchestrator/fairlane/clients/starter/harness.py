"""A small harness to start from. docs/harness-protocol.md says what it must do.

One thread drives every instance. It is written to be read: a slow harness makes its library look slow,
so hold yours against a bare loop before you publish its figures.
"""

import hashlib
import json
import os
import struct
import sys
import threading
import traceback
import zlib
from collections import Counter
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from time import monotonic_ns, sleep
from typing import Any

import confluent_kafka

JOB_FIELDS = {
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
STAMP = struct.Struct(">qII")

Message = dict[str, Any]
orders: SimpleQueue[Message] = SimpleQueue()
output = threading.Lock()
counts = dict.fromkeys(("attempted", "acknowledged", "failed", "received", "bytes"), 0)
outcome: Message = {"window": {"count": 0, "sequence_sum": 0}}
window = {"start_ns": 0, "end_ns": 0}
recent: dict[str, Counter[int]] = {name: Counter() for name in ("ack", "delay", "e2e")}
in_window: dict[str, Counter[int]] = {name: Counter() for name in recent}


def say(kind: str, **fields: object) -> None:
    with output:
        print(json.dumps({"type": kind, **counts, "at_ns": monotonic_ns(), **fields}), flush=True)


def note_latency(name: str, due_ns: int, sequence: int | None = None) -> None:
    """With a sequence, the record is also counted among the window's."""
    micros = min(max((monotonic_ns() - due_ns) // 1000, 0), 3_600_000_000)
    micros |= (1 << max(0, micros.bit_length() - 11)) - 1  # the top of its bucket
    recent[name][micros] += 1
    if window["start_ns"] <= due_ns < window["end_ns"]:
        in_window[name][micros] += 1
        if sequence is not None:
            outcome["window"]["count"] += 1
            outcome["window"]["sequence_sum"] += sequence


def tick() -> None:
    while True:
        for _ in range(9):
            sleep(0.1)
            say("tick")
        sleep(0.1)
        last_second = dict(recent)
        recent.update({name: Counter() for name in last_second})
        say("tick", histograms={name: list(buckets.items()) for name, buckets in last_second.items()})


def listen() -> None:
    for order in map(json.loads, sys.stdin):
        window.update(order) if order["type"] == "measure" else orders.put(order)
    os._exit(0)


def load_pool(path: str) -> tuple[list[tuple[Any, Any]], str]:
    """Each key with its value, and the hash of what is held."""
    data, at, digest = Path(path).read_bytes(), 0, hashlib.sha256()
    fields: list[bytes | None] = []
    while at < len(data):
        (length,) = struct.unpack_from(">i", data, at)
        fields.append(None if length < 0 else data[at + 4 : at + 4 + length])
        at += 4 + max(length, 0)
    for field in fields:
        digest.update(struct.pack(">i", -1) if field is None else struct.pack(">i", len(field)) + field)
    return list(zip(fields[::2], fields[1::2], strict=True)), digest.hexdigest()


class Producers:
    def __init__(self, job: Message, pool: list[tuple[Any, Any]]) -> None:
        self.job, self.pool = job, pool
        self.clients: list[Any] = [confluent_kafka.Producer(job["settings"]) for _ in job["instances"]]
        self.sent = [0] * len(self.clients)
        mean_size = sum(len(value) for _, value in pool) / len(pool)
        self.run_length = min(max(int(2**20 / max(mean_size, 1)), 1), 61)

    def obey(self, order: Message) -> None:
        """Goes on until the next order."""
        if order["type"] != "go":
            raise ValueError(f"a producer does not know {order['type']}")
        rate, slot = order["rate"], 0
        while orders.empty():
            now_ns = monotonic_ns()
            due_ns = order["at_ns"] + int(slot * 1e9 / rate) if rate else max(order["at_ns"], now_ns)
            if rate:
                counts["next_due_ns"] = due_ns
            if rate == 0 or now_ns < due_ns:
                self.serve()
                sleep(0.0002 if rate == 0 else min(0.0002, (due_ns - now_ns) / 1e9))
            else:
                self.send(slot % len(self.clients), due_ns, is_paced=bool(rate))
                slot += 1
        counts.pop("next_due_ns", None)

    def send(self, index: int, due_ns: int, *, is_paced: bool) -> None:
        client, instance, n = self.clients[index], self.job["instances"][index], self.sent[index]
        ((topic, partitions),) = instance["topics"].items()
        key, value = self.pool[(instance["first"] + n) % len(self.pool)]
        is_timed = is_paced or n % 61 == 0
        more: Message = {"on_delivery": partial(self.delivered, due_ns if is_timed else None)}
        if self.job["partitioner"] == "round-robin":
            more["partition"] = partitions[n % len(partitions)]
        if self.job["stamp"] == "prefix":
            value = STAMP.pack(due_ns, instance["id"], n % 2**32) + value[STAMP.size :]
        elif self.job["stamp"] == "header":
            more["headers"] = [("fl", STAMP.pack(due_ns, instance["id"], n % 2**32))]
        if is_paced:
            note_latency("delay", due_ns, n % 2**32)
        while True:
            try:
                client.produce(topic, value, key, **more)
                break
            except BufferError:  # a full queue is no failure
                client.poll(0.01)
        self.sent[index] += 1
        counts["attempted"] += 1
        if is_paced or n % self.run_length == 0:
            self.serve()

    def delivered(self, due_ns: int | None, error: object, record: Any) -> None:
        if error:
            outcome.setdefault("first_error", str(error))
            counts["failed"] += 1
            return
        counts["acknowledged"] += 1
        counts["bytes"] += len(record.key() or b"") + len(record.value())
        if due_ns is not None:
            note_latency("ack", due_ns)

    def serve(self) -> None:
        for client in self.clients:
            client.poll(0)

    def drain(self, deadline_ns: int) -> None:
        for client in self.clients:
            client.flush(max(0, deadline_ns - monotonic_ns()) / 1e9)


class Consumers:
    def __init__(self, job: Message) -> None:
        self.job = job
        self.clients: list[Any] = [confluent_kafka.Consumer(job["settings"]) for _ in job["instances"]]

    def obey(self, order: Message) -> None:
        if order["type"] == "go":
            self.follow(order["offsets"])
        elif order["type"] == "pass":
            self.read_pass(order)
        elif order["type"] == "rest":
            self.assign({})
            until_ns = monotonic_ns() + order["wait_ns"]
            while monotonic_ns() < until_ns:
                self.take()
            say("rested")
        else:
            raise ValueError(f"a consumer does not know {order['type']}")

    def assign(self, offsets: dict[str, dict[str, int]]) -> None:
        for client, instance in zip(self.clients, self.job["instances"], strict=True):
            client.unassign()
            own = [(topic, number) for topic in offsets for number in instance["topics"].get(topic, ())]
            if own:
                client.assign(
                    [confluent_kafka.TopicPartition(*each, offsets[each[0]][str(each[1])]) for each in own]
                )

    def take(self) -> list[Any]:
        """What is ready. It waits only when nothing is."""
        batch = self.job["options"].get("poll_batch", 500)
        records = [record for client in self.clients for record in client.consume(batch, 0)]
        if not records and (first := self.clients[0].poll(0.001)) is not None:
            records = [first]
        for record in records:
            if record.error():
                raise RuntimeError(record.error().str())
            counts["bytes"] += len(record.key() or b"") + len(record.value())
        counts["received"] += len(records)
        return records

    def follow(self, offsets: dict[str, dict[str, int]]) -> None:
        self.assign(offsets)
        while orders.empty():
            for record in self.take():
                if self.job["stamp"] != "none":
                    stamp = record.value() if self.job["stamp"] == "prefix" else dict(record.headers())["fl"]
                    due_ns, _, sequence = STAMP.unpack_from(stamp)
                    note_latency("e2e", due_ns, sequence)

    def read_pass(self, order: Message) -> None:
        ends, before, start_ns = order["ends"], dict(counts), monotonic_ns()
        digests = {topic: {number: [0, 0] for number in ends[topic]} for topic in ends}
        last_count = before["received"] + sum(sum(each.values()) for each in ends.values())
        self.assign({topic: dict.fromkeys(ends[topic], 0) for topic in ends})
        while (
            counts["received"] < last_count
            and monotonic_ns() < start_ns + order["budget_ns"]
            and orders.empty()
        ):
            records = self.take()
            for record in records if order["digest"] else ():
                digest = digests[record.topic()][str(record.partition())]
                digest[:] = digest[0] + 1, zlib.crc32((record.key() or b"") + record.value(), digest[1])
        gained = {
            "records": counts["received"] - before["received"],
            "bytes": counts["bytes"] - before["bytes"],
        }
        say("passed", start_ns=start_ns, end_ns=monotonic_ns(), digests=digests, **gained)


def main() -> None:
    job = json.loads(sys.stdin.readline())
    if job["protocol"] != 1 or (job.keys() - JOB_FIELDS):
        raise ValueError(
            f"cannot do protocol {job['protocol']} with the fields {sorted(job.keys() - JOB_FIELDS)}"
        )
    threading.Thread(target=listen, daemon=True).start()
    pool, pool_hash = load_pool(job["pool"])
    role = Producers(job, pool) if job["role"] == "produce" else Consumers(job)
    for client, instance in zip(role.clients, job["instances"], strict=True):
        for topic in instance["topics"]:
            client.list_topics(topic, timeout=20)
    public = {
        name: value for name, value in job["settings"].items() if not name.startswith(("ssl.", "sasl."))
    }
    say(
        "hello",
        protocol=1,
        versions={"library": confluent_kafka.__version__},
        effective=public,
        pool_sha256=pool_hash,
    )
    threading.Thread(target=tick, daemon=True).start()
    while (order := orders.get())["type"] != "stop":
        role.obey(order)
    if isinstance(role, Producers):
        role.drain(order["deadline_ns"])
    say("done", histograms={name: list(buckets.items()) for name, buckets in in_window.items()}, **outcome)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        traceback.print_exc()
        say("error", message=str(error))
        os._exit(1)
    os._exit(0)  # closing the clients could wait for a broker that is gone
