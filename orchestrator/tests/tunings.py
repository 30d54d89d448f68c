"""Finished runs of `tune` in memory, with figures chosen by the test."""

from dataclasses import replace

from fairlane.analysis import Analysis
from fairlane.analysis.tune.proof import proofs_of
from fairlane.model.manifest import Finalist, Tuning
from generated import scenario_of
from handmade import analysis_of

SETTINGS = {"produce": {"batch.size": "131072"}}


def tuning_of(clients, *, workload=None, **more):
    """`clients` maps each name to its rounds as it was, and to its finalist's."""
    cells = {
        name: rounds
        for client, sides in clients.items()
        for name, rounds in zip((client, f"{client}-tuned"), sides, strict=True)
    }
    scenario = scenario_of("s", list(cells)).with_workload(**workload or {})
    run = analysis_of(cells, scenarios=[scenario], **more).run
    replaced = {"produce": {"batch.size": "16384"}}
    tuning = Tuning(
        budget_s=900,
        finalists=[
            Finalist(scenario="s", client=each, candidates=9, settings=SETTINGS, replaced=replaced)
            for each in clients
        ],
        tuned_names={each: f"{each}-tuned" for each in clients},
        is_searched=True,
    )
    return Analysis(replace(run, manifest=run.manifest.model_copy(update={"tuning": tuning})))


def proof_of(before, after, **more):
    (proof,) = proofs_of(tuning_of({"a": (before, after)}, **more))
    return proof
