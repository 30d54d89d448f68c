"""Says how a program ended."""

import signal

from fairlane.host.kernel import ROOT, read_table

KILLED = "was killed by SIGKILL"
KILLED_FOR_MEMORY = "was killed for memory"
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


def note_memory_kill() -> None:
    """Before this process kills a program that is about to exhaust the memory."""
    global _own_memory_kills
    _own_memory_kills += 1


def _memory_kills() -> int:
    return _own_memory_kills + int(read_table(ROOT / "proc/vmstat").get("oom_kill", 0))
