"""The rosbridge v2 protocol: topics and service calls as JSON over a WebSocket."""

import contextlib
import json
import math
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed

from hardware.emulators.tether import Tether

Message = dict[str, Any]

PUBLISHER_LIFE = 10.0  # s for which the bridge keeps a publisher after its client has gone


class Rosbridge:
    """Like the real bridge, it has no dead-man timer, and tells nobody of a bad publication."""

    def __init__(self, tether: Tether, ros2: bool) -> None:
        self._tether, self._ros2 = tether, ros2
        # By topic: its type, and a node that takes a message or raises if it is malformed.
        self.nodes: dict[str, tuple[str, Callable[[Message], None]]] = {}
        self.services: dict[str, Callable[[Message], Message]] = {}
        self.clients: set[ServerConnection] = set()
        self._subscribers: dict[str, set[ServerConnection]] = defaultdict(set)
        # ROS 2: a subscription that is made while the bridge is itself publishing on the topic is
        # transient-local, and so deaf to ordinary nodes.
        self._publishing_until: dict[str, float] = defaultdict(float)
        self._deaf: set[str] = set()

    async def serve(self, client: ServerConnection) -> None:
        self.clients.add(client)
        advertised: dict[str, str] = {}
        with contextlib.suppress(ConnectionClosed):
            async for frame in client:
                self._tether.down(partial(self._take, client, advertised, frame))
        self.clients.discard(client)
        self._publishing_until |= dict.fromkeys(advertised, time.monotonic() + PUBLISHER_LIFE)
        for subscribers in self._subscribers.values():
            subscribers.discard(client)

    def publish(self, topic: str, message: Message) -> None:
        """Publish as one of the vehicle's nodes."""
        if topic not in self._deaf:
            self._relay(topic, message)

    def _relay(self, topic: str, message: Message) -> None:
        if subscribers := self._subscribers[topic]:
            self._send(subscribers, {"op": "publish", "topic": topic, "msg": message})

    def _take(
        self, client: ServerConnection, advertised: dict[str, str], frame: str | bytes
    ) -> None:
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            request = json.loads(frame)
            operation = request["op"]
            if operation == "call_service":
                self._call(client, request)
                return
            topic = "/" + request["topic"].lstrip("/")
            if operation == "subscribe":
                if self._ros2 and not self._subscribers[topic]:
                    deaf = time.monotonic() < self._publishing_until[topic]
                    (self._deaf.add if deaf else self._deaf.discard)(topic)
                self._subscribers[topic].add(client)
            elif operation == "unsubscribe":
                self._subscribers[topic].discard(client)
            elif operation == "advertise":
                advertised[topic] = request["type"].replace("/msg/", "/")
                self._publishing_until[topic] = math.inf
            elif operation == "publish":
                if topic in self.nodes:
                    kind, node = self.nodes[topic]
                    if advertised.get(topic, kind) != kind:
                        return
                    node(request["msg"])
                self._relay(topic, request["msg"])

    def _call(self, client: ServerConnection, request: Message) -> None:
        name = request["service"]
        answer = {"op": "service_response", "id": request.get("id"), "service": name}
        try:
            answer |= {"values": self.services[name](request.get("args", {})), "result": True}
        except KeyError as error:
            answer |= {"values": f"no such service or field: {error}", "result": False}
        self._send({client}, answer)

    def _send(self, clients: set[ServerConnection], message: Message) -> None:
        text = json.dumps(_with_nulls(message)).encode()
        for client in clients:
            self._tether.up(text, partial(_write, client))


def _write(client: ServerConnection, data: bytes) -> None:
    broadcast([client], data.decode())


def _with_nulls(value: Any) -> Any:
    """JSON has no NaN or infinity, so the bridge writes null."""
    if isinstance(value, dict):
        return {key: _with_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_nulls(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
