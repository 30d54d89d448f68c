"""One module a library. Each has a `DRIVER`, and only the one in use is imported."""

from importlib import import_module

from fairlane_harness.drivers.base import Driver
from fairlane_harness.drivers.null import NullDriver
from fairlane_harness.wire import HarnessError

_MODULES = {"confluent-kafka": "confluent", "kafka-python": "kafka_python", "aiokafka": "aio"}


def load_driver(library: str, *, null_client: bool = False) -> Driver:
    if library not in _MODULES:
        raise HarnessError(f"unknown library {library}; known: {', '.join(_MODULES)}")
    driver: Driver = import_module(f"{__name__}.{_MODULES[library]}").DRIVER
    return NullDriver(driver.versions()) if null_client else driver
