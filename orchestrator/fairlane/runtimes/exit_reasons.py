"""Says how a program ended."""

import re
import signal
from pathlib import Path

from fairlane.host.kernel import ROOT, read_table, read_text

KILLED = "was killed by SIGKILL"
KILLED_FOR_MEMORY = "was killed for memory"
# A JVM and Node.js size their heaps by a container's limit, and end themselves before the kernel does.
_OUT_OF_MEMORY = re.compile(rf"{KILLED_FOR_MEMORY}|java\.lang\.OutOfMemoryError|heap out of memory")
_own_memory_kills = 0


class ExitReasons:
    """Made as the program starts.

    The kernel tells no parent that it killed for memory, and Podman 4 does not pass that on either. So a
    SIGKILL that we did not send counts as one if the kernel's count of such kills rose meanwhile.
    """

    def __init__(self) -> None:
        self._memory_kills = _memory_kills()

    def describe(self, code: int) -> str:
        """`code` is negative for a signal."""
        if code >= 0:
            return f"exited with code {code}"
        if -code == signal.SIGKILL and _memory_kills() > self._memory_kills:
            return KILLED_FOR_MEMORY
        names = {member.value: member.name for member in signal.Signals}
        return f"was killed by {names.get(-code, f'signal {-code}')}"


def tells_of_memory(ending: str, log: Path) -> bool:
    return bool(_OUT_OF_MEMORY.search(f"{ending}\n{read_text(log) or ''}"))


def note_memory_kill() -> None:
    """Before this process kills a program that is about to exhaust the memory."""
    global _own_memory_kills
    _own_memory_kills += 1


def _memory_kills() -> int:
    return _own_memory_kills + int(read_table(ROOT / "proc/vmstat").get("oom_kill", 0))
