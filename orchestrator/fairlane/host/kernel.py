"""Reading the kernel's files, any of which a host may lack."""

import os
from functools import cache
from pathlib import Path

ROOT = Path("/")


def read_text(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return None


def read_int(path: Path) -> int | None:
    text = read_text(path)
    return int(text) if text and text.isdecimal() else None


def read_table(path: Path, separator: str | None = None) -> dict[str, str]:
    """A file with a name and a value on each line. The first line with a name wins."""
    rows = (line.split(separator, 1) for line in reversed((read_text(path) or "").splitlines()))
    return {row[0].strip(): row[1].strip() for row in rows if len(row) == 2}


def cgroup_folders(controller: str, pid: int | str = "self", root: Path = ROOT) -> list[Path]:
    """A process's control group and those above it, since a limit may be set on any of them."""
    folders = []
    for line in (read_text(root / f"proc/{pid}/cgroup") or "").splitlines():
        _, controllers, group = line.split(":", 2)
        path = Path(group.lstrip("/"))
        # A group outside our own cgroup namespace shows as ../name, and cannot be read from here.
        if (not controllers or controller in controllers.split(",")) and ".." not in path.parts:
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            folders += [mount / part for part in (path, *path.parents)]
    return [folder for folder in folders if folder.is_dir()]


@cache
def allowed_cpus() -> frozenset[int]:
    """The CPUs that this process was given. Remembered, because pinning itself would hide them."""
    if hasattr(os, "sched_getaffinity"):
        return frozenset(os.sched_getaffinity(0))
    return frozenset(range(os.cpu_count() or 1))
