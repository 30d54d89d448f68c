"""usage: python -m fairlane_harness.versions LIBRARY. Prints the build's versions.json."""

import json
import sys

from fairlane_harness.drivers import load_driver

if __name__ == "__main__":
    versions = load_driver(sys.argv[1]).versions()
    print(json.dumps({sys.argv[1]: versions.pop("library"), **versions}))
