"""The commands of a shell script, with the words that they would get. Nothing is run."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from fairlane.common.errors import BadValueError

UNKNOWN = "\ufffc"  # stands in a word for what only running the script could tell
_BREAK = "\x1f"  # between the words that one expansion gives
_MOST_STEPS = 500_000
_MOST_TURNS = 20  # of a loop that is written out
_LONGEST_VALUE = 20_000
_BRANCHES = ("if_statement", "case_statement", "elif_clause", "else_clause", "case_item", "list", "subshell")
_LOOPS = ("while_statement", "c_style_for_statement", "for_statement")
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_PARAMETER = re.compile(r"\$\{?(\w+)(\[[@*]\])?(?:(:?[-=])(.*))?\}?", re.DOTALL)


@dataclass(frozen=True)
class Command:
    lines: range
    words: tuple[str, ...]


def parse(text: str) -> Node:
    return Parser(Language(tree_sitter_bash.language())).parse(text.encode()).root_node


class Script:
    """Follows assignments and loops over fixed values. What depends on a branch or a call is unknown."""

    def __init__(self, inherited: Iterable[str] = ()) -> None:
        self.commands: list[Command] = []
        self.used_lines: set[int] = set()  # of assignments whose value was read
        self.variables = dict.fromkeys(inherited, UNKNOWN)
        self._assigned_at: dict[str, range] = {}
        self._reassigned: set[str] = set()
        self._unset: str | None = None  # what a variable that the script never set holds
        self._functions: list[Node] = []
        self._first_line = self._steps = 0

    def follow(self, root: Node, first_line: int = 1) -> None:
        self._first_line = first_line
        self._walk(root)
        if self._functions:
            # A function sees whatever holds when it is called.
            self._forget([*self._reassigned, *"123456789"])
        while self._functions:
            self._walk_branch(self._functions.pop(0))

    def forget_reassigned(self) -> None:
        self._forget(self._reassigned)

    def _walk(self, node: Node) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise BadValueError("its loops are too long to write out; keep only the commands to import")
        if node.type == "variable_assignment":
            self._assign(node)
        elif node.type == "command":
            self._command(node)
        elif node.type == "function_definition":
            self._functions.append(node)
            self._forget(_assigned_in(node))
        elif node.type in _LOOPS:
            self._loop(node)
        elif node.type in _BRANCHES:
            self._walk_branch(node)
        elif node.type == "heredoc_body":
            self.commands.append(Command(self._lines(node), ("sh", self._quoted(node, 0))))
        elif node.type == "compound_statement" and _text(node).startswith("(("):
            self._forget(re.findall(r"\w+", _text(node)))
        else:
            self._walk_children(node)

    def _walk_children(self, node: Node) -> None:
        for child in node.named_children:
            self._walk(child)

    def _walk_branch(self, node: Node) -> None:
        names = _assigned_in(node)
        for child in node.named_children:
            if child.type in ("elif_clause", "else_clause", "case_item"):
                self._forget(names)
            self._walk(child)
        self._forget(names)

    def _loop(self, node: Node) -> None:
        variable, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        values = self._words(node.children_by_field_name("value"))
        if variable and body and 0 < len(values) <= _MOST_TURNS and UNKNOWN not in "".join(values):
            for value in values:
                self.variables[_text(variable)] = value
                self._walk(body)
        else:
            self._forget([*_assigned_in(node), *([_text(variable)] if variable else [])])
            self._walk_branch(body or node)

    def _assign(self, node: Node) -> None:
        target, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        name = _text(target).partition("[")[0] if target else ""
        if value is None or value.type != "array":
            text = self._expand(value, is_quoted=True) if value else ""
        else:
            text = _BREAK + _BREAK.join(self._words(value.named_children))
        if node.children[1].type == "+=":
            text = self.variables.get(name, "") + text
        self._reassigned |= {name} & self.variables.keys()
        is_plain = target is not None and target.type == "variable_name" and len(text) <= _LONGEST_VALUE
        self.variables[name] = text if is_plain else UNKNOWN
        self._assigned_at[name] = self._lines(node)
        self._walk_children(node)

    def _command(self, node: Node) -> None:
        parts = [child for child in node.named_children if child.type != "variable_assignment"]
        arguments = [part for part in parts if not part.type.endswith("redirect")]
        if node.parent and node.parent.type == "redirected_statement":
            # The grammar gives a redirection the words that follow its file.
            redirects = node.parent.children_by_field_name("redirect")
            arguments += (each for one in redirects for each in one.children_by_field_name("destination")[1:])
        words = self._words(arguments)
        self.commands.append(Command(self._lines(node), tuple(words)))
        if words[:1] in (["read"], ["let"], ["unset"], ["getopts"]):
            self._forget(re.findall(r"\w+", " ".join(words)))
        elif words[:1] in (["source"], ["."]):
            self._forget(list(self.variables))
            self._unset = UNKNOWN
        for part in parts:
            self._walk(part)

    def _forget(self, names: Iterable[str]) -> None:
        self.variables |= dict.fromkeys(names, UNKNOWN)

    def _lines(self, node: Node) -> range:
        return range(self._first_line + node.start_point[0], self._first_line + node.end_point[0] + 1)

    def _words(self, nodes: Iterable[Node]) -> list[str]:
        return [word for node in nodes for word in self._expand(node, is_quoted=False).split(_BREAK) if word]

    def _expand(self, node: Node, *, is_quoted: bool) -> str:
        match node.type:
            case "word" | "number" if not node.named_children:
                return re.sub(r"\\(.)", r"\1", _text(node).replace("\\\n", ""))
            case "raw_string":
                return _text(node)[1:-1]
            case "string":
                return self._quoted(node, 1)
            case "concatenation" | "command_name":
                return "".join(self._expand(child, is_quoted=is_quoted) for child in node.children)
            case "simple_expansion" | "expansion":
                value = self._parameter(node)
                return value if is_quoted or _BREAK in value else _BREAK.join(re.split(r"\s+", value))
            case "comment":
                return ""
        return UNKNOWN if node.is_named else _text(node)

    def _quoted(self, node: Node, quote_bytes: int) -> str:
        source, pieces, at = node.text or b"", [], quote_bytes
        for child in (each for each in node.named_children if each.type in _EXPANSIONS):
            # The grammar can count the spaces before an expansion as part of it.
            start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
            pieces += [_unescaped(source[at:start]), self._expand(child, is_quoted=True)]
            at = child.end_byte - node.start_byte
        return "".join([*pieces, _unescaped(source[at : len(source) - quote_bytes])])

    def _parameter(self, node: Node) -> str:
        if not (found := _PARAMETER.fullmatch(_text(node).strip())):
            return UNKNOWN
        name, is_array, operator = found[1], found[2], found[3]
        value = self.variables.get(name, self._unset)
        self.used_lines.update(self._assigned_at.get(name, ()))
        if operator and (value is None or (not value and operator.startswith(":"))):
            value = "".join(self._expand(child, is_quoted=True) for child in node.named_children[1:])
            self.variables |= {name: value} if operator.endswith("=") else {}
        if value is None or (_BREAK in value and not is_array):
            return UNKNOWN
        return value


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _unescaped(source: bytes) -> str:
    return re.sub(r'\\\n|\\([$`"\\])', lambda found: found[1] or "", source.decode(errors="replace"))


def _assigned_in(node: Node) -> set[str]:
    names = (
        each.child_by_field_name("name") for each in _descendants(node) if each.type == "variable_assignment"
    )
    return {_text(name).partition("[")[0] for name in names if name}


def _descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (each := pending.pop())
        pending += each.named_children
