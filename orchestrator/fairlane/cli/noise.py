"""`doctor --noise`: one client against itself."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fairlane.analysis import Analysis
from fairlane.cli.shared import say
from fairlane.cli.watching import watching
from fairlane.common.errors import FairlaneError
from fairlane.model.manifest import Invocation
from fairlane.model.metrics import METRICS
from fairlane.results.reading import read_run
from fairlane.runner.planning.create import create_run, propose
from fairlane.runner.session import work_on
from fairlane.study import builtin_studies


def measure_noise() -> None:
    proposal = propose(Invocation(study=str(builtin_studies()["noise"])), None, "process")
    with TemporaryDirectory() as scratch:
        folder = create_run(proposal, Path(scratch), say)
        with watching() as watcher:
            work_on(folder, watcher)
        analysis = Analysis(read_run(folder))
    for metric in ("msgs_per_s", "cpu_s_per_million"):
        smallest = analysis.detectable(proposal.study.scenarios[0].id, metric)
        if smallest is None:
            raise FairlaneError("Too few trials finished to tell the noise. The reasons are above.")
        print(
            f"The smallest difference in {METRICS[metric].label} that this host can show in "
            f"{proposal.study.rounds} rounds is about {smallest:.0%}."
        )
