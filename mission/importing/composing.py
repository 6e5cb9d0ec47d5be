"""From a plan to the plain data of a scenario."""

import itertools
from collections.abc import Sequence
from typing import Any

import shapely

from mission.importing.frame import Frame
from mission.importing.plan import Action, Plan, Settings, Spot, Zone
from physics.scene.world import World

FARTHEST_HOME = 1000.0  # m from the route: most of an hour's swim
BOTTOM_GAP = 5.0  # m under the deepest waypoint, where the default bottom would be in the way
LEVELS = ("depth", "altitude")
SHARED = (*LEVELS, "speed", "tolerance")


class Composer:
    """`lines` gives, by the id of a mapping or list in the result, the plan's line behind it.

    A survey of all that a fence encloses keeps `gap` metres inside it.
    """

    def __init__(self, plan: Plan, gap: float) -> None:
        self.plan, self._gap, self._route = plan, gap, plan.route
        self.lines: dict[int, int] = {}
        if not self._route and not plan.fences:
            causes = ["it holds no waypoints and no fence", *plan.dropped]
            raise plan.error("\n  dropped ".join(causes))

    def compose(self) -> dict[str, Any]:
        plan = self.plan
        placing, limits = self._place_local() if plan.local else self._place()
        if plan.choices.depth is not None and not plan.depth_used:
            plan.read_as("--depth is not used, as no waypoint lacks a level of its own")
        if plan.choices.spacing and not any(a.name == "lawnmower" for a in plan.actions):
            plan.read_as("--spacing is not used, as there is no area to survey")
        sections = {"world": self._world(), "limits": limits, "mission": self._mission()}
        return placing | {name: section for name, section in sections.items() if section}

    def _place_local(self) -> tuple[Settings, Settings]:
        if min(abs(complex(*spot)) for spot in self._route) <= FARTHEST_HOME:
            return {}, {}
        self.plan.read_as("the dive starts at the first waypoint, as north 0, east 0 is far away")
        return {
            "start": self._marked(self._position(self._route[0]), self.plan.actions[0].line)
        }, {}

    def _place(self) -> tuple[Settings, Settings]:
        """Return the origin and start, and the limits."""
        plan = self.plan
        frame = Frame(plan.fences[0].corners[0] if plan.fences else self._route[0])
        water = self._water(frame)
        if self._route:
            origin = self._route[0]
        else:
            origin = frame.to_spots(shapely.get_coordinates(water.representative_point()))[0]
        start = "the first waypoint" if self._route else "a point inside the fence"
        refusal = self._against_home(frame, water)
        if refusal is None and plan.home is not None:
            origin, start = plan.home, "home"
        plan.read_as(f"the origin and the launch point are {start}{refusal or ''}")

        limits: Settings = {}
        if len(plan.fences) == 1:
            limits["fence"] = self._zone(plan.fences[0])
        elif plan.fences:
            plan.read_as(f"the fence is the water that all {len(plan.fences)} fences enclose")
            limits["fence"] = self._zone(self._outline(water, frame))
        if plan.keep_out:
            limits["keep_out"] = [self._zone(zone) for zone in plan.keep_out]
        if not self._route:
            self._fill_fence(water, frame)
        return {"origin": self._position(origin)}, limits

    def _water(self, frame: Frame) -> shapely.Polygon:
        """Return what every fence encloses, which is empty if there is none."""
        plan, shapes = self.plan, []
        for line, corners, radius in plan.fences:
            points = frame.to_metres(corners)
            if radius is not None:
                shapes.append(shapely.Point(points[0]).buffer(radius))
            else:
                shapes.append(shapely.Polygon(points if len(points) >= 3 else None))
            if shapes[-1].is_empty or not shapes[-1].is_valid:
                raise plan.error("this fence crosses itself or encloses nothing", line)
        water = shapely.intersection_all(shapes) if shapes else shapely.Polygon()
        if not isinstance(water, shapely.Polygon) or (shapes and water.is_empty):
            cause = "a vehicle must be inside every fence, and these share no one area: keep one"
            raise plan.error(cause, plan.fences[-1].line)
        return water

    def _against_home(self, frame: Frame, water: shapely.Polygon) -> str | None:
        """Say why the dive cannot start from the plan's home, if it has one and cannot."""
        home = self.plan.home
        if home is None:
            return None
        if home == (0.0, 0.0):
            return ", as home is not set"
        distance = Frame(home).distances(self._route or [frame.origin]).min()
        if distance > FARTHEST_HOME * (1 if self._route else 100):
            return f", as home is {distance / 1000:,.1f} km away"
        if not water.is_empty and not shapely.intersects_xy(water, frame.to_metres([home])).all():
            return ", as home is outside the fence"
        return None

    def _fill_fence(self, water: shapely.Polygon, frame: Frame) -> None:
        plan, spacing, gap = self.plan, self.plan.choices.spacing, self._gap
        if not spacing:
            plan.read_as("the plan is only a fence: add steps, or survey it with --spacing")
            return
        line, inside = plan.fences[0].line, water.buffer(-gap, join_style="mitre")
        if inside.is_empty:
            cause = f"no water lies {gap:g} m inside the fence, which is the room that drift needs"
            raise plan.error(cause, line)
        area, *others = sorted(shapely.get_parts(inside), key=lambda part: -part.area)
        if others:
            plan.drop("the survey of parts of the fence that lie beyond a narrow neck", line)
        plan.read_as(f"the survey keeps {gap:g} m inside the fence, as the position will drift")
        level = plan.chosen_depth("a fence gives no depth", line)
        plan.add("lawnmower", line, area=self._outline(area, frame), spacing=spacing, **level)

    def _outline(self, polygon: shapely.Polygon, frame: Frame) -> Zone:
        corners = frame.to_spots(shapely.get_coordinates(polygon.exterior)[:-1])
        return Zone(self.plan.fences[0].line, corners)

    def _world(self) -> Settings:
        levels = [action.settings.get(key, 0.0) for action in self.plan.actions for key in LEVELS]
        depth = max(levels, default=0.0) + BOTTOM_GAP
        if depth <= World().depth:
            return {}
        self.plan.read_as(f"the simulated bottom is put at {depth:g} m: set the site's in `world`")
        return {"depth": _tidy(depth)}

    def _mission(self) -> list[Any]:
        steps: list[Any] = []
        afloat = True
        for name, group in itertools.groupby(self.plan.actions, lambda action: action.name):
            actions = list(group)
            level = {key: _tidy(x) for key, x in actions[0].settings.items() if key in LEVELS}
            if afloat and level and name != "dive" and level != {"depth": 0}:
                steps.append(self._marked({"dive": level}, actions[0].line))
            afloat = name == "surface" or (afloat and not level)
            steps += [self._path(actions)] if name == "waypoint" else map(self._step, actions)
        return steps if steps[-1:] == ["surface"] else [*steps, "surface"]

    def _step(self, action: Action) -> Any:
        settings = self._settings(action)
        if list(settings) == ["value"]:
            return self._marked({action.name: settings["value"]}, action.line)
        return self._marked({action.name: settings}, action.line) if settings else action.name

    def _path(self, actions: Sequence[Action]) -> Settings:
        """Join waypoints, and say once what all of them have in common."""
        waypoints = [self._settings(action) for action in actions]
        path = {
            key: waypoints[0][key]
            for key in SHARED
            if key in waypoints[0] and all(w.get(key) == waypoints[0][key] for w in waypoints)
        }
        for waypoint, key in itertools.product(waypoints, path):
            del waypoint[key]
        if not path.keys() & LEVELS:
            path["glide"] = True  # autopilots join waypoints by straight lines in space
        return self._marked({"path": path | {"waypoints": waypoints}}, actions[0].line)

    def _settings(self, action: Action) -> Settings:
        settings = self._position(action.spot) if action.spot else {}
        for key, value in action.settings.items():
            settings[key] = self._zone(value) if isinstance(value, Zone) else _tidy(value)
        return self._marked(settings, action.line)

    def _zone(self, zone: Zone) -> Any:
        corners = [self._marked(self._position(spot), zone.line) for spot in zone.corners]
        if zone.radius is None:
            self.lines[id(corners)] = zone.line
            return corners
        corners[0]["radius"] = _tidy(zone.radius)
        return corners[0]

    def _position(self, spot: Spot) -> Settings:
        keys = ("north", "east") if self.plan.local else ("lat", "lon")
        return dict(zip(keys, map(_tidy, spot), strict=True))

    def _marked(self, mapping: Settings, line: int) -> Settings:
        self.lines[id(mapping)] = line
        return mapping


def _tidy(value: Any) -> Any:
    """Write 5.0 as 5, and a latitude to the millimetre."""
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() and abs(value) < 1e15 else round(value, 8)
