"""Turns away whoever lacks the token, and requests that other sites make.

A program sends the token itself. A browser trades it for a pass in two halves, neither of any use alone:
a cookie, which browsers also send to servers on other ports of the same host, and a key, which only the
gallery's own page can read but which appears in the addresses of images.
"""

import hmac
import ipaddress
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_COOKIE_SECONDS = 365 * 24 * 3600
_SECURITY_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]
_LOCKED_PAGE = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Lookalike</title>
<main>
<h1>This gallery is private</h1>
<p>Open the address that <code>lookalike serve</code> printed, with its token.</p>
</main>
</html>
"""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _is_from_another_site(request: Request) -> bool:
    headers = request.headers
    if "sec-fetch-site" in headers:  # The browser's own word, which holds behind any proxy.
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    if "origin" not in headers:
        return False
    origin_host = headers["origin"].partition("://")[2]
    return origin_host not in (headers.get("host"), headers.get("x-forwarded-host"))


class Guard:
    """Host names are not checked, so any proxy may stand in front. A name that an attacker points here
    (DNS rebinding) is another origin to the browser, and gets neither half of the pass."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token
        self._key = self._derive("key")
        self._cookie = self._derive("cookie")
        # Galleries on two ports must not overwrite each other's cookie.
        self._cookie_name = f"lookalike-{self._derive('name')[:8]}"

    def _derive(self, purpose: str) -> str:
        return hmac.new(self._token.encode(), purpose.encode(), "sha256").hexdigest()[:32]

    def _has_token(self, request: Request) -> bool:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        return _is_secret(bearer, self._token) or _is_secret(request.query_params.get("token", ""), self._token)

    def _has_pass(self, request: Request) -> bool:
        if not _is_secret(request.cookies.get(self._cookie_name, ""), self._cookie):
            return False
        if not request.scope["path"].startswith("/api/"):
            return True  # The page's own files tell nothing about the photos.
        return _is_secret(request.query_params.get("key", ""), self._key)

    def _hand_out_pass(self, request: Request) -> Response:
        """Also takes the token out of the address bar. The address is relative, for proxies that add a prefix."""
        kept = [(name, value) for name, value in request.query_params.multi_items() if name != "token"]
        response = RedirectResponse(f"./?{urlencode(kept)}#key={self._key}", 303, {"cache-control": "no-store"})
        is_https = request.headers.get("x-forwarded-proto") == "https"
        response.set_cookie(self._cookie_name, self._cookie, max_age=_COOKIE_SECONDS, httponly=True, secure=is_https)
        return response

    def _intercept(self, request: Request) -> Response | None:
        """The answer to a request that does not get through to the gallery."""
        opens_the_page = request.method == "GET" and request.scope["path"] == "/"
        if _is_from_another_site(request) and not opens_the_page:
            return JSONResponse({"error": "requests from other sites are refused"}, 403)
        if self._has_token(request):
            return self._hand_out_pass(request) if opens_the_page and "token" in request.query_params else None
        if self._has_pass(request):
            return None
        if opens_the_page:
            return HTMLResponse(_LOCKED_PAGE, 401)
        return JSONResponse({"error": "open the address that lookalike serve printed, with its token"}, 401)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_security_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        intercepted = self._intercept(Request(scope)) if scope["type"] == "http" else None
        await (intercepted or self._app)(scope, receive, send_with_security_headers)
