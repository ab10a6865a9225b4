"""Sending scans to a running `vtrs live`."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import SplitResult, parse_qs, quote, urlsplit

from vtrs_fast.collect.checks import checked_host, checked_token
from vtrs_fast.collect.scanners import Scan
from vtrs_fast.errors import InputError

TOKEN_VARIABLE = "VTRS_TOKEN"

_TIMEOUT_SECONDS = 10
_MAX_RESPONSE_BYTES = 1 << 16
_CONNECTION_CLASSES: dict[str, type[HTTPConnection]] = {
    "http": HTTPConnection,
    "https": HTTPSConnection,
}


class Sender:
    """Posts one device's scans.

    It follows no redirect and uses no proxy, so the token reaches only the address given. A token
    in the URL, as `vtrs live` prints it, is used in place of `token`.
    """

    def __init__(self, url: str, device: str, token: str | None) -> None:
        try:
            parts = urlsplit(url if "//" in url else f"http://{url}")
            self._connection = _connection_to(parts)
        except (ValueError, KeyError, HTTPException):
            raise InputError("--send takes an address such as http://127.0.0.1:8000") from None
        self._address = f"{parts.hostname}:{self._connection.port}"
        prefix = quote(parts.path.rstrip("/"), safe="/%")
        self._path = f"{prefix}/v1/devices/{quote(device, safe='')}"

        fragment = parse_qs(parts.fragment)
        if "token" in fragment:
            token = fragment["token"][0]
        if not token:
            raise InputError(f"--send needs the token of `vtrs live`: set {TOKEN_VARIABLE}")
        self._headers = {
            "Authorization": f"Bearer {checked_token(token)}",
            "Content-Type": "application/json",
        }

    def send(self, scan: Scan) -> dict[str, Any]:
        """Send a scan, and return the server's fix.

        Raises `ConnectionError` if a later attempt may succeed, and `InputError` if it cannot.
        """
        code, answer = self._post(scan)
        if code == 200 and "status" in answer:
            return answer
        cause = answer.get("detail")
        if code == 404 or not cause:
            cause = "is it `vtrs live`?"
        message = f"{self._address} answers {code}: {cause}"
        if code == 429 or code >= 500:
            raise ConnectionError(message)
        raise InputError(message)

    def _post(self, scan: Scan) -> tuple[int, dict[str, Any]]:
        """The response's status code and its JSON object, which is empty if it has none."""
        try:
            with closing(self._connection) as connection:
                connection.request("POST", self._path, json.dumps({"scan": scan}), self._headers)
                response = connection.getresponse()
                body = response.read(_MAX_RESPONSE_BYTES)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise ConnectionError(f"{self._address} does not answer: {cause}") from None
        try:
            return response.status, dict(json.loads(body))
        except (ValueError, TypeError):
            return response.status, {}


def _connection_to(url: SplitResult) -> HTTPConnection:
    """A connection that is not yet open."""
    connection_class = _CONNECTION_CLASSES[url.scheme]
    port = url.port or connection_class.default_port
    return connection_class(checked_host(url), port, timeout=_TIMEOUT_SECONDS)
