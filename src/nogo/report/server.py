"""The local server of ``nogo review``: one page, and one address that takes its changes.

Any page in the user's browser can send requests to it, and so can other users of the machine. So a
request must name this machine as its host, come from no other origin, and have the token.
"""

import os
import secrets
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from nogo.errors import InputError
from nogo.report.page import page
from nogo.report.pages.zones import state_of
from nogo.traffic.editing import Change, Editor

HOST = "127.0.0.1"
_LARGEST = 200_000  # bytes of a change: several times a polygon with the most corners
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _matches(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and secrets.compare_digest(given.encode(), secret.encode()))


def _json(data: dict[str, Any], status: int = 200) -> Response:
    return JSONResponse(data, status, _HEADERS)


def _refusal(request: Request, has_token: bool) -> Response | None:
    host = request.headers.get("host", "")
    is_local = host.partition(":")[0] in (HOST, "localhost")  # a tunnel may have another port
    if not is_local or request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return _json({"error": "Only the page of nogo review may ask this."}, 403)
    return None if has_token else _json({"error": "Use the link that nogo review printed."}, 403)


class ReviewServer:
    """It listens from when it is made, and answers once it is run."""

    def __init__(self, folder: Path, port: int = 0) -> None:
        self._editor, self._lock = Editor(folder), threading.Lock()
        self._editor.change(Change())
        self._shown: tuple[object, dict[str, Any]] = None, {}
        self._token = secrets.token_urlsafe(24)
        self._once: str | None = secrets.token_urlsafe(24)
        try:
            self._socket = socket.create_server((HOST, port))
        except (OSError, OverflowError) as error:
            why = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
            raise InputError(f"Port {port} cannot be used ({why}). Leave --port out.") from None
        routes = [Route("/", self._page), Route("/changes", self._changes, methods=["POST"])]
        self.server = uvicorn.Server(
            uvicorn.Config(
                Starlette(routes=routes), log_level="error", proxy_headers=False, lifespan="off"
            )
        )

    @property
    def url(self) -> str:
        """The page's address, with the token."""
        return f"http://{HOST}:{self._socket.getsockname()[1]}/?token={self._token}"

    @property
    def first_url(self) -> str:
        """One that works once, for a browser's command line, which other users can read."""
        return f"{self.url.partition('?')[0]}?once={self._once}"

    def run(self) -> None:
        """Answer until the process is interrupted."""
        with self._socket:
            self.server.run([self._socket])

    def _answer(self, change: Change) -> tuple[dict[str, Any], int]:
        answer, status = dict[str, Any](), 200
        try:
            answer["id"] = self._editor.change(change)
        except InputError as error:
            answer["error"], status = str(error), 409
        except OSError as error:
            answer["error"], status = f"{error.strerror}. Check the folder and its free space.", 500
        if self._shown[0] is not (result := self._editor.result):
            self._shown = result, state_of(result)
        return answer | {"state": self._shown[1]}, status

    async def _in_turn(self, work: Callable[[], Any]) -> Any:
        def locked() -> Any:
            with self._lock:
                return work()

        return await run_in_threadpool(locked)

    def _html(self) -> str:
        self._answer(Change())
        return page(self._editor.result, is_served=True)

    async def _page(self, request: Request) -> Response:
        is_first = _matches(request.query_params.get("once"), self._once)
        has_token = is_first or _matches(request.query_params.get("token"), self._token)
        if (refusal := _refusal(request, has_token)) is not None:
            return refusal
        if is_first:
            self._once = None
            return RedirectResponse(f"/?token={self._token}", 303, _HEADERS)
        return HTMLResponse(await self._in_turn(self._html), headers=_HEADERS)

    async def _changes(self, request: Request) -> Response:
        has_token = _matches(request.headers.get("x-nogo-token"), self._token)
        if (refusal := _refusal(request, has_token)) is not None:
            return refusal
        if int(request.headers.get("content-length", _LARGEST)) >= _LARGEST:
            return _json({"error": "The change is too large. Use fewer corners."}, 413)
        try:
            change = msgspec.json.decode(await request.body(), type=Change)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return _json({"error": f"That is no change: {error}."}, 400)
        return _json(*await self._in_turn(lambda: self._answer(change)))
