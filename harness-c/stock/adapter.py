"""Puts rdkafka_performance behind the harness protocol. It wakes only for ticks and progress lines."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from job import PROTOCOL, Job
from tool import AdapterError, Tool

_TICK_NS = 100_000_000
_PRODUCED = re.compile(r"% \d+ messages produced \(\d+ bytes\), (\d+) delivered \(offset -?\d+, (\d+) failed")
_CONSUMED = re.compile(r"% (\d+) messages \((\d+) bytes\) consumed in (\d+)ms: (\d+) msgs/s")
_CHATTER = ("% Consumer reached end", "% Average application", "% Sending messages")


def send(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


class Lines:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unread = b""

    def fileno(self) -> int:
        return self._descriptor

    def read(self) -> list[str] | None:
        """None at the end."""
        try:
            data = os.read(self._descriptor, 1 << 16)
        except OSError:  # which is how a terminal ends
            return None
        *lines, self._unread = (self._unread + data).split(b"\n")
        return [line.decode(errors="replace") for line in lines] if data else None


class Role:
    """Runs the tool, and hands its progress lines to a subclass."""

    def __init__(self, job: Job, tool: Tool) -> None:
        self.job = job
        self.tool = tool
        self.effective = tool.effective(job.produces)
        self.process: subprocess.Popen[bytes] | None = None
        self.output: Lines | None = None
        self.last_words = ""

    def start(self, arguments: list[str]) -> None:
        self.process, descriptor = self.tool.start(arguments)
        self.output = Lines(descriptor)

    def read_output(self, output: Lines) -> None:
        lines = output.read()
        for line in lines or ():
            if not self.take(line) and not line.startswith(_CHATTER):
                self.last_words = line
                print(line, file=sys.stderr)
        if lines is None and self.process:
            os.close(output.fileno())
            code, self.process, self.output = self.process.wait(), None, None
            if code or not self.finish():
                raise AdapterError(f"rdkafka_performance ended with code {code}: {self.last_words}")

    def end(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def handle(self, message: dict[str, Any]) -> None:
        raise NotImplementedError

    def take(self, line: str) -> bool:
        """Whether the line was one of progress."""
        raise NotImplementedError

    def finish(self) -> bool:
        """Whether the tool was meant to end."""
        return False

    def counts(self) -> dict[str, int]:
        raise NotImplementedError


class Producer(Role):
    def __init__(self, job: Job, tool: Tool) -> None:
        super().__init__(job, tool)
        if self.effective["compression.codec"] != "none":
            raise AdapterError("rdkafka_performance repeats one payload, which would compress to nothing")
        self._size = job.value_size()
        self._delivered = 0

    def handle(self, message: dict[str, Any]) -> None:
        if message["type"] != "go":
            raise AdapterError(f"unknown message type {message['type']}")
        if message["rate"] is not None:
            raise AdapterError("rdkafka_performance runs only unpaced here; remove the rate")
        if not self.process:
            time.sleep(max(0, message["at_ns"] - time.monotonic_ns()) / 1e9)
            # With -D it copies each value, as every other client does.
            self.start(["-P", "-D", "-s", str(self._size)])

    def take(self, line: str) -> bool:
        if line.startswith("% produce error"):  # after this it stops sending
            raise AdapterError(f"a send failed: {line}")
        if progress := _PRODUCED.match(line):
            self._delivered, failed = map(int, progress.groups())
            if failed:
                raise AdapterError(f"{failed} sends failed; the tool does not say why")
        return bool(progress)

    def counts(self) -> dict[str, int]:
        records = self._delivered
        sent = {"attempted": records, "acknowledged": records, "bytes": records * self._size}
        return {"at_ns": time.monotonic_ns(), **sent}


class Consumer(Role):
    """Runs the tool once for each pass. Its clock starts at the first record, leaving connecting out."""

    def __init__(self, job: Job, tool: Tool) -> None:
        super().__init__(job, tool)
        self._totals = {"received": 0, "bytes": 0}
        self._began_ns = self._wanted = self._budget_ns = 0
        self._records = self._bytes = self._elapsed_ns = 0
        self._cut = False

    def handle(self, message: dict[str, Any]) -> None:
        if message["type"] == "rest":  # the last pass's connections ended with its process
            send("rested")
        elif message["type"] == "pass":
            self._wanted, self._budget_ns = (
                sum(message["ends"][self.job.topic].values()),
                message["budget_ns"],
            )
            self._began_ns, self._records, self._cut = time.monotonic_ns(), 0, False
            partitions = [f"-p{partition}" for partition in self.job.partitions]
            self.start(["-C", "-o", "beginning", "-c", str(self._wanted), *partitions])
        else:
            raise AdapterError("rdkafka_performance only reads whole passes here")

    def take(self, line: str) -> bool:
        progress = _CONSUMED.match(line)
        if not progress:
            return False
        self._records, self._bytes, millis, rate = map(int, progress.groups())
        # Both are rounded down, so the one with more digits gives the time.
        self._elapsed_ns = self._records * 10**9 // rate if rate > millis else millis * 10**6
        over_budget = 0 < self._records < self._wanted and self._elapsed_ns >= self._budget_ns
        if over_budget and self.process and not self._cut:
            self._cut = True
            self.process.send_signal(signal.SIGINT)
        return True

    def finish(self) -> bool:
        if self._records < self._wanted and not self._cut:
            return False
        self._totals["received"] += self._records
        self._totals["bytes"] += self._bytes
        end_ns = time.monotonic_ns()
        start_ns = end_ns - max(1, self._elapsed_ns)
        send("passed", start_ns=start_ns, end_ns=end_ns, records=self._records, bytes=self._bytes)
        return True

    def counts(self) -> dict[str, int]:
        # Until a pass is over, its place in time is not known. Old counts keep their date meanwhile.
        return {"at_ns": self._began_ns if self.process else time.monotonic_ns(), **self._totals}


class Session:
    def __init__(self, build: Path) -> None:
        self._build = build
        self._input = Lines(sys.stdin.fileno())
        self.role: Role | None = None

    def run(self) -> None:
        tick_ns = 0
        while True:
            output = self.role.output if self.role else None
            wait_s = max(0, tick_ns - time.monotonic_ns()) / 1e9 if self.role else None
            ready = select.select([self._input, *filter(None, [output])], [], [], wait_s)[0]
            if self.role and output and output in ready:
                self.role.read_output(output)
            if self._input in ready:
                lines = self._input.read()
                if lines is None or not all(self._handle(json.loads(line)) for line in lines):
                    return
            if self.role and time.monotonic_ns() >= tick_ns:
                send("tick", **self.role.counts())
                tick_ns = time.monotonic_ns() + _TICK_NS

    def _handle(self, message: dict[str, Any]) -> bool:
        """False after `stop`."""
        if self.role is None:
            self._greet(Job(message))
        elif message["type"] == "stop":
            # The tool does not wait for acknowledgements when it is interrupted, so nothing is drained.
            send("done", **self.role.counts())
            return False
        elif message["type"] != "measure":
            self.role.handle(message)
        return True

    def _greet(self, job: Job) -> None:
        self.role = (Producer if job.produces else Consumer)(job, Tool(self._build, job.topic, job.settings))
        versions = json.loads((self._build / "versions.json").read_text())
        versions["library"] = versions["librdkafka"]
        effective = self.role.effective
        send("hello", protocol=PROTOCOL, versions=versions, effective=effective, at_ns=time.monotonic_ns())


def main() -> int:
    session = Session(Path(sys.argv[1]))
    try:
        session.run()
    except (AdapterError, OSError) as error:
        send("error", message=str(error))
        return 1
    except (KeyError, TypeError, ValueError) as error:
        send("error", message=f"a message does not follow the protocol: {error!r}")
        return 1
    finally:
        if session.role:
            session.role.end()
    return 0


if __name__ == "__main__":
    sys.exit(main())
