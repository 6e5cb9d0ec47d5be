"""GPX 1.0 and 1.1: its routes, or else its tracks, or else its waypoints."""

from mission.importing.formats.drawing import Shape, add_shapes
from mission.importing.plan import Plan, Spot
from mission.importing.syntax.numbers import decimal
from mission.importing.syntax.xml_tree import Element


def read_gpx(plan: Plan, root: Element) -> None:
    routes = [_shape(plan, route, list(route.find("rtept"))) for route in root.find("rte")]
    tracks = [_shape(plan, track, list(track.find("trkpt"))) for track in root.find("trk")]
    if any(route.spots for route in routes):
        for track in tracks:
            plan.drop("a recorded track, as there is a route", track.line)
        tracks = []
    points = [_shape(plan, point, [point]) for point in root.find("wpt")]
    add_shapes(plan, [*points, *routes, *tracks])


def _shape(plan: Plan, element: Element, points: list[Element]) -> Shape:
    return Shape(
        "point" if element.tag == "wpt" else "line",
        element.line,
        [_spot(plan, point) for point in points],
        element.child_text("name"),
        has_heights=any(decimal(point.child_text("ele")) for point in points),
    )


def _spot(plan: Plan, point: Element) -> Spot:
    lat, lon = (decimal(point.attributes.get(name, "")) for name in ("lat", "lon"))
    if lat is None or lon is None:
        raise plan.error(f"<{point.tag}> needs lat and lon in decimal degrees", point.line)
    return plan.spot(lat, lon, point.line)
