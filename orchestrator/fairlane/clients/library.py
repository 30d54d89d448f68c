"""A client library, as its library.yaml describes it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fairlane.model.study import Option, Role
from fairlane.model.trial import ThreadRole


@dataclass(frozen=True)
class OptionSpec:
    default: Option | None
    # job: sent in the job's options. command: fills {name} in `run`. toolchain: the toolchain's version.
    # build: given to the build as $FAIRLANE_OPTION_<NAME>, so each value has a build of its own.
    use: Literal["job", "command", "toolchain", "build"]
    help: str = ""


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
    threads: tuple[
        tuple[str, ThreadRole], ...
    ]  # the first regex that matches a name's start; else application
    jit: bool = False
    hashed: bool = True  # False for a stock tool, which cannot prove what it sends
    null_client: bool = False  # its harness can run with a client that does nothing
