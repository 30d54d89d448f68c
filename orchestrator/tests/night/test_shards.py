import pytest

from fairlane.runner.planning.plan import plan_blocks
from runs import Run, fairlane
from studies import PRODUCE, write_study

pytestmark = [pytest.mark.broker, pytest.mark.lengthy]


def test_three_shards_merge_into_exactly_the_planned_trials(tmp_path):
    swept = PRODUCE | {"name": "swept", "sweep": {"message_size": [100, 200]}}
    study = write_study(tmp_path, ["confluent-kafka"], [PRODUCE, swept], rounds=2)
    folders = [tmp_path / f"shard {number}" for number in (1, 2, 3)]
    for number, folder in enumerate(folders, 1):
        assert (
            f"Shard {number}/3."
            in fairlane("run", study, "--seed", 7, "--shard", f"{number}/3", "--out", folder).stdout
        )
        assert Run(folder).status()["state"] == "finished"
    fairlane("merge", *reversed(folders), "--out", tmp_path / "run")

    merged = Run(tmp_path / "run").stored()
    planned = [(block.round, block.scenario.id, "ok") for block in plan_blocks(merged.manifest.study, 7)]
    assert [(trial.round, trial.scenario, trial.status) for trial in merged.trials] == planned
    assert {trial.host for trial in merged.trials} == merged.manifest.hosts.keys()
    assert all(map(merged.series, merged.trials))
    fairlane("report", tmp_path / "run", "--out", tmp_path / "page.html")
