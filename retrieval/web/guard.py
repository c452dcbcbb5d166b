"""Turns away other sites, and strangers where there is a token."""

import hmac
import ipaddress
import socket
from urllib.parse import quote, urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_COOKIE = "lookalike_token"
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


class Guard:
    def __init__(self, app: ASGIApp, host: str, token: str | None) -> None:
        self._app, self._token, self._is_local = app, token and quote(token, safe=""), is_loopback(host)
        self._own_names = {name.lower() for name in (host, socket.gethostname(), f"{socket.gethostname()}.local")}

    def _is_own(self, header: str) -> bool:
        """A foreign name that leads here is a page trying to read the gallery through DNS rebinding."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        return is_loopback(name) or (not self._is_local and (name in self._own_names or bool(_address(name))))

    def _matches(self, quoted: str) -> bool:
        return hmac.compare_digest(quoted.encode(), str(self._token).encode())

    def _objection(self, request: Request) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        if not self._is_own(host):
            return _refusal(403, "this host name is not the gallery's")
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") or (
            "origin" in headers and headers["origin"].partition("://")[2] != host
        )
        if is_foreign and (request.method != "GET" or request.scope["path"] != "/"):
            return _refusal(403, "requests from other sites are refused")
        if not self._token:
            return None
        if request.scope["path"] == "/" and self._matches(quote(request.query_params.get("token", ""), safe="")):
            welcome = RedirectResponse("/", 303)  # Takes the token out of the address bar.
            welcome.set_cookie(_COOKIE, self._token, httponly=True)
            return welcome
        bearer = quote(headers.get("authorization", "").removeprefix("Bearer "), safe="")
        if self._matches(bearer) or self._matches(request.cookies.get(_COOKIE, "")):
            return None
        return _refusal(401, "open the address that lookalike serve printed, with its token")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        objection = self._objection(Request(scope)) if scope["type"] == "http" else None
        await (objection or self._app)(scope, receive, send_protected)
