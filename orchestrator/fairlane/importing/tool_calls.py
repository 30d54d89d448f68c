"""Finds the calls of Kafka's perf tools in a script, or in notes around them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from fairlane.common.errors import BadValueError
from fairlane.importing import shell
from fairlane.importing.shell import UNKNOWN, Command, Script

Tool = Literal["producer", "consumer", "other"]

_TOOLS: dict[Tool, str] = {
    "producer": r"kafka-producer-perf-test|\.ProducerPerformance",
    "consumer": r"kafka-consumer-perf-test|\.ConsumerPerformance",
    "other": r"kafka-e2e-latency|\.(?:Test)?EndToEndLatency|kafka-(?:share|simple)-consumer-perf-test"
    r"|\.ShareConsumerPerformance|rdkafka_performance",
}
_MENTION = re.compile("|".join(_TOOLS.values()))
_PLACEHOLDER = re.compile(r"(?<!<)<[A-Za-z][\w .:,/-]{0,60}(?<! )>|\{\{[^{}\n]{1,60}\}\}|%[A-Za-z_]\w*%")
# After a backslash, Windows' ^ or PowerShell's `, or where flags were pasted on lines of their own.
_CONTINUATION = re.compile(r"(?:[\\^]| `)[ \t]{0,200}\n|\n(?=[ \t]{0,200}--[a-z])")
_PROMPT = re.compile(r"^[ \t]*[$>] ", re.MULTILINE)
_ASSIGNMENT = re.compile(r"\s*(export\s+)?\w+=")
_PROSE_SUFFIXES = (".md", ".txt", ".rst", ".adoc")
_DEEPEST = 4


@dataclass(frozen=True)
class Call:
    tool: Tool
    lines: range
    words: tuple[str, ...]  # after the tool's name


@dataclass
class Calls:
    found: list[Call] = field(default_factory=list)
    unread_lines: list[int] = field(default_factory=list)  # they name a tool, and gave no call


def calls_in(text: str, suffix: str) -> Calls:
    mentions = [number for number, line in enumerate(text.split("\n"), 1) if _MENTION.search(line)]
    if not mentions:
        return Calls()
    tidy = _CONTINUATION.sub(" \\\\\n", _PLACEHOLDER.sub(UNKNOWN, _PROMPT.sub("", text.replace("\xa0", " "))))
    script, root = Script(), shell.parse(tidy)
    try:
        if root.has_error or suffix.lower() in _PROSE_SUFFIXES or "```" in tidy:
            _follow_by_line(script, tidy)
        else:
            script.follow(root)
        found = list(_calls(script.commands, script.variables, 0))
    except RecursionError:
        raise BadValueError("it is nested too deeply to read; keep only the commands to import") from None
    read = script.used_lines.union(*(call.lines for call in found))
    return Calls(
        sorted(found, key=lambda call: call.lines.start), [each for each in mentions if each not in read]
    )


def _follow_by_line(script: Script, text: str) -> None:
    """Prose is no shell: an apostrophe in it would swallow the commands that follow."""
    number = 1
    for line in re.split(r"(?<!\\)\n", text):
        mention = _MENTION.search(line)
        if mention or _ASSIGNMENT.match(line):
            attempts = [line, line[mention.start() :].partition("`")[0]] if mention else [line]
            if root := next((each for each in map(shell.parse, attempts) if not each.has_error), None):
                script.follow(root, number)
                script.forget_reassigned()  # which of its values holds may depend on a line that was skipped
        number += line.count("\n") + 1


def _calls(commands: Iterable[Command], variables: Iterable[str], depth: int) -> Iterator[Call]:
    for command in commands:
        if command.words[:1] in (("echo",), ("printf",)):
            continue
        for index, word in enumerate(command.words):
            rest = command.words[index + 1 :]
            if (tool := _tool_named(word)) and _are_arguments(rest):
                yield Call(tool, command.lines, rest)
                break
            if depth < _DEEPEST and _MENTION.search(word) and not tool:  # such as the text of bash -c
                inner = Script(variables)
                inner.follow(shell.parse(word))
                found = _calls(inner.commands, inner.variables, depth + 1)
                yield from (replace(call, lines=command.lines) for call in found)


def _tool_named(word: str) -> Tool | None:
    found = (tool for tool, name in _TOOLS.items() if re.search(rf"(?:{name})(\.sh|\.bat)?$", word))
    return next(found, None)


def _are_arguments(words: tuple[str, ...]) -> bool:
    """And not the rest of a sentence."""
    return any(word.startswith("-") or word.isdigit() or UNKNOWN in word for word in words[:4])
