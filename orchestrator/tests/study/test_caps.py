"""A slip of the finger cannot flood an existing cluster. These only read studies, and connect to nothing."""

import re
from pathlib import Path

import pytest

from study_files import load, one_scenario, refusal

EXTERNAL = "broker: {external: {properties: c.properties}}"
UNPACED = "broker.external.allow_unpaced: true"


@pytest.fixture(autouse=True)
def cluster_file(empty_folder):
    Path("c.properties").write_text("bootstrap.servers=127.0.0.1:9\n")


def caps_named(message):
    return re.findall(r"broker\.external\.(max_\w+)", message)


def test_a_flood_is_refused_with_each_key_and_its_fix():
    keys = "kind: produce, rate: 1000000000, partitions: 10000, message_size: 512KiB, duration: 24h"
    message = refusal(one_scenario(keys, top=EXTERNAL))
    assert re.findall(r"(?m)^study.yaml:3: (\w+):", message) == ["rate", "partitions", "duration"]
    assert caps_named(message) == ["max_bytes_per_s", "max_partitions", "max_total_bytes"]
    assert load(one_scenario(keys)).scenarios


@pytest.mark.parametrize(
    ("keys", "cap"),
    [
        ("kind: produce, rate: 1m, message_size: 1, warmup: 0", "max_bytes_per_s"),
        ("kind: produce, rate: 100, message_size: 512KiB, warmup: 0", "max_bytes_per_s"),
        ("kind: latency, rate: 1k, groups: 30, warmup: 0", "max_bytes_per_s"),
        ("kind: produce, sweep: {rate: [1k, 100k]}, warmup: 0", "max_bytes_per_s"),
        (f"kind: produce, rate: 100k, warmup: 0, {UNPACED}", "max_bytes_per_s"),
        ("kind: produce, rate: 1k, broker.external.max_bytes_per_s: 1MB/s", "max_bytes_per_s"),
        ("kind: produce, rate: 1k, duration: 2h", "max_total_bytes"),
        ("kind: produce, rate: 1k, warmup: 2h", "max_total_bytes"),
        ("kind: produce, rate: 1k, messages: 10m", "max_total_bytes"),
        ("kind: produce, rate: 1k, warmup: {messages: 10m}", "max_total_bytes"),
        ("kind: produce, rate: 10k, sweep: {partitions: [1, 2, 3]}", "max_total_bytes"),
        (f"kind: produce, messages: 100m, {UNPACED}", "max_total_bytes"),
        (f"kind: produce, duration: 1h, {UNPACED}", "max_total_bytes"),
        (f"kind: capacity, hold: 1h, {UNPACED}", "max_total_bytes"),
        (f"kind: consume, prefill: 10GiB, {UNPACED}", "max_total_bytes"),
        ("kind: produce, rate: 1k, topics: 40, instances: 40", "max_partitions"),
        (f"kind: consume, partitions: 600, {UNPACED}", "max_partitions"),
        ("kind: produce, rate: 1k, instances: 500", "max_instances"),
        ("kind: latency, rate: 10, groups: 10, consumers: 10", "max_instances"),
    ],
)
def test_each_way_to_more_load_meets_a_cap_that_the_study_can_raise(keys, cap):
    message = refusal(one_scenario(keys, top=EXTERNAL))
    assert caps_named(message) == [cap]
    value = re.search(rf"{cap}: (\w+)", message)[1]
    assert load(one_scenario(keys, top=EXTERNAL), overrides=[f"scenarios.s.broker.external.{cap}={value}"])


@pytest.mark.parametrize(("warmup", "seconds"), [("5s", 5 + 20 + 10), ("auto", 180 + 2 * 20 + 10)])
def test_the_total_is_that_of_every_round_and_client_written_and_read(warmup, seconds):
    total = 6 * 2 * seconds * 100 * (840 + 160) * (1 + 3)
    keys = f"kind: latency, rate: 100, message_size: 840, groups: 3, duration: 20s, warmup: {warmup}"
    text, cap = one_scenario(keys, top=EXTERNAL), "broker.external.max_total_bytes"
    assert load(text, overrides=[f"{cap}={total}"])
    assert cap in refusal(text, overrides=[f"{cap}={total - 1}"])


def test_only_what_will_run_counts():
    text = one_scenario("kind: produce, duration: 1m, sweep: {rate: [10k, 1m]}", top=EXTERNAL)
    assert load(text, only=["s/10k"])
    assert caps_named(refusal(text, only=["s/10k"], rounds=12)) == ["max_total_bytes"]
    assert load(text, only=["s/10k"], rounds=12, clients=["java"])
