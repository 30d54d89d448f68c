"""A client library, as its library.yaml describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from fairlane.clients.hypotheses import Hypothesis
from fairlane.clients.settings_map import SettingsMap, is_from
from fairlane.clients.tuning_space import TuningSpace
from fairlane.clients.usage import LibraryUsage
from fairlane.model.study import Option
from fairlane.model.trial import ThreadRole
from fairlane.model.workload import Role

# A thread has the role of the first regex that matches its name's start; else it is the application's.
ThreadPatterns = tuple[tuple[str, ThreadRole], ...]
# The optional parts of the protocol.
Feature = Literal[
    "groups",
    "bursts",
    "repeats",
    "turns",
    "headers",
    "topics",
    "outstanding",
    "work",
    "audit",
    "leave",
    "reuse",
    "source",
    "tokens",
    "transactions",
    "pipeline",
]
# The option that holds how long a following consumer's poll may wait.
POLL_TIMEOUT = "poll_timeout"


@dataclass(frozen=True)
class OptionSpec:
    default: Option | None
    # job: sent in the job's options. command: fills {name} in `run`. toolchain: the toolchain's version.
    # build: given to the build as $FAIRLANE_OPTION_<NAME>, so each value has a build of its own.
    use: Literal["job", "command", "toolchain", "build"]
    help: str = ""
    least: int | None = None  # for a whole number
    longest_ms: int | None = None  # makes it a time, which the harness gets in milliseconds
    choices: tuple[str, ...] = ()
    oldest: str | None = None  # makes it a version


@dataclass(frozen=True)
class Library:
    name: str
    title: str
    default_version: str
    toolchain: str
    source: Path
    build: tuple[str, ...]  # runs in the build folder; {source} and {build} are filled in
    run: tuple[str, ...]  # likewise, and {option}: a list is spliced in
    roles: tuple[Role, ...]
    options: dict[str, OptionSpec]
    threads: ThreadPatterns
    releases: tuple[str, ...] = ()  # a command that writes its versions into releases.txt
    jit: bool = False
    hashed: bool = True  # False for a stock tool, which cannot prove what it sends
    null_client: bool = False  # its harness can run with a client that does nothing
    features: tuple[Feature, ...] = ()
    features_since: dict[Feature, str] = field(default_factory=dict)
    settings: SettingsMap = field(default_factory=SettingsMap)
    harness_values: dict[Role, dict[str, str | None]] = field(default_factory=dict)  # in force unless set
    hypotheses: tuple[Hypothesis, ...] = ()
    tuning: TuningSpace = field(default_factory=TuningSpace)
    usage: LibraryUsage = field(default_factory=LibraryUsage)
    oldest_version: str | None = None
    settings_version: str | None = None  # "version", or the option that chooses among the map's `before`

    def at(self, version: str, options: Mapping[str, Option] | None = None) -> Self:
        """With the settings of that version. A second call changes nothing."""
        if self.settings_version is None:
            return self
        if option := self.options.get(self.settings_version):
            version = str((options or {}).get(self.settings_version, option.default))
        settings, tuning = self.settings.at(version), self.tuning.at(version)
        return replace(self, settings=settings, tuning=tuning, settings_version=None)

    @property
    def is_on_jvm(self) -> bool:
        """A JVM starts slowly, warms up for long and takes its heap at once. Node's JIT does none of that."""
        return self.toolchain == "java"

    def unless_set(self, role: Role) -> dict[str, str]:
        """The values in force where a study sets none: the harness's, over the library's defaults."""
        chosen = {
            name: value for name, value in self.harness_values.get(role, {}).items() if value is not None
        }
        return self.settings.of(role).defaults | chosen

    def version_refusal(self, version: str) -> str | None:
        if (
            self.default_version[:1].isdigit()
            and self.oldest_version
            and not version.lstrip("v")[:1].isdigit()
        ):
            return f"{version} is no released version of {self.name}; give one like {self.default_version}"
        if is_from(version, self.oldest_version):
            return None
        return (
            f"the harness of {self.name} cannot drive version {version}; "
            f"choose {self.oldest_version} or later, such as {self.name}@{self.oldest_version}"
        )
