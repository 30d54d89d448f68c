"""usage: python -m fairlane_harness LIBRARY"""

import json
import os
import sys
import sysconfig
import threading
from functools import partial
from pathlib import Path

from fairlane_harness.consumer import Consumers
from fairlane_harness.drivers import load_driver
from fairlane_harness.job import parse_job
from fairlane_harness.pool import load_pool
from fairlane_harness.producer import Producers
from fairlane_harness.profiling import sample_forever
from fairlane_harness.runtime import start_thread
from fairlane_harness.session import Session
from fairlane_harness.wire import Wire


def installed_from(library: str) -> str:
    """pip notes this of a package that came from no index."""
    notes = Path(sysconfig.get_path("purelib")).glob(f"{library.replace('-', '_')}-*/direct_url.json")
    return "".join(json.loads(note.read_bytes())["url"] for note in notes)


def serve(wire: Wire, library: str) -> None:
    messages = wire.messages()
    job = parse_job(next(messages))
    driver = load_driver(library, null_client=job.null_client)
    pool = load_pool(job.pool, job.headers)
    role = Producers(job, pool, driver) if job.role == "produce" else Consumers(job, pool, driver, wire)
    session = Session(wire, role, driver, pool.sha256(), installed_from(library))
    session.start()
    for message in messages:
        session.handle(message)


def main() -> None:
    wire = Wire()
    threading.excepthook = lambda raised: wire.fail(raised.exc_value or raised.exc_type())
    if folder := os.environ.get("FAIRLANE_PROFILE"):
        start_thread("fl-profiler", partial(sample_forever, os.environ["FAIRLANE_PROFILER"], folder))
    try:
        serve(wire, sys.argv[1])
    except Exception as error:
        wire.fail(error)


if __name__ == "__main__":
    main()
