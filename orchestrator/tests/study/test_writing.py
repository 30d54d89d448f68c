"""A study that is written out again runs the same trials."""

from pathlib import Path

import pytest

from fairlane.model.base import Frozen
from fairlane.study import HostSize, load_study
from fairlane.study.loading import builtin_studies
from fairlane.study.writing import study_text
from study_files import load

HOST = HostSize(4, 4, 32 * 2**30)
INPUTS = Path(__file__).parent / "inputs"
# What these decided is written in their place: each client's settings, and the rate.
SETTLED = {"match", "match_guarantees", "wanted_rate", "capacity_share"}
EVERY_KEY = """
cpus: {broker: "0", client: "1"}
clients:
  a.b: {library: franz-go, options: {poll_batch: 0, poll_timeout: 20ms}, outstanding: unlimited}
  "yes": {library: java@3.9.1, properties: client.properties, commit: async, options: {jvm_flags: [-Xmx1g]}}
  child: {extends: "yes", native: {producer: {client.id: "007"}}, commit: auto}
defaults: {warmup: 0s}
scenarios:
- {name: sample, kind: latency, rate: 0.5, duration: 7.5s, payload: {file: events.jsonl}, keys: {field: id},
   commit: sync, consumers: 2, groups: 3, outstanding: 5, work: 700us, headers: {app: "1", count: 2, size: 9},
   network: {rtt: 20ms, jitter: 2ms, bandwidth: 10MB/s}, goal: cpu_s_per_million, limit: {e2e_p99_ms: 2.5ms}}
- {name: other, kind: capacity, hold: 5s, consumer_client: child, stamp: header, work: {sleep: 2ms},
   broker: {nodes: 3, tls: true, storage: disk, warmup: 0s, settings: {num.io.threads: 2}, version: 4.0.0,
            heap: 2GiB, storage_size: 5GiB}, replication: 2, partitions: 4}
- {name: counted, kind: consume, messages: 10k, topics: 2, payload: text,
   prefill: {compression.type: lz4, batch.size: 1KiB}}
- {name: behind, kind: drain, backlog: 5k, rate: 100, keys: {count: 50, distribution: zipf}}
- {name: burst, kind: produce, messages: 1k, warmup: {messages: 5}, message_size: {p50: 99, p99: 999},
   topic: {segment.bytes: 64MiB}, partitioner: murmur2, instances: 2, clients: [child]}
- {name: theirs, kind: produce, rate: 10, broker: {external: {properties: cluster.properties, prefix: x,
   allow_unpaced: true, max_bytes_per_s: 1MB/s, max_total_bytes: 9GiB, max_partitions: 9, max_instances: 9}}}
- {name: turns, kind: latency, rate: 10, duration: 60s, warmup: 1s, interleave: true, match: true}
- {name: no-turns, kind: produce, warmup: 1s, interleave: false, rate: {want: 9k, at_most: 40% of capacity}}
- {name: fresh, kind: produce, reuse: false}
- {name: outage, kind: latency, rate: 10, broker.nodes: 3, faults: [{at: 2s, do: kill-broker, down: 7s}]}
- {name: deploy, kind: latency, rate: 10, consumers: 2, static_members: true, pod: {cpu: 0.5, memory: 256MiB},
   faults: [{at: 2s, do: restart-consumers, down: 1s}]}
- {name: once, kind: pipeline, rate: 10, transaction: {records: 5, every: 1s, abort: 5%, timeout: 9s},
   broker: {login: oauth, token_life: 20s}}
"""


def trials_of(study):
    return {
        each.id: (
            each.workload.model_dump(exclude=SETTLED | unused(each.workload)),
            each.broker,
            [entry.model_dump() for entry in each.running],
        )
        for each in study.scenarios
        if each.running
    }


def unused(workload):
    return {"duration_s"} if workload.drain or workload.messages else set()


@pytest.mark.parametrize("name", builtin_studies())
def test_a_built_in_study(name):
    study = load_study(name, host=HOST)
    assert trials_of(load(study_text(study), host=HOST)) == trials_of(study)


def test_turns_that_the_study_asked_for_outlast_tuning():
    tuned = load((INPUTS / "tuned-interleave.yaml").read_text(), host=HOST, is_tuning=True)
    assert load(study_text(tuned), host=HOST).scenarios[0].workload.interleave


@pytest.fixture
def study():
    Path("client.properties").write_text("linger.ms=7\n")
    Path("cluster.properties").write_text("bootstrap.servers=localhost:1\nsecurity.protocol=SSL\n")
    Path("events.jsonl").write_text('{"id": 1}\n{"id": 2}\n')
    return load(EVERY_KEY, host=HOST)


def fields_in(value):
    """Each field of each model within, and whether it has left its default."""
    if isinstance(value, tuple):
        for item in value:
            yield from fields_in(item)
    elif isinstance(value, Frozen):
        for name, field in type(value).model_fields.items():
            yield f"{type(value).__name__}.{name}", getattr(value, name) != field.default
            yield from fields_in(getattr(value, name))


def test_the_study_of_every_key_sets_every_field(study):
    """A new field of the model fails here until it is set above, and below until it is written."""
    found = list(fields_in(tuple((each.workload, each.broker, each.entries) for each in study.scenarios)))
    unset = {name for name, _ in found} - {name for name, is_set in found if is_set}
    assert unset - {"Entry.skip"} == set()


def test_every_key_from_another_folder(study, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    again = load(study_text(study), host=HOST)
    assert (trials_of(again), again.cpus) == (trials_of(study), study.cpus)
    assert len(trials_of(study)) == 12
