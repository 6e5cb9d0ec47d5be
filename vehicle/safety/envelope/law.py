"""The limits, and what the vehicle file says about stopping, as records for compiled code."""

import math

import numpy as np

from vehicle.guidance import Guidance, reaction_time
from vehicle.safety.events import LIMIT_CAUSES
from vehicle.safety.limits import Circle, Limits, Zone
from vehicle.spec import VehicleSpec
from vehicle.spec.vehicle import MAX_THRUSTERS
from vehicle.state import Array, Records

(
    MAX_DEPTH,
    MIN_ALTITUDE,
    MIN_DEPTH,
    FENCE,
    KEEP_OUT,
    TETHER,
    OBSTACLE,
    MAX_SPEED,
    MAX_TILT,
    TETHER_TURNS,
) = range(len(LIMIT_CAUSES))
NONE = -1

# A row of `Envelope.verdicts`. The first two triples are a cause or NONE, its reading and limit.
BOUND, OVERRIDE = 0, 3
LEAST_ROOM = 6  # m to the nearest wall, negative beyond it

# References stop this far (m) short of a limit, which leaves a good skill room to be imperfect.
VERTICAL_STANDOFF, HORIZONTAL_STANDOFF = 0.08, 0.25
THRUST_EXPONENT = 1.7  # thrust rises about as this power of throttle
HAND_OVER_TICKS = 1.5  # until the fallback's commands have mostly replaced the skill's
MAX_BEAMS = 64

LAW = np.dtype(
    [
        ("period", "f8"),
        ("ranges", "f8", 6),
        ("level_gain", "f8"),
        ("reaction", "f8"),  # s by which velocity trails its reference
        ("approach", "f8"),  # s: a reference may close a gap no faster than in this time
        ("committed", "f8"),  # s for which commands already given go on acting
        ("follow", "f8"),  # the share of a command that passes the thrusters' lag each tick
        ("slew", "f8"),  # throttle per second
        ("brake_gain", "f8"),  # m/s² that the fallback can be relied on for, per m/s of error
        ("push", "f8", (MAX_THRUSTERS, 6)),  # the body accelerations from one newton
        ("full_thrust", "f8", MAX_THRUSTERS),  # N
        ("authority", "f8", 3),  # m/s² from all thrusters, under the cap
        ("linear_drag", "f8", 3),  # per unit of mass
        ("quadratic_drag", "f8", 3),
        ("righting", "f8", 2),  # rad/s² in roll and pitch, at 90°
        ("half_hull", "f8", 3),
        ("reach", "f8"),
        ("bearings", "f8", MAX_BEAMS),
        ("max_depth", "f8"),
        ("min_altitude", "f8"),
        ("min_depth", "f8"),  # NaN when there is none, like the tether's figures
        ("clearance", "f8"),
        ("max_speed", "f8"),
        ("max_tilt", "f8"),
        ("max_thrust", "f8"),
        ("anchor", "f8", 3),
        ("tether", "f8"),
        ("max_turn", "f8"),
    ]
)
# A circle, or the polygon whose corners are rows `first` to `last` - 1 of another array.
ZONE = np.dtype(
    [("cause", "i8"), ("first", "i8"), ("last", "i8"), ("centre", "f8", 2), ("radius", "f8")]
)


def law_of(spec: VehicleSpec, limits: Limits) -> Records:
    limits, period = limits.for_vehicle(spec), spec.control_period
    delay, lag = max(m.delay for m in spec.models), max(m.lag for m in spec.models)
    slews = [model.slew / model.max_throttle for model in spec.models if model.slew]
    mass, reaction = np.diag(spec.mass_matrix)[:3], reaction_time(spec)
    full = np.abs(spec.thrust_limits)
    capped = full.min(axis=1) * limits.max_thrust**2
    hull, tether = spec.hull, limits.tether

    laws = np.zeros(1, LAW)
    law = laws[0]
    law["period"], law["ranges"] = period, spec.ranges
    law["level_gain"], law["reaction"] = Guidance(spec).gain, reaction
    # One tick more than the file's delay, as a link or an autopilot may add.
    law["committed"] = delay + lag / 2 + (1 + HAND_OVER_TICKS) * period
    law["follow"] = -math.expm1(-period / lag) if lag else 1.0
    law["slew"] = min([*slews, 1 / (lag + HAND_OVER_TICKS * period)])
    law["brake_gain"] = min(1.5, 1.3 / reaction)
    law["push"][: len(full)] = spec.allocation.T / np.diag(spec.mass_matrix)
    law["full_thrust"][: len(full)] = full.max(axis=1)
    law["authority"] = np.abs(spec.allocation[:3]) @ capped / mass
    # A weak vehicle, or a capped one, has to start slowing sooner.
    moving = spec.controlled[:3]
    braking = np.max(spec.ranges[:3][moving] / law["authority"][moving], initial=0.0)
    law["approach"] = max(2.0 * reaction + 0.6, reaction + 2 * braking)
    law["linear_drag"] = spec.linear_drag[:3] / mass
    law["quadratic_drag"] = spec.quadratic_drag[:3] / mass
    law["righting"] = spec.righting_moment / np.diag(spec.mass_matrix)[3:5]
    law["half_hull"], law["reach"] = (
        np.array([hull.length, hull.width, hull.height]) / 2,
        hull.reach,
    )
    if beams := spec.sensors.ranges:
        law["bearings"][: len(beams.bearings)] = np.radians(beams.bearings)
    for name in ("max_depth", "min_altitude", "clearance", "max_speed", "max_thrust", "max_tilt"):
        law[name] = getattr(limits, name)
    law["max_tilt"] = math.radians(law["max_tilt"])
    law["min_depth"] = limits.min_depth or math.nan
    law["tether"] = tether.length if tether else math.nan
    law["max_turn"] = tether.max_turns * math.tau if tether else math.inf
    if tether:
        law["anchor"] = tether.anchor.north, tether.anchor.east, tether.anchor.depth
    return laws


def zones_of(limits: Limits) -> tuple[Records, Array]:
    """Return the fence and the keep-out zones, and the corners of those that are polygons."""
    listed: list[tuple[int, Zone]] = [(FENCE, limits.fence)] if limits.fence else []
    listed += [(KEEP_OUT, zone) for zone in limits.keep_out]
    zones = np.zeros(len(listed), ZONE)
    corners: list[tuple[float, float]] = []
    for index, (cause, zone) in enumerate(listed):
        if isinstance(zone, Circle):
            zones[index] = cause, 0, 0, (zone.north, zone.east), zone.radius
        else:
            zones[index] = cause, len(corners), len(corners) + len(zone), (0, 0), 0
            corners += zone
    return zones, np.array(corners, dtype=float).reshape(-1, 2)
