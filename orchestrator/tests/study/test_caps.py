"""A slip of the finger cannot flood an existing cluster. These only read studies, and connect to nothing."""

import re
from pathlib import Path

import pytest

from fairlane.common.sizes import GIB
from fairlane.runner.planning.shards import divide
from studies import ONE_CORE_EACH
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
        ("kind: produce, rate: 1m, message_size: 1, warmup: 0, replication: 1", "max_bytes_per_s"),
        ("kind: produce, rate: 100, message_size: 512KiB, warmup: 0", "max_bytes_per_s"),
        ("kind: latency, rate: 1k, groups: 30, warmup: 0", "max_bytes_per_s"),
        ("kind: produce, sweep: {rate: [1k, 100k]}, warmup: 0, replication: 1", "max_bytes_per_s"),
        (f"kind: produce, rate: 100k, warmup: 0, replication: 1, {UNPACED}", "max_bytes_per_s"),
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


@pytest.mark.parametrize(
    ("more", "seconds", "replicas"),
    [
        ("warmup: 5s, replication: 1", 5 + 20 + 10, 1),
        ("warmup: 5s, replication: 5", 5 + 20 + 10, 5),
        ("warmup: auto", 180 + 2 * 20 + 10, 3),
    ],
)
def test_the_total_is_that_of_every_round_client_replica_and_reader(more, seconds, replicas):
    preflight_s = 10
    total = 2 * (6 * seconds + preflight_s) * 100 * (840 + 160) * (replicas + 3)
    keys = f"kind: latency, rate: 100, message_size: 840, groups: 3, duration: 20s, {more}"
    text, cap = one_scenario(keys, top=EXTERNAL), "broker.external.max_total_bytes"
    assert load(text, overrides=[f"{cap}={total}"])
    assert cap in refusal(text, overrides=[f"{cap}={total - 1}"])


def test_only_what_will_run_counts():
    text = one_scenario("kind: produce, duration: 1m, replication: 1, sweep: {rate: [10k, 1m]}", top=EXTERNAL)
    assert load(text, only=["s/10k"])
    assert caps_named(refusal(text, only=["s/10k"], rounds=12)) == ["max_total_bytes"]
    assert load(text, only=["s/10k"], rounds=12, clients=["java"])


def test_a_prefill_lands_on_every_replica():
    keys = f"kind: consume, prefill: 2GiB, duration: 1s, {UNPACED}"
    assert load(one_scenario(f"{keys}, replication: 3", top=EXTERNAL))
    assert caps_named(refusal(one_scenario(f"{keys}, replication: 4", top=EXTERNAL))) == ["max_total_bytes"]


def test_the_lowest_total_holds_in_every_scenario():
    keys = "kind: produce, rate: 10, sweep: {broker.external.max_total_bytes: [2GiB, 1GiB]}"
    study = load(one_scenario(keys, top=EXTERNAL))
    assert [each.broker.external.max_total_bytes for each in study.scenarios] == [GIB, GIB]


def test_shards_divide_the_total_by_what_each_will_move():
    cases = "cases: {light: {rate: 10}, heavy: {rate: 900}}"
    text = one_scenario(f"kind: produce, {cases}") + "  - {name: t, kind: produce, rate: 10}\n" + EXTERNAL
    study = load(text, rounds=1)
    shares = [shard.cap_share for shard in divide(study, 1, 2, ONE_CORE_EACH)]
    assert sorted(shares) == pytest.approx([10 / 920, 910 / 920])
