"""The keys of pods, deploys and groups."""

from pathlib import Path

import pytest

from fairlane.clients import load_library
from fairlane.clients.polls import why_overlong
from fairlane.common.sizes import MIB
from fairlane.model.workload import Pod
from fairlane.study.migration import translate_file
from study_files import entries, load, one_scenario, refusal

GROUP = "kind: latency, rate: 100, consumers: 3, commit: sync"
DEPLOY = f"{GROUP}, faults: [{{at: 1s, do: restart-consumers, down: 2s}}]"
ASSIGNOR = "partition.assignment.strategy"
JAVAS = "org.apache.kafka.clients.consumer."


@pytest.mark.parametrize("typed", ["{cpu: 0.5, memory: 256MiB}", "{cpu: 500m, memory: 256Mi}"])
def test_a_pod_as_people_write_it(typed):
    assert entries(one_scenario(f"{GROUP}, pod: {typed}"))["java"].pod == Pod(cpu=0.5, memory=256 * MIB)


def test_a_clients_pod_goes_over_the_scenarios_and_can_be_swept():
    clients = "{java: {pod: {memory: 1GiB}}, kafkajs: {}}"
    study = load(one_scenario(f"{GROUP}, pod: {{memory: 64MiB}}, sweep: {{pod.cpu: [null, 1]}}", clients))
    pods = [entry.pod.text for scenario in study.scenarios for entry in scenario.entries]
    assert pods == ["1 GiB", "64 MiB", "1 CPU and 1 GiB", "1 CPU and 64 MiB"]


def test_pods_get_a_small_pool_and_a_limit_for_each():
    workload = load(one_scenario(f"{GROUP}, pod: {{cpu: 1}}, limit: {{rss_mb: 200}}")).scenarios[0].workload
    assert (workload.payload.least_pool_bytes, workload.limit) == (2 * MIB, {"pod_rss_mb": 200})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (f"{GROUP}, pod: {{cpu: half}}", "write it like 0.5 or 500m"),
        (f"{GROUP}, pod: {{memory: 256}}", "pod.memory"),
        (f"{GROUP}, goal: pod_cores", "needs pods"),
        ("kind: latency, rate: 100, consumers: 17, pod: {cpu: 1}", "each member is a pod"),
        (f"{GROUP}, static_members: true", "does nothing without `faults`"),
        (DEPLOY.replace("consumers: 3", "consumers: 9"), "replacements included"),
        (f"{GROUP}, faults: [{{at: 1s, do: stop-consumer, down: 1s}}]", "takes no `down`"),
        (f"{GROUP}, consumer: {{session.timeout.ms: 2s}}", "heartbeat.interval.ms must be below"),
        (
            f"{DEPLOY.replace('latency', 'drain')}, backlog: 1k, goal: recovery_ms",
            "does not measure recovery_ms",
        ),
    ],
)
def test_what_is_refused(keys, message):
    assert message in refusal(one_scenario(keys))


def test_a_replacement_takes_its_predecessors_seat():
    faults = "[{at: 1s, do: stop-consumer}, {at: 2s, do: restart-consumers}, {at: 3s, do: add-consumer}]"
    assert load(one_scenario(f"{GROUP}, faults: {faults}")).scenarios[0].workload.spare_seats == [0, 1, 2]


def test_group_settings_reach_each_library_in_its_own_terms():
    settings = f"consumer: {{session.timeout.ms: 12s, {ASSIGNOR}: cooperative-sticky}}"
    found = entries(one_scenario(f"{DEPLOY}, static_members: true, {settings}", "[java, franz-go, kafkajs]"))
    assert found["java"].settings["consume"][ASSIGNOR] == f"{JAVAS}CooperativeStickyAssignor"
    assert found["franz-go"].settings["consume"]["SessionTimeout"] == "12000"
    assert "cannot be a static member" in found["kafkajs"].skip
    assert "always acts as with roundrobin" in found["kafkajs"].skip


@pytest.mark.parametrize("keys", ["kind: consume", f"{GROUP}, consumer: {{group.protocol: consumer}}"])
def test_a_files_group_settings_are_left_out_where_they_mean_nothing(keys):
    Path("app.properties").write_text(f"session.timeout.ms=9000\n{ASSIGNOR}={JAVAS}StickyAssignor\n")
    clients = "{java: {properties: app.properties}, confluent-kafka: {properties: app.properties}}"
    for entry in entries(one_scenario(keys, clients)).values():
        assert (entry.skip, ASSIGNOR in entry.settings["consume"]) == (None, False)


@pytest.mark.parametrize(
    ("assignors", "expected"),
    [
        (f"{JAVAS}CooperativeStickyAssignor", "cooperative-sticky"),
        (f"{JAVAS}RangeAssignor, {JAVAS}CooperativeStickyAssignor", "range"),
        (f"{JAVAS}CooperativeStickyAssignor,{JAVAS}RangeAssignor", "sticky"),  # Java then rebalances eagerly
        ("com.example.Mine", None),
    ],
)
def test_a_sheet_carries_the_assignor_and_shows_the_timeouts(assignors, expected):
    (file := Path("app.properties")).write_text(f"heartbeat.interval.ms=1000\n{ASSIGNOR}={assignors}\n")
    consumer = translate_file(file, "java", "sarama").roles[1]
    assert consumer.settings.get("Consumer.Group.Rebalance.GroupStrategies") == expected
    assert consumer.settings["Consumer.Group.Heartbeat.Interval"] in ("1s", "1000ms")
    assert ("session.timeout.ms", "45000", "10000") in [
        (e.setting, e.before, e.after) for e in consumer.shifts
    ]


@pytest.mark.parametrize(
    ("library", "setting"), [("java", "max.poll.interval.ms"), ("kafkajs", "session.timeout.ms")]
)
def test_an_overlong_poll_names_the_setting(library, setting):
    terms = {"max.poll.records": "500", setting: "3000"}
    assert why_overlong(load_library(library), terms, 0.005) is None
    assert why_overlong(load_library(library), terms, 0.015) == (
        f"the work on a poll of 500 records takes 7.5 s, which outlasts its {setting} of 3000; "
        f"lower max.poll.records to 100, or raise {setting}"
    )
