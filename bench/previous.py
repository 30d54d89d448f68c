"""Whether a change slowed a harness: each against its own source at COMMIT, by default the last, in turns."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.harnesses import chosen_libraries, scenarios_of
from bench.support import figures, run_study, show_ratio
from fairlane.common.files import bundled

_ROUNDS = 4
_WINDOWS = {"produce": "4s", "consume": "3s"}


def libraries_at(commit: str, names: list[str], scratch: Path) -> dict[str, Path]:
    """Each one's library.yaml moves to the folder of the harnesses, as that of a user's own library."""
    checkout = bundled("orchestrator").parent
    archive = subprocess.run(
        ["git", "archive", "--end-of-options", commit], cwd=checkout, stdout=subprocess.PIPE, check=True
    )
    subprocess.run(["tar", "-x", "-C", scratch], input=archive.stdout, check=True)
    for name in names:
        described = (scratch / "orchestrator/fairlane/clients/catalogue" / name / "library.yaml").read_text()
        (scratch / name).mkdir()
        (scratch / name / "library.yaml").write_text(described.replace("\nsource: ", "\nsource: ../"))
    return {name: scratch / name for name in names}


def measure() -> Iterator[bool]:
    names = chosen_libraries()
    with TemporaryDirectory() as scratch:
        clients = {}
        for name, folder in libraries_at(os.environ.get("COMMIT") or "HEAD", names, Path(scratch)).items():
            clients |= {f"{name}-baseline": {"library": str(folder)}, name: {"library": name}}
        # A harness's own cost shows most with the smallest messages.
        scenarios = [
            each | {"duration": _WINDOWS[str(each["kind"])]}
            for name in names
            for each in scenarios_of(name)
            if each["message_size"] == "100"
        ]
        run = run_study("previous", {"rounds": _ROUNDS, "clients": clients, "scenarios": scenarios})
    every_rate: tuple[list[float], list[float]] = [], []
    for scenario in run.manifest.study.scenarios:
        before, now = (
            figures(run.trials, "msgs_per_s", scenario=scenario.id, client=entry.client)
            for entry in scenario.entries
        )
        every_rate[0].extend(now)
        every_rate[1].extend(before)
        yield show_ratio(f"{scenario.name}: throughput", now, before, 1.0)
    yield show_ratio("all of them", *every_rate, 1.0)
