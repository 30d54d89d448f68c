"""One client in one scenario: its settings stacked, checked and translated."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from fairlane.clients import Library, in_java_terms
from fairlane.clients.client_settings import ClientSettings
from fairlane.clients.java_terms import IDEMPOTENCE, JAVA_SETTINGS, as_number, contradictions, java_would_use
from fairlane.clients.library import POLL_TIMEOUT, Feature
from fairlane.clients.settings_map import is_from
from fairlane.clients.translation import Request, Translation, asked_in_java_terms, honours, translate
from fairlane.clients.usage import Ability
from fairlane.common.sizes import format_size
from fairlane.model.kinds import kind_of
from fairlane.model.study import Broker, Entry, Option
from fairlane.model.workload import Commit, Pod, Role, Workload
from fairlane.study.context import Context
from fairlane.study.expand.client_list import ClientSpec
from fairlane.study.expand.variants import Variant
from fairlane.study.expand.workloads import largest_record
from fairlane.study.syntax.fitting import PerInstance
from fairlane.study.syntax.keys import CLIENT_SECTIONS, SECTIONS, SIDES
from fairlane.study.syntax.layers import Key, Layer, Value, is_under, stack
from fairlane.study.syntax.overrides import PLACE as SET_FLAG
from fairlane.study.syntax.values import read_option

_OWN_SPELLINGS = ("native.", "options.")
_OF_TRANSACTIONS: dict[Role, dict[str, str]] = {
    "produce": {"acks": "all", IDEMPOTENCE: "true"},
    "consume": {"isolation.level": "read_committed"},
}
_ABILITIES: dict[str, Ability] = {"transactions": "transactions", "tokens": "OAUTHBEARER"}
_WAY_OF_USE: dict[Role, str] = {"produce": "outstanding", "consume": "commit"}


@dataclass(frozen=True)
class Override:
    client: str
    lost: str  # the key whose value does not reach the client
    path: str
    value: Value

    def concerns(self, role: Role) -> bool:
        section = self.lost.removeprefix("native.").partition(".")[0]
        return section in (SIDES[role], "options", "pod", _WAY_OF_USE[role])

    def __str__(self) -> str:
        return f"{self.client} takes {self.path} from {self.value.place}"


@dataclass(frozen=True)
class EntryReader:
    spec: ClientSpec
    variant: Variant
    workload: Workload
    broker: Broker
    context: Context

    @property
    def name(self) -> str:
        return self.spec.client.name

    @property
    def asked_commit(self) -> Commit:
        asked: Commit | None = value.parsed if (value := self._stacked.get("commit")) else None
        return asked or "none"

    @property
    def _commit(self) -> Commit:
        if kind_of(self.workload).has_output:
            return self.workload.commit
        return self.asked_commit if self.workload.groups else "none"

    @property
    def _outstanding(self) -> int:
        value = self._stacked.get("outstanding") if kind_of(self.workload).takes("outstanding") else None
        return (value.parsed or 0) if value else 0

    @property
    def _pod(self) -> Pod | None:
        limits = {name: value.parsed for name, value in self.section("pod").items() if value.parsed}
        return Pod(**limits) if limits else None

    def request(self, role: Role) -> Request:
        side, workload = SIDES[role], self.workload
        instances = 1 if kind_of(workload).is_followed and role == "consume" else workload.instances
        java = {name: _text(value, instances) for name, value in self.section(side).items()}
        return Request(
            role,
            java={**self._poll_size(role), **java, **self._demands(role)},
            native={name: value.parsed for name, value in self.section(f"native.{side}").items()},
            match=workload.match,
            murmur2=role == "produce" and self._wants_murmur2(),
            in_group=bool(workload.groups),
            record_size=largest_record(workload),
        )

    def client_settings(self, role: Role) -> ClientSettings:
        side = SIDES[role]
        by_target = {
            target: value
            for path, value in self._stacked.items()
            if path.startswith(_OWN_SPELLINGS)
            for target in self._targets(path)
        }
        named = self.section(side) | {
            name: by_target[target]
            for name in (JAVA_SETTINGS[role] if by_target else ())
            for target in self._targets(f"{side}.{name}") & by_target.keys()
        }
        by_file = frozenset(name for name, value in named.items() if value in self.spec.from_file.values())
        chosen = frozenset({*named, *self._demands(role)})
        return ClientSettings(
            self.name, self.library, self.spec.client.version, self.request(role), chosen, by_file
        )

    def obstacles(self, roles: Collection[Role]) -> list[str]:
        """Why the library cannot run this, its settings aside."""
        library = self.spec.library
        return [f"{library.name} cannot {what}" for what in self._inabilities(roles)] + [
            f"{library.name} has no option {name}"
            for name, value in self.section("options").items()
            if name not in library.options and value.parsed is not None
        ]

    def read(self, requests: Mapping[Role, Request], unmet_needs: str | None) -> Entry:
        self._check_values_hold()
        translations = {role: self._translate(request) for role, request in requests.items()}
        options = {name: spec.default for name, spec in self.spec.library.options.items()}
        obstacles = self.obstacles(requests)
        for translation in translations.values():
            options |= translation.options
            obstacles += translation.obstacles
        options |= dict(self._options())
        if not kind_of(self.workload).takes(f"options.{POLL_TIMEOUT}"):
            options.pop(POLL_TIMEOUT, None)
        has_own_cap = "produce" in requests and self._outstanding != self.workload.outstanding
        return Entry(
            client=self.name,
            settings={role: translation.settings for role, translation in translations.items()},
            options={name: value for name, value in options.items() if value is not None},
            skip=unmet_needs or "; ".join(obstacles) or None,
            commit=self._commit if "consume" in requests and self._commit != self.workload.commit else None,
            outstanding=self._outstanding if has_own_cap else None,
            pod=self._pod,
        )

    @cached_property
    def library(self) -> Library:
        """With the settings map of the version that will run, which an option can choose."""
        options = {name: value for name, value in self._options() if value is not None}
        return self.spec.library.at(self.spec.client.version, options)

    def _inabilities(self, roles: Collection[Role]) -> Iterator[str]:
        library, workload = self.spec.library, self.workload
        yield from (role for role in roles if role not in library.roles)
        if "consume" in roles and workload.groups and "groups" not in library.features:
            yield "join a group"
        elif "consume" in roles and self._commit == "auto" and "auto" not in library.settings.consume.commit:
            yield "commit by itself"
        if "consume" in roles and workload.static_members and not self.library.settings.consume.static_member:
            yield "be a static member"
        codecs, kind = library.settings.reads_only, kind_of(workload)
        if "consume" in roles and kind.measures_consumer and codecs and workload.prefill.codec not in codecs:
            yield f"read {workload.prefill.codec}"
        produces = "produce" in roles
        needs: dict[str, tuple[object, str]] = {
            **{feature: (True, what) for feature, what in kind.features.items()},
            "leave": ("consume" in roles and workload.is_deployed, "leave its group"),
            "headers": (workload.headers.names, "carry headers"),
            "topics": (produces and workload.topics > workload.instances, "write to several topics at once"),
            "outstanding": (produces and self._outstanding, "limit its unacknowledged records"),
            "work": ("consume" in roles and workload.work.seconds, "work on each record"),
            "transactions": (produces and workload.transaction, "use transactions"),
            "tokens": ("oauth" in self.broker.security, "log in by OAUTHBEARER"),
        }
        for feature, (is_needed, what) in needs.items():
            since = library.features_since.get(cast(Feature, feature))
            if is_needed and feature not in library.features:
                yield f"{what}: {self._why_lacking(feature)}"
            elif is_needed and not is_from(self.spec.client.version, since):
                yield f"{what} before version {since}"
        if lacking := [part for part in self.broker.security if part not in library.settings.security]:
            login = "log in, which keeps the payload sample from other local users"
            what = login if self.broker.login else "reach this cluster"
            yield f"{what}: its settings map has no security.{lacking[0]}"

    def _why_lacking(self, feature: str) -> str:
        ability = _ABILITIES.get(feature)
        if ability and self.spec.library.usage.has(ability, self.spec.client.version) == "no":
            return "the library has no such feature"
        return f"its harness lacks the feature `{feature}`"

    def _of_client(self, layer: Layer, client: str | None) -> Layer:
        return {
            Key(key.path): value
            for key, value in layer.items()
            if key.client == client and key.path.partition(".")[0] in CLIENT_SECTIONS
        }

    def _per_client(self, layers: Sequence[Layer]) -> list[Layer]:
        return [self._of_client(layer, name) for name in self.spec.lineage for layer in layers]

    @cached_property
    def _layers(self) -> list[Layer]:
        # A service's file cannot be edited to make way, so it beats only the study's defaults.
        defaults, own = self.variant.defaults, self.variant.own_layers
        return [
            self._of_client(defaults, None),
            self.spec.from_file,
            *(self._of_client(layer, None) for layer in (_set_by_flag(defaults), *own)),
            *self.spec.layers,
            *self._per_client((defaults, *own)),
        ]

    @cached_property
    def _stacked(self) -> dict[str, Value]:
        """Of two spellings of one setting, the later stays. Within one layer the library's own does."""
        rank = {id(value): index for index, layer in enumerate(self._layers) for value in layer.values()}
        ordered = sorted(
            stack(self._layers).items(),
            key=lambda item: (rank[id(item[1])], item[0].path.startswith(_OWN_SPELLINGS)),
        )
        stacked: dict[str, Value] = {}
        owner: dict[Hashable, str] = {}
        for key, value in ordered:
            for target in self._targets(key.path):
                if (earlier := owner.get(target, "")).startswith(_OWN_SPELLINGS):
                    stacked.pop(earlier, None)
                owner[target] = key.path
            stacked[key.path] = value
        return stacked

    def _targets(self, path: str) -> set[Hashable]:
        """What a key sets in the library, however it is spelt."""
        settings = self.spec.library.settings
        for role, side in SIDES.items():
            if is_under(path, f"native.{side}"):
                return {(role, settings.main_name(path.removeprefix(f"native.{side}.")))}
            if is_under(path, side):
                name = path.removeprefix(f"{side}.")
                if (rule := settings.rule(role, name)) and rule.option:
                    return {f"options.{rule.option}"}
                return {(role, native) for native in settings.native_names(role, name)} or {path}
        return {path}

    def section(self, section: str) -> dict[str, Value]:
        return {
            path.removeprefix(f"{section}."): value
            for path, value in self._stacked.items()
            if is_under(path, section) and not value.is_bad
        }

    def overrides_of(self, layer: Layer) -> Iterator[Override]:
        """The keys that keep values of this layer from reaching this client, in any spelling."""
        stacked = stack([self._of_client(layer, None), *self._per_client([layer])])
        given = {key.path: value for key, value in stacked.items() if key.path not in SECTIONS}
        order = list(self._stacked)
        for path, value in given.items():
            later = order[order.index(path) + 1 :] if self._stacked.get(path) is value else order
            for other in later:
                is_rival = self._targets(other) & self._targets(path) and not _is_other_level(path, other)
                if (is_rival or is_under(path, other)) and self._stacked[other] is not given.get(other):
                    yield Override(self.name, path, other, self._stacked[other])

    def _check_values_hold(self) -> None:
        # Otherwise this client would run every swept value alike, and seem not to care about the setting.
        for override in self.overrides_of(self.variant.swept_layer):
            self.context.mistakes.add(
                override.value.place,
                override.path,
                f"overrides the swept {override.lost} for {self.name}; remove it, "
                "or leave that client out with the scenario's `clients`",
            )
        for override in self.overrides_of(_set_by_flag(self.variant.layer)):
            if override.value.place != SET_FLAG:
                self.context.note(self.variant.id, f"Despite --set, {override}.")

    def _translate(self, request: Request) -> Translation:
        role = request.role
        translation = translate(self.library, self.spec.client.version, request)
        if not any(value.is_bad for value in self._stacked.values()):
            self._check_demands(request)
            self._check_contradictions(request)
            self._check_message_fits(role, translation.settings)
        self._check_connection_stays(role)
        translation.settings |= self.library.settings.of(role).commit.get(self._commit, {})
        for warning in translation.warnings:
            self.context.note(self.variant.id, f"{warning}.")
        return translation

    def _demands(self, role: Role) -> dict[str, str]:
        """What transactions need. A pipeline keeps to it without them too, so that they alone differ."""
        is_bound = self.workload.transaction or kind_of(self.workload).has_output
        return _OF_TRANSACTIONS[role] if is_bound else {}

    def _check_demands(self, request: Request) -> None:
        side, demands = SIDES[request.role], self._demands(request.role)
        given = {name: _text(value, 1) for name, value in self.section(side).items()}
        asked = asked_in_java_terms(self.library, replace(request, java=given))
        for name, value in demands.items():
            if asked.get(name, value) != value:
                what = "transactions need" if self.workload.transaction else "a pipeline needs"
                self._blame(request.role, (name,), f"{what} {name}: {value}; change it, or remove it")
        if request.role == "produce" and self.workload.transaction and self._outstanding:
            text = "with transactions no record is reported before its commit; remove it"
            self.context.mistakes.add(self._stacked["outstanding"].place, "outstanding", text)

    def _poll_size(self, role: Role) -> dict[str, str]:
        """A commit follows each poll, so polls must be of one size, whatever a library's default."""
        name = "max.poll.records"
        size = JAVA_SETTINGS["consume"][name].default
        commits = role == "consume" and self._commit in ("sync", "async")
        return (
            {name: size}
            if commits and honours(self.library, self.spec.client.version, role, name, size)
            else {}
        )

    def _wants_murmur2(self) -> bool:
        # Round robin never asks the library, but `match` leaves no difference to wonder about.
        pinned = self.workload.match and self.workload.partitioner == "round-robin"
        return self.workload.partitioner == "murmur2" or (
            pinned and self.library.settings.has_murmur2(self.spec.client.version)
        )

    def _blame(self, role: Role, java_names: tuple[str, ...], text: str) -> None:
        targets = {target for name in java_names for target in self._targets(f"{SIDES[role]}.{name}")}
        for path, value in reversed(self._stacked.items()):
            if value.parsed is not None and self._targets(path) & targets:
                self.context.mistakes.add(value.place, path, text)
                return

    def _check_contradictions(self, request: Request) -> None:
        named = {name: value for name, value in request.java.items() if value is not None}
        asked = asked_in_java_terms(self.library, request)
        for contradiction in contradictions(request.role, asked):
            # A library's own settings follow its own defaults, which Java's rules say nothing about.
            follows_java = request.match or self.spec.library.settings.java_names
            is_own = any(asked.get(name) != named.get(name) for name in contradiction.names)
            if follows_java or not is_own or all(name in asked for name in contradiction.names):
                self._blame(request.role, contradiction.names, contradiction.text)

    def _check_message_fits(self, role: Role, settings: Mapping[str, str]) -> None:
        if role != "produce":
            return
        terms = in_java_terms(self.library, role, settings)
        if self.spec.library.settings.java_names:
            terms = java_would_use(role, terms)
        needed = largest_record(self.workload)
        for name in ("max.request.size", "buffer.memory"):
            if needed > (limit := as_number(terms.get(name, "")) or needed):
                self.variant.blame(
                    ("message_size", "payload"),
                    f"a message of {format_size(self.workload.payload.size)} does not fit the {name} of "
                    f"{self.spec.client.name}, {limit:.0f} bytes; set `producer: {{{name}: {2 * needed}}}`",
                )

    def _check_connection_stays(self, role: Role) -> None:
        settings = self.spec.library.settings
        fixed = settings.of(role).connection
        for name, value in self.section(f"native.{SIDES[role]}").items():
            main = settings.main_name(name)
            if value.parsed is not None and (
                main == settings.bootstrap or fixed.get(main, value.parsed) != value.parsed
            ):
                path = f"native.{SIDES[role]}.{name}"
                self.context.mistakes.add(
                    value.place, path, "fairlane sets this alike for every client; remove it"
                )

    def _options(self) -> Iterator[tuple[str, Option | None]]:
        known = self.spec.library.options
        for name, value in self.section("options").items():
            if name in known:
                with self.context.mistakes.at(value.place, f"options.{name}"):
                    spec = known[name]
                    yield name, spec.default if value.parsed is None else read_option(spec, value.parsed)


def _set_by_flag(layer: Layer) -> Layer:
    return {key: value for key, value in layer.items() if value.place == SET_FLAG}


def _text(value: Value, instances: int) -> str | None:
    if isinstance(value.parsed, PerInstance):
        return str(value.parsed.each(instances))
    return None if value.parsed is None else str(value.parsed)


def _is_other_level(path: str, other: str) -> bool:
    """Each codec has a level of its own in Java, though a library may keep them in one setting."""
    return (
        path != other and is_under(path, "producer.compression") and is_under(other, "producer.compression")
    )
