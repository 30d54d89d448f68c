"""Starting the unmodified rdkafka_performance, and asking it for its settings."""

import ctypes
import os
import signal
import subprocess
import tty
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_LONGEST_LINE = 510  # the tool's buffer for a line of its settings file
_SECRETS = ("password", "passphrase", "secret", "ssl.key.", ".pem", "sasl.username", "oauthbearer.config")
# Its settings file has no room for PEM text, so that goes into files of its own.
_PEM_FILES = {
    "ssl.ca.pem": "ssl.ca.location",
    "ssl.certificate.pem": "ssl.certificate.location",
    "ssl.key.pem": "ssl.key.location",
}
_IN_FLIGHT = "max.in.flight.requests.per.connection"
_STICKY = "sticky.partitioning.linger.ms"


class AdapterError(Exception):
    """Ends the adapter with an `error` message."""


class Tool:
    def __init__(self, build: Path, topic: str, settings: dict[str, str]) -> None:
        self._settings = settings
        pems = {_PEM_FILES[name]: _in_memory(text) for name, text in settings.items() if name in _PEM_FILES}
        plain = {name: value for name, value in settings.items() if name not in _PEM_FILES}
        file = _settings_file(plain | {name: f"/proc/self/fd/{pem}" for name, pem in pems.items()})
        self._files = [file, *pems.values()]
        # Without -T 0, progress every 100 ms would make it build its statistics as often.
        self._command = [str(build / "rdkafka_performance"), "-t", topic, "-i", "100", "-T", "0"]
        self._command += ["-X", f"file=/proc/self/fd/{file}"]

    def start(self, arguments: list[str]) -> tuple[subprocess.Popen[bytes], int]:
        """The process and its output: a terminal, since into a pipe it would print 4 KiB at a time."""
        output, terminal = os.openpty()
        tty.setraw(terminal)
        process = subprocess.Popen(
            [*self._command, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=terminal,
            stderr=terminal,
            pass_fds=self._files,
            preexec_fn=lambda: ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
        os.close(terminal)
        return process, output

    def effective(self, produces: bool) -> dict[str, str]:
        """Its own dump, which has its presets, and what it and librdkafka change after that."""
        # The topic's settings are dumped only once one of them is set, here to its default.
        command = [self._command[0], "-X", "queuing.strategy=fifo", *self._command[1:]]
        command += ["-P" if produces else "-C", "-X", "dump"]
        dump = subprocess.run(command, capture_output=True, errors="replace", pass_fds=self._files)
        if dump.returncode:
            raise AdapterError(f"rdkafka_performance refused its settings: {self._masked(dump.stderr)[:500]}")
        found: dict[str, str] = {}
        for line in dump.stdout.splitlines():
            name, equals, value = line.partition(" = ")
            # Of names at both levels the client's, which come first, count. C names hold pointers.
            if equals and name != "opaque" and "_" not in name and not _is_secret(name):
                found.setdefault(name, value)
        return found | (self._derived(found) if produces else _OF_A_CONSUMER)

    def _derived(self, found: dict[str, str]) -> dict[str, str]:
        derived = {}
        if _STICKY not in self._settings:
            derived[_STICKY] = str(min(900_000, int(2 * float(found["queue.buffering.max.ms"]))))
        if found["enable.idempotence"] == "true":
            derived[_IN_FLIGHT] = str(min(5, int(found[_IN_FLIGHT])))
        return derived

    def _masked(self, text: str) -> str:
        for name, value in self._settings.items():
            if _is_secret(name):
                text = text.replace(value, "***")
        return text.strip()


# It reads through the legacy consumer API, which commits nothing when it starts from the beginning.
_OF_A_CONSUMER = {"enable.partition.eof": "true", "enable.auto.commit": "false"}


def _is_secret(name: str) -> bool:
    return any(word in name for word in _SECRETS)


def _settings_file(settings: dict[str, str]) -> int:
    for name, value in settings.items():
        if not value or "\n" in value or len(f"{name}={value}".encode()) > _LONGEST_LINE:
            raise AdapterError(f"rdkafka_performance takes a setting as one short line with a value: {name}")
    return _in_memory("".join(f"{name}={value}\n" for name, value in settings.items()))


def _in_memory(text: str) -> int:
    """So that no password or key is on a command line or a disk."""
    file = os.memfd_create("settings")
    os.write(file, text.encode())
    return file
