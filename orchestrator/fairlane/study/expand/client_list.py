"""The study's `clients`: each one's library, version and own settings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fairlane.clients import Library, builtin_libraries, load_library, split_source, split_version
from fairlane.clients.spelling import quoted, suggest
from fairlane.common.errors import BadValueError, InputError, Place
from fairlane.model.kinds import KINDS
from fairlane.model.study import Client, Sheet
from fairlane.study import limits
from fairlane.study.context import EVERY_SCENARIO, Context, NamedPath
from fairlane.study.expand.services import ServiceSettings, read_service, sheets_of, without_what_it_lacks
from fairlane.study.expand.source_key import read_source
from fairlane.study.migration import Release
from fairlane.study.syntax import values
from fairlane.study.syntax.keys import CLIENT_SECTIONS
from fairlane.study.syntax.layers import Layer, LayerReader
from fairlane.study.syntax.tree import Items, Node, Pair, Pairs, Scalar

CLIENT_KEYS = ("library", "version", "source", "extends", "kinds", "properties")


@dataclass(frozen=True)
class ClientSpec:
    client: Client
    library: Library
    kinds: tuple[str, ...] = tuple(KINDS)
    layers: tuple[Layer, ...] = ()  # its ancestors', then its own
    lineage: tuple[str, ...] = ()  # the names whose per_client entries it takes, its own last
    service: ServiceSettings | None = None  # its `properties`

    @property
    def from_file(self) -> Layer:
        return self.service.layer if self.service else {}


@dataclass(frozen=True)
class ClientList:
    names: tuple[str, ...]  # those with mistakes too, so that one mistake is not reported again elsewhere
    specs: tuple[ClientSpec, ...]
    sheets: dict[str, Sheet]  # of each client that has `properties`


def read_clients(node: Node | None, added: Sequence[str], context: Context) -> ClientList:
    """`added` are built-in libraries that the command line asks for, whether the study has them or not."""
    declared = _declared(node, context) if node else {}
    for name in added:
        if name not in declared and name.partition("@")[0] in builtin_libraries():
            declared[name] = Pair(Place("--clients"), name, Pairs(Place("--clients")))
    resolver = _ClientResolver(declared, context)
    specs = tuple(spec for name in declared if (spec := resolver.resolve(name)))
    readers = Counter(spec.service.path.resolve() for spec in specs if spec.service)
    specs = tuple(
        replace(spec, service=without_what_it_lacks(spec.service, spec.client.name, context))
        if spec.service and readers[spec.service.path.resolve()] > 1
        else spec
        for spec in specs
    )
    without_file = [spec.client.name for spec in specs if not spec.from_file]
    if 0 < len(without_file) < len(specs):
        context.note(
            EVERY_SCENARIO,
            f"Tuning from `properties`, such as linger.ms, does not go to {', '.join(without_file)}. "
            "To compare with the same tuning, name the file on each client.",
        )
    services = {spec.client.name: spec.service for spec in specs if spec.service}
    releases = [Release(spec.library.at(spec.client.version), spec.client.version) for spec in specs]
    return ClientList(tuple(declared), specs, sheets_of(services, releases, context))


def _declared(node: Node, context: Context) -> dict[str, Pair]:
    pairs: list[Pair] = []
    for item in node.items if isinstance(node, Items) else (node,):
        if isinstance(item, Pairs):
            pairs += item
        elif isinstance(item, Scalar):
            pairs.append(Pair(item.place, item.text, Pairs(item.place)))
        else:
            context.mistakes.add(item.place, "clients", "write names, like [java, confluent-kafka]")
    if not 0 < len(pairs) <= limits.CLIENTS:
        context.mistakes.add(node.place, "clients", f"give 1 to {limits.CLIENTS} clients, the limit")
    declared: dict[str, Pair] = {}
    for pair in pairs[: limits.CLIENTS]:
        with context.mistakes.at(pair.place, f"clients.{pair.key}"):
            name = values.name(Scalar(pair.place, pair.key))
            if name in declared:
                raise BadValueError(
                    f"given twice; name the second apart, like {{again: {{library: {name}}}}}"
                )
            declared[name] = pair
    return declared


class _ClientResolver:
    def __init__(self, declared: dict[str, Pair], context: Context) -> None:
        self._declared, self._context = declared, context
        self._resolved: dict[str, ClientSpec | None] = {}
        self._pending: list[str] = []

    def resolve(self, name: str) -> ClientSpec | None:
        if name not in self._resolved:
            pair, spec = self._declared[name], None
            self._pending.append(name)
            with self._context.mistakes.at(pair.place, f"clients.{name}"):
                spec = self._read(name, pair)
            self._pending.pop()
            self._resolved[name] = spec
        return self._resolved[name]

    def _read(self, name: str, pair: Pair) -> ClientSpec | None:
        context, mistakes = self._context, self._context.mistakes
        node = values.pairs(pair.value, "{library: java@3.9.1}")
        layer = LayerReader(mistakes, ()).read_client(node, CLIENT_KEYS)
        own = Pairs(node.place, {each.key: each for each in node if each.key in CLIENT_KEYS})
        fields = values.Fields(own, (*CLIENT_KEYS, *CLIENT_SECTIONS), mistakes, f"clients.{name}.")
        kinds = fields.read("kinds", values.list_of(values.choice(*KINDS)))
        version = fields.read("version", values.version)
        parent = fields.read("extends", self._parent)
        if node.get("library"):
            base = fields.read("library", self._from_library)
        else:
            base = parent if node.get("extends") else self._from_library(Scalar(pair.place, name))
        if base is None:
            return None
        inherited, library = parent or base, base.library
        # A version of its own asks for a release, whatever the client that it extends is built from.
        source = None if version and base is parent else base.client.source
        source = fields.read("source", lambda typed: read_source(typed, library, context)) or source
        version = version or base.client.version
        if refusal := library.version_refusal(version):
            raise BadValueError(refusal)
        release = Release(library.at(version), version)
        service = fields.read("properties", lambda typed: read_service(self._path(typed), release, context))
        if inherited.service and not node.get("properties"):
            service = read_service(inherited.service.path, release, context)
        return replace(
            base,
            client=Client(name=name, library=base.client.library, version=version, source=source),
            kinds=inherited.kinds if kinds is None else tuple(kinds),
            layers=(*inherited.layers, layer),
            lineage=(*inherited.lineage, name),
            service=service,
        )

    def _path(self, node: Node) -> Path:
        return self._context.path(values.text(node), node.place, is_settings_file=True)

    def _parent(self, node: Node) -> ClientSpec | None:
        name = values.name(node)
        if name not in self._declared:
            raise BadValueError(f"the study has no client {quoted(name)}; {suggest(name, self._declared)}")
        if name in self._pending:
            raise BadValueError(f"goes round in a circle: {' > '.join([*self._pending, name])}; break it")
        return self.resolve(name)

    def _from_library(self, node: Node) -> ClientSpec:
        typed = values.text(node)
        named, path = split_source(typed)
        ref, version = split_version(named)
        try:
            if "/" in ref or ref in (".", ".."):
                folder = self._context.folder / Path(ref).expanduser()
                self._context.named.append(NamedPath(ref, False, folder))
                ref = str(folder.resolve())
            library = load_library(ref)
        except InputError as error:
            raise BadValueError(str(error).replace("\n", "; ")) from None
        except (OSError, RuntimeError) as error:
            raise BadValueError(f"{quoted(ref)} cannot be opened: {error}") from None
        version = (
            values.version(Scalar(node.place, version)) if version is not None else library.default_version
        )
        source = read_source(Scalar(node.place, path), library, self._context) if path else None
        return ClientSpec(Client(name=typed, library=ref, version=version, source=source), library)
