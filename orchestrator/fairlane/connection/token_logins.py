"""The keys of a cluster's file that say where OAUTHBEARER's tokens come from."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from fairlane.clients.connection import OAUTHBEARER, Connection
from fairlane.common.errors import BadValueError
from fairlane.connection.settings import Setting

AMAZON_MECHANISM = "AWS_MSK_IAM"

_PREFIX = "sasl.oauthbearer."
_EXTENSION = "extension_"
# Java's names in sasl.jaas.config, and then the keys of librdkafka and of Java from 4.1 on.
_NAMES = {
    "clientId": ("client.id", "client.credentials.client.id"),
    "clientSecret": ("client.secret", "client.credentials.client.secret"),
    "scope": ("scope",),
}
_EXTENSIONS = re.compile(r"[A-Za-z]+=[!-+\--~]+(,[A-Za-z]+=[!-+\--~]+)*")
_AMAZON_HOST = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")
_HANDLERS = ("sasl.login.callback.handler.class", "sasl.client.callback.handler.class")

Find = Callable[..., Setting | None]  # the last of these keys that has a value
Missing = Callable[[str], BadValueError]


def with_token_login(
    connection: Connection, mechanism: str, jaas: Mapping[str, str], find: Find, missing: Missing
) -> Connection:
    connection = replace(connection, mechanism=OAUTHBEARER)
    handlers = [found.value for name in _HANDLERS if (found := find(name))]
    if mechanism == AMAZON_MECHANISM or any(each.startswith("software.amazon.msk.") for each in handlers):
        return _with_amazon(connection, jaas, missing)
    find(f"{_PREFIX}method")
    if not (url := find(f"{_PREFIX}token.endpoint.url")):
        raise missing(
            f"{_PREFIX}token.endpoint.url is missing; add it. fairlane gets its tokens by client "
            "credentials or from Amazon's signer, and runs no callback handler of your own"
        )
    if urlsplit(url.value).scheme not in ("http", "https"):
        raise url.mistake("fairlane asks an issuer for its tokens; give its URL, starting with https://")
    login = {}
    for name, keys in _NAMES.items():
        found = find(*(_PREFIX + key for key in keys))
        login[name] = found.value if found else jaas.get(name, "")
        if not login[name] and name != "scope":
            raise missing(f'{_PREFIX}{keys[0]} is missing; add it, or {name}="..." in sasl.jaas.config')
    return replace(
        connection,
        username=login["clientId"],
        password=login["clientSecret"],
        scope=login["scope"],
        token_url=url.value,
        extensions=_extensions(jaas, find, missing),
    )


def _extensions(jaas: Mapping[str, str], find: Find, missing: Missing) -> str:
    of_java = [
        f"{name.removeprefix(_EXTENSION)}={jaas[name]}" for name in jaas if name.startswith(_EXTENSION)
    ]
    found = find(f"{_PREFIX}extensions")
    text = re.sub(r"\s*,\s*", ",", found.value) if found else ",".join(of_java)
    if text and not _EXTENSIONS.fullmatch(text):
        fix = "an extension has a name of letters and a value without commas, like logicalCluster=lkc-1"
        raise found.mistake(fix) if found else missing(f"sasl.jaas.config: {fix}")
    return text


def _with_amazon(connection: Connection, jaas: Mapping[str, str], missing: Missing) -> Connection:
    in_host = _AMAZON_HOST.search(connection.bootstrap)
    region = in_host[1] if in_host else os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if not region:
        raise missing("bootstrap.servers names no region of Amazon's; set AWS_REGION in the environment")
    profile, role = jaas.get("awsProfileName", ""), jaas.get("awsRoleArn", "")
    if profile and role:
        raise missing("sasl.jaas.config: Amazon's signer takes awsProfileName or awsRoleArn; remove one")
    return replace(connection, aws_region=region, aws_profile=profile, aws_role=role)
