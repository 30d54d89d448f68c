"""A client library, as its library.yaml describes it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fairlane.clients.hypotheses import Hypothesis
from fairlane.clients.settings_map import SettingsMap
from fairlane.model.study import Option, Role
from fairlane.model.trial import ThreadRole

# A thread has the role of the first regex that matches its name's start; else it is the application's.
ThreadPatterns = tuple[tuple[str, ThreadRole], ...]
# The optional parts of the protocol.
Feature = Literal["groups", "bursts"]


@dataclass(frozen=True)
class OptionSpec:
    default: Option | None
    # job: sent in the job's options. command: fills {name} in `run`. toolchain: the toolchain's version.
    # build: given to the build as $FAIRLANE_OPTION_<NAME>, so each value has a build of its own.
    use: Literal["job", "command", "toolchain", "build"]
    help: str = ""
    least: int | None = None  # for a whole number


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
    jit: bool = False
    hashed: bool = True  # False for a stock tool, which cannot prove what it sends
    null_client: bool = False  # its harness can run with a client that does nothing
    features: tuple[Feature, ...] = ()
    settings: SettingsMap = field(default_factory=SettingsMap)
    hypotheses: tuple[Hypothesis, ...] = ()
