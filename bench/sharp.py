"""How far a round's ratio strays between twins, in turns and one at a time. LIBRARY=name picks one pair."""

import os
from collections.abc import Iterator
from statistics import stdev

from bench.support import log_ratios, run_study, show

_ROUNDS = 10


def measure() -> Iterator[bool]:
    for library in [os.environ["LIBRARY"]] if os.environ.get("LIBRARY") else ["java", "confluent-kafka"]:
        scenarios = [
            {"name": kind, "kind": kind, "sweep": {"interleave": [True, False]}}
            for kind in ("produce", "consume")
        ]
        clients = {name: {"library": library} for name in ("one", "other")}
        trials = run_study("sharp", {"rounds": _ROUNDS, "clients": clients, "scenarios": scenarios}).trials
        for kind in ("produce", "consume"):
            in_turns, alone = (
                100 * stdev(log_ratios(trials, "msgs_per_s", f"{kind}/{mode}", "other", "one"))
                for mode in ("true", "false")
            )
            yield show(
                f"{library}, {kind}: spread of a round", in_turns, 4, "%", f"{alone:.1f}% one at a time"
            )
