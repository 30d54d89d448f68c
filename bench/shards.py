"""The published study on 8 hosts, simulated from the block times and the noise of the example run."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from bench.support import show
from fairlane.analysis import Analysis
from fairlane.analysis.cells import headline_metric
from fairlane.common.files import bundled
from fairlane.model.manifest import Manifest
from fairlane.model.metrics import METRICS
from fairlane.model.trial import Trial
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.reading import StoredRun, read_run
from fairlane.runner.planning.capacity import rate_groups
from fairlane.runner.planning.estimate import Estimator
from fairlane.runner.planning.plan import blocks_of
from fairlane.runner.planning.shards import divide
from fairlane.study import HostSize, load_study

_HOSTS, _SEEDS, _RUNS = 8, 10, 100
_SPEEDS = [1.3 ** (number / (_HOSTS - 1)) for number in range(_HOSTS)]


def _seconds(manifest: Manifest, example: StoredRun) -> float:
    """A scenario that the example left out takes its estimate, corrected by those that ran."""
    estimator = Estimator(manifest.study, manifest.cpus, Journal(example.folder).read())
    own = manifest.own_study
    before_s = estimator.probes_s(rate_groups(own)) + estimator.ceilings_s(own) + estimator.preflight_s(own)
    return before_s + estimator.seconds(blocks_of(manifest))


def _shards(whole: Manifest) -> list[Manifest]:
    return [
        whole.model_copy(update={"shard": each})
        for each in divide(whole.study, whole.seed, _HOSTS, whole.cpus)
    ]


def _noise(example: StoredRun) -> list[float]:
    """Each trial's log deviation from its cell's mean, in the headline figure."""
    cells = defaultdict(list)
    for trial in example.trials:
        if value := trial.figures.get(headline_metric(trial.workload)):
            cells[trial.scenario, trial.client].append(math.log(value))
    return [each - fmean(logs) for logs in cells.values() for each in logs]


def _has_winner(
    shards: list[Manifest], example: StoredRun, noise: list[float], speeds: list[float], seed: int
) -> bool:
    """All clients and settings are truly equal."""
    draw, trials = random.Random(seed), []
    for number, (shard, speed) in enumerate(zip(shards, speeds, strict=True)):
        for block in blocks_of(shard):
            metric = headline_metric(block.scenario.workload)
            level = 1000 * (speed if METRICS[metric].good == "high" else 1 / speed)
            trials += [
                Trial(
                    scenario=block.scenario.id,
                    client=slot.entry.client,
                    round=block.round,
                    order=slot.order,
                    block=block.number,
                    status="ok",
                    workload=block.scenario.workload,
                    entry=slot.entry,
                    host=str(number),
                    figures={metric: level * math.exp(draw.choice(noise))},
                )
                for slot in block.slots
            ]
    run = replace(example, manifest=shards[0].model_copy(update={"shard": None}), records=tuple(trials))
    analysis = Analysis(run)
    return any(
        row.has_winner
        for scenario in run.manifest.study.scenarios
        for row in analysis.comparisons_in(scenario.id, headline_metric(scenario.workload))
    )


def measure() -> Iterator[bool]:
    example = read_run(RunFolder(bundled("results") / "example"))
    known = example.manifest
    size = HostSize(known.cpus.client_cores, known.cpus.broker_cores, known.host.memory_bytes)
    study = load_study("java-vs-librdkafka", host=size)
    whole = known.model_copy(update={"study": study, "capacities": {}, "sequential": None})
    one_s, ratios = _seconds(whole, example), []
    for seed in range(_SEEDS):
        longest_s = max(_seconds(each, example) for each in _shards(whole.model_copy(update={"seed": seed})))
        ratios.append(longest_s / (one_s / _HOSTS))
    note = f"{max(ratios) * one_s / _HOSTS / 60:.0f} min, against {one_s / 3600:.1f} h on one host"
    yield show(f"the longest of {_HOSTS} shards, over an eighth", max(ratios), 1.25, "x", note)

    shards, noise = _shards(whole), _noise(example)
    equal, unequal = (
        sum(_has_winner(shards, example, noise, speeds, seed) for seed in range(_RUNS))
        for speeds in ([1.0] * _HOSTS, _SPEEDS)
    )
    yield show(
        f"runs of {_RUNS} with a false winner, hosts 30% apart",
        unequal,
        equal,
        "",
        "the target is that of equal hosts",
    )
