"""A study fitted to a budget, and its rates to the host."""

from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlane.common.errors import InputError
from fairlane.common.sizes import GIB
from fairlane.host.layout import plan_cpus
from fairlane.host.topology import read_topology
from fairlane.model.manifest import Invocation, Manifest, host_resources
from fairlane.model.study import Subject
from fairlane.runner.planning import create
from fairlane.runner.planning.budget import Budget
from fairlane.runner.planning.capacity import rate_groups, with_capacity
from fairlane.runner.planning.dry_run import describe_proposal
from fairlane.runner.planning.estimate import whole_run_s
from fairlane.study import HostSize, load_study
from generated import HOST
from kernel_files import smt_host, write_files
from studies import ONE_CORE_EACH
from study_files import load, one_scenario, refusal

HOUR = 3600
estimate = partial(whole_run_s, cpus=ONE_CORE_EACH, seed=1)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def published():
    return load_study("java-vs-librdkafka", host=HostSize(1, 1, 24 * GIB))


def fit(study, seconds, **more):
    return Budget("T", seconds, estimate, host_resources(HOST, ONE_CORE_EACH), **more).fit(study)


def subjects(study):
    return {
        Subject(client=entry.client, scenario=each.id) for each in study.scenarios for entry in each.entries
    }


def manifest_of(study):
    made = {"run_id": "r", "fairlane_version": "0", "created_at": "", "seed": 1, "runtime": "process"}
    return Manifest(invocation=Invocation(study="s"), study=study, host=HOST, cpus=ONE_CORE_EACH, **made)


@settings(max_examples=6, deadline=None)
@given(st.floats(1.5, 20))
def test_a_budget_is_used_and_never_passed_and_keeps_every_claim_that_the_host_can_test(published, hours):
    fitted = fit(published, hours * HOUR)
    assert 0.85 * hours * HOUR <= estimate(fitted) <= hours * HOUR
    assert fitted.rounds >= 3
    assert subjects(fitted) >= {
        each for claim in published.claims if not claim.needs for each in claim.subjects
    }
    notes = " ".join(fitted.notes)
    assert all(left.scenario in notes for left in subjects(published) - subjects(fitted))


def test_a_budget_spends_nothing_on_a_claim_that_needs_a_larger_host(published):
    assert "small-buffer/2MiB" not in {each.id for each in fit(published, 2 * HOUR).scenarios}


def test_too_short_a_budget_names_one_that_is_enough(published):
    with pytest.raises(InputError, match=r"3 rounds of what its claims rest on need about") as raised:
        fit(published, 60)
    words = str(raised.value).partition("about ")[2].partition(".")[0].split()
    seconds = sum(
        int(count) * {"h": HOUR, "min": 60}[unit] for count, unit in zip(words[::2], words[1::2], strict=True)
    )
    assert fit(published, seconds).rounds == 3


@pytest.mark.parametrize("top", ["", "gate: {msgs_per_s: 10%}\nclaims: [{id: A, of: java s/1, above: 1}]"])
def test_without_claims_or_with_a_gate_nothing_is_left_out(top):
    study = load(one_scenario("kind: produce, sweep: {partitions: [1, 2, 3, 4]}", top=top))
    fitted = fit(study, 0.6 * estimate(study))
    assert subjects(fitted) == subjects(study)
    with pytest.raises(InputError, match="3 rounds of this study need"):
        fit(study, 0.2 * estimate(study))


def test_spare_time_goes_into_rounds_unless_they_were_given():
    study = load(one_scenario("kind: produce"))
    assert fit(study, 2 * estimate(study)).rounds > study.rounds
    assert fit(study, 2 * estimate(study)).scenarios == study.scenarios
    assert fit(study, 2 * estimate(study), has_fixed_rounds=True).rounds == study.rounds
    shorter = fit(study, 0.9 * estimate(study), has_fixed_rounds=True)
    assert (shorter.rounds, shorter.scenarios[0].workload.duration_s < 10) == (study.rounds, True)


def test_scenarios_that_are_compared_share_one_capacity(published):
    def ids(study):
        return [{each.id for each in group.scenarios} for group in rate_groups(study)]

    assert ids(published) == [
        {f"latency/{linger}/{rate}" for rate in ("1k", "10k", "50k")} for linger in "05"
    ]
    assert [len(group.probes) for group in rate_groups(published)] == [4, 4]
    assert list(map(len, ids(load_study("linger")))) == [6]
    assert list(map(len, ids(load_study("partitions")))) == [2]
    apart = """
        clients: [java]
        defaults: {kind: latency, rate: {want: 9k, at_most: 40% of capacity}}
        scenarios: [{name: a}, {name: b, partitions: 2}, {name: c, partitions: 3}]
        claims: [{id: A, of: java a, over: c, below: 1}]
    """
    assert ids(load(apart)) == [{"b"}, {"a", "c"}]


@pytest.mark.parametrize(
    ("capacity", "rates"),
    [(125_000, [1000, 10_000, 50_000]), (30_900, [1000, 6100, 12_000]), (None, [1000, 10_000, 50_000])],
)
def test_rates_follow_the_capacity_once(published, capacity, rates):
    first, second = rate_groups(published)
    fitted = with_capacity(manifest_of(published), first, capacity)
    assert [fitted.study.scenario(each.id).workload.rate for each in first.scenarios] == rates
    assert len(fitted.study.notes) - len(published.notes) == {125_000: 0, 30_900: 2, None: 3}[capacity]
    stored = Manifest.model_validate_json(fitted.model_dump_json())
    assert rate_groups(stored.study, stored.capacities) == [second]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("rate: {want: 9k, at_most: 140% of capacity}", "give 0.1% to 100%"),
        ("rate: {want: 9k, at_most: 40%}", "40% of capacity"),
        ("rate: {want: 9k, at_most: [1k per core, 2k per core]}", "one cap of each kind"),
        ("instances: {want: 9, at_most: 40% of capacity}", "6 per core"),
    ],
)
def test_a_cap_that_cannot_be_meant(keys, said):
    assert said in refusal(one_scenario(f"kind: produce, {keys}"))


def test_the_published_host_gets_the_published_cpus_rates_and_matrix(tmp_path, monkeypatch):
    topology = read_topology(write_files(tmp_path, smt_host(16)), frozenset(range(32)))
    monkeypatch.setattr(create, "read_topology", lambda: topology)
    monkeypatch.setattr(create, "read_host_facts", lambda: HOST.model_copy(update={"memory_bytes": 62 * GIB}))
    proposal = create.propose(Invocation(study="java-vs-librdkafka"), 1, "process")
    text = "\n".join(describe_proposal(proposal))
    assert proposal.cpus == plan_cpus(topology)
    assert "broker 0-6,16-22, orchestrator 7,23, client 8-15,24-31" in text
    assert "producer 8-11,24-27 and consumer 12-15,28-31" in text
    for linger in "05":
        for case, rate in (("1k", "1,000"), ("10k", "10,000"), ("50k", "50,000")):
            assert (
                f"latency/{linger}/{case}: latency, random payloads of 1024 B, 6 partitions, {rate} msg/s"
                in text
            )
    assert "77 scenarios" in text
    assert "Note:" not in text
    assert "skipped" not in text
