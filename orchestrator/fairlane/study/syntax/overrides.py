"""Applies --set KEY=VALUE to the tree, before anything is checked."""

import json
import re
from contextlib import suppress
from dataclasses import replace

from fairlane.clients.spelling import quoted, suggest
from fairlane.common.errors import BadValueError, Place
from fairlane.common.redaction import holds_token, without_credentials, without_login
from fairlane.study.syntax.headers import NAMED_HEADER, stand_in
from fairlane.study.syntax.keys import READERS, SECTIONS
from fairlane.study.syntax.mistakes import Mistakes
from fairlane.study.syntax.tree import Items, Node, Pair, Pairs, Scalar, is_null, parse

PLACE = Place("--set")
_EVERY_SCENARIO = "*"
_TOP_SECTIONS = ("broker", "clients", "cpus", "defaults", "gate")
_NAMED_SECTIONS = ("sweep", "cases")
# A scenario, a case or a client can be called "headers" too.
_HEADER_VALUE = re.compile(rf"(?:defaults|scenarios\..+)(?<!\.cases)(?<!\.per_client)\.{NAMED_HEADER}")


def apply_override(root: Pairs, override: str, mistakes: Mistakes) -> Pairs:
    key, equals, typed = override.partition("=")
    # A name may hold an equals sign. The scenario's own name then ends the key's first part.
    for name in _scenario_names(root):
        if "=" in name and override.startswith(prefix := f"scenarios.{name}."):
            rest, equals, typed = override.removeprefix(prefix).partition("=")
            key = prefix + rest
    key = key.strip()
    with mistakes.at(PLACE, key):
        if not equals or not key or not typed.strip():
            raise BadValueError("write KEY=VALUE, like defaults.duration=5s; the value null unsets")
        return _set_at_top(root, key, parse(typed, PLACE.source, mistakes, numbered=False))
    return root


def as_stored(override: str) -> str:
    """A --set without its secrets. With stand-ins for headers' values it still gives the same study."""
    for equals in re.finditer("=", override):  # a scenario's name may hold one too
        key, typed = override[: equals.start()].strip(), override[equals.end() :]
        with suppress(BadValueError):
            value = parse(typed, PLACE.source, Mistakes(), numbered=False)
            if (hidden := without_secrets(key, value)) != _plain(key, value, hides=False):
                return f"{key}={json.dumps(hidden, ensure_ascii=False)}"
    # The study's readers refuse a token, but never see one that a later --set replaces.
    return without_credentials(override) if holds_token(override) else override


def without_secrets(key: str, node: Node) -> object:
    """As plain lists, maps and texts, with a stand-in for each header's value, and no login in a git URL."""
    return _plain(key, node, hides=True)


def _plain(path: str, node: Node, *, hides: bool) -> object:
    if isinstance(node, Pairs):
        return {pair.key: _plain(f"{path}.{pair.key}", pair.value, hides=hides) for pair in node}
    if isinstance(node, Items):
        of_items = f"{path}.{_EVERY_SCENARIO}" if path == "scenarios" else path
        return [_plain(of_items, item, hides=hides) for item in node.items]
    if node.is_null:
        return None
    if hides and path.endswith(".source.git"):
        return without_login(node.text.strip())
    return stand_in("", node.text.strip()) if hides and _HEADER_VALUE.fullmatch(path) else node.text


def _set_at_top(root: Pairs, key: str, value: Node) -> Pairs:
    head, _, rest = key.partition(".")
    section = root.get(head)
    if head == "scenarios" and rest and isinstance(section, Items):
        return _with(root, head, _set_in_scenarios(section, rest, value))
    if head == "clients" and rest:
        return _with(root, head, _set_in_named(_clients_as_map(section), rest, value, "client"))
    if head in _TOP_SECTIONS and rest:
        return _with(root, head, _set(section if isinstance(section, Pairs) else Pairs(PLACE), rest, value))
    if head not in (*_TOP_SECTIONS, "description") and (key in READERS or head in SECTIONS):
        raise BadValueError(f"this is a scenario's key; did you mean {quoted(f'defaults.{key}')}?")
    return _set(root, key, value)


def _set_in_scenarios(scenarios: Items, key: str, value: Node) -> Items:
    names = [name for item in scenarios.items if (name := _name_of(item))]
    chosen = _longest_prefix(key, [*names, _EVERY_SCENARIO])
    if chosen is None or chosen == key:
        guess = key.partition(".")[0]
        raise BadValueError(f"write scenarios.NAME.KEY with a scenario's name; {suggest(guess, names)}")
    rest = key[len(chosen) + 1 :]
    return replace(
        scenarios,
        items=tuple(
            _set_in_scenario(item, rest, value)
            if isinstance(item, Pairs) and chosen in (_name_of(item), _EVERY_SCENARIO)
            else item
            for item in scenarios.items
        ),
    )


def _set_in_scenario(scenario: Pairs, key: str, value: Node) -> Pairs:
    head, _, rest = key.partition(".")
    if head not in _NAMED_SECTIONS or not rest:
        return _set(scenario, key, value)
    section = found if isinstance(found := scenario.get(head), Pairs) else Pairs(PLACE)
    if head == "cases":
        return _with(scenario, head, _set_in_named(section, rest, value, "case"))
    return _with(scenario, head, _set(section, rest, value))


def _set_in_named(section: Pairs, key: str, value: Node, noun: str) -> Pairs:
    if _longest_prefix(key, list(section.pairs)) is None:
        guess = key.partition(".")[0]
        raise BadValueError(f"there is no {noun} {quoted(guess)}; {suggest(guess, section.pairs)}")
    return _set(section, key, value)


def _set(node: Pairs, key: str, value: Node) -> Pairs:
    """Follows the keys that the file has, since Kafka's own names hold dots too."""
    found = _longest_prefix(key, list(node.pairs))
    if found is not None and found != key:
        child = node.pairs[found].value
        if isinstance(child, Pairs) or (is_null(child) and found not in ("payload", "warmup")):
            inner = child if isinstance(child, Pairs) else Pairs(PLACE)
            return _with(node, found, _set(inner, key[len(found) + 1 :], value))
    if isinstance(value, Items) and found == key:
        # A sweep keeps its position, on which the scenarios' ids depend.
        return replace(node, pairs=node.pairs | {key: Pair(PLACE, key, value)})
    others = {name: pair for name, pair in node.pairs.items() if name != key}
    return replace(node, pairs=others | {key: Pair(PLACE, key, value)})


def _with(node: Pairs, key: str, child: Node) -> Pairs:
    place = node.pairs[key].place if key in node.pairs else PLACE
    return replace(node, pairs=node.pairs | {key: Pair(place, key, child)})


def _longest_prefix(key: str, names: list[str]) -> str | None:
    return max((name for name in names if key == name or key.startswith(f"{name}.")), key=len, default=None)


def _clients_as_map(clients: Node | None) -> Pairs:
    if isinstance(clients, Pairs):
        return clients
    pairs: dict[str, Pair] = {}
    for item in clients.items if isinstance(clients, Items) else (clients,):
        if isinstance(item, Scalar):
            pairs[item.text] = Pair(item.place, item.text, Pairs(item.place))
        elif isinstance(item, Pairs):
            pairs |= item.pairs
    return Pairs(PLACE, pairs)


def _scenario_names(root: Pairs) -> list[str]:
    scenarios = root.get("scenarios")
    return [_name_of(item) for item in scenarios.items] if isinstance(scenarios, Items) else []


def _name_of(scenario: Node) -> str:
    name = scenario.get("name") if isinstance(scenario, Pairs) else None
    return name.text.strip() if isinstance(name, Scalar) else ""
