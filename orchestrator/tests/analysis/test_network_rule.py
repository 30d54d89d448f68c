"""What may be said of trials that ran through the relay."""

import pytest

from fairlane.clients import in_java_terms, load_library
from fairlane.model.study import Broker, Entry, Scenario
from fairlane.model.trial import CpuSetUsage, WorkerRecord
from fairlane.model.workload import Network, Workload
from handmade import analysis_of, around

FAR = Workload(kind="produce", network=Network(rtt_ms=20, bandwidth=10**8))
ROOMY = Broker(settings={"socket.receive.buffer.bytes": "-1"})


def rounds(rate, common=None, busy=0.3, **figures):
    fields = {
        "workload": FAR,
        "workers": (WorkerRecord(role="produce", cpus="1", common=common or {}),),
        "cpu_sets": {"broker": CpuSetUsage(busy=busy, softirq=0, steal=0, foreign=0)},
    }
    usual = {"wire_bytes_per_msg": 1000, "rtt_ms": 20, "broker_cores": 0.2, "relay_cores": 0.05}
    return [fields | {"figures": usual | figures | {"msgs_per_s": each}} for each in around(rate)]


def analysis(a, b, broker=ROOMY):
    entries = [Entry(client=name) for name in "ab"]
    scenario = Scenario(id="s", name="s", workload=FAR, broker=broker, entries=entries)
    return analysis_of({"a": a, "b": b}, scenarios=[scenario])


def outcome(*sides, **more):
    (row,) = analysis(*sides, **more).comparisons_in("s", "msgs_per_s")
    return row.verdict, row.withheld


def test_a_gap_stands_unless_a_socket_buffer_could_have_closed_it():
    assert outcome(rounds(20_000), rounds(40_000)) == ("better", None)
    # At 20 ms, the broker's usual buffer lets through 10 MB a second.
    assert outcome(rounds(20_000), rounds(40_000), broker=Broker()) == ("none", "socket-buffers")
    assert outcome(rounds(2_000), rounds(12_000), broker=Broker()) == ("better", None)


def test_two_sizes_of_buffer_are_not_found_to_be_the_same():
    small = {"send.buffer.bytes": "16384"}
    assert outcome(rounds(20_000), rounds(20_000)) == ("same", None)
    assert outcome(rounds(20_000), rounds(20_000, small)) == ("none", "socket-buffers")


def test_nor_is_a_client_with_nagles_algorithm():
    common = in_java_terms(load_library("librdkafka"), "produce", {"socket.nagle.disable": "false"})
    assert outcome(rounds(1000), rounds(1000, common)) == ("none", "nagle")


def test_a_client_that_the_relay_held_back_does_not_lose():
    held_back = rounds(1000, relay_cores=0.95)
    assert outcome(rounds(2000), held_back) == ("none", "relay-bound")
    assert outcome(rounds(500), held_back) == ("better", None)


@pytest.mark.parametrize(
    ("trials", "kind"),
    [
        (rounds(800, requests_per_s=49), "round-trips"),
        (rounds(800, requests_per_s=10), "unknown"),
        (rounds(95_000, requests_per_s=200), "bandwidth"),
        (rounds(50_000, busy=0.99, broker_cores=0.6, relay_cores=0.39), "relay"),
    ],
)
def test_the_limit_on_a_network_is_named(trials, kind):
    assert analysis(trials, trials).limit("s", "a").kind == kind


@pytest.mark.parametrize(
    ("keys", "rate", "is_application"),
    [
        ({"kind": "consume", "work": {"cpu_ns": 700_000}}, 1300, True),
        ({"kind": "consume", "work": {"sleep_ns": 700_000}, "instances": 4}, 1300, False),
        ({"kind": "produce", "outstanding": 1}, 48, True),
        ({"kind": "produce", "outstanding": 1000}, 48, False),
    ],
)
def test_the_application_is_the_limit_where_its_arithmetic_gives_the_rate(keys, rate, is_application):
    workload = Workload(**keys)
    trials = [each | {"workload": workload, "percentiles_ms": {"ack": (20,) * 12}} for each in rounds(rate)]
    scenario = Scenario(id="s", name="s", workload=workload, entries=[Entry(client="a")])
    limit = analysis_of({"a": trials}, scenarios=[scenario]).limit("s", "a")
    assert (limit.kind == "application") == is_application


def test_all_instances_fill_one_link():
    trials = [each | {"workload": FAR.model_copy(update={"instances": 4})} for each in rounds(95_000)]
    assert analysis(trials, trials).limit("s", "a").kind == "bandwidth"
