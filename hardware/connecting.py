"""From a link file to a connected driver."""

from pathlib import Path

from hardware.ardusub.link import ArduSubLink
from hardware.driver import Dive, Driver
from hardware.link import CustomLink, Link
from hardware.plugins import anchored, load_plugin
from hardware.ros.link import RosLink
from vehicle import InputError
from vehicle.files import read_document, unknown_name
from vehicle.files.models import fold

BUILT_IN: dict[str, type[Link]] = {"ardusub": ArduSubLink, "ros": RosLink}


def load_link(path: Path | str) -> Link:
    """Read a link file. Nothing is contacted, and none of the user's code runs."""
    path = Path(path)
    document = read_document(path)
    written = document.data if isinstance(document.data, dict) else {}
    name = next((value for key, value in written.items() if fold(key) == "driver"), None)
    if not isinstance(name, str):
        raise document.error("a link file needs 'driver': ardusub, ros, or file.py:YourClass")
    if fold(name) not in BUILT_IN and ":" not in name:
        cause = unknown_name("driver", name, BUILT_IN)
        raise document.error(f"{cause} Name your own as file.py:YourClass.", "driver")
    link = document.validate(BUILT_IN.get(fold(name), CustomLink))
    references = {"driver": link.driver, "detector": link.detector}
    return link.model_copy(
        update={key: anchored(value, path.parent) for key, value in references.items() if value}
    )


def connect(link: Link, dive: Dive) -> Driver:
    """Return the link's vehicle, disarmed, once it has been heard. The caller closes it."""
    driver = _build(link, dive)
    try:
        driver.start()
    except BaseException:
        driver.close()
        raise
    return driver


def _build(link: Link, dive: Dive) -> Driver:
    if isinstance(link, ArduSubLink):
        from hardware.ardusub.driver import ArduSubDriver

        return ArduSubDriver(link, dive)
    if isinstance(link, RosLink):
        from hardware.ros.driver import RosDriver

        return RosDriver(link, dive)
    assert isinstance(link, CustomLink)
    custom = load_plugin(link.driver)
    if not (isinstance(custom, type) and issubclass(custom, Driver)):
        raise InputError(f"the driver {link.driver} is not a subclass of hardware.Driver")
    if custom.__abstractmethods__:
        missing = ", ".join(sorted(custom.__abstractmethods__))
        raise InputError(f"the driver {link.driver} lacks the methods {missing}")
    return custom(link, dive)
