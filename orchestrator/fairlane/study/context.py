"""What every step of reading one study shares."""

from dataclasses import dataclass, field
from os.path import expanduser
from pathlib import Path

from fairlane.common.errors import Place
from fairlane.model.study import External
from fairlane.model.workload import Payload, Workload
from fairlane.study.expand.payload_file import SampleKeys, SizedPayload
from fairlane.study.expand.variants import Variant
from fairlane.study.syntax.fitting import HostSize
from fairlane.study.syntax.mistakes import Mistakes

EVERY_SCENARIO = ""


@dataclass(frozen=True)
class NamedPath:
    typed: str
    is_from_flag: bool
    path: Path
    is_settings_file: bool = False  # a profile can have a file of its own beside it
    is_cluster_file: bool = False  # it can name key stores in turn
    is_source: bool = False  # of a library


@dataclass(frozen=True)
class Context:
    folder: Path  # paths in the study start here
    host: HostSize | None
    mistakes: Mistakes = field(default_factory=Mistakes)
    # Each note, with the ids of the scenarios that it is about: it goes when they are filtered out.
    notes: dict[str, set[str]] = field(default_factory=dict)
    payload_files: dict[str, SizedPayload] = field(default_factory=dict)
    sample_keys: dict[tuple[str | None, str | None], SampleKeys] = field(default_factory=dict)  # file, field
    cluster_files: dict[Path, tuple[External, str]] = field(default_factory=dict)  # with its ignored keys
    named: list[NamedPath] = field(default_factory=list)  # every path that was asked for
    is_tuning: bool = False
    variants: dict[str, Variant] = field(default_factory=dict)  # by scenario id

    def path(self, typed: str, place: Place, **kinds: bool) -> Path:
        """One from a flag, which has no line, starts at the current folder."""
        path = (self.folder if place.line else Path.cwd()) / expanduser(typed)  # noqa: PTH111 (never raises)
        self.named.append(NamedPath(typed, not place.line, path, **kinds))
        return path

    def sample(self, payload: Payload) -> SizedPayload | None:
        return next((each for each in self.payload_files.values() if each.payload == payload), None)

    def mean_size(self, workload: Workload) -> float:
        """Of a value and its headers, with its key if that is a sample's own, and so can be of any length."""
        payload = workload.payload
        keys = self.sample_keys.get((payload.file, workload.keys.field if workload.keys else None))
        value = sample.mean if (sample := self.sample(payload)) else payload.mean_size
        return value + (keys.mean if keys else 0) + workload.headers.bytes

    def note(self, scenario_id: str, text: str) -> None:
        self.notes.setdefault(text, set()).add(scenario_id)
