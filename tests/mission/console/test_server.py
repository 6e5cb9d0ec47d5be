import contextlib
import http.client
import json
import socket
import time
from urllib.parse import urlsplit

import pytest

from mission.console.link import Console
from vehicle.controls import Request
from vehicle.errors import InputError


@pytest.fixture(scope="module")
def address(new_board, new_tick):
    board = new_board()
    board(new_tick())
    with Console(board) as console:
        yield urlsplit(console.address)


def ask(address, method, path, query=None, body=None, **headers):
    with contextlib.closing(http.client.HTTPConnection(address.netloc, timeout=30)) as connection:
        connection.request(method, f"{path}?{query or address.query}", body, headers)
        response = connection.getresponse()
        return response.status, response.read()


def requests_until(controls, action):
    taken, deadline = [], time.monotonic() + 30
    while action not in [request.action for request in taken] and time.monotonic() < deadline:
        taken += controls.take_requests()
        time.sleep(0.01)
    return taken


def test_only_the_token_and_the_consoles_own_origin_are_obeyed(address, controls):
    refused = [
        ask(address, "POST", "/api/abort", "no=token"),
        ask(address, "POST", "/api/abort", "token=%C3%A9%FF"),
        ask(address, "GET", "/api/view", "token=wrong"),
        ask(address, "POST", "/api/abort", Origin="http://localhost:1"),
        ask(address, "POST", "/api/abort", Origin="null"),
        ask(address, "POST", "/api/abort", Host="other.invalid", Origin="http://other.invalid"),
    ]
    assert address.hostname == "127.0.0.1"
    assert [status for status, _ in refused] == [403] * len(refused)
    assert ask(address, "GET", "/api/abort")[0] == 405
    assert ask(address, "POST", "/api/take")[0] == 404
    assert ask(address, "POST", "/api/note", body=b" ")[0] == 400
    assert ask(address, "POST", "/api/note", body=b"x" * 17_000)[0] == 413

    own = {"Origin": f"http://{address.netloc}"}
    assert ask(address, "POST", "/api/note", body="Öl\n".encode(), **own)[0] == 202
    assert requests_until(controls, "note") == [Request("note", "Öl")]


def test_stop_gets_through_a_flood_and_a_browser_that_never_reads(address, controls):
    with socket.create_connection((address.hostname, address.port)) as stuck:
        poll = f"GET /api/view?{address.query} HTTP/1.1\r\nHost: {address.netloc}\r\n\r\n"
        stuck.sendall(poll.encode() * 20)
        statuses = [ask(address, "POST", "/api/pause")[0] for _ in range(40)]
        assert ask(address, "POST", "/api/stop")[0] == 202
        taken = requests_until(controls, "stop")

    assert 429 in statuses and len(taken) <= statuses.count(202) + 1
    assert taken[-1] == Request("stop", "asked for at the console")
    while (view := json.loads(ask(address, "GET", "/api/view")[1])["view"]) is None:
        time.sleep(0.05)
    assert view["gauges"][0]["text"] == "2.00 m"


def test_a_port_in_use_is_refused_before_the_dive(address, new_board):
    with pytest.raises(InputError, match="in use"), Console(new_board(), port=address.port):
        pass
