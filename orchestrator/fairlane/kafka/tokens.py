"""OAuth tokens. They are got here alone, and harnesses read the newest from a file."""

import json
import os
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from fairlane.clients import Connection
from fairlane.common.errors import HostError
from fairlane.common.files import replacing
from fairlane.common.redaction import hide_from_now_on, without_login

_TIMEOUT_S = (4, 8)  # to connect, and for the answer
# A library asks again when about four fifths of what was left have gone, so the newest must be young.
_RENEWED_AFTER = 0.25  # of a token's life
_CHECK_S = 0.25
_AFTER_FAILURE_S = 5.0
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True, repr=False)
class Token:
    """As a harness reads it."""

    value: str
    expires_ms: int  # by the wall clock, as libraries take it
    principal: str
    extensions: dict[str, str]


class Tokens:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self._newest: Token | None = None
        self._renewal_s = 0.0

    def current(self) -> Token:
        """Raises HostError, unless the last one is still good."""
        with self._lock:
            if self._newest is None or time.time() >= self._renewal_s:
                try:
                    self._renew()
                except HostError:
                    self._renewal_s = time.time() + _AFTER_FAILURE_S
                    if self._newest is None or self._newest.expires_ms <= 1000 * time.time():
                        raise
            assert self._newest
            return self._newest

    def for_librdkafka(self, _config: object) -> tuple[str, float, str, dict[str, str]]:
        token = self.current()
        return token.value, token.expires_ms / 1000, token.principal, token.extensions

    def _renew(self) -> None:
        connection, now_s = self._connection, time.time()
        value, expires_s = (_signed_by_amazon if connection.aws_region else _from_issuer)(connection)
        hide_from_now_on(value)
        extensions = dict(each.split("=", 1) for each in connection.extensions.split(",") if each)
        self._newest = Token(value, round(1000 * expires_s), "fairlane", extensions)
        self._renewal_s = now_s + _RENEWED_AFTER * (expires_s - now_s)


@cache
def tokens_of(connection: Connection) -> Tokens:
    return Tokens(connection)


class TokenFile:
    """Holds the newest token until it is stopped. `folder` must be its owner's alone."""

    def __init__(self, tokens: Tokens, folder: Path) -> None:
        self.path = folder / f"token-{secrets.token_hex(4)}.json"
        self._tokens, self._written = tokens, tokens.current()
        self._stopped = threading.Event()
        self._write(self._written)
        self._thread = threading.Thread(target=self._keep_fresh, name="fl-token", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()
        self.path.unlink(missing_ok=True)

    def _keep_fresh(self) -> None:
        while not self._stopped.wait(_CHECK_S):
            with suppress(HostError, OSError):  # fairlane's own next call to the cluster then fails too
                if (token := self._tokens.current()) != self._written:
                    self._write(token)

    def _write(self, token: Token) -> None:
        with replacing(self.path, private=True) as file:
            with suppress(PermissionError):  # root hands the folder over to its containers' user
                os.fchown(file.fileno(), self.path.parent.stat().st_uid, -1)
            file.write(json.dumps(asdict(token)).encode())
        self._written = token


def _from_issuer(connection: Connection) -> tuple[str, float]:
    import jwt
    import requests
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.requests_client import OAuth2Session

    url = connection.token_url
    with OAuth2Session(connection.username, connection.password, scope=connection.scope or None) as session:
        session.trust_env = urlsplit(url).hostname not in _LOOPBACK  # or a proxy would get the secret
        try:
            answer = session.fetch_token(url, grant_type="client_credentials", timeout=_TIMEOUT_S)
            value = str(answer["access_token"])
            with suppress(jwt.InvalidTokenError, KeyError):  # the broker goes by the token's own time
                return value, float(jwt.decode(value, options={"verify_signature": False})["exp"])
            return value, float(answer["expires_at"])
        except AuthlibBaseError as error:
            refusal = str(error)[:200].rstrip(": ")
            cause = f"refused the login ({refusal}). Check the client's id, secret and scope"
        except (requests.JSONDecodeError, KeyError, TypeError, ValueError):
            cause = "answered with no token and expiry. Check the URL, and the client's id and secret"
        except requests.RequestException as error:
            cause = f"gave no usable answer ({type(error).__name__}). Check the URL and the network"
    raise HostError(connection.hide_secrets(f"the issuer at {without_login(url).partition('?')[0]} {cause}."))


def _signed_by_amazon(connection: Connection) -> tuple[str, float]:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider as Signer
    except ImportError:
        raise HostError("Amazon's IAM login needs its signer: pip install 'fairlane[aws]'") from None
    region = connection.aws_region
    try:
        if connection.aws_role:
            value, expires_ms = Signer.generate_auth_token_from_role_arn(region, connection.aws_role)
        elif connection.aws_profile:
            value, expires_ms = Signer.generate_auth_token_from_profile(region, connection.aws_profile)
        else:
            value, expires_ms = Signer.generate_auth_token(region)
    except Exception as error:  # of its own, and of each source of credentials
        raise HostError(
            f"Amazon's signer made no token ({type(error).__name__}). Check the credentials that the "
            "aws command would use, and awsProfileName or awsRoleArn."
        ) from None
    return value, expires_ms / 1000
