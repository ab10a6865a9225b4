"""The token, and what keeps other web sites out."""

import hmac
import secrets
from collections.abc import Collection

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vtrs_fast.collect.sender import checked_token

# FIND3's clients lower-case it and put it in URLs, and people type it on phones.
_ALPHABET, _LENGTH = "abcdefghjkmnpqrstuvwxyz23456789", 20
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    b"img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]


def new_token() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH))


class Token:
    """A comparison takes the same time however much of a guess is right."""

    def __init__(self, token: str) -> None:
        self._text = checked_token(token).encode()

    def is_bearer(self, header: bytes) -> bool:
        scheme, _, given = header.partition(b" ")
        is_right = hmac.compare_digest(given.strip(), self._text)
        return is_right and scheme.lower() == b"bearer"

    def is_family(self, family: str) -> bool:
        given = family.strip().encode(errors="replace").lower()
        return hmac.compare_digest(given, self._text.lower())


class Guard:
    """Refuses whatever lacks the token, but for `open_paths`. There is no cookie to borrow."""

    def __init__(self, app: ASGIApp, token: Token, open_paths: Collection[str]) -> None:
        self._app, self._token, self._open_paths = app, token, frozenset(open_paths)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        origin = headers.get(b"origin")
        is_foreign = origin is not None and origin.partition(b"://")[2] != headers.get(b"host")
        is_let_in = not is_foreign and (
            scope["path"] in self._open_paths
            or self._token.is_bearer(headers.get(b"authorization", b""))
        )
        if scope["type"] == "websocket":
            # FIND3's URL has the token, and servers log the URL that the scope holds.
            scope["private_query"], scope["query_string"] = scope["query_string"], b""
            if is_let_in:
                return await self._app(scope, receive, send)
            return await send({"type": "websocket.close"})

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if is_let_in:  # a browser can neither show nor keep the answer to a POST
            return await self._app(
                scope, receive, send if scope["method"] == "POST" else send_guarded
            )
        if is_foreign:
            refusal = JSONResponse({"detail": "requests from other web sites are refused"}, 403)
        else:
            cause = "the token is missing or wrong: send it as `Authorization: Bearer TOKEN`"
            refusal = JSONResponse({"detail": cause}, 401, {"WWW-Authenticate": "Bearer"})
        await refusal(scope, receive, send_guarded)
