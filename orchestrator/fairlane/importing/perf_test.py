"""Command lines of kafka-producer-perf-test and kafka-consumer-perf-test, in every form since Kafka 0.8."""

import re
from collections.abc import Sequence
from pathlib import Path

from fairlane.common.errors import BadValueError
from fairlane.connection.formats import conf_document
from fairlane.connection.reading import read_settings_file
from fairlane.connection.settings import Setting, SettingsFile, Unused
from fairlane.importing.draft import Draft, Keys
from fairlane.importing.shell import UNKNOWN
from fairlane.importing.tool_calls import Call
from fairlane.model.workload import Role

_POSITIONAL = ("--topic", "--num-records", "--record-size", "--throughput")
_COUNTS = {"--num-records": "messages", "--messages": "messages"}
_KEYS: dict[Role, dict[str, str]] = {
    "produce": _COUNTS
    | {
        "--record-size": "message_size",
        "--message-size": "message_size",
        "--throughput": "rate",
        "--warmup-records": "warmup.messages",
        "--threads": "instances",
        "--request-num-acks": "producer.acks",
    },
    "consume": _COUNTS
    | {
        "--fetch-size": "consumer.max.partition.fetch.bytes",
        "--socket-buffer-size": "consumer.receive.buffer.bytes",
    },
}
_SAME_AS_UNSET = (("--throughput", "-1"), ("--warmup-records", "0"))
# The consumer's tool sets these, whatever its properties say.
_CONSUMERS_OWN = {
    "consumer.max.partition.fetch.bytes": 1048576,
    "consumer.receive.buffer.bytes": 2097152,
    "consumer.check.crcs": False,
}
_INLINE = ("--producer-props", "--command-property")
_FILES = ("--producer.config", "--consumer.config", "--command-config")
_REASONS = {
    **dict.fromkeys(
        ("--topic", "--topics"),
        "every trial has a fresh topic; set `partitions` and `replication` to match yours",
    ),
    **dict.fromkeys(
        ("--bootstrap-server", "--broker-list", "--zookeeper"),
        "to use that cluster, name its file in broker.external.properties",
    ),
    **dict.fromkeys(
        (
            "--print-metrics",
            "--reporting-interval",
            "--show-detailed-stats",
            "--hide-header",
            "--date-format",
        ),
        "it only changes what the tool prints",
    ),
    "--group": "every trial has a fresh group",
    "--payload-delimiter": "a payload file has one value a line",
}
_NOT_KNOWN = "its value is a placeholder, or depends on running the script"

Flags = dict[str, list[str]]


def add_calls(draft: Draft, calls: Sequence[Call], path: Path) -> None:
    sizes: dict[str, int] = {}  # of the records in each topic, from the producers' commands
    for call in calls:
        source = f"{path.name}:{call.lines.start}"
        if call.tool == "other":
            draft.leave_out(source, "this command", "a study has no counterpart for that tool")
            continue
        command = _Command(draft, path, source, "produce" if call.tool == "producer" else "consume")
        flags = command.flags_in(call.words)
        keys, topic = command.keys_for(flags), "".join(flags.get("--topic", ()))
        if call.tool == "producer":
            sizes |= {topic: keys["message_size"]} if "message_size" in keys else {}
        elif topic in sizes:
            keys["message_size"] = sizes[topic]
        else:
            draft.leave_out(source, "the size of its records", "only the topic knows it; set `message_size`")
        draft.add_scenario(path.stem, keys, source)


class _Command:
    def __init__(self, draft: Draft, path: Path, source: str, role: Role) -> None:
        self._draft, self._folder, self._source, self._role = draft, path.parent, source, role
        self._keys: Keys = {"kind": role}

    def flags_in(self, words: Sequence[str]) -> Flags:
        if self._role == "produce" and not any(word.startswith("--") for word in words):
            by_place = {flag: [word] for flag, word in zip(_POSITIONAL, words, strict=False)}
            return by_place | {_INLINE[0]: list(words[len(_POSITIONAL) :])}
        flags: Flags = {}
        values = flags.setdefault("", [])
        for word in words:
            if word.startswith("--"):
                name, equals, value = word.partition("=")
                if (name := self._whole_name(name)) in _INLINE:
                    values = flags.setdefault(name, [])
                else:
                    values = flags[name] = []  # the last one counts
                values += [value] if equals else []
            else:
                values.append(word)
        if flags.pop(""):
            self._leave_out("the words before its first flag", "they are placeholders, or belong to no flag")
        return flags

    def keys_for(self, flags: Flags) -> Keys:
        keys, known = self._keys, _KEYS[self._role]
        file = self._settings_in(flags)
        self._draft.put_client_settings(keys, file, self._role, self._source)
        if self._role == "consume":
            commits = [each.pair.text.lower() for each in file.settings if each.name == "enable.auto.commit"]
            commit = "none" if commits[-1:] == ["false"] else "auto"
            keys |= {"groups": 1, "commit": commit} | _CONSUMERS_OWN
        for flag, values in flags.items():
            value = values[0] if values else ""
            if flag in _INLINE:
                continue
            if values[1:]:
                self._leave_out(
                    f"the words after {_shown(flag)}", "they are placeholders, or belong to no flag"
                )
            if flag in (*known, *_FILES, "--payload-file") and UNKNOWN in value:
                self._leave_out(flag, _NOT_KNOWN)
            elif flag in known and (flag, value) not in _SAME_AS_UNSET:
                self._draft.put(keys, known[flag], value, self._source, flag)
            elif flag == "--payload-file":
                self._put_payload(self._folder / value, flags.get("--payload-delimiter", ["\\n"]))
            elif flag not in (*known, *_FILES):
                self._leave_out(_shown(flag), _REASONS.get(flag, "a study has no counterpart"))
        if isinstance(warmup := keys.get("warmup.messages"), int) and _count(keys.get("messages")) > warmup:
            keys["messages"] -= warmup  # the tool counts them in
        if keys.get("producer.compression.type", "none") != "none" and "payload" not in keys:
            self._leave_out("its payloads", "random bytes do not compress as its letters do; see `payload`")
        return keys

    def _whole_name(self, name: str) -> str:
        """Both tools take the start of a flag, if it is the start of no other."""
        known = (*_KEYS[self._role], *_INLINE, *_FILES, *_REASONS, "--payload-file")
        longer = [flag for flag in known if flag.startswith(name)]
        return longer[0] if len(longer) == 1 else name

    def _settings_in(self, flags: Flags) -> SettingsFile:
        file = SettingsFile("plain")
        for flag, name in ((flag, flags[flag][0]) for flag in _FILES if flags.get(flag)):
            try:
                file = file if UNKNOWN in name else read_settings_file(self._folder / name)
            except BadValueError as error:
                self._leave_out(flag, str(error).partition(";")[0])
        for word in (word for flag in _INLINE for word in flags.get(flag, ())):
            for pair in conf_document(" ".join(word.split()), self._source):
                if UNKNOWN in word:
                    file.unused.append(Unused(pair, _NOT_KNOWN))
                else:
                    file.settings.append(Setting(pair, pair.key, self._role))
        return file

    def _put_payload(self, file: Path, delimiter: list[str]) -> None:
        if delimiter in (["\\n"], ["\n"]) and file.is_file():
            self._keys["payload"] = {"file": str(file.resolve())}
        else:
            self._leave_out("--payload-file", "it must be a file that is here, with one value a line")

    def _leave_out(self, what: str, why: str) -> None:
        self._draft.leave_out(self._source, what, why)


def _shown(flag: str) -> str:
    return flag if re.fullmatch(r"--[\w.-]{1,60}", flag) else "a flag"


def _count(value: object) -> int:
    return value if isinstance(value, int) else 0
