"""What a container's guardian runs: python -m fairlane.runtimes.containers.remove SOCKET NAME"""

import sys
from pathlib import Path

from fairlane.runtimes.containers.engine import Engine

if __name__ == "__main__":
    Engine(Path(sys.argv[1])).remove(sys.argv[2])
