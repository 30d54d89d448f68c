"""Any number of shards covers a plan once, and splits no comparison."""

from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlane.common.errors import HostError, InputError
from fairlane.model.manifest import Invocation
from fairlane.model.study import Broker, Claim, Client, Study, Subject
from fairlane.runner.planning.create import propose_shard
from fairlane.runner.planning.plan import plan_blocks
from fairlane.runner.planning.shards import broker_starts_of, divide, parse_fit, parse_shard
from generated import scenario_of
from studies import ONE_CORE_EACH

CLIENTS = [Client(name=name, library="java", version="4.3.1") for name in "ab"]


def scenario(number, name=None, nodes=1, **workload):
    plain = scenario_of(f"s{number}", ["a", "b"]).with_workload(**workload)
    return plain.model_copy(update={"name": name or plain.id, "broker": Broker(nodes=nodes)})


@st.composite
def studies(draw):
    scenarios = [
        scenario(
            number,
            draw(st.sampled_from([None, None, "swept", "cases"])),
            draw(st.integers(1, 3)),
            duration_s=draw(st.integers(1, 60)),
            **draw(st.sampled_from([{}, {}, {}, {"kind": "latency", "rate": 1000, "capacity_share": 0.4}])),
        )
        for number in range(draw(st.integers(1, 9)))
    ]
    # A run keeps the claims about what --only leaves out.
    subjects = st.builds(Subject, client=st.just("a"), scenario=st.sampled_from([f"s{n}" for n in range(10)]))
    claims = draw(st.lists(st.builds(Claim, id=st.just("c"), of=subjects, over=subjects), max_size=3))
    return Study(
        name="x", rounds=draw(st.integers(1, 5)), clients=CLIENTS, scenarios=scenarios, claims=claims
    )


@settings(max_examples=60, deadline=None, derandomize=True)
@given(studies(), st.integers(0, 99), st.integers(1, 12))
def test_shards_cover_the_plan_once_and_split_no_comparison(study, seed, count):
    blocks, shards = plan_blocks(study, seed), divide(study, seed, count, ONE_CORE_EACH)
    assert sorted(number for shard in shards for number in shard.blocks) == [block.number for block in blocks]
    assert (len(shards), sum(shard.trials for shard in shards)) == (count, study.planned_trials)

    together = defaultdict(set)
    for shard in shards:
        for block in (blocks[number - 1] for number in shard.blocks):
            together["name", block.scenario.name, block.round].add(shard.number)
            if block.scenario.workload.capacity_share:
                together["rate", block.scenario.id].add(shard.number)
            for number, claim in enumerate(study.claims):
                if block.scenario.id in (claim.of.scenario, claim.over.scenario):
                    together["claim", number, block.round].add(shard.number)
    assert {len(numbers) for numbers in together.values()} == {1}


def test_shards_are_about_equal_and_start_each_broker_once():
    scenarios = [scenario(number, nodes=1 + number % 2, duration_s=60) for number in range(8)]
    study = Study(name="x", rounds=6, clients=CLIENTS, scenarios=scenarios)
    blocks = plan_blocks(study, 1)
    for shard in divide(study, 1, 4, ONE_CORE_EACH):
        assert 11 <= len(shard.blocks) <= 13
        assert len(shard.scenarios) <= 3  # each costs a preflight
        assert len(broker_starts_of([blocks[number - 1] for number in shard.blocks])) <= 2


@pytest.mark.parametrize("typed", ["0/3", "4/3", "2", "2/", "a/b", "1/0", "1/5000", "-1/2", "\u0661/\u0662"])
def test_a_wrong_shard_is_refused(typed):
    with pytest.raises(InputError, match="like 2/8"):
        parse_shard(typed)


@pytest.mark.parametrize("typed", ["4", "4,3", "0,1,1GiB", "1,1,much"])
def test_a_wrong_fit_is_refused(typed):
    with pytest.raises(InputError, match="like 4,3,30GiB"):
        parse_fit(typed)


def test_a_shard_needs_a_seed_and_a_host_that_holds_its_fit():
    with pytest.raises(InputError, match="--shard needs --seed"):
        propose_shard(Invocation(study="quick"), None, "process", 1, 2)
    with pytest.raises(HostError, match="more than this host has"):
        propose_shard(Invocation(study="quick", fit_to="900,900,1GiB"), 1, "process", 1, 2)


def test_the_study_follows_the_fit_and_not_the_host():
    def storage(fit):
        invocation = Invocation(study="java-vs-librdkafka", only=("batch*",), fit_to=fit)
        return propose_shard(invocation, 1, "process", 1, 2).study.scenarios[0].broker.storage_size

    assert storage("1,1,2GiB") < storage("1,1,3GiB") < 3 * 2**30
