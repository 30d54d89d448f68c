"""Java's automatic warm-up: its length beside that of 0.1.0, and its rate beside that after a fixed 60 s."""

import os
import subprocess
from collections.abc import Iterator
from statistics import median
from tempfile import TemporaryDirectory

from bench.support import SIXTEEN_KIB, figures, run_study, show, show_ratio
from fairlane.common.files import bundled

_FIRST_RELEASE = "2bd0933"
_ROUNDS = 4


def measure() -> Iterator[bool]:
    scenario, study = SIXTEEN_KIB | {"name": "warmup"}, {"rounds": _ROUNDS, "clients": ["java"]}
    with TemporaryDirectory() as release:
        archive = subprocess.check_output(
            ["git", "archive", _FIRST_RELEASE], cwd=bundled("harness-java").parent
        )
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        earlier = run_study(
            "warmup-0.1.0",
            study | {"scenarios": [scenario | {"duration": "2s"}]},
            os.environ | {"PYTHONPATH": f"{release}/orchestrator"},
        ).trials
    trials = run_study(
        "warmup", study | {"scenarios": [scenario | {"sweep": {"warmup": ["auto", "60s"]}}]}
    ).trials
    now_s, earlier_s = (
        median(figures(trials, "warmup_s", scenario="warmup/auto")),
        median(figures(earlier, "warmup_s")),
    )
    yield show(
        "its length, over that of 0.1.0", now_s / earlier_s, 0.5, "x", f"{now_s:.1f} s over {earlier_s:.1f} s"
    )
    automatic, fixed = (figures(trials, "msgs_per_s", scenario=f"warmup/{each}") for each in ("auto", "60s"))
    yield show_ratio("throughput, automatic over 60 s", automatic, fixed, 0.95)
