"""The keys of a library.yaml. The descriptions go into the JSON Schema."""

import re
from functools import cache
from typing import Any, Literal, Self

from pydantic import Field, TypeAdapter, field_validator, model_validator

from fairlane.clients.data_files import SHARED, Strict, Text, read_yaml
from fairlane.clients.hypotheses import Hypothesis
from fairlane.clients.java_terms import CODEC, JAVA_SETTINGS
from fairlane.clients.languages import LANGUAGES
from fairlane.clients.library import Feature, Library, ThreadPatterns
from fairlane.clients.promises import why_never_tuned
from fairlane.clients.settings_map import Changes, SettingsMap
from fairlane.clients.spelling import quoted, suggest
from fairlane.clients.tuning_space import TuningSpace
from fairlane.clients.usage import LibraryUsage
from fairlane.model.study import Option
from fairlane.model.trial import ThreadRole
from fairlane.model.workload import Role

# Both become part of a folder's name and of a build's arguments.
SAFE_WORD = r"^[0-9A-Za-z][0-9A-Za-z._+-]{0,63}$"
_Threads = str | dict[str, ThreadRole]


class OptionFile(Strict):
    """An option of the harness, which a study sets under `options`."""

    default: Option | None = None
    """Also fixes its type."""
    use: Literal["job", "command", "toolchain", "build"] = "job"
    """`job` sends it to the harness, `command` fills it into `run`, `toolchain` makes it the toolchain's
    version, and `build` gives it to the build as `FAIRLANE_OPTION_NAME`."""
    help: str = ""
    """Shown by `fairlane clients`."""
    least: int | None = None
    """For a whole number."""
    longest_ms: int | None = None
    """Makes it a time of at most this, which the harness gets in whole milliseconds."""
    choices: tuple[str, ...] = ()
    """The only words that it takes."""
    oldest: Text | None = Field(default=None, pattern=SAFE_WORD)
    """Makes it a version, of at least this."""


SHARED_THREADS: dict[str, ThreadPatterns] = {
    name: tuple(patterns.items())
    for name, patterns in TypeAdapter(dict[str, dict[str, ThreadRole]])
    .validate_python(read_yaml(SHARED / "threads.yaml"))
    .items()
}
JVM_THREADS = SHARED_THREADS["jvm"]


def thread_role(library: Library, thread_name: str) -> ThreadRole:
    patterns = (*library.threads, *SHARED_THREADS["harness"])
    return next((role for pattern, role in patterns if re.match(pattern, thread_name)), "application")


class LibraryFile(Strict):
    """How a library's harness is built and started, and what its settings mean."""

    name: Text = Field(pattern=SAFE_WORD)
    """Letters, digits, dots and dashes."""
    title: str = ""
    """A name for people."""
    default_version: Text = Field(pattern=SAFE_WORD)
    """The version that is built unless a study names another."""
    oldest_version: Text | None = Field(default=None, pattern=SAFE_WORD)
    """The oldest that the harness can drive. A study that names an older one is refused."""
    toolchain: Literal[*LANGUAGES]  # type: ignore[valid-type]
    """What `build` and `run` find on their PATH."""
    source: str = "."
    """The harness's folder. It is copied, and its hash goes into the manifest."""
    build: tuple[Text, ...]
    """A command, or none, run once in the build folder. `{source}` and `{build}` are the folders."""
    releases: tuple[Text, ...] = ()
    """For `bisect`: a command that writes its versions into `releases.txt`. It can hold `{source}`."""
    run: tuple[Text, ...] = Field(min_length=1)
    """The command that starts the harness. It can hold `{source}`, `{build}` and `{NAME}` of an option."""
    roles: tuple[Role, ...] = Field(default=("produce", "consume"), min_length=1)
    """What the harness can do."""
    options: dict[str, OptionFile] = {}
    """The harness's own options, by name."""
    threads: ThreadPatterns = ()
    """`jvm`, `node`, `librdkafka`, or maps from a regular expression for a thread name's start to its role.
    Names that start with `fl-` are `other`, and the rest `application`."""
    jit: bool = False
    """Warm-up must wait for a JIT compiler."""
    hashed: bool = True
    """False if the harness cannot prove which bytes it sends."""
    null_client: bool = False
    """The harness can run with a client that does nothing."""
    features: tuple[Feature, ...] = ()
    """The optional parts of the protocol that the harness has."""
    features_since: dict[Feature, Text] = {}
    """For those that need a later version of the library than its oldest, the first that will do."""
    settings: SettingsMap = SettingsMap()
    """`java`, `librdkafka`, a map of its own, or a list of a shared map's name and changes to it. With none,
    it takes only `native` settings."""
    settings_version: str | None = None
    """What the map's `before` is compared with: `version`, or the name of an option. A map of its own uses
    `version`. Without this key a shared map is taken at its newest, since a binding has its own versions."""
    harness_values: dict[Role, dict[str, Text | None]] = {}
    """By role, the settings whose value is the harness's own choice, and which reports show as such. With
    an entry in the map's `defaults`, the library has the setting and the harness departs from its default.
    Without one, only the harness has it, and `null` leaves it unset."""
    hypotheses: tuple[Hypothesis, ...] = ()
    """`java`, `librdkafka`, or a list of its own, for `fairlane explain`."""
    tuning: TuningSpace = TuningSpace()
    """`java`, `librdkafka`, or a space of its own, for `fairlane tune`."""
    usage: LibraryUsage = LibraryUsage()
    """What the library can do, and how its users write its settings, for `fairlane translate`."""

    @model_validator(mode="before")
    @classmethod
    def _own_map_follows_the_version(cls, keys: Any) -> Any:
        has_own_map = isinstance(keys, dict) and isinstance(keys.get("settings"), dict)
        return {"settings_version": "version"} | keys if has_own_map else keys

    @field_validator(
        "settings", mode="before", json_schema_input_type=SettingsMap | str | tuple[str, Changes]
    )
    @classmethod
    def _shared_map(cls, value: Any) -> Any:
        match value:
            case str(name):
                return _shared_map(name)
            case [str(name), dict(changes)]:
                return _shared_map(name).changed_by(Changes.model_validate(changes))
        return value

    @field_validator("hypotheses", mode="before", json_schema_input_type=list[Hypothesis] | str)
    @classmethod
    def _shared_hypotheses(cls, value: Any) -> Any:
        return _read_shared("hypotheses", "list", value) if isinstance(value, str) else value

    @field_validator("tuning", mode="before", json_schema_input_type=TuningSpace | str)
    @classmethod
    def _shared_space(cls, value: Any) -> Any:
        return _read_shared("tuning", "space", value) if isinstance(value, str) else value

    @field_validator("threads", mode="before", json_schema_input_type=_Threads | list[_Threads])
    @classmethod
    def _shared_threads(cls, value: Any) -> list[tuple[str, ThreadRole]]:
        parts = value if isinstance(value, list) else [value]
        return [pattern for part in parts for pattern in _thread_patterns(part)]

    @model_validator(mode="after")
    def _command_options_are_used(self) -> Self:
        for name, option in self.options.items():
            if option.use == "command" and not any(f"{{{name}}}" in word for word in self.run):
                raise ValueError(f"options.{name} would do nothing; put {{{name}}} in `run`")
        return self

    @model_validator(mode="after")
    def _space_holds_no_promise(self) -> Self:
        for role in JAVA_SETTINGS:
            for name in self.tuning.of(role):
                if refusal := why_never_tuned(self.settings, role, name):
                    raise ValueError(f"tuning: {name}: {refusal}")
                if self.settings.main_name(name) in self.settings.native_names(role, CODEC):
                    raise ValueError(f"tuning: {name}: the codec is tuned only where a study asks; remove it")
        return self

    @model_validator(mode="after")
    def _settings_version_is_known(self) -> Self:
        known = ["version", *self.options]
        if self.settings_version is not None and self.settings_version not in known:
            raise ValueError(f"settings_version names no option; {suggest(self.settings_version, known)}")
        return self


@cache
def _shared_map(name: str) -> SettingsMap:
    return SettingsMap.model_validate(_read_shared("settings", "map", name))


@cache
def _read_shared(folder: str, noun: str, name: str) -> Any:
    known = sorted(path.stem for path in (SHARED / folder).glob("*.yaml"))
    if name not in known:
        raise ValueError(f"there is no shared {noun} {quoted(name)}; {suggest(name, known)}")
    return read_yaml(SHARED / folder / f"{name}.yaml")


def _thread_patterns(part: Any) -> ThreadPatterns:
    if isinstance(part, str):
        if part not in SHARED_THREADS:
            raise ValueError(f"there are no shared threads {quoted(part)}; {suggest(part, SHARED_THREADS)}")
        return SHARED_THREADS[part]
    if not isinstance(part, dict):
        raise ValueError("write shared names and patterns, like [jvm, {my-sender: network}]")
    for pattern in part:
        try:
            re.compile(str(pattern))
        except re.error as error:
            raise ValueError(f"{quoted(str(pattern))} is not a regular expression: {error}") from None
    return tuple(part.items())
