"""Keeping track of a process and its descendants."""

from fairlane.host.procfs import TICK_NS, Stat, list_ids, process_clock_ns, read_stat


class Family:
    def __init__(self, pid: int, proc: str) -> None:
        self._pid = pid
        self._proc = proc
        founder = read_stat(f"{proc}/{pid}")
        self._members: dict[int, Stat] = {pid: founder} if founder else {}
        self._seen: set[int] = set()
        self._used_ns: dict[int, int] = {}
        self._orphans_ns = 0
        self._total_ns = 0

    def refresh(self) -> dict[int, Stat]:
        """Every member by its id; none once the first has ended."""
        self._update()
        if self._pid not in self._members or self._members[self._pid].ended:
            self._members = {}
        else:
            self._adopt()
        return self._members

    def cpu_ns(self) -> int:
        """Of the members as last refreshed, and of all that they have waited for."""
        for pid, stat in self._members.items():
            if (own_ns := process_clock_ns(pid)) is not None:
                self._used_ns[pid] = own_ns + stat.reaped_ticks * TICK_NS
        # A child's time is rounded down to ticks as it moves to its parent. The total must not fall.
        self._total_ns = max(self._total_ns, self._orphans_ns + sum(self._used_ns.values()))
        return self._total_ns

    def _update(self) -> None:
        before, self._members = self._members, {}
        for pid, last in before.items():
            stat = read_stat(f"{self._proc}/{pid}")
            if stat and stat.started == last.started:
                self._members[pid] = stat
            else:
                used_ns = self._used_ns.pop(pid, 0)
                if last.parent not in before:  # no member will inherit its time
                    self._orphans_ns += used_ns

    def _adopt(self) -> None:
        """Reads only processes that are new since the last look, so a busy host costs little."""
        present = set(list_ids(self._proc))
        new = {pid: stat for pid in present - self._seen if (stat := read_stat(f"{self._proc}/{pid}"))}
        self._seen = present
        while children := [pid for pid, stat in new.items() if stat.parent in self._members]:
            self._members.update((pid, new.pop(pid)) for pid in children)
