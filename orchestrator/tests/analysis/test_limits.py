import pytest

from fairlane.analysis.bottlenecks.limit import limit_of, symptoms_of
from fairlane.model.trial import ENDED_THREADS, CpuSetUsage, Series, ThreadUsage, WorkerRecord
from fairlane.model.workload import Workload
from handmade import CRASH, trial_of

PACED = {"workload": Workload(kind="latency", rate=10_000)}
SERIAL = {"batches_per_request": 1.0, "requests_per_s": 9000, "network_idle_share": 0.4}
STARVED = {"flags": {"broker-bound": "", "rate-not-reached": ""}, "figures": {"network_idle_share": 0.05}}


def thread(cores, process="producer", name="sender", role="network"):
    return {
        "threads": [ThreadUsage(process=process, thread=name, role=role, user_s=1, system_s=1, cores=cores)]
    }


def busy(foreign=0.0, **sets):
    return {
        "cpu_sets": {
            name: CpuSetUsage(busy=share, softirq=0, steal=0, foreign=foreign) for name, share in sets.items()
        }
    }


@pytest.mark.parametrize(
    ("evidence", "kind", "words"),
    [
        (thread(0.97), "client-thread", "producer's network thread sender was saturated, at 97%"),
        (thread(0.5) | busy(client=0.99, broker=0.4), "client-cpu", "client's CPUs were 99% busy"),
        (busy(client=0.99) | {"figures": {"gc_share": 0.37}}, "gc", "37%"),
        (thread(0.95, "broker"), "broker-thread", "broker's network thread"),
        ({"figures": {"handler_idle_share": 0.02}}, "broker-thread", "handlers were 98% busy"),
        (busy(client=0.3, broker=0.98), "broker-cpu", "98%"),
        (thread(0.97) | {"figures": {"ceiling_share": 0.9}}, "harness", "90%"),
        (thread(0.97) | {"figures": {"ceiling_share": 0.3}}, "client-thread", "sender"),
        (PACED | thread(0.97), "rate", "10.0k msg/s"),
        (PACED | thread(0.97) | {"flags": {"rate-not-reached": ""}}, "client-thread", "sender"),
        (thread(0.45) | busy(client=0.5, broker=0.5), "unknown", "No thread or CPU set was saturated"),
        (thread(0.99, role="jit"), "unknown", "No thread"),
        (thread(1.5, name=ENDED_THREADS, role="other"), "unknown", "No thread"),
        (busy(client=0.99, broker=0.99), "unknown", "Both sides"),
        (busy(client=0.99, foreign=0.5), "host", "work outside the trial took 50% of the client's CPUs"),
        (busy(client=1, broker=1, foreign=0.97) | STARVED, "host", "97% of the broker's CPUs"),
        (PACED | busy(client=1, broker=1, foreign=0.97) | STARVED, "host", "The host was busy"),
        (PACED | busy(client=1, broker=1, foreign=0.97), "rate", "The host was busy"),
        (PACED | busy(client=1, foreign=0.9) | {"figures": {"ack_p99_ms": 180}}, "host", "kept up"),
        (busy(client=0.7, foreign=0.6), "host", "60%"),
        ({"workload": Workload(kind="produce", rate=0.5)}, "rate", "0.500 msg/s"),
        ({"figures": SERIAL} | busy(client=0.5, broker=0.99), "one-request-at-a-time", "9.00k requests"),
        ({"figures": SERIAL} | busy(client=0.99), "client-cpu", "99%"),
        ({"figures": SERIAL | {"batches_per_request": 6}} | busy(broker=0.99), "broker-cpu", "99%"),
        (PACED | {"figures": {"ack_p99_ms": 180}}, "queueing", "180 ms"),
        (PACED | {"figures": {"ack_p99_ms": 180, "send_delay_p99_ms": 175}}, "rate", "kept up"),
        ({}, "unknown", "No CPU use was recorded"),
        (CRASH, "unknown", "No trial succeeded"),
    ],
)
def test_the_evidence_names_the_limit(evidence, kind, words):
    limit = limit_of([trial_of(workers=[WorkerRecord(role="produce", cpus="1")], **evidence)] * 3)
    assert limit.kind == kind
    assert words in limit.text


def test_cpus_that_other_programs_fill_are_no_symptom_of_either_side():
    trials = [trial_of(**busy(client=1, broker=1, foreign=0.97), **STARVED)] * 3
    assert symptoms_of(trials, lambda _: None) == {"host"}


def test_evidence_from_half_of_the_rounds_decides_nothing():
    hot, idle = trial_of(**thread(0.99)), trial_of(**thread(0.2))
    assert [limit_of(trials).kind for trials in ([hot, idle], [hot, hot, idle])] == [
        "unknown",
        "client-thread",
    ]


@pytest.mark.parametrize(
    ("rates", "cpu", "kind"),
    [
        ([900] * 4 + [0] * 6, 0.4, "stalls"),
        ([900] * 4 + [0] * 6, 0.99, "client-cpu"),
        ([900, 0] * 5, 0.4, "unknown"),
    ],
)
def test_a_stall_is_long_and_leaves_the_cpu_idle(rates, cpu, kind):
    points = [((step + 1) / 10, rate) for step, rate in enumerate(rates * 3)]
    series = Series(window_start_s=0, window_end_s=3, rate=points)
    assert limit_of([trial_of(**busy(client=cpu))] * 3, lambda _: series).kind == kind
