import pytest

import fairlane
from fairlane.analysis.verdicts.gate import judge_gate
from fairlane.common.errors import InputError
from generated import generate_run, scenario_of
from handmade import CRASH, OUTAGE, SKIP, analysis_of, around

LIMIT = {"msgs_per_s": 0.15}
LEVEL = [100] * 6


@pytest.mark.parametrize(
    ("rounds", "exit_code"),
    [
        (around(100), 0),
        (around(90), 0),
        (around(300), 0),
        (around(70), 4),
        (around(88, 0.1), 5),
        ([100] * 5 + [CRASH], 5),
        ([100] * 5 + [OUTAGE], 5),
        ([50] * 5 + [OUTAGE], 4),
        ([CRASH] * 6, 5),
        ([SKIP] * 6, 5),
        ([100] * 4, 5),
        ([], 5),
    ],
)
def test_it_passes_only_on_full_evidence(rounds, exit_code):
    assert judge_gate(analysis_of({"old": LEVEL, "new": rounds}, gate=LIMIT)).exit_code == exit_code


def test_two_rounds_cannot_pass():
    assert judge_gate(analysis_of({"old": [1, 1], "new": [1, 1]}, gate=LIMIT)).exit_code == 5


@pytest.mark.parametrize(("level", "exit_code"), [(50, 0), (125, 0), (130, 5), (140, 4)])
def test_a_latency_may_rise_by_its_limit(level, exit_code):
    scenarios = [scenario_of("s", ["old", "new"], "latency")]
    cells = {"old": LEVEL, "new": around(level)}
    analysis = analysis_of(cells, metric="e2e_p99_ms", scenarios=scenarios, gate={"e2e_p99_ms": 0.3})
    assert judge_gate(analysis).exit_code == exit_code


@pytest.mark.parametrize(
    ("kind", "metric", "rounds", "exit_code"),
    [
        ("latency", "e2e_p99_ms", around(15), 0),
        ("latency", "e2e_p99_ms", around(25), 4),
        ("latency", "e2e_p99_ms", around(20, 0.1), 5),
        ("latency", "e2e_p99_ms", [CRASH] * 6, 5),
        ("produce", "msgs_per_s", around(25), 0),
        ("produce", "msgs_per_s", around(15), 4),
        ("produce", "msgs_per_s", [{"figures": {"msgs_per_s": 15}, "flags": {"cold": ""}}] * 6, 5),
    ],
)
def test_one_client_is_held_to_an_absolute_limit(kind, metric, rounds, exit_code):
    scenarios = [scenario_of("s", ["only"], kind)]
    analysis = analysis_of({"only": rounds}, metric=metric, scenarios=scenarios, absolute_gate={metric: 20})
    assert judge_gate(analysis).exit_code == exit_code


def test_an_absolute_limit_holds_the_baseline_too_and_says_so_in_its_unit():
    gate = judge_gate(
        analysis_of({"old": around(40e3), "new": around(60e3)}, absolute_gate={"msgs_per_s": 50e3})
    )
    assert [(check.client, check.outcome) for check in gate.checks] == [
        ("old", "regression"),
        ("new", "pass"),
    ]
    assert (
        gate.checks[0].text
        == "throughput averages 40,000 msg/s (39,500 to 40,500), and must be at least 50,000 msg/s"
    )


def test_a_fixed_rate_meets_a_throughput_limit_up_to_that_rate_and_tests_no_higher_one():
    def gate(limit):
        scenarios = [scenario_of("s", ["a"], "latency")]
        return judge_gate(
            analysis_of({"a": around(10e3, 0.001)}, scenarios=scenarios, absolute_gate={"msgs_per_s": limit})
        )

    assert gate(10e3).exit_code == 0
    with pytest.raises(InputError, match="applies nowhere"):
        gate(50e3)


def test_a_regression_outranks_a_doubt():
    cells = {"old": LEVEL, "unsure": around(88, 0.1), "slow": around(50)}
    gate = judge_gate(analysis_of(cells, gate=LIMIT))
    assert [check.outcome for check in gate.checks] == ["undecided", "regression"]
    assert gate.exit_code == 4
    assert f"about {gate.checks[0].rounds_needed} rounds would decide" in gate.checks[0].reason


def test_a_slower_swept_value_is_no_regression():
    scenarios = [scenario_of("s", ["old", "new"], swept={"producer.acks": acks}) for acks in "01"]
    cells = {f"{client} s/{acks}": around(100 - 80 * acks) for client in ("old", "new") for acks in (0, 1)}
    assert judge_gate(analysis_of(cells, scenarios=scenarios, gate=LIMIT)).exit_code == 0


def test_a_scenario_with_no_figures_does_not_slip_through():
    cells = {"old s": LEVEL, "new s": LEVEL, "old t": [OUTAGE] * 6, "new t": [OUTAGE] * 6}
    assert judge_gate(analysis_of(cells, gate=LIMIT)).exit_code == 5


@pytest.mark.parametrize(
    ("clients", "limits", "words"),
    [
        ("ab", {}, "has no `gate`"),
        ("a", LIMIT, "gate.msgs_per_s applies nowhere"),
        ("ab", LIMIT | {"e2e_p99_ms": 0.3}, "gate.e2e_p99_ms applies nowhere"),
        ("ab", {"broker_cores": 0.1}, "not a metric that can get better or worse"),
    ],
)
def test_a_gate_that_tests_nothing_is_bad_input(clients, limits, words):
    with pytest.raises(InputError, match=words):
        judge_gate(analysis_of(dict.fromkeys(clients, LEVEL), gate=limits))


def changed_defaults(path, clients, scenarios):
    generate_run(path, clients=clients, scenarios=scenarios, rounds=1, gate=LIMIT)
    return [(found.client, *found.change) for found in judge_gate(fairlane.load(path)).changed_defaults]


def test_a_changed_default_is_named_once_without_ids_ports_or_other_libraries(tmp_path):
    found = changed_defaults(tmp_path, ["java@3.9.1", "java", "confluent-kafka"], 4)
    assert found == [("java", "produce", "linger.ms", "0", "5")]


def test_a_setting_that_the_study_gives_is_no_default(tmp_path):
    clients = ["java@3.9.1", "java"]
    scenario = scenario_of("s", clients)
    given = scenario.entries[1].model_copy(update={"settings": {"produce": {"linger.ms": "20"}}})
    scenario = scenario.model_copy(update={"entries": (scenario.entries[0], given)})
    assert changed_defaults(tmp_path, clients, [scenario]) == []
