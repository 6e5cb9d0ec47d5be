"""What an avoidance skill sees, and when it has the helm: the same for one vehicle and a fleet.

A fan of beams misses what lies between them, so echoes are remembered as points on a map. The skill
sees that map from the direction of its aim, a point on the route ahead, and picks a course.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from physics.model.dynamics import Indices
from skills.learned.observation import Floats
from vehicle.compiled import compiled
from vehicle.frames import quaternion_of, to_world
from vehicle.navigation.estimate import ATTITUDE, POSITION, RANGES, RANGES_AGE, VELOCITY
from vehicle.safety.envelope.law import HORIZONTAL_STANDOFF, MAX_BEAMS
from vehicle.safety.limits import Limits, outline
from vehicle.spec import VehicleSpec
from vehicle.state import Array, Records

DECISION_SECONDS = 1.0
# The actions: courses to starboard of the aim.
COURSES = np.radians([-150, -120, -90, -60, -45, -30, -15, 0, 15, 30, 45, 60, 90, 120, 150, 180])

AIM = 8.0  # m along the route
HORIZON = 7.0  # m of free run that the skill can tell from more
ENGAGE, RELEASE = 4.0, 6.0  # m of blocked route at which it takes over, and of clear to hand back
SPARE = 0.15  # m beyond the berth that a route must have to count as clear
ARRIVING = 1.0  # m from the route's end, within which the line follower always has the helm
HEADWAY, LONG_STALL = 0.3, 20.0  # m and s: without that gain in this time, a way is a dead end
ECHOES, ECHO_SPACING, ECHO_MEMORY = 256, 0.25, 60.0  # points, m and s
LAYER = 0.3  # m above and below the hull, beyond which an echo is not in the way

# The observation: two values for each direction from the aim, then single values.
DIRECTIONS = 24
BLOCKED, NEAR = 0, DIRECTIONS
SINGLES = 2 * DIRECTIONS
AHEAD, FACING, HELD, DISTANCE, SPEED, STALLED = range(SINGLES, SINGLES + 6)
ASIDE, FACING_ASIDE, HELD_ASIDE, TURNING, ROUTE_ASIDE = range(SINGLES + 6, SINGLES + 11)
SIZE = ROUTE_ASIDE + 1
_COS, _SIN = (part(np.arange(DIRECTIONS) * math.tau / DIRECTIONS) for part in (np.cos, np.sin))

HULL = np.dtype(
    [
        ("berth", "f8"),
        ("layer", "f8"),
        ("speed", "f8"),
        ("yaw_rate", "f8"),
        ("bearings", "f8", MAX_BEAMS),
    ]
)
PILOT = np.dtype(
    [
        ("start", "f8", 2),  # of the route, as north and east
        ("end", "f8", 2),
        ("speed", "f8"),
        ("engaged", "?"),
        ("course", "f8"),  # rad from north, like the next
        ("aim", "f8"),
        ("nearest", "f8"),  # m: the least distance to the route's end so far
        ("gained", "f8"),  # when that last fell
        ("heard", "f8"),  # when the last scan was made
        ("echoes", "f8", (ECHOES, 4)),  # north, east, depth, and when to forget it
    ],
    align=True,
)


def berth_of(spec: VehicleSpec, limits: Limits) -> float:
    """Return how near to an echo the supervisor lets references take the body origin."""
    return spec.hull.reach + limits.clearance + HORIZONTAL_STANDOFF


def top_speed(spec: VehicleSpec) -> float:
    return float(spec.ranges[0])


class Detours:
    """Give each vehicle a route to `follow` and a speed in `speeds`, and `watch` on every tick.

    `sensed` holds the envelope's rows. The fence and keep-out zones of `limits` are shown to the
    skill as obstacles, so that it takes the side that the supervisor allows.
    """

    def __init__(self, spec: VehicleSpec, limits: Limits, count: int) -> None:
        assert spec.sensors.ranges is not None
        bearings = np.radians(spec.sensors.ranges.bearings)
        self._hull = hull = np.zeros(1, HULL)
        hull["berth"], hull["layer"] = berth_of(spec, limits), spec.hull.height / 2 + LAYER
        hull["speed"], hull["yaw_rate"] = top_speed(spec), spec.ranges[5]
        hull["bearings"][0, : len(bearings)] = bearings
        rings = [np.array(outline(zone)) for zone in (limits.fence, *limits.keep_out) if zone]
        edges = [np.hstack([ring, np.roll(ring, -1, axis=0)]) for ring in rings]
        self._edges = np.concatenate([np.empty((0, 4)), *edges])
        self.pilots = np.zeros(count, PILOT)
        self.engaged, self.courses = self.pilots["engaged"], self.pilots["course"]
        self.speeds = self.pilots["speed"]
        self.restart(slice(None))

    def restart(self, indices: Indices) -> None:
        """Forget these vehicles' echoes."""
        self.engaged[indices] = False
        self.pilots["heard"][indices] = self.pilots["echoes"][indices, :, 3] = -math.inf

    def follow(self, indices: Indices, start: ArrayLike, end: ArrayLike) -> None:
        """Give these vehicles a new route."""
        self.pilots["start"][indices], self.pilots["end"][indices] = start, end
        self.pilots["nearest"][indices] = math.inf

    def watch(self, time: float, sensed: Array) -> None:
        """Take in any new scan, and set `engaged` where the way along the route is blocked."""
        _watch(self._hull, self.pilots, time, sensed)

    def observe(self, time: float, sensed: Array, indices: NDArray[np.intp]) -> Floats:
        rows = np.zeros((len(indices), SIZE), np.float32)
        _observe(self._hull, self._edges, self.pilots, time, sensed, indices, rows)
        return rows

    def turn(self, indices: NDArray[np.intp], offsets: Array) -> None:
        """Set `courses`, in radians to starboard of the aims that were last observed."""
        self.courses[indices] = self.pilots["aim"][indices] + offsets


@compiled
def _place_on_route(pilot: Records, sensed: Array) -> tuple[float, float, float, float, float]:
    """Return the route's cosine and sine, then metres: left along it, to starboard, to its end."""
    north, east = pilot.end[0] - pilot.start[0], pilot.end[1] - pilot.start[1]
    length = math.hypot(north, east) + 1e-9
    cos, sin = north / length, east / length
    north, east = pilot.end[0] - sensed[POSITION], pilot.end[1] - sensed[POSITION + 1]
    return cos, sin, north * cos + east * sin, north * sin - east * cos, math.hypot(north, east)


@compiled
def _from_segment(x: float, y: float, dx: float, dy: float) -> float:
    """Return a point's distance from the segment that runs from the origin to dx, dy."""
    along = min(1.0, max(0.0, (x * dx + y * dy) / (dx * dx + dy * dy + 1e-12)))
    return math.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2)


@compiled
def _remember(hull: Records, pilot: Records, time: float, sensed: Array) -> None:
    age, echoes = sensed[RANGES_AGE], pilot.echoes
    heading = sensed[ATTITUDE + 2] - sensed[VELOCITY + 5] * age
    turn = quaternion_of(sensed[ATTITUDE], sensed[ATTITUDE + 1], heading)
    for beam in range(len(sensed) - RANGES):
        far, bearing = sensed[RANGES + beam], hull.bearings[beam]
        if not 0.0 < far < HORIZON + 2 * hull.berth:
            continue
        ahead = far * math.cos(bearing) - sensed[VELOCITY] * age
        aside = far * math.sin(bearing) - sensed[VELOCITY + 1] * age
        north, east, down = to_world(turn, (ahead, aside, 0.0))
        if abs(down) > hull.layer:
            continue  # a tilted beam may have found the bottom or the surface
        north, east, slot = north + sensed[POSITION], east + sensed[POSITION + 1], 0
        for e in range(ECHOES):
            if (echoes[e, 0] - north) ** 2 + (echoes[e, 1] - east) ** 2 < ECHO_SPACING**2:
                # The old point stays, or one point would creep along a wall and leave nothing.
                slot, north, east = e, echoes[e, 0], echoes[e, 1]
                break
            if echoes[e, 3] < echoes[slot, 3]:
                slot = e
        echoes[slot, 0], echoes[slot, 1] = north, east
        echoes[slot, 2], echoes[slot, 3] = sensed[POSITION + 2] + down, time + ECHO_MEMORY


@compiled
def _in_the_way(hull: Records, echo: Array, time: float, sensed: Array) -> bool:
    return bool(echo[3] > time and abs(echo[2] - sensed[POSITION + 2]) < hull.layer)


@compiled
def _watch(hulls: Records, pilots: Records, time: float, all_sensed: Array) -> None:
    hull = hulls[0]
    for n in range(len(pilots)):
        pilot, sensed = pilots[n], all_sensed[n]
        if not time - sensed[RANGES_AGE] > pilot.heard + 0.02:
            continue
        pilot.heard = time - sensed[RANGES_AGE]
        _remember(hull, pilot, time, sensed)

        # The line follower would close on the route at 45°, and then run along it.
        cos, sin, left, across, distance = _place_on_route(pilot, sensed)
        if distance < pilot.nearest - HEADWAY or not pilot.engaged:
            pilot.nearest, pilot.gained = distance, time
        join = min(left, abs(across))
        run = max(0.0, min(left, RELEASE if pilot.engaged else ENGAGE) - join)
        blocked = False
        for echo in pilot.echoes:
            if distance > ARRIVING and _in_the_way(hull, echo, time, sensed):
                north, east = echo[0] - sensed[POSITION], echo[1] - sensed[POSITION + 1]
                x, y = north * cos + east * sin, east * cos - north * sin
                gap = _from_segment(x, y, join, -across)
                gap = min(gap, _from_segment(x - join, y + across, run, 0.0))
                # Coming as near to an echo as the route's end does is what was asked for.
                blocked |= gap < min(hull.berth + SPARE, math.hypot(x - left, y + across) - SPARE)
        if blocked and not pilot.engaged:
            pilot.course = math.atan2(sin, cos)
        pilot.engaged = blocked


@compiled
def _show(north: float, east: float, aim: tuple[float, float], berth: float, row: Floats) -> None:
    """Add a point, given from the vehicle, to an observation."""
    x, y = north * aim[0] + east * aim[1], east * aim[0] - north * aim[1]
    square = x * x + y * y
    distance = math.sqrt(square)
    sector = int(math.atan2(y, x) / math.tau * DIRECTIONS + DIRECTIONS + 0.5) % DIRECTIONS
    row[NEAR + sector] = max(row[NEAR + sector], math.exp(berth - distance))
    for d in range(DIRECTIONS):
        along = x * _COS[d] + y * _SIN[d]
        overlap = berth * berth - square + along * along
        if along > 0.1 * distance and overlap > 0.0:
            run = max(0.0, along - math.sqrt(overlap))
            row[BLOCKED + d] = max(row[BLOCKED + d], 1 - run / HORIZON)


@compiled
def _observe(
    hulls: Records,
    edges: Array,
    pilots: Records,
    time: float,
    all_sensed: Array,
    indices: NDArray[np.intp],
    rows: Floats,
) -> None:
    hull = hulls[0]
    sight = HORIZON + hull.berth
    for n in range(len(indices)):
        pilot, sensed, row = pilots[indices[n]], all_sensed[indices[n]], rows[n]
        cos, sin, left, across, _ = _place_on_route(pilot, sensed)
        off_route = math.atan2(-across, min(left, AIM))
        pilot.aim = math.atan2(sin, cos) + off_route
        aim = (math.cos(pilot.aim), math.sin(pilot.aim))
        north, east = sensed[POSITION], sensed[POSITION + 1]
        for echo in pilot.echoes:
            if _in_the_way(hull, echo, time, sensed):
                _show(echo[0] - north, echo[1] - east, aim, hull.berth, row)
        for edge in edges:
            x, y, dx, dy = edge[0] - north, edge[1] - east, edge[2] - edge[0], edge[3] - edge[1]
            if _from_segment(-x, -y, dx, dy) < sight:
                length = math.hypot(dx, dy) + 1e-9
                nearest = -(x * dx + y * dy) / length
                along = max(0.0, nearest - sight)
                while along < min(length, nearest + sight):
                    _show(x + along * dx / length, y + along * dy / length, aim, hull.berth, row)
                    along += ECHO_SPACING

        facing = sensed[ATTITUDE + 2] - pilot.aim
        surge, sway = sensed[VELOCITY] / hull.speed, sensed[VELOCITY + 1] / hull.speed
        row[FACING], row[FACING_ASIDE] = math.cos(facing), math.sin(facing)
        row[AHEAD] = surge * row[FACING] - sway * row[FACING_ASIDE]
        row[ASIDE] = surge * row[FACING_ASIDE] + sway * row[FACING]
        row[HELD], row[HELD_ASIDE] = (
            math.cos(pilot.course - pilot.aim),
            math.sin(pilot.course - pilot.aim),
        )
        row[DISTANCE] = max(0.0, 2 - 2 * math.hypot(across, min(left, AIM)) / AIM)
        row[STALLED] = min(2.0, (time - pilot.gained) / LONG_STALL)
        row[SPEED] = 1 - pilot.speed / hull.speed
        row[TURNING], row[ROUTE_ASIDE] = sensed[VELOCITY + 5] / hull.yaw_rate, math.sin(-off_route)
