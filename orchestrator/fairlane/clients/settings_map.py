"""How Java's setting names map to one library's own. docs/libraries.md describes each field."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from fairlane.clients.data_files import Strict, Text
from fairlane.clients.java_terms import JAVA_SETTINGS
from fairlane.clients.spelling import suggest
from fairlane.model.study import Commit, Role, Security


class Rule(Strict):
    """One Java setting in one library. With neither `to` nor `option`, it keeps its name."""

    to: Annotated[tuple[str, ...], BeforeValidator(lambda to: [to] if isinstance(to, str) else to)] = ()
    option: str | None = None
    values: dict[Text, Text] = {}
    back: dict[Text, Text] = {}
    unit: int = Field(default=1, ge=1)
    range: tuple[float, float] | None = None
    only: tuple[Text, ...] = ()
    whole: bool = False
    since: Text | None = None
    capped_by: str | None = None
    lowers: str | None = None
    idempotent_max: int | None = None


class RoleMap(Strict):
    rules: dict[str, Rule] = {}
    defaults: dict[str, Text] = {}
    connection: dict[str, Text] = {}
    match: dict[str, Text] = {}
    commit: dict[Commit, dict[str, Text]] = {}


class Partitioner(Strict):
    """How the library hashes keys: by its `setting`, or always by murmur2 if it has none."""

    setting: str | None = None
    murmur2: Text | None = None
    back: dict[Text, Text] = {}


class SettingsMap(Strict):
    java_names: bool = False
    bootstrap: str = "bootstrap.servers"
    aliases: dict[str, str] = {}
    unset: tuple[Text, ...] = ()
    partitioner: Partitioner | None = None
    security: dict[Security, dict[str, Text]] = {}
    produce: RoleMap = RoleMap()
    consume: RoleMap = RoleMap()

    @model_validator(mode="after")
    def _rules_take_java_names(self) -> Self:
        for role, known in JAVA_SETTINGS.items():
            for name in self.of(role).rules.keys() - known.keys():
                raise ValueError(f"{role}.rules.{name} is not a Java setting; {suggest(name, known)}")
        return self

    def of(self, role: Role) -> RoleMap:
        return self.produce if role == "produce" else self.consume

    def rule(self, role: Role, java_name: str) -> Rule | None:
        return self.of(role).rules.get(java_name, _SAME_NAME if self.java_names else None)

    def native_names(self, role: Role, java_name: str) -> tuple[str, ...]:
        rule = self.rule(role, java_name)
        return () if rule is None or rule.option else rule.to or (java_name,)

    def main_name(self, native_name: str) -> str:
        return self.aliases.get(native_name, native_name)


_SAME_NAME = Rule()
