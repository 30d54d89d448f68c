"""Shapes of noise, and seeded sequential runs under them, for tests and benchmarks."""

import math
from dataclasses import replace
from statistics import fmean

import numpy as np

from fairlane.analysis import Analysis
from fairlane.analysis.verdicts.looks import stops_after
from fairlane.model.sequential import Sequential, Stop
from handmade import analysis_of, trial_of

# A trial's noise by scenario, client and round, each with a deviation of about 1.
SHAPES = {
    "normal": lambda chance, size: chance.normal(size=size),
    "heavy tails": lambda chance, size: chance.standard_t(3, size) / math.sqrt(3),
    "fast and slow spells": lambda chance, size: (
        chance.choice([-0.95, 0.95], size) + chance.normal(0, 0.3, size)
    ),
    "rare stalls": lambda chance, size: chance.normal(0, 0.6, size) - 3 * (chance.random(size) < 0.07),
    "unlike scenarios": lambda chance, size: (
        chance.normal(size=size) * chance.lognormal(0, 0.6, (size[0], 1, 1))
    ),
    "one noisy scenario": lambda chance, size: chance.normal(0, [[[3]], *[[[0.8]]] * (size[0] - 1)], size),
}


def sequential_runs(shape, runs, deviation=0.12):
    """The share of final intervals that hold the true ratio, and of runs in which equal clients get a winner.

    Each run has three clients in two scenarios, a precision of 5%, and a budget that ends it at any round.
    """
    chance, held, winners = np.random.default_rng(1), [], []
    empty = analysis_of({f"{client} {scenario}": [] for scenario in "st" for client in "abc"}, rounds=1).run
    for _ in range(runs):
        last = int(chance.integers(3, 40))
        figures = 100 * np.exp(SHAPES[shape](chance, (2, 3, last)) * deviation / math.sqrt(2))
        rows = Analysis(_run_until_stopped(empty, figures)).comparison_rows
        held += [row.interval.includes(1) for row in rows]
        winners.append(any(row.has_winner for row in rows))
    return fmean(held), fmean(winners)


def _run_until_stopped(run, figures):
    last = figures.shape[2]
    plan, trials = Sequential(precision=0.05, usual_rounds=last, most_rounds=last), []

    def so_far():
        return replace(
            run, manifest=run.manifest.model_copy(update={"sequential": plan}), records=tuple(trials)
        )

    for round_ in range(1, last + 1):
        for scenario, client in so_far().manifest.unstopped:
            rate = figures["st".index(scenario), "abc".index(client), round_ - 1]
            place = {"scenario": scenario, "client": client, "round": round_, "order": len(trials) + 1}
            trials.append(trial_of(figures={"msgs_per_s": rate}, **place))
        if round_ in plan.looks and round_ < last:
            plan = plan.with_stops(stops_after(so_far(), round_))
    plan = plan.with_stops({scenario: dict.fromkeys("abc", Stop(rounds=last)) for scenario in "st"})
    return so_far()
