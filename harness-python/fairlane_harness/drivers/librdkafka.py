"""Reads a live confluent-kafka client's settings from librdkafka, since the binding has no call for it."""

import ctypes
import re
from ctypes import POINTER, byref, c_char_p, c_size_t, c_void_p
from typing import Any

from confluent_kafka import cimpl

_SECRET = re.compile(
    r"password|passphrase|secret|\.pem$|ssl\.key\.|private\.key|sasl\.username|bearer\.config"
)
_POINTER = re.compile(r"0x[0-9a-f]+|\(nil\)")


def settings_in_force(client: object) -> dict[str, str]:
    # The binding's C object holds its rd_kafka_t pointer right after the object header.
    handle = c_void_p.from_address(id(client) + object.__basicsize__)
    conf = c_void_p(_call("rd_kafka_conf", c_void_p, handle))
    settings = _dump("rd_kafka_conf_dump", conf)
    topic_settings = _topic_settings(conf)
    # Of the names that exist at both levels, only the codec is read from the topic's.
    if topic_settings["compression.codec"] != "inherit":
        settings["compression.codec"] = topic_settings["compression.codec"]
    return {
        name: value
        for name, value in (topic_settings | settings).items()
        if not _SECRET.search(name) and not _POINTER.fullmatch(value)
    }


def _topic_settings(conf: c_void_p) -> dict[str, str]:
    # There is no default topic configuration until a topic-level name is set.
    if in_use := _call("rd_kafka_conf_get_default_topic_conf", c_void_p, conf):
        return _dump("rd_kafka_topic_conf_dump", c_void_p(in_use))
    defaults = c_void_p(_call("rd_kafka_topic_conf_new", c_void_p))
    settings = _dump("rd_kafka_topic_conf_dump", defaults)
    _call("rd_kafka_topic_conf_destroy", None, defaults)
    return settings


def _dump(function: str, conf: c_void_p) -> dict[str, str]:
    count = c_size_t()
    array = _call(function, POINTER(c_char_p), conf, byref(count))
    texts = [(text or b"").decode(errors="replace") for text in array[: count.value]]
    _call("rd_kafka_conf_dump_free", None, array, count)
    return dict(zip(texts[::2], texts[1::2], strict=True))


def _call(name: str, returns: Any, *arguments: object) -> Any:
    # Looked up through the extension module, a symbol comes from the very librdkafka that it is linked to.
    function = ctypes.CDLL(cimpl.__file__)[name]
    function.restype = returns
    return function(*arguments)
