"""The real Python harness with one planted fault: faulty_harness.py FAULT."""

import json
import os
import sys
import threading
import time
import zlib
from collections import Counter
from itertools import count
from pathlib import Path

import confluent_kafka

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "harness-python"))
fault = sys.argv[1]
calls = count()
ONE_RECORD = 200
SETTINGS = {}
MESSAGES = Counter()


class Producer(confluent_kafka.Producer):
    first_value = first_topic = None

    def __init__(self, settings):
        SETTINGS.update({name: value for name, value in settings.items() if isinstance(value, str)})
        super().__init__({name: value for name, value in settings.items() if fault != f"ignores-{name}"})

    def produce(self, topic, value, key, partition, report, **more):
        call = next(calls)
        if (fault == "drops-records" and call % 100 == 50) or (fault == "drops-most-records" and call % 10):
            return report(None, None)
        if call == ONE_RECORD and fault in ("drops-one", "swaps-one"):
            self.held = topic, value, key, partition, report
            return report(None, None) if fault == "drops-one" else None
        if call == ONE_RECORD and fault == "repeats-one":
            super().produce(topic, value, key, partition)
        if fault == "drops-headers":
            more = {}
        if fault == "keeps-to-one-topic":
            topic = self.first_topic = self.first_topic or topic
        if fault == "changes-payloads":
            value = value[:-1] + bytes([value[-1] ^ 1])
        if fault == "repeats-one-payload":
            value = self.first_value = self.first_value or value
        if fault == "crashes" and call == 500:
            print("out of cheese", file=sys.stderr, flush=True)
            os._exit(7)
        if fault == "crashes-in-a-turn" and MESSAGES["measure"] == 2:
            os._exit(7)
        if fault == "is-slow":
            time.sleep(0.0002)
        try:
            super().produce(topic, value, key, partition, report, **more)
        except BufferError:
            if fault != "fails-when-full":
                raise
            report("queue full", None)
        if call == ONE_RECORD + 1 and fault == "swaps-one":
            super().produce(*self.held)
        return None


class Consumer(confluent_kafka.Consumer):
    def __init__(self, settings):
        forced = {
            "refuses-resets": {"auto.offset.reset": "error"},
            "reads-aborted": {"isolation.level": "read_uncommitted"},
        }
        super().__init__(settings | forced.get(fault, {}))

    def consume(self, *arguments):
        records = super().consume(*arguments)
        if fault == "consumes-slowly":
            time.sleep(len(records) / 220)
        return records[1:] if fault == "skips-records" else records

    def commit(self, **options):
        return None if fault == "never-commits" else super().commit(**options)


def mishandle_one(receive):
    """For the consumer's loop, which notes what it is given."""

    def with_fault(loop, records):
        if loop.received >= ONE_RECORD and not next(calls):
            records = records[1:] if fault == "skips-one" else [records[0], *records]
        receive(loop, records)

    return with_fault


def tamper(message):
    if fault == "names-no-records":
        message.pop("audit", None)
    if message["type"] == "hello" and fault == "reports-another-hash":
        message["pool_sha256"] = "0" * 64
    if "at_ns" in message and message["type"] in ("tick", "done") and fault == "keeps-making-code":
        message["compiled_bytes"] = time.monotonic_ns() // 1000
    if message["type"] == "hello" and fault == "has-another-clock":
        message["at_ns"] = time.time_ns()
    if message["type"] == "passed" and fault == "miscounts-digest":
        for partitions in message.get("digests", {}).values():
            partitions["0"][1] ^= 1
    if message["type"] == "done" and fault == "serves-one-group-twice" and "received" in message:
        first, second = message["windows"]
        first["count"], second["count"] = first["count"] + 5, second["count"] - 5
    if message["type"] == "done" and fault == "times-in-nanoseconds":
        for histogram in message["histograms"].values():
            histogram[:] = [[micros * 10**6, count] for micros, count in histogram]
    if message["type"] == "hello" and fault == "logs-its-settings":
        print(SETTINGS, file=sys.stderr, flush=True)
        message["effective"] |= SETTINGS
    if message["type"] == "tallied" and fault == "dies-waiting":
        threading.Timer(0.5, os._exit, [7]).start()
    if message["type"] == "tallied" and fault == "works-once-while-waiting" and MESSAGES["tally"] == 1:
        threading.Timer(0.5, burn, [0.3]).start()
    if message["type"] == "tallied" and fault == "tallies-nothing":
        return {"type": "tallied"}
    if message["type"] == "tick" and fault == "hangs":
        time.sleep(600)
    return message


def compile_without_end():
    Path(f"/proc/self/task/{threading.get_native_id()}/comm").write_text("C2 CompilerThre")
    while True:
        zlib.compress(os.urandom(1 << 20))


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        zlib.compress(os.urandom(1 << 16))


def count_message(line, loads=json.loads):
    message = loads(line)
    MESSAGES[message.get("type")] += 1
    message.pop(fault.removeprefix("ignores-job-"), None)
    return message


def main():
    json.loads = count_message
    if fault == "never-rests":
        threading.Thread(target=burn, args=[600], daemon=True).start()
    if fault == "prints-rubbish":
        print("Connecting to broker...", flush=True)
    if fault == "leaves-its-cpus":
        os.sched_setaffinity(0, range(os.cpu_count()))
    confluent_kafka.Producer, confluent_kafka.Consumer = Producer, Consumer
    dumps = json.dumps
    json.dumps = lambda message, **options: dumps(tamper(message), **options)

    from fairlane_harness.__main__ import main as serve
    from fairlane_harness.consumer import ConsumerLoop
    from fairlane_harness.producer import ProducerLoop

    if fault in ("skips-one", "receives-one-twice"):
        ConsumerLoop._receive = mishandle_one(ConsumerLoop._receive)
    if fault == "times-from-the-send":
        send_one = ProducerLoop._send_one
        ProducerLoop._send_one = lambda loop, _due_ns, timed: send_one(loop, time.monotonic_ns(), timed=timed)
    if fault.startswith("compiles-in-"):
        loads, marker = json.loads, Path(fault.removeprefix("compiles-in-"))

        def load_and_compile(line):
            """Only in the first window of all its lives."""
            message = loads(line)
            if message.get("type") == "measure" and not marker.exists():
                marker.touch()
                threading.Thread(target=compile_without_end, daemon=True).start()
            return message

        json.loads = load_and_compile
    if fault == "outlives-its-input":
        os._exit = lambda code, leave=os._exit: leave(code) if code else time.sleep(600)
    sys.argv[1] = "confluent-kafka"
    serve()


main()
