from collections import Counter
from itertools import groupby

from hypothesis import given
from hypothesis import strategies as st

from fairlane.model.study import Broker, Client, Entry, Scenario, Study
from fairlane.model.trial import Trial
from fairlane.model.workload import Workload
from fairlane.runner.planning.estimate import Estimator
from fairlane.runner.planning.plan import BlockHistory, broker_starts, plan_blocks, plan_preflight
from studies import ONE_CORE_EACH


def study_of(scenarios=2, clients=2, rounds=6, setups=1):
    names = [f"client-{index}" for index in range(clients)]
    return Study(
        name="plan",
        rounds=rounds,
        clients=[Client(name=name, library="confluent-kafka", version="1") for name in names],
        scenarios=[
            Scenario(
                id=f"scenario-{index}",
                name="scenario",
                workload=Workload(kind="produce"),
                broker=Broker(settings={"num.io.threads": str(index % setups)}),
                entries=[Entry(client=name) for name in names],
            )
            for index in range(scenarios)
        ],
    )


def trial_of(block, slot, status="ok", **more):
    return Trial(
        scenario=block.scenario.id,
        client=slot.entry.client,
        round=block.round,
        order=slot.order,
        block=block.number,
        attempt=block.attempt,
        status=status,
        workload=block.scenario.workload,
        entry=slot.entry,
        **more,
    )


studies = st.builds(study_of, st.integers(1, 8), st.integers(1, 4), st.integers(1, 8), st.integers(1, 3))


@given(studies, st.integers())
def test_every_round_holds_every_scenario_once_with_set_ups_together(study, seed):
    blocks = plan_blocks(study, seed)
    assert blocks == plan_blocks(study, seed)
    orders = [slot.order for block in blocks for slot in block.slots]
    assert orders == list(range(1, study.rounds * len(study.scenarios) * len(study.clients) + 1))
    rounds = [list(group) for _, group in groupby(blocks, lambda block: block.round)]
    assert len(rounds) == study.rounds
    for each in rounds:
        assert sorted(block.scenario.id for block in each) == [scenario.id for scenario in study.scenarios]
        setups = [setup for setup, _ in groupby(repr(block.scenario.broker) for block in each)]
        assert len(setups) == len(set(setups))


@given(studies, st.integers())
def test_clients_take_turns_in_every_place(study, seed):
    blocks = [block for block in plan_blocks(study, seed) if block.scenario.id == "scenario-0"]
    for place in range(len(study.clients)):
        turns = Counter(block.slots[place].entry.client for block in blocks)
        counts = [turns[client.name] for client in study.clients]
        assert max(counts) - min(counts) <= 1


def test_the_order_differs_between_rounds_and_seeds():
    study = study_of(scenarios=10, rounds=3)
    blocks = plan_blocks(study, 1) + plan_blocks(study, 2)
    assert len({tuple(block.scenario.id for block in blocks[at : at + 10]) for at in range(0, 60, 10)}) == 6


@given(studies, st.lists(st.integers(0, 9), max_size=10))
def test_a_run_that_dies_again_and_again_ends_with_exactly_its_plan(study, lives):
    blocks, records = plan_blocks(study, 0), []
    for life in [*lives, 10**6]:
        history = BlockHistory(records)
        pending = [history.next_attempt(block) for block in blocks if not history.is_finished(block)]
        records += [trial_of(block, slot) for block in pending for slot in block.slots][:life]
    history = BlockHistory(records)
    assert all(map(history.is_finished, blocks))
    assert history.done == sum(len(block.slots) for block in blocks)
    for block in blocks:
        attempts = Counter(trial.attempt for trial in records if trial.block == block.number)
        assert [attempt for attempt, count in attempts.items() if count == len(block.slots)] == [
            max(attempts)
        ]


def test_a_lost_broker_in_the_last_trial_leaves_the_block_unfinished():
    block = plan_blocks(study_of(), 0)[0]
    first, last = block.slots
    history = BlockHistory([trial_of(block, first), trial_of(block, last, "failed", voids_attempt=True)])
    assert not history.is_finished(block)
    assert history.next_attempt(block).attempt == 2


def test_a_block_knows_whether_its_scenario_has_run_before():
    first, second, *_ = plan_blocks(study_of(scenarios=1), 0)
    assert not BlockHistory([trial_of(first, first.slots[0], "failed")]).next_attempt(second).has_run_before
    assert BlockHistory([trial_of(first, first.slots[0])]).next_attempt(second).has_run_before


def test_only_three_like_failures_running_set_a_client_aside():
    blocks = plan_blocks(study_of(scenarios=1, clients=1), 0)

    def is_set_aside(*reasons, blame="client"):
        trials = [
            trial_of(
                block, block.slots[0], "failed" if reason else "ok", reason=reason, blame=reason and blame
            )
            for block, reason in zip(blocks, reasons, strict=False)
        ]
        return BlockHistory(trials).next_attempt(blocks[-1]).slots[0].entry.skip is not None

    assert is_set_aside("lost 1,000", "lost 23", "lost 4")
    assert not is_set_aside("lost 1", "lost 2")
    assert not is_set_aside("lost 1", "crashed", "lost 2")
    assert not is_set_aside("lost 1", "lost 2", None, "lost 3")
    assert not is_set_aside("held up", "held up", "held up", blame="host")


def test_a_preflight_tries_each_distinct_set_of_settings_once():
    assert sum(len(block.slots) for block in plan_preflight(study_of(scenarios=6, clients=2, setups=3))) == 6


def test_the_estimate_learns_from_the_blocks_that_ended():
    study = study_of(scenarios=2, rounds=3)
    estimator, blocks = Estimator(study, ONE_CORE_EACH), plan_blocks(study, 0)
    assert estimator.seconds(blocks) > 12 * study.scenarios[0].workload.duration_s
    estimator.saw_block("scenario-0", 100)
    estimator.saw_broker_start(50)
    assert round(estimator.seconds(blocks)) == 650


def test_a_slow_count_of_messages_does_not_stretch_the_other_scenarios():
    study = study_of(scenarios=2, rounds=3)
    burst, timed = study.scenarios
    study = study.with_scenarios([burst.with_workload(messages=3000), timed])
    estimator = Estimator(study, ONE_CORE_EACH)
    others = [block for block in plan_blocks(study, 0) if block.scenario.id == timed.id]
    before = estimator.seconds(others)
    estimator.saw_block(burst.id, 100)
    assert estimator.seconds(others) == before


@given(st.integers(1, 8), st.integers(1, 4), st.integers(0, 1000))
def test_broker_starts_are_those_of_the_plan(scenarios, setups, seed):
    study = study_of(scenarios=scenarios, setups=setups)
    planned = groupby(block.scenario.broker for block in plan_blocks(study, seed))
    assert broker_starts(study, seed) == [broker for broker, _ in planned]
