"""What arithmetic or a harness rules out is refused before anything runs."""

from pathlib import Path

import pytest

from fairlane.common.sizes import GIB
from fairlane.study import HostSize
from study_files import load, one_scenario, refusal

INPUTS = Path(__file__).with_name("inputs")


def refusal_of(name):
    return refusal((INPUTS / name).read_bytes())


def test_each_scenario_that_no_client_can_keep_up_with_is_named_with_its_arithmetic():
    work, link, sync = refusal_of("cannot-keep-up.yaml").splitlines()
    assert "1,000 msg/s in work, since the consumers' `work` allows at most 2." in work
    assert "in link, since the link's `bandwidth` allows at most 97.7." in link
    assert "in sync, since `outstanding` and the round trip allow at most 10." in sync


def test_a_backlog_that_a_trial_can_wait_for_is_only_noted():
    study = load(one_scenario("kind: latency, rate: 300, work: {sleep: 100ms}, duration: 2s"))
    assert any("no client can hold 300 msg/s" in note for note in study.notes)


@pytest.mark.parametrize(
    "keys",
    [
        "rate: 10, work: {sleep: 100ms}",
        "rate: 60, work: {sleep: 100ms}, consumers: 6",
        "rate: 10k, network: {bandwidth: 1MB/s}, payload: text, producer: {compression.type: gzip}",
        "rate: 10k, network: 100ms, outstanding: 1, producer: {acks: 0}",
        "rate: 10k, network: 100ms, outstanding: 1, per_client: {java: {outstanding: 2000}}",
    ],
)
def test_a_rate_that_some_client_could_hold_is_taken(keys):
    assert not [note for note in load(one_scenario(f"kind: latency, {keys}")).notes if "can hold" in note]


def test_a_transactional_id_is_refused_wherever_it_stands():
    assert "add `transaction:" in refusal_of("transactional-id.yaml")
    for key in (
        "producer.transactional.id",
        "native.producer.transactional_id",
        "native.producer.TransactionalID",
    ):
        assert "add `transaction:" in refusal(one_scenario(f"kind: produce, {key}: t"))


def test_versions_that_the_rust_harness_cannot_be_built_on():
    core, crate = refusal_of("rust-old-versions.yaml").splitlines()
    assert ("choose 1.9.2 or later" in core, "choose 0.33.0 or later" in crate) == (True, True)


def test_a_groups_timeouts_are_taken():
    settings = (
        load((INPUTS / "group-timeout-hint.yaml").read_bytes()).scenarios[0].entries[0].settings["consume"]
    )
    assert (settings["max.poll.interval.ms"], settings["session.timeout.ms"]) == ("3000", "6000")


@pytest.mark.parametrize(
    ("cores", "keys", "gib"),
    [
        (1, "", 1),
        (2, "", 2),
        (16, "", 3.24),
        (16, ", broker.storage_size: 40GiB", 16),
        (4, ", message_size: 100", 1),
        (16, ", prefill: 1GiB", 1),
    ],
)
def test_the_usual_prefill_grows_with_the_host_as_far_as_the_storage_allows(cores, keys, gib):
    study = load(one_scenario(f"kind: consume{keys}"), host=HostSize(cores, cores, 128 * GIB))
    assert study.scenarios[0].workload.prefill.size / GIB == pytest.approx(gib, abs=0.01)
