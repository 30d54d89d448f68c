"""Prints the next parcel of results."""

import json
import os

from fairlane.runner.kubernetes.deployment import RESULTS
from fairlane.runner.kubernetes.parcels import pack

if __name__ == "__main__":
    print(pack(RESULTS, json.loads(os.environ["FAIRLANE_HELD"])))
