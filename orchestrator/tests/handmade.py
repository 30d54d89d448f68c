"""Runs in memory with figures chosen by the test."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fairlane.analysis import Analysis
from fairlane.analysis.answers import answer_of, wording
from fairlane.model.manifest import Invocation, Manifest
from fairlane.model.study import Client, Entry, Study
from fairlane.model.trial import Trial, WorkerRecord
from fairlane.model.workload import Workload
from fairlane.results.folder import RunFolder
from fairlane.results.reading import StoredRun
from generated import CPUS, HOST, scenario_of

EMPTY = TemporaryDirectory(prefix="handmade")  # the folder of each
CRASH = {"status": "failed", "blame": "client", "reason": "it crashed"}
OUTAGE = {"status": "failed", "blame": "host", "reason": "the disk filled"}
SKIP = {"status": "skipped", "reason": "it has no zstd"}


def analysis_of(cells, *, metric="msgs_per_s", scenarios=None, common=None, **study) -> Analysis:
    """`cells` maps "client" or "client scenario" to its rounds: each a figure, or a trial's fields."""
    cells = {(*key.split(" "), "s")[:2]: rounds for key, rounds in cells.items()}
    clients = list(dict.fromkeys(client for client, _ in cells))
    scenarios = scenarios or [scenario_of(name, clients) for name in dict.fromkeys(name for _, name in cells)]
    trials = []
    for (client, scenario), rounds in cells.items():
        settings = (common or {}).get(f"{client} {scenario}", {})
        workers = (WorkerRecord(role="produce", cpus="4-7", common=settings),)
        for number, given in enumerate(rounds, 1):
            fields = given if isinstance(given, dict) else {"figures": {metric: given}}
            workload = next((each.workload for each in scenarios if each.id == scenario), None)
            fields = {"workload": workload} | fields if workload and workload.faults else fields
            place = {"scenario": scenario, "client": client, "round": number, "order": len(trials) + 1}
            trials.append(trial_of(**{"workers": workers, **place, **fields}))
    study = {"rounds": max(map(len, cells.values())), **study}
    manifest = Manifest(
        run_id="handmade",
        fairlane_version="0.1.0",
        created_at="2026-01-01T00:00:00Z",
        invocation=Invocation(study="handmade.yaml"),
        study=Study(
            name="handmade",
            clients=[Client(name=client, library="java", version="4.3.1") for client in clients],
            scenarios=scenarios,
            **study,
        ),
        seed=1,
        runtime="process",
        host=HOST,
        cpus=CPUS,
    )
    return Analysis(StoredRun(RunFolder(Path(EMPTY.name)), manifest, tuple(trials), ()))


def trial_of(**fields) -> Trial:
    usual = {"scenario": "s", "client": "a", "round": 1, "order": 1, "block": 1, "status": "ok"}
    return Trial(**{**usual, "workload": Workload(kind="produce"), "entry": Entry(client="a"), **fields})


def around(level, spread=0.01, rounds=6):
    return [level * (1 + spread * (-1) ** index) for index in range(rounds)]


def answer(analysis, row) -> str:
    return wording.paragraph(answer_of(analysis, row))
