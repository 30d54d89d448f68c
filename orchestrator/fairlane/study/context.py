"""What every step of reading one study shares."""

from dataclasses import dataclass, field
from pathlib import Path

from fairlane.study.fitting import HostSize
from fairlane.study.mistakes import Mistakes
from fairlane.study.payload_file import SizedPayload


@dataclass(frozen=True)
class Context:
    folder: Path  # paths in the study start here
    host: HostSize | None
    mistakes: Mistakes = field(default_factory=Mistakes)
    # Each note, with the ids of the scenarios that it is about: it goes when they are filtered out.
    notes: dict[str, set[str]] = field(default_factory=dict)
    payload_files: dict[str, SizedPayload] = field(default_factory=dict)

    def note(self, scenario_id: str, text: str) -> None:
        self.notes.setdefault(text, set()).add(scenario_id)
