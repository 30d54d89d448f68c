"""Settings as the keyword arguments that kafka-python and aiokafka take."""

import contextlib
import os
import ssl
from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any

from fairlane_harness.job import Instance, Job
from fairlane_harness.wire import HarnessError

_WORDS = {"none": None, "true": True, "false": False}
_TEXTS = ("sasl_plain_username", "sasl_plain_password", "client_id", "api_version")
_TLS = "ssl_context."  # the libraries take an object or files, and a key must reach no disk
_ASSIGNORS = "partition_assignment_strategy"
_ASSIGNOR_MODULES = {
    "RangePartitionAssignor": "range",
    "RoundRobinPartitionAssignor": "roundrobin",
    "StickyPartitionAssignor": "sticky.sticky_assignor",
    "CooperativeStickyAssignor": "cooperative_sticky",
}


def arguments_of(package: str, job: Job, instance: Instance, known: Collection[str]) -> dict[str, Any]:
    settings = job.settings
    arguments = {name: _typed(name, text) for name, text in settings.items() if not name.startswith(_TLS)}
    if unknown := [name for name in arguments if name not in known]:
        raise HarnessError(f"this version of the library has no setting {', '.join(unknown)}")
    if settings.get("security_protocol", "").endswith("SSL"):
        arguments["ssl_context"] = _tls_context(settings)
    if names := settings.get(_ASSIGNORS):
        arguments[_ASSIGNORS] = [_assignor(package, name.strip()) for name in names.split(",")]
    arguments["bootstrap_servers"] = settings["bootstrap_servers"].replace(" ", "").split(",")
    if job.transaction and not instance.group:
        arguments["transactional_id"] = job.transaction.id_of(instance)
        arguments["transaction_timeout_ms"] = job.transaction.timeout_ms
    return arguments | ({"group_id": instance.group} if instance.group else {})


def plain_settings(arguments: Mapping[str, object]) -> dict[str, str]:
    """Those that can be written down, and hold no secret."""
    if isinstance(assignors := arguments.get(_ASSIGNORS), list | tuple):
        arguments = {**arguments, _ASSIGNORS: ",".join(each.__name__ for each in assignors)}
    return {
        name: str(value).lower() if value is None or isinstance(value, bool) else str(value)
        for name, value in arguments.items()
        if isinstance(value, str | int | float | None)
        and not name.startswith(("sasl_plain", "ssl_", "transactional_id"))
    }


def _assignor(package: str, name: str) -> object:
    try:
        return getattr(import_module(f"{package}.coordinator.assignors.{_ASSIGNOR_MODULES[name]}"), name)
    except (KeyError, ImportError):
        raise HarnessError(f"this version of the library has no assignor {name}") from None


def _typed(name: str, text: str) -> Any:
    if name in _TEXTS:
        return text
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return _WORDS.get(text.lower(), text)


def _tls_context(settings: Mapping[str, str]) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=settings.get(f"{_TLS}ca"))
    context.check_hostname = f"{_TLS}any_host" not in settings
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse what Java accepts
    if key := settings.get(f"{_TLS}key"):
        with os.fdopen(os.memfd_create("identity"), "w") as memory:
            print(key, settings[f"{_TLS}certificate"], sep="\n", file=memory, flush=True)
            context.load_cert_chain(f"/proc/self/fd/{memory.fileno()}")
    return context
