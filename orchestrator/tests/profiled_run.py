"""An invented run with profiles: `mine` is `release` and one more function, which doubles its CPU."""

from fairlane.model.explanation import FollowUpTrial
from fairlane.model.trial import CpuSetUsage
from fairlane.results.follow_ups import FollowUps
from fairlane.results.reading import read_run
from fairlane.results.writing import append_line
from fake_backend import FakeBackend
from studies import PRODUCE, write_study

SLOW = "slow</script><b> (kafka/a.py)"
_USUAL = "producer;[python];send (kafka/a.py)"
_STACKS = {"release": f"{_USUAL} 500\n", "mine": f"{_USUAL} 250\nproducer;[python];{SLOW} 250\n"}


def profiled_run(folder):
    def respond(client, _):
        us = 20 if client == "mine" else 10
        return {"msgs_per_s": 1e6 / us, "cpu_s_per_million": us}

    clients = {"release": {"library": "kafka-python@3.0.12"}, "mine": {"library": "kafka-python"}}
    study = write_study(folder, clients | {"same": {"extends": "release"}}, [PRODUCE], rounds=3)
    run = FakeBackend(respond).run(study, folder / "run")
    busy = {"cpu_sets": {"client": CpuSetUsage(busy=1, steal=0, softirq=0, foreign=0)}}
    run.folder.trials.write_text(
        "".join(f"{each.model_copy(update=busy).model_dump_json()}\n" for each in run.trials)
    )
    (follow_ups := FollowUps(run.folder, "profile")).prepare()
    for client, text in _STACKS.items():
        trial = next(each for each in run.trials if each.client == client)
        stored = FollowUpTrial(**dict(trial) | {"files": client}, stage="profile", experiment=client)
        append_line(follow_ups.folder.trials, stored)
        follow_ups.folder.stacks(client).write_text(text)
    return read_run(run.folder)
