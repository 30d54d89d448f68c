"""The files of a run folder, and how to find one."""

import json
from dataclasses import dataclass
from pathlib import Path

from fairlane.common.errors import InputError

RESULTS_DIR = Path("results")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "manifest.json"

    @property
    def journal(self) -> Path:
        return self.path / "journal.jsonl"

    @property
    def trials(self) -> Path:
        return self.path / "trials.jsonl"

    @property
    def deployment(self) -> Path:
        """Only a run on Kubernetes has one."""
        return self.path / "kubernetes.json"

    @property
    def lock(self) -> Path:
        return self.path / "run.lock"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def study(self) -> Path:
        """Only a race writes one."""
        return self.path / "study.yaml"

    @property
    def tuned_study(self) -> Path:
        return self.path / "tuned.yaml"

    @property
    def tuned_rows(self) -> Path:
        return self.path / "tuned.json"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def run_log(self) -> Path:
        return self.logs / "run.log"

    @property
    def broker_log(self) -> Path:
        return self.logs / "broker.log"

    def make_logs(self) -> None:
        """For their owner alone: a program may print anything that it was given."""
        self.logs.mkdir(mode=0o700, exist_ok=True)

    def series(self, stem: str) -> Path:
        # A stem comes from a file that anyone may have edited; it never leads out of the folder.
        return self.path / "series" / f"{Path(stem).name}.json"

    def stacks(self, stem: str) -> Path:
        return self.path / f"{Path(stem).name}.folded"


def list_runs(root: Path = RESULTS_DIR) -> list[RunFolder]:
    """Oldest first, by the time in the manifest: copying a folder changes the times of its files."""
    folders = [RunFolder(manifest.parent) for manifest in root.glob("*/manifest.json")]
    return sorted(folders, key=lambda folder: (_created_at(folder), folder.path.name))


def _created_at(folder: RunFolder) -> str:
    try:
        return str(json.loads(folder.manifest.read_bytes())["created_at"])
    except (OSError, ValueError, KeyError, TypeError):
        return ""


def find_run(run: str | Path | None, root: Path = RESULTS_DIR) -> RunFolder:
    """The run at a path or with a name under results/, or else the newest there."""
    if run is None:
        if runs := list_runs(root):
            return runs[-1]
        raise InputError(
            f"There is no run under {root}/. Start one with `fairlane run quick`, or name a folder."
        )
    for candidate in (RunFolder(Path(run)), RunFolder(root / run)):
        if candidate.manifest.is_file():
            return candidate
    raise InputError(f"{run} is not a run folder: it has no manifest.json. `fairlane ls` lists the runs.")
