"""Where following a pipe or a wall would lead, if the scenario's world is right."""

import math

import shapely
from shapely.ops import substring

from mission.route.legs import Pose, bearing, offset
from physics.scene.obstacles import Pipe
from physics.scene.world import World
from vehicle.guidance import Point, wrap

PROBE = 0.05  # m along a line over which its direction is taken
MAX_LAPS = 100


def along_pipe(
    world: World, start: Pose, course: float, aside: float, length: float, may_end: bool
) -> tuple[list[Point], bool]:
    """Follow the nearest pipe, and say whether it ends early. Unless it may, go straight on."""
    pipes = [shapely.LineString(shape.path) for shape in world.obstacles if isinstance(shape, Pipe)]
    if not pipes:
        return [offset(start.point, course, length)], False
    pipe = min(pipes, key=shapely.Point(start.point).distance)
    if abs(wrap(_course_near(pipe, start.point) - course)) > math.pi / 2:
        pipe = pipe.reverse()
    ends = pipe.project(shapely.Point(start.point)) + length > pipe.length
    if not may_end:
        before, last = shapely.get_coordinates(pipe)[-2:].tolist()
        pipe = shapely.LineString([*pipe.coords, offset(last, bearing(before, last), length)])
    # With north as x and east as y, shapely's left is starboard.
    beside = pipe.offset_curve(aside) if aside else pipe
    line = beside if isinstance(beside, shapely.LineString) else pipe
    return _stretch(line, start.point, length), ends


def along_wall(world: World, start: Pose, aside: float, length: float) -> list[Point]:
    solids = [
        shapely.Polygon(shape.outline) for shape in world.footprints() if shape.kind != "pipe"
    ]
    if not solids:
        return [offset(start.point, start.heading, length)]
    walls = shapely.union_all(solids)
    # The beams look ahead and to the wall's side, so a nearer wall astern is not the one followed.
    room = walls.distance(shapely.Point(start.point))
    near = offset(start.point, start.heading - math.copysign(math.pi / 3, aside), room / 2)
    rings = shapely.get_rings(shapely.get_parts(walls.buffer(abs(aside))))
    ring = shapely.LineString(min(rings, key=shapely.Point(near).distance))
    on_ring = ring.interpolate(ring.project(shapely.Point(near)))
    here, wall = shapely.get_coordinates(shapely.shortest_line(on_ring, walls)).tolist()
    if wrap(bearing(here, wall) - _course_near(ring, near)) * aside > 0:
        ring = ring.reverse()
    laps = min(MAX_LAPS, math.ceil(length / ring.length) + 1)
    return _stretch(shapely.LineString(list(ring.coords) * laps), near, length, ring)


def _course_near(line: shapely.LineString, point: Point) -> float:
    at = min(line.project(shapely.Point(point)), line.length - PROBE)
    return bearing(line.interpolate(at).coords[0], line.interpolate(at + PROBE).coords[0])


def _stretch(
    line: shapely.LineString,
    near: Point,
    length: float,
    first_lap: shapely.LineString | None = None,
) -> list[Point]:
    at = (first_lap or line).project(shapely.Point(near))
    stretch = shapely.remove_repeated_points(substring(line, at, at + length))
    return [(north, east) for north, east in shapely.get_coordinates(stretch).tolist()]
