"""Simulated bisections: the search, and a proof by the rule of a sequential run."""

import math
import random

from fairlane.analysis.bisecting.search import Search
from fairlane.analysis.verdicts.statistics import paired_ratio, verdict_of
from fairlane.model.metrics import METRICS
from fairlane.model.sequential import Sequential, Stop
from fairlane.runner.bisecting.bisector import most_proof_rounds


class History:
    """`speeds` has None for a revision that does not build. A trial's noise is that of Java's twins."""

    def __init__(self, speeds, seed, noise=0.03):
        self.speeds, self.noise, self.random, self.blocks = speeds, noise, random.Random(seed), []

    def measure(self, repeat, places):
        if None in (self.speeds[place] for place in places):
            return None
        drift = self.random.gauss(0, 0.15)
        block = {
            each: self.speeds[each] * math.exp(drift + self.random.gauss(0, self.noise)) for each in places
        }
        self.blocks.append(block)
        return block

    def first_bad(self):
        bracket = Search(self, len(self.speeds) - 1).bracket()
        before, after, _ = bracket
        is_narrow = not any(self.speeds[before + 1 : after])
        plan, pairs = Sequential(usual_rounds=4, most_rounds=most_proof_rounds(bracket)), []
        while len(pairs) < plan.most_rounds:
            pairs.append(
                tuple(
                    self.speeds[each] * math.exp(self.random.gauss(0, self.noise)) for each in (after, before)
                )
            )
            is_last = len(pairs) == plan.most_rounds
            if is_last or len(pairs) in plan.looks:
                interval = paired_ratio(
                    pairs, plan.error_rate(Stop(rounds=len(pairs), is_early=not is_last))
                ).interval
                if (verdict := verdict_of(interval, METRICS["msgs_per_s"])) != "inconclusive":
                    return after if is_narrow and verdict != "same" else None
        return None
