"""The languages that a harness can be written in. Each also has a docker/NAME.Dockerfile."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_PRELOADED = {"LD_PRELOAD": "{async_profiler}", "ASPROF_COMMAND": "{async_options}"}


@dataclass(frozen=True)
class Language:
    title: str
    # Prints a line of name and version for each tool that decides what a build makes.
    version_script: str
    # Matches the files of harness-NAME/ that are fairlane's, beside its scripts.
    sources: str
    # The module of runtimes.toolchains that finds it on a host. `programs` looks for the next two.
    finder: str = "programs"
    programs: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()  # where installers put them, off PATH; `$NAME` is a variable
    # The Dockerfile's argument that takes the toolchain's version, if one can be chosen.
    version_argument: str | None = None
    # Its other arguments, each with a default that $FAIRLANE_<NAME> replaces.
    image_arguments: Mapping[str, str] = field(default_factory=dict)
    # What a client's `source` can be: the endings of built packages, and a folder.
    packages: tuple[str, ...] = ()
    builds_folders: bool = True
    # A worker's environment under `fairlane profile`, which runtimes.profilers fills in.
    profiling: Mapping[str, str] = field(default_factory=lambda: _PRELOADED)


_CC_VERSION = "cc --version | head -n 1"
# Cargo also fetches librdkafka's source for the C harness.
_NATIVE_PROGRAMS = ("cargo", "rustc", "cc", "make")
_RUSTUP = ("$CARGO_HOME/bin", "~/.cargo/bin")

LANGUAGES = {
    "java": Language(
        "Java",
        '. "$(dirname "$(readlink -f "$(command -v javac)")")/../release"; '
        'echo "jdk ${IMPLEMENTOR:-OpenJDK} ${JAVA_RUNTIME_VERSION:-$JAVA_VERSION}"',
        r".*\.java|(\w+/)?pom\.xml|src/simplelogger\.properties",
        finder="jdk",
        version_argument="JDK",
        packages=(".jar",),
        builds_folders=False,
        profiling={"JAVA_TOOL_OPTIONS": "-agentpath:{async_profiler}={async_options}"},
    ),
    "python": Language(
        "Python",
        "python3 --version | sed 's/^Python/python CPython/'",
        r".*\.py",
        finder="python",
        packages=(".whl", ".tar.gz"),
        profiling=_PRELOADED | {"FAIRLANE_PROFILE": "{folder}", "FAIRLANE_PROFILER": "{py_spy}"},
    ),
    "rust": Language(
        "Rust and C",
        f"rustc --version; {_CC_VERSION}",
        r".*\.rs|Cargo\.toml|Cargo\.lock",
        programs=_NATIVE_PROGRAMS,
        folders=_RUSTUP,
    ),
    "c": Language("Rust and C", _CC_VERSION, r".*\.(c|h|py)", programs=_NATIVE_PROGRAMS, folders=_RUSTUP),
    "go": Language(
        "Go",
        "echo go_command $(go env GOVERSION)",  # it may fetch a newer compiler, which each build records
        r".*\.go|go\.mod|go\.sum",
        programs=("go",),
        folders=("/usr/local/go/bin",),
        profiling={"FAIRLANE_PROFILE": "{folder}"},
    ),
    "node": Language(
        "Node.js",
        "echo node $(node --version | cut -c2-)",
        r".*\.ts|package(-lock)?\.json|tsconfig\.json",
        finder="node",
        image_arguments={"NODE_IMAGE": "node:24-slim"},
        packages=(".tgz",),
        profiling=_PRELOADED | {"NODE_OPTIONS": "--cpu-prof --cpu-prof-dir={folder}"},
    ),
}
