"""A rosbridge connection that queues nothing.

roslibpy's `Topic` keeps what is published while the link is down, and sends it on reconnecting:
old thrust. So messages go straight to the live connection, or nowhere.
"""

import itertools
import logging
import time
from collections.abc import Callable
from typing import Any

import roslibpy

from hardware.timing import wait_until

Message = dict[str, Any]

RECONNECT_DELAY = 0.25  # s
PING_INTERVAL, PING_TIMEOUT = 1.0, 2.0  # s: a cut cable closes nothing
# What reading a damaged or unexpected message raises.
MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, ArithmeticError)

# roslibpy would print a traceback for each frame that is not JSON.
logging.getLogger("roslibpy").addHandler(logging.NullHandler())


class Bridge:
    def __init__(self, url: str, heard: Callable[[], None]) -> None:
        self._url, self._heard = url, heard
        self._ros: Any = None
        self._connection: Any = None
        self._closed = False
        self._greetings: list[Message] = []  # sent on each connection
        self._readers: dict[str, list[Callable[[Message], None]]] = {}
        self._calls = itertools.count()
        self.unreadable: dict[str, str] = {}  # by topic, why its last message was of no use

    @property
    def connected(self) -> bool:
        return self._connection is not None

    def subscribe(self, topic: str, kind: str, read: Callable[[Message], None]) -> None:
        """Call before `open`. Naming the type lets the topic appear later."""
        if topic not in self._readers:
            self._greetings.append({"op": "subscribe", "topic": topic, "type": kind})
        self._readers.setdefault(topic, []).append(read)

    def advertise(self, topic: str, kind: str) -> None:
        """Call after subscribing to the same topic.

        ROS 2's bridge publishes with transient-local durability, and a subscription that it makes
        later copies that. Such a subscription does not hear ordinary nodes.
        """
        greeting = {"op": "advertise", "topic": topic, "type": kind, "queue_size": 1}
        self._greetings.append(greeting)
        if connection := self._connection:
            connection.send_ros_message(greeting)

    def open(self) -> None:
        # Twisted's loop, the default, could not be started twice in one process.
        self._ros = roslibpy.Ros(self._url, transport="asyncio")
        factory = self._ros.factory
        factory.initialDelay = factory.maxDelay = RECONNECT_DELAY
        factory.setProtocolOptions(autoPingInterval=PING_INTERVAL, autoPingTimeout=PING_TIMEOUT)
        for topic in self._readers:
            self._ros.on(topic, lambda message, topic=topic: self._take(topic, message))
        self._ros.on("close", self._lose)
        self._ros.on("ready", self._greet)
        if factory.is_connected:
            factory.on_ready(self._greet)

    def publish(self, topic: str, message: Message) -> None:
        if connection := self._connection:
            connection.send_ros_message({"op": "publish", "topic": topic, "msg": message})

    def call(self, service: str, kind: str, request: Message, timeout: float) -> Any:
        """Return the response, or the bridge's complaint as text, or None after `timeout`."""
        answers: list[Any] = []

        def ask() -> None:
            if connection := self._connection:
                name = f"call:{next(self._calls)}"
                call = {"op": "call_service", "id": name, "service": service, "type": kind}
                connection.send_ros_service_request(
                    call | {"args": request},
                    lambda response: answers.append(dict(response)),
                    lambda complaint: answers.append(str(complaint)),
                )

        wait_until(lambda: answers, timeout, ask, every=0.4)
        return answers[0] if answers else None

    def close(self) -> None:
        self._closed = True
        if self._ros:
            self._ros.factory.maxRetries = 0
        if connection := self._connection:
            # The closing handshake shows that the last neutral has left this process.
            connection.send_close()
            wait_until(lambda: not self.connected, 0.5)
        elif self._ros:
            time.sleep(1.2 * RECONNECT_DELAY)  # an attempt that is already planned cannot be undone

    def _greet(self, connection: Any) -> None:
        if self._closed:
            connection.send_close()
            return
        for greeting in self._greetings:
            connection.send_ros_message(greeting)
        self._connection = connection

    def _lose(self, connection: Any) -> None:
        self._connection = None

    def _take(self, topic: str, message: Message) -> None:
        self._heard()
        for read in self._readers[topic]:
            try:
                read(message)
            except MALFORMED as error:
                self.unreadable[topic] = f"{type(error).__name__}: {error}"
                return
        self.unreadable.pop(topic, None)
