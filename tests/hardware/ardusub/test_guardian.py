import contextlib
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from hardware.ardusub.guardian import give_back
from hardware.emulators.ardusub.firmware import Firmware
from hardware.emulators.ardusub.parameters import factory_parameters


@pytest.mark.parametrize(("found", "left"), [(245, 255), (254, 254)])
def test_it_waits_for_a_link_that_is_down_and_undoes_only_our_own_change(found, left):
    parameters = factory_parameters("4.5", 8, 1000) | {"SYSID_MYGCS": found}
    with socket.socket() as server, ThreadPoolExecutor() as pool:
        server.bind(("127.0.0.1", 0))
        server.settimeout(10)
        endpoint = f"tcp:127.0.0.1:{server.getsockname()[1]}"
        guarding = pool.submit(give_back, endpoint, "SYSID_MYGCS", 1, 245, 255, 10)
        time.sleep(0.3)
        server.listen()
        with server.accept()[0] as link, contextlib.suppress(ConnectionError):
            codec = mavlink.MAVLink(None, 1, 1)
            firmware = Firmware("4.5", parameters, lambda said: link.sendall(said.pack(codec)))
            while data := link.recv(4096):
                for message in codec.parse_buffer(data) or ():
                    firmware.handle(message)
        guarding.result()
    assert parameters["SYSID_MYGCS"] == left
