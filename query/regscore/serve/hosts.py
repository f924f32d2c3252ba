"""Keep other web sites from reading a server on loopback by pointing their own name at it."""

import re
from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# No web site can own any of these.
_UNOWNED = re.compile(r"([\w.-]+\.)?localhost\.?|\d+(\.\d+){3}|\[[\da-f:.]+\]")


class KnownHosts:
    def __init__(self, app: ASGIApp, names: Sequence[str]) -> None:
        self._app, self._names = app, set(map(_without_port, names))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            host = _without_port(Headers(scope=scope).get("host", "localhost"))
            if host not in self._names and not _UNOWNED.fullmatch(host):
                message = "this server answers to localhost; start it with --allow-host for a name"
                app = JSONResponse({"detail": message}, 400)
        await app(scope, receive, send)


def _without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host.lower())
