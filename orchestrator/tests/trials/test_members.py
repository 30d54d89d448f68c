"""Several pods' replies, added up as one worker's."""

import json
import os

from fairlane.protocol.messages import Instance, Job, decode, encode
from fairlane.trials.workers.members import Members


class Pipe:
    def __init__(self):
        self.output, self.input = os.pipe2(os.O_NONBLOCK)
        self.orders = []

    def say(self, **reply):
        os.write(self.input, json.dumps(reply).encode() + b"\n")

    def fileno(self):
        return self.output

    def read(self):
        try:
            return os.read(self.output, 4096) or None
        except BlockingIOError:
            return b""

    def write(self, data):
        self.orders.append(json.loads(data))

    def kill(self):
        os.close(self.output)


def two():
    pipes = [Pipe(), Pipe()]
    return Members(iter(pipes).__next__, 2), *pipes


def heard(members):
    return [decode(line) for line in members.read().splitlines()]


def test_each_pod_gets_one_instance():
    members, first, second = two()
    instances = [Instance(id=index, first=0, topics={"t": [0]}, group="g") for index in range(2)]
    usual = {
        "pool": "",
        "settings": {},
        "options": {},
        "partitioner": "library",
        "stamp": "none",
        "scratch": "",
    }
    members.write(encode(Job(role="consume", instances=instances, **usual)))
    assert [[each["id"] for each in pipe.orders[0]["instances"]] for pipe in (first, second)] == [[0], [1]]


def test_counts_wait_for_all_and_add_up():
    members, first, second = two()
    first.say(type="tick", at_ns=10, received=3)
    assert heard(members) == []
    second.say(type="tick", at_ns=12, received=4)
    assert [(each.at_ns, each.received) for each in heard(members)] == [(10, 7)]
    for pipe, count in ((first, 5), (second, 6)):
        window = {"count": count, "sequence_sum": 1}
        pipe.say(type="done", at_ns=20, received=count, window=window, histograms={"e2e": [[9, count]]})
    (done,) = heard(members)
    assert (done.received, done.window.count, done.histograms) == (11, 11, {"e2e": [(9, 11)]})


def test_one_pods_error_or_end_is_heard_at_once():
    members, _, second = two()
    second.say(type="error", message="no")
    os.close(second.input)
    assert [each.message for each in heard(members)] == ["no"]
    assert members.read() is None
