"""An OAuth issuer on loopback, for fairlane's own broker. It knows one client, and client credentials."""

import base64
import json
import secrets
import threading
import time
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import ceil

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from fairlane.clients import Connection
from fairlane.clients.connection import OAUTHBEARER

NAME = "fairlane"  # of the issuer, its audience, its key and its client
_ALGORITHM = "ES256"


class Issuer(ThreadingHTTPServer):
    def __init__(self, token_life_s: float) -> None:
        super().__init__(("127.0.0.1", 0), _Request)
        self._token_life_s = token_life_s
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._secret = secrets.token_hex(16)
        threading.Thread(target=self.serve_forever, args=(0.25,), name="fl-issuer", daemon=True).start()

    @property
    def public_keys(self) -> str:
        key = ECAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
        return json.dumps({"keys": [{**key, "kid": NAME, "alg": _ALGORITHM, "use": "sig"}]})

    def with_login(self, connection: Connection) -> Connection:
        url = f"http://127.0.0.1:{self.server_address[1]}/token"
        return replace(connection, mechanism=OAUTHBEARER, username=NAME, password=self._secret, token_url=url)

    def answer(self, authorization: str) -> tuple[HTTPStatus, dict[str, object]]:
        expected = b"Basic " + base64.b64encode(f"{NAME}:{self._secret}".encode())
        if not secrets.compare_digest(authorization.encode(), expected):
            return HTTPStatus.UNAUTHORIZED, {"error": "invalid_client"}
        now_s = time.time()
        claims = {
            "iss": NAME,
            "aud": NAME,
            "sub": NAME,
            "iat": int(now_s),
            "exp": ceil(now_s + self._token_life_s),
        }
        token = jwt.encode(claims, self._key, _ALGORITHM, headers={"kid": NAME})
        return HTTPStatus.OK, {
            "access_token": token,
            "token_type": "Bearer",
            "expires_in": ceil(self._token_life_s),
        }

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class _Request(BaseHTTPRequestHandler):
    server: Issuer
    timeout = 10

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        self.rfile.read(min(int(length), 10_000) if length.isdecimal() else 0)
        status, answer = self.server.answer(self.headers.get("Authorization", ""))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_line: object) -> None:
        """It would garble the terminal."""
