"""Which scenarios take turns together."""

import pytest

from fairlane.model.kinds import kind_of
from fairlane.model.workload import Workload
from fairlane.runner.planning.plan import plan_blocks, sharing_turns
from fairlane.study import HostSize, load_study
from fairlane.study.expand.shared_turns import with_shared_turns
from fake_backend import PAUSE, FakeBackend
from studies import write_study

HOST = HostSize(2, 2, 16 << 30)
SWEPT = {
    "name": "swept",
    "kind": "produce",
    "interleave": "auto",
    "duration": "3s",
    "sweep": {"partitions": [1, 2, 3]},
}
PLAIN = {"name": "plain", "kind": "produce", "interleave": "auto", "duration": "3s"}


def groups_of(folder, scenarios, clients=("confluent-kafka",), host=HOST, **more):
    path = write_study(folder, list(clients) if isinstance(clients, tuple) else clients, scenarios, **more)
    study = with_shared_turns(load_study(str(path), host=host), host)
    assert all(each.workload.interleave for each in study.scenarios if each.turns_with)
    return study, {frozenset(each.turns_with) for each in study.scenarios if each.turns_with}


def test_a_sweep_and_the_sides_of_a_claim_take_turns_and_run_together(tmp_path):
    claim = {"id": "A", "of": "confluent-kafka plain", "over": "swept/2", "above": 1}
    study, groups = groups_of(tmp_path, [SWEPT, PLAIN, PLAIN | {"name": "other"}], claims=[claim], rounds=4)
    assert groups == {frozenset(["swept/1", "swept/2", "swept/3", "plain"])}
    pending, sizes = plan_blocks(study, 1), []
    while pending:
        sizes.append(len(sharing_turns(pending)))
        del pending[: sizes[-1]]
    assert sorted(sizes) == [1] * 4 + [4] * 4


@pytest.mark.parametrize(
    "keys",
    [
        {"interleave": False},
        {"sweep": {"broker.settings.num.io.threads": [2, 4]}},
        {"sweep": {"network": ["1ms", "5ms"]}},
        {"sweep": {"kind": ["produce", "consume"]}},
        {"kind": "consume", "sweep": {"prefill": ["700MiB", "701MiB"]}, "broker": {"storage_size": "1GiB"}},
    ],
)
def test_what_shares_no_broker_link_kind_or_storage_stays_apart(tmp_path, keys):
    assert groups_of(tmp_path, [SWEPT | keys])[1] == set()


def test_as_many_join_as_fit_into_memory(tmp_path):
    clients = {"java": {"options": {"jvm_flags": ["-Xmx4g"]}}}
    assert groups_of(tmp_path, [SWEPT], clients)[1] == {frozenset(["swept/1", "swept/2"])}


def test_a_fault_of_the_host_runs_them_all_again_and_shared_spells_cancel(tmp_path):
    backend = FakeBackend(drift=1.0)
    backend.planted = {2: PAUSE}
    run = backend.run(write_study(tmp_path, ["confluent-kafka"], [SWEPT], rounds=3), tmp_path / "run")
    assert (len(run.trials), backend.counts["trials"]) == (9, 12)
    assert len({(trial.round, trial.figures["msgs_per_s"]) for trial in run.trials}) == 3


@pytest.mark.parametrize(
    ("kind", "reuse", "takes"),
    [("produce", "auto", True), ("consume", "auto", False), ("consume", "true", True)],
)
def test_auto_takes_no_used_worker_where_that_is_biased(kind, reuse, takes):
    assert kind_of(Workload(kind=kind, reuse=reuse)).takes_used_workers == takes
