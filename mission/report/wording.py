"""How the report, the console and the terminal put a dive into words."""

import math

from vehicle.interfaces import Event
from vehicle.log.header import Header

# Multiplies a velocity into m/s and degrees/s.
SHOWN_UNITS = (1.0, 1.0, 1.0, *[math.degrees(1)] * 3)

# What a safety event's reading and limit measure, and their unit, by its cause.
_READINGS = {
    "max_depth": ("depth", " m"),
    "min_depth": ("depth", " m"),
    "min_altitude": ("altitude", " m"),
    "fence": ("distance", " m"),
    "keep_out": ("distance", " m"),
    "obstacle": ("distance", " m"),
    "tether": ("length", " m"),
    "tether_turns": ("turns", ""),
    "max_tilt": ("tilt", "°"),
    "battery": ("charge", " %"),
    "battery_reserve": ("charge", " %"),
    "dvl_loss": ("silent for", " s"),
    "link_loss": ("silent for", " s"),
    "depth_sensor": ("unchanged for", " s"),
    "attitude_sensor": ("unchanged for", " s"),
    "stall": ("stalled for", " s"),
    "stuck": ("stuck for", " s"),
    "mission_time": ("flown for", " s"),
    "skill_deadline": ("took", " s"),
    "collision": ("jolt", " m/s"),
    "breach": ("outside by", " m"),
}

ACTIONS = {
    "refuse": "Refused to arm",
    "bound": "Limited the reference",
    "override": "Overrode the commands",
    "fallback": "Gave control to the PID",
    "restore": "Gave control back to the skill",
    "wait": "Held the mission back",
    "release": "Left the vehicle to its pilot",
    "warn": "Warned",
    "hold": "Held position",
    "return": "Turned for home",
    "surface": "Headed for the surface",
    "ascend": "Climbed without sensors",
    "off": "Stopped the thrusters",
}


def clock(seconds: float) -> str:
    minutes, seconds = divmod(int(max(seconds, 0.0) + 1e-6), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def controller_names(header: Header) -> dict[str, str]:
    """Name each value of `Tick.controller`."""
    pid = header.skill == "pid" or header.options.get("shadow")  # a shadow skill only watches
    return {
        "skill": "PID" if pid else "Learned skill",
        "fallback": "Fallback PID",
        "open_loop": "Open loop",
        "off": "Thrusters off",
    }


def title_of(event: Event) -> str:
    """An event in a few words, such as "max depth: bound"."""
    cause, action = event.cause, event.action
    if event.kind == "safety":
        cause = cause.replace("_", " ")
    return f"{cause}: {action}" if action else cause


def figures_of(event: Event) -> tuple[str, str]:
    """An event's reading and its limit, with their units; each is empty if it has none."""
    quantity, unit = _READINGS.get(event.cause, ("", "")) if event.kind == "safety" else ("", "")
    scale = 100 if unit == " %" else 1
    reading, limit = (
        "" if figure is None else f"{round(figure * scale, 3):g}{unit}"
        for figure in (event.reading, event.limit)
    )
    return reading and f"{quantity} {reading}".lstrip(), limit


def sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:].rstrip('.')}."


def describe(event: Event) -> str:
    reading, limit = figures_of(event)
    measured = ", ".join(filter(None, [reading, limit and f"limit {limit}"]))
    text = f"{title_of(event)} ({measured})" if measured else title_of(event)
    return f"{text} – {event.detail}" if event.detail else text
