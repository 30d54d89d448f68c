"""How Java's setting names map to one library's own. The descriptions go into the JSON Schema."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from fairlane.clients.data_files import SHARED, Strict, Text, read_yaml
from fairlane.clients.java_terms import JAVA_SETTINGS
from fairlane.clients.spelling import quoted, suggest
from fairlane.model.study import Security
from fairlane.model.workload import Commit, Role

Settings = dict[str, Text]
SecurityMap = dict[Security, Settings]
_Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda to: [to] if isinstance(to, str) else to, json_schema_input_type=str | list[str]),
]


class Rule(Strict):
    """One Java setting in one library. With none of `to`, `option` and `fixed`, it keeps its name."""

    to: _Names = ()
    """The library's name for it, or several that all get the value."""
    option: str | None = None
    """A harness option that stands for it."""
    fixed: Text | None = None
    """The library has no such setting, and always acts as Java does with this value."""
    values: dict[Text, Text] = {}
    """Special values, from Java's to the library's."""
    back: dict[Text, Text] = {}
    """Special values, from the library's to Java's."""
    unit: int = Field(default=1, ge=1)
    """How many of Java's units make one of the library's."""
    range: tuple[float, float] | None = None
    """The least and the most that it can honour, in Java's unit."""
    clamp: bool = False
    """A value above `range` becomes its top. For a timeout whose top no trial can reach."""
    only: tuple[Text, ...] = ()
    """The only values that it can honour."""
    whole: bool = False
    """It takes no fractions."""
    since: Text | None = None
    """The first version that has it."""
    capped_by: str | None = None
    """A second setting that caps this one. `match` raises that."""
    lowers: str | None = None
    """A second setting that must not exceed this one, and is lowered with it."""
    bounds_record: bool = False
    """The library refuses a record that is larger than this."""
    idempotent_max: int | None = None
    """Its largest value in an idempotent producer."""
    idempotent_only: Text | None = None
    """Its only value in an idempotent producer."""
    one_per_partition: Literal["never", "idempotent", "always"] = "never"
    """For requests in flight: when a partition has only one, whatever the connection allows."""
    one_batch_per_request: bool = False
    """For requests in flight: they share a connection, and each holds one batch, where Java's holds one of
    each partition."""
    record_only: bool = False
    """For `max.request.size`: it bounds each record, and a request has no limit."""
    uncompressed: bool = False
    """For `batch.size`: it counts bytes before compression, where Java counts them after."""
    shared: bool = False
    """For `batch.size`: a broker's partitions fill one buffer, within `max.request.size`. So batches are
    uneven."""
    compressed_by: str | None = None
    """A switch that makes it count as Java does."""


class Need(Strict):
    """Settings that the library demands beside others, and that Java would adjust by itself."""

    when: dict[str, tuple[Text, ...]]
    """The library's settings, each with the values for which this holds."""
    then: Settings
    """What is then set."""
    before: Text | None = None
    """The first version that does not demand it. Older ones are skipped where the study says otherwise."""


class RoleMap(Strict):
    """The settings of a producer, or of a consumer."""

    rules: dict[str, Rule] = {}
    """By Java's name. A study that names a setting with no rule skips this library."""
    needs: tuple[Need, ...] = ()
    """Applied in order, after the rules."""
    floors: dict[str, tuple[Text, ...]] = {}
    """A setting that must be at least the sum of these settings and numbers. It is raised to that, unless
    the study set it."""
    defaults: Settings = {}
    """The library's defaults. `translate` compares them, and they stand in for what a harness does not
    report."""
    cautions: tuple[str, ...] = ()
    """How it differs from other libraries where no setting shows it. `translate` prints each after the
    library's name."""
    connection: Settings = {}
    """Always set. `{group}` is a name for a group that nobody joins."""
    match: Settings = {}
    """Set under `match`, to lift the library's own caps."""
    others: tuple[str, ...] = ()
    """Settings of its own that it takes from a service's file, beyond those that this map names."""
    commit: dict[Commit, Settings] = {}
    """Set under each commit policy. Without `auto`, the library cannot commit by itself."""
    static_member: str | None = None
    """The setting for a member's lasting id. Without it, the library cannot run `static_members`."""
    poll_deadline: str = "max.poll.interval.ms"
    """Java's name for the time within which the application must be done with a poll."""

    def changed_by(self, changes: "RoleMap") -> "RoleMap":
        merged = {"rules": self.rules | changes.rules, "defaults": self.defaults | changes.defaults}
        return self.model_copy(
            update={key: getattr(changes, key) for key in changes.model_fields_set} | merged
        )


class Changes(Strict):
    """Changes to a settings map. `rules` and `defaults` replace single entries, and other keys the whole."""

    produce: RoleMap = RoleMap()
    """The producer's."""
    consume: RoleMap = RoleMap()
    """The consumer's."""

    @model_validator(mode="after")
    def _rules_take_java_names(self) -> Self:
        for role, known in JAVA_SETTINGS.items():
            for name in self.of(role).rules.keys() - known.keys():
                raise ValueError(f"{role}.rules.{name} is not a Java setting; {suggest(name, known)}")
        return self

    def of(self, role: Role) -> RoleMap:
        return self.produce if role == "produce" else self.consume


class Partitioner(Strict):
    """How the library hashes keys: by its `setting`, or always by murmur2 if it has none."""

    setting: str | None = None
    """The setting that chooses the partitioner."""
    murmur2: Text | None = None
    """Its value for Java's way."""
    since: Text | None = None
    """The first version that has that value."""
    back: dict[Text, Text] = {}
    """Plain names for its other values."""


class SettingsMap(Changes):
    """What the library's settings mean."""

    java_names: bool = False
    """Every Java setting keeps its name, with or without a rule."""
    bootstrap: str = "bootstrap.servers"
    """The setting for the brokers' addresses, which are separated by commas."""
    aliases: dict[str, str] = {}
    """Other names of a setting, each with its main one."""
    unset: tuple[Text, ...] = ()
    """Values that mean "not set"."""
    no_delay: str | None = None
    """The switch for TCP_NODELAY, if the library can be without it."""
    batched_by_harness: bool = False
    """The library leaves batching to its caller, so the report says that it is the harness's."""
    reads_only: tuple[str, ...] = ()
    """The codecs that it can read, `none` among them, if it cannot read all."""
    partitioner: Partitioner | None = None
    """Without it, the library cannot run `partitioner: murmur2`."""
    security: SecurityMap = {}
    """The settings for each thing that a cluster can need, or the name of a shared set. Values can hold
    `{protocol}`, `{mechanism}`, `{username}`, `{password}`, `{jaas}`, and in PEM `{ca}`, `{certificate}`
    and `{key}`. Those of `oauth` can hold `{mechanism}` alone."""
    before: dict[Text, Changes] = {}
    """By version, what differs in all older ones. They are applied from the newest to the oldest."""

    @field_validator("security", mode="before", json_schema_input_type=SecurityMap | str)
    @classmethod
    def _shared_security(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        known = read_yaml(SHARED / "security.yaml")
        if value not in known:
            raise ValueError(f"there is no shared set {quoted(value)}; {suggest(value, known)}")
        return known[value]

    def changed_by(self, changes: Changes) -> Self:
        return self.model_copy(
            update={role: self.of(role).changed_by(changes.of(role)) for role in JAVA_SETTINGS}
        )

    def at(self, version: str) -> Self:
        """The map of that version. It has no `before`, so a second call changes nothing."""
        found = self.model_copy(update={"before": {}})
        for first in sorted(self.before, key=release_numbers, reverse=True):
            if not is_from(version, first):
                found = found.changed_by(self.before[first])
        return found

    def rule(self, role: Role, java_name: str) -> Rule | None:
        return self.of(role).rules.get(java_name, _SAME_NAME if self.java_names else None)

    def has_murmur2(self, version: str) -> bool:
        return self.partitioner is not None and is_from(version, self.partitioner.since)

    def native_names(self, role: Role, java_name: str) -> tuple[str, ...]:
        rule = self.rule(role, java_name)
        return () if rule is None or rule.option or rule.fixed is not None else rule.to or (java_name,)

    def all_names(self) -> set[str]:
        """Of both roles, with the aliases."""
        return {*self.own_names("produce"), *self.own_names("consume"), *self.aliases}

    def own_names(self, role: Role) -> set[str]:
        """Every setting that the library is known to have, by its main name."""
        role_map = self.of(role)
        names = {own for name in JAVA_SETTINGS[role] for own in self.native_names(role, name)}
        names |= {
            *role_map.others,
            *role_map.defaults,
            *role_map.match,
            *role_map.floors,
            *role_map.connection,
        }
        if role == "produce" and self.partitioner and self.partitioner.setting:
            names.add(self.partitioner.setting)
        return names

    def main_name(self, native_name: str) -> str:
        return self.aliases.get(native_name, native_name)


_SAME_NAME = Rule()


def is_from(version: str, first: str | None) -> bool:
    return first is None or release_numbers(version) >= release_numbers(first)


def release_numbers(version: str) -> list[int]:
    return [*map(int, re.findall(r"[0-9]+", version)), 0, 0, 0][:3]
