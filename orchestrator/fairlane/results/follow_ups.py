"""Trials outside a run's rounds: of `explain --verify`, `profile`, `tune` and `bisect`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from fairlane.model.explanation import Finding, FollowUpTrial, GapKey, Verified, VerifyRequest
from fairlane.results.folder import RunFolder
from fairlane.results.reading import read_lines
from fairlane.results.writing import repair_last_line, write_whole, writing_to

Command = Literal["explain", "profile", "tune", "bisect"]
Record = TypeVar("Record", bound=BaseModel)

_NEGATIVE_SHARE = re.compile(r"-\d+%(?= of the gap)")  # stored texts can say "closed -187% of the gap"


@dataclass(frozen=True)
class FollowUps:
    run: RunFolder
    command: Command = "explain"

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.run.path / self.command)

    def prepare(self) -> None:
        """Makes the folder ready for more trials, also after a crash."""
        with writing_to(self.folder.path):
            self.folder.path.mkdir(exist_ok=True)
            self.folder.make_logs()
            self.run.make_logs()
        repair_last_line(self.folder.trials, FollowUpTrial)

    def trials(self) -> list[FollowUpTrial]:
        return read_lines(self.folder.trials, FollowUpTrial)[0]

    def findings(self) -> tuple[Finding, ...]:
        """Empty if the file is damaged: `--verify` writes it anew from the stored trials."""
        stored = (_read(self._findings, Verified) or Verified()).findings
        return tuple(
            each.model_copy(update={"text": _NEGATIVE_SHARE.sub("none", each.text)}) for each in stored
        )

    def replace_findings(self, gap: GapKey, new: Sequence[Finding]) -> None:
        kept = [each for each in self.findings() if each.gap_key != gap]
        write_whole(self._findings, Verified(findings=(*kept, *new)), indent=1)

    def inquiry(self) -> VerifyRequest | None:
        return _read(self._inquiry, VerifyRequest)

    def save_inquiry(self, inquiry: VerifyRequest) -> None:
        write_whole(self._inquiry, inquiry)

    @property
    def _findings(self) -> Path:
        return self.folder.path / "findings.json"

    @property
    def _inquiry(self) -> Path:
        return self.folder.path / "inquiry.json"


def _read(path: Path, model: type[Record]) -> Record | None:
    try:
        return model.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None
