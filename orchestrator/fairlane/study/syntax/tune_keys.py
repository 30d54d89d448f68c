"""A key under `tune`: the values to try for one setting, or none for a setting that is held."""

from fairlane.clients.java_terms import JAVA_SETTINGS
from fairlane.clients.promises import NEVER_TUNED, NEVER_TUNED_REASON
from fairlane.clients.spelling import suggest
from fairlane.clients.tuning_space import points_between
from fairlane.common.errors import BadValueError
from fairlane.model.workload import Role
from fairlane.study.syntax import values
from fairlane.study.syntax.fitting import PerInstance
from fairlane.study.syntax.tree import Items, Node, Pairs
from fairlane.study.syntax.values import Reader

_MOST_VALUES = 64
_FORMS = "write `fixed`, a list like [0, 5, 20], or {from: 1, to: 64}"


def java_name_refusal(role: Role, name: str) -> str | None:
    if name in NEVER_TUNED:
        return NEVER_TUNED_REASON
    if name not in JAVA_SETTINGS[role]:
        return f"unknown key; {suggest(name, JAVA_SETTINGS[role])} A library's own goes under tune.native"
    return None


def values_to_try(read: Reader[object], node: Node) -> tuple[str, ...]:
    """`read` takes one value of the setting."""
    if isinstance(node, Pairs):
        return _range(read, node)
    if values.is_word(node, "fixed"):
        return ()
    if not isinstance(node, Items) or not node.items:
        raise BadValueError(_FORMS)
    if len(node.items) > _MOST_VALUES:
        raise BadValueError(f"passes the limit of {_MOST_VALUES} values; list fewer, or give a range")
    return tuple(dict.fromkeys(_plain(read, item) for item in node.items))


def _range(read: Reader[object], node: Pairs) -> tuple[str, ...]:
    ends = Pairs(node.place, {key: pair for key, pair in node.pairs.items() if key != "scale"})
    first, last = (
        _plain(read, end) for end in values.exact_fields(ends, ("from", "to"), "{from: 1, to: 64}")
    )
    if not all(end.isascii() and end.isdecimal() and len(end) < 20 for end in (first, last)):
        raise BadValueError("a range runs between whole numbers from 0 up; list the values instead")
    scale = values.choice("log", "linear")(typed) if (typed := node.get("scale")) else "log"
    return points_between(int(first), int(last), "log" if scale == "log" else "linear")


def _plain(read: Reader[object], node: Node) -> str:
    if isinstance(value := read(node), PerInstance):
        raise BadValueError("takes no `/ instances`; give each instance's value")
    return str(value)
