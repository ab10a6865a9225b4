"""Sending scans to a running `vtrs live`."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from vtrs_fast.collect.scanners import Scan
from vtrs_fast.errors import InputError

TOKEN_VARIABLE = "VTRS_TOKEN"
_SECONDS = 10


def checked_token(token: str) -> str:
    token = token.strip()
    if not (token.isascii() and token.isprintable() and token and " " not in token):
        raise InputError("a token is made of ASCII letters, digits and marks, with no spaces")
    return token


class Sender:
    """Follows no redirect and uses no proxy, so the token goes only where it was told to."""

    def __init__(self, url: str, device: str, token: str | None) -> None:
        try:
            parts = urlsplit(url if "//" in url else f"http://{url}")
            kind: Any = {"http": HTTPConnection, "https": HTTPSConnection}[parts.scheme]
            if not (parts.hostname or "").encode("idna"):  # which fails as a look-up would
                raise ValueError
            self._connection = kind(
                parts.hostname, parts.port or kind.default_port, timeout=_SECONDS
            )
        except (ValueError, KeyError, HTTPException):
            raise InputError("--send takes an address such as http://127.0.0.1:8000") from None
        self._address = f"{parts.hostname}:{self._connection.port}"
        self._path = f"{quote(parts.path.rstrip('/'), '/%')}/v1/devices/{quote(device, safe='')}"
        if not (token := parse_qs(parts.fragment).get("token", [token])[0]):
            raise InputError(f"--send needs the token of `vtrs live`: set {TOKEN_VARIABLE}")
        self._headers = {
            "Authorization": f"Bearer {checked_token(token)}",
            "Content-Type": "application/json",
        }

    def send(self, scan: Scan) -> dict[str, Any]:
        """The fix. A `ConnectionError` may pass, and an `InputError` will not."""
        try:
            with closing(self._connection) as connection:
                connection.request("POST", self._path, json.dumps({"scan": scan}), self._headers)
                body = (response := connection.getresponse()).read(1 << 16)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise ConnectionError(f"{self._address} does not answer: {cause}") from None
        try:
            answer = dict(json.loads(body))
        except (ValueError, TypeError):
            answer = {}
        if response.status == 200 and "status" in answer:
            return answer
        cause = answer.get("detail") if response.status != 404 else None
        refusal = f"{self._address} answers {response.status}: {cause or 'is it `vtrs live`?'}"
        may_pass = response.status == 429 or response.status >= 500
        raise ConnectionError(refusal) if may_pass else InputError(refusal)
