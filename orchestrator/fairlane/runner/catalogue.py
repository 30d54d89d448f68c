"""The built-in libraries as this host sees them. Downloads and builds nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from fairlane.clients import Library, builtin_libraries, load_library
from fairlane.clients.harness_values import harness_values
from fairlane.clients.java_terms import CODEC, IDEMPOTENCE, JAVA_SETTINGS
from fairlane.clients.translation import honours
from fairlane.model.kinds import KINDS
from fairlane.model.workload import Role
from fairlane.runner.doctor import toolchain_findings


@dataclass(frozen=True)
class Listing:
    name: str
    version: str
    title: str
    toolchain: str
    builds_here: bool
    lacks: str | None
    supports: list[str]
    options: dict[str, str]
    harness_values: dict[Role, dict[str, str]]


def list_libraries() -> list[Listing]:
    lacks = {
        toolchain: f"{finding.topic}: {finding.text}. {' '.join(finding.fix.splitlines())}"
        for toolchain, findings in toolchain_findings().items()
        for finding in findings
        if finding.level != "ok"
    }
    libraries = sorted(map(load_library, builtin_libraries()), key=lambda library: not library.hashed)
    return [
        Listing(
            name=library.name,
            version=library.default_version,
            title=library.title,
            toolchain=library.toolchain,
            builds_here=library.toolchain not in lacks,
            lacks=lacks.get(library.toolchain),
            supports=list(_supports(library)),
            options={name: option.help for name, option in library.options.items()},
            harness_values={
                role: harness_values(library, role, {}).values for role in library.harness_values
            },
        )
        for library in libraries
    ]


def _supports(library: Library) -> Iterator[str]:
    version, security = library.default_version, library.settings.security
    yield from library.roles
    if library.hashed and len(library.roles) > 1:
        yield from (name for name, kind in KINDS.items() if len(kind.roles) > 1)
    yield from library.features
    if "groups" in library.features and honours(library, version, "consume", "group.protocol", "consumer"):
        yield "new group protocol"
    if honours(library, version, "produce", IDEMPOTENCE, "true"):
        yield "idempotence"
    codecs = JAVA_SETTINGS["produce"][CODEC].choices[1:]
    yield from (codec for codec in codecs if honours(library, version, "produce", CODEC, codec))
    yield from (
        name
        for name, part in (("TLS", "ca"), ("mutual TLS", "identity"), ("SASL", "sasl"))
        if part in security
    )
