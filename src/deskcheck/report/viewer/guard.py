"""Who may talk to the viewer.

Any web page can make a browser send requests to a loopback port, or point a name of its own at that
address. So a request must name this machine, and come from the viewer's own page.
"""

import hmac
import ipaddress
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import urlsplit

from aiohttp import web

from deskcheck.errors import BadInput

TOKEN_VARIABLE = "DESKCHECK_VIEW_TOKEN"
_SHORTEST_TOKEN = 16
_ADVICE = "make one with `openssl rand -hex 16`"


@dataclass(frozen=True)
class Guard:
    host: str  # the address to listen on
    token: str | None = None

    def __post_init__(self) -> None:
        if self.token is None and not _is_loopback(self.host):
            raise BadInput(
                f'to listen on "{self.host}", which other machines may reach, the viewer needs a '
                f"token: {_ADVICE}, and pass it in {TOKEN_VARIABLE} or with --token"
            )
        if self.token is not None and len(self.token) < _SHORTEST_TOKEN:
            raise BadInput(f"a token has at least {_SHORTEST_TOKEN} characters; {_ADVICE}")

    def check(self, request: web.Request) -> None:
        """Raises the response for a request that is not to be served."""
        host = request.headers.get("Host", "")
        if self.token is None and not _is_loopback(_name_in(host)):
            raise web.HTTPForbidden(text="The viewer answers only to localhost and its addresses.")
        origin = request.headers.get("Origin")
        foreign = origin is not None and origin not in (f"http://{host}", f"https://{host}")
        site = request.headers.get("Sec-Fetch-Site", "none")
        # A link from elsewhere may open the page, which holds no data and cannot be framed.
        if foreign or (site not in ("none", "same-origin") and request.path != "/"):
            raise web.HTTPForbidden(text="The viewer answers only its own page.")
        if request.method == "POST" and request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="The viewer takes only JSON.")
        if self.token is not None:
            self._check_token(request, self.token)

    def _check_token(self, request: web.Request, token: str) -> None:
        """The address that holds the token is swapped for a cookie, so that links can be shared."""
        # Cookies ignore the port, so each token has a name of its own.
        name, secret = f"deskcheck-{_digest(f'name {token}')[:8]}", _digest(token)
        if request.path == "/" and _same(request.query.get("token", ""), token):
            redirect = web.HTTPSeeOther("./")
            redirect.set_cookie(name, secret, httponly=True, samesite="Lax")
            raise redirect
        if not _same(request.cookies.get(name, ""), secret):
            raise web.HTTPForbidden(text="Open the address that `deskcheck view` printed.")


def _is_loopback(name: str) -> bool:
    try:
        return name.lower() == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _name_in(host: str) -> str:
    """The port is not checked, since a tunnel may have another."""
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(_digest(given), _digest(wanted))
