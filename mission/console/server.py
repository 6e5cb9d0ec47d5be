"""The console's web server: a program that `link.Console` starts, and that ends with its input.

Browsers poll for the latest view, so a slow or closed one leaves nothing queued behind it.
"""

import asyncio
import ipaddress
import json
import math
import os
import secrets
import socket
import sys
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ASSETS = Path(__file__).with_name("assets")
MAX_BODY = 16_384  # bytes
MAX_REQUESTS = 10  # a second; abort and stop are never refused
FLOOD = 100  # requests a second of any kind, past which answers are held back
FLOOD_DELAY = 0.25  # s
URGENT = ("abort", "stop")
REPEAT_PERIOD = 0.5  # s within which a second abort or stop says nothing new
LINGER = 1.0  # s for which open pages can still learn how the dive ended

_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Rate:
    """Admits up to `most` calls in any second."""

    def __init__(self, most: int) -> None:
        self._recent = deque([-math.inf] * most, maxlen=most)

    def admits(self) -> bool:
        now = time.monotonic()
        if now - self._recent[0] < 1:
            return False
        self._recent.append(now)
        return True


class Damper:
    """Slows a flood by answering it late. Requests still act at once, so no abort waits."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._rate = app, Rate(FLOOD)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_late(message: Message) -> None:
            if message["type"] == "http.response.start":
                await asyncio.sleep(FLOOD_DELAY)
            await send(message)

        await self._app(scope, receive, send if self._rate.admits() else send_late)


class Relay:
    """Holds the latest view, and passes requests on at a rate that the dive will not notice."""

    def __init__(self) -> None:
        self._view = b"null", time.monotonic()
        self._polled = -LINGER
        self._rate = Rate(MAX_REQUESTS)
        self._urgent = dict.fromkeys(URGENT, -REPEAT_PERIOD)

    def follow(self) -> None:
        """Take views from the dive until it ends."""
        for line in sys.stdin.buffer:
            if line.endswith(b"\n"):
                self._view = line, time.monotonic()
        if time.monotonic() - self._polled < LINGER:
            time.sleep(LINGER)

    def view(self) -> bytes:
        line, received = self._view
        self._polled = time.monotonic()
        return b'{"age":%.2f,"view":%b}' % (self._polled - received, line)

    def forward(self, action: str, text: str) -> None:
        now = time.monotonic()
        if action in URGENT:
            if now - self._urgent[action] < REPEAT_PERIOD:
                return
            self._urgent[action] = now
        elif not self._rate.admits():
            raise HTTPException(429, "Too many requests: try again in a second.")
        _tell({"action": action, "text": text})


def create_app(relay: Relay, briefing: dict[str, Any], token: str, loopback: bool) -> FastAPI:
    actions = {control["action"] for control in briefing["controls"]}
    briefing_text = json.dumps(briefing)

    async def admit(request: Request) -> None:
        host = request.headers.get("host", "")
        # Another site can point a name of its own at this machine, and then has the same origin.
        if loopback and not _is_loopback(request.url.hostname or ""):
            raise HTTPException(403, "This console answers only to localhost.")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            raise HTTPException(403, "Other origins are refused.")
        given = request.query_params.get("token", "")
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            raise HTTPException(403, "Open the address that divetree printed, with its token.")

    routes = APIRouter(dependencies=[Depends(admit)])

    @routes.get("/")
    async def page() -> Response:
        return FileResponse(ASSETS / "console.html", headers=_PAGE_HEADERS)

    @routes.get("/api/briefing")
    async def get_briefing() -> Response:
        return Response(briefing_text, media_type="application/json")

    @routes.get("/api/view")
    async def get_view() -> Response:
        fresh = {"Cache-Control": "no-store"}
        return Response(relay.view(), media_type="application/json", headers=fresh)

    @routes.post("/api/{action}", status_code=202)
    async def command(action: str, request: Request) -> dict[str, str]:
        if action not in actions:
            raise HTTPException(404, f"The controls are {', '.join(sorted(actions))}.")
        relay.forward(action, await _note(request) if action == "note" else "")
        return {"sent": action}

    app = FastAPI(openapi_url=None)
    app.add_middleware(Damper)
    app.include_router(routes)
    app.mount("/assets", StaticFiles(directory=ASSETS))
    return app


async def _note(request: Request) -> str:
    body = b""
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY:
            raise HTTPException(413, "The note is too long.")
    if not (text := body.decode(errors="replace").strip()):
        raise HTTPException(400, "The note is empty.")
    return text


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tell(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


def main() -> None:
    settings = json.loads(sys.stdin.buffer.readline())
    family = socket.AF_INET6 if ":" in settings["host"] else socket.AF_INET
    try:
        listener = socket.create_server((settings["host"], settings["port"]), family=family)
    except (OSError, OverflowError, TypeError) as error:  # the last is for a malformed name
        _tell({"error": str(error)})
        return
    host, port = listener.getsockname()[:2]
    relay = Relay()
    app = create_app(relay, settings["briefing"], settings["token"], _is_loopback(host))
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none", lifespan="off"))
    if hasattr(os, "nice"):
        os.nice(5)  # on a busy machine, the control loop goes first
    serving = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    serving.start()
    while not server.started:
        serving.join(0.01)
        if not serving.is_alive():
            return
    _tell({"host": host, "port": port})
    relay.follow()


if __name__ == "__main__":
    main()
