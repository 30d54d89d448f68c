"""What a container's guardian runs, given the engine's socket, the container and its seconds of grace."""

import sys
from contextlib import suppress
from pathlib import Path

from fairlane.runtimes.containers.engine import Engine


def remove_orphan(socket_path: str, name: str, grace_s: str) -> None:
    engine = Engine(Path(socket_path))
    if int(grace_s):
        engine.signal(name, "SIGINT")
        with suppress(OSError):
            engine.client.api.wait(name, timeout=int(grace_s))
    engine.remove(name)


if __name__ == "__main__":
    remove_orphan(*sys.argv[1:])
