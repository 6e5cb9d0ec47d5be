"""A seeded generator of short, plausible scenarios. It does not know which of them can be flown.

Horizontal positions are complex numbers, north + i·east.
"""

import cmath
import copy
import math
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mission import Scenario
from mission.preview.review import review
from vehicle import load_vehicle

VEHICLE_DIRECTORY = Path(__file__).parents[1] / "scenarios" / "vehicles"
SHIPPED_VEHICLES = ("nessie", "bluerov2", "bluerov2_heavy")
VEHICLE_NAMES = (*SHIPPED_VEHICLES, "kelpie", "dart")
GRID_HALF_WIDTH = 14.0  # m

type Data = dict[str, Any]


@cache
def load_vehicle_data(name: str) -> Data:
    spec = load_vehicle(name if name in SHIPPED_VEHICLES else VEHICLE_DIRECTORY / f"{name}.yaml")
    return spec.model_dump(mode="json", exclude_unset=True)


def generate_scenario(seed: int) -> Data:
    """Return the data of a scenario file that needs no other file."""
    return ScenarioGenerator(seed).generate_data()


def to_pair(point: complex) -> list[float]:
    return [round(point.real, 2), round(point.imag, 2)]


def to_position(point: complex) -> Data:
    return dict(zip(("north", "east"), to_pair(point), strict=True))


class ScenarioGenerator:
    def __init__(self, seed: int) -> None:
        self._seed, self._rng = seed, np.random.default_rng(seed)
        self._world: Data = {}
        self._limits: Data = {}
        self._failsafes: Data = {}
        self._water_depth = self._draw_number(4, 8)
        self._direction = self._draw_direction()  # of the first leg
        self._corners = [0j, self._draw_number(4, 8) * self._direction]

    def generate_data(self) -> Data:
        name = self._draw_option(*VEHICLE_NAMES)
        vehicle = self._generate_vehicle(name)
        self._generate_seabed()
        self._generate_water()
        level = {"depth": self._draw_number(1, min(3.0, self._water_depth - 1.5))}
        if self._draw_flag(0.5):
            level = {"altitude": self._draw_number(1, 2.5)}
        depth = level.get("depth") or self._water_depth - level["altitude"]
        steps = [{"dive": level}, *self._generate_steps(vehicle, depth)]
        self._generate_limits()
        data = {
            "name": f"generated_{self._seed}",
            "vehicle": vehicle,
            "skill": "learned" if name in SHIPPED_VEHICLES and self._draw_flag(0.6) else "pid",
            "seed": self._seed,
            "start": {
                "depth": round(
                    self._draw_option(0, max(0, depth - 1)) if depth < 3 else depth - 1, 2
                ),
                "heading": round(self._draw_number(0, 359)),
            },
            "world": self._world,
            "limits": self._limits,
            "failsafes": self._failsafes,
            "mission": steps + self._generate_ending(),
        }
        if self._draw_flag(0.08):
            # The mission needs from a third to nearly twice of what the battery gives.
            energy = review(Scenario.model_validate(data)).energy
            vehicle["battery"]["capacity"] = round(energy / 0.8 / self._draw_number(0.3, 1.8), 3)
        elif self._draw_flag(0.35):
            data["faults"] = self._generate_faults(vehicle)
        return data

    def _draw_number(self, low: float, high: float) -> float:
        return round(float(self._rng.uniform(low, high)), 2)

    def _draw_flag(self, probability: float) -> bool:
        return bool(self._rng.random() < probability)

    def _draw_option[Option](self, *options: Option) -> Option:
        return options[self._rng.integers(len(options))]

    def _draw_direction(self, max_angle: float = 180.0) -> complex:
        return cmath.rect(1, math.radians(self._draw_number(-max_angle, max_angle)))

    def _generate_vehicle(self, name: str) -> Data:
        vehicle = copy.deepcopy(load_vehicle_data(name))
        sensors = vehicle.setdefault("sensors", {})
        fan = {"bearings": [-90, -60, -40, -20, 0, 20, 40, 60, 90, 180]}
        sounder = {"bearings": [0 if "sway" in vehicle["axes"] else 90], "max_range": 30}
        sensors["ranges"] = self._draw_option(None, None, fan, fan, sounder)
        sensors["detector"] = {}
        return vehicle

    def _generate_seabed(self) -> None:
        kind = self._draw_option("flat", "flat", "slope", "bank", "step", "shoal")
        depth, uphill = self._water_depth, self._direction * self._draw_direction(50)
        if kind in ("flat", "slope"):
            self._world["depth"] = depth
            if kind == "slope":
                self._world["slope"] = to_position(self._draw_number(-0.3, 0.3) * uphill)
            return
        spacing = 0.5 if kind == "step" else self._draw_option(1.0, 2.0)
        axis = np.arange(-GRID_HALF_WIDTH, GRID_HALF_WIDTH + spacing / 2, spacing)
        points, distance = axis[:, None] + 1j * axis, self._draw_number(2.5, 5)
        height = self._draw_number(0.5, min(4.0, depth - 0.5))
        if kind == "shoal":
            radius = self._draw_number(1, 2)
            rise = np.exp(-((abs(points - (distance + 1) * uphill) / radius) ** 2))
        else:
            width = spacing if kind == "step" else height / self._draw_number(0.3, 1.3)
            rise = np.clip(((points / uphill).real - distance) / width, 0, 1)
            height *= self._draw_option(1, 1, -1)
        depths = (depth - height * rise).round(2).tolist()
        origin = {"north": -GRID_HALF_WIDTH, "east": -GRID_HALF_WIDTH}
        self._world["grid"] = {**origin, "spacing": spacing, "depths": depths}

    def _generate_water(self) -> None:
        if self._draw_flag(0.55):
            speed = (
                self._draw_number(0.3, 0.9) if self._draw_flag(0.25) else self._draw_number(0, 0.3)
            )
            self._world["current"] = to_position(speed * self._draw_direction())

    def _add_corner(self, max_turn: float = 135.0) -> complex:
        before, last = self._corners[-2:]
        direction = (last - before) / abs(last - before) * self._draw_direction(max_turn)
        self._corners.append(last + self._draw_number(2, 5) * direction)
        return self._corners[-1]

    def _generate_steps(self, vehicle: Data, depth: float) -> list[Any]:
        first, ahead = self._corners[1], self._direction
        steps: list[Any] = [{"goto": to_position(first)}]
        kinds = ["goto", "path", "hold", "turn", "lawnmower", "orbit", "approach", "round_wall"]
        kind = self._draw_option(*kinds, *["follow_wall"] * bool(vehicle["sensors"]["ranges"]))
        if kind == "goto":
            settings = self._draw_option({}, {"speed": 0.2}, {"depth": self._draw_number(1, 3)})
            steps.append({"goto": to_position(self._add_corner()) | settings})
        elif kind == "path":
            steps.append({"path": [to_pair(self._add_corner(turn)) for turn in (60, 120)]})
        elif kind == "hold":
            steps.append({"hold": self._draw_number(5, 25)})
        elif kind == "turn":
            steps += [{"turn": {"by": self._draw_number(-180, 180)}}, {"hold": 5}]
        elif kind == "lawnmower":
            area = [first + corner * ahead for corner in (0, 3, 3 + 2j, 2j)]
            steps.append({"lawnmower": {"area": list(map(to_pair, area)), "spacing": 1}})
            self._corners += area[1:]
        elif kind == "orbit":
            centre = first + 1.5 * ahead
            steps.append({"orbit": {**to_position(centre), "radius": 1.5, "turns": 0.5}})
            self._corners += [centre - 1.5j * ahead, centre + 1.5 * ahead]
        elif kind == "approach":
            target = {"name": "buoy", **to_position(self._add_corner(180)), "depth": depth}
            self._world["targets"] = [target]
            steps.append({"approach": {"target": "buoy", "stand_off": 1}})
        elif kind == "round_wall":
            side = self._draw_option(1j, -1j) * ahead
            wall = [2.5 * side - 3 * ahead, first + 2.5 * side - self._draw_number(1, 3) * ahead]
            self._world["obstacles"] = [{"wall": {"path": list(map(to_pair, wall))}}]
            self._corners += [first + 5 * side, first + 5 * side - 3 * ahead]
            steps.append({"path": list(map(to_pair, self._corners[2:]))})
        else:
            wall = [point + 2.5j * ahead for point in (-4 * ahead, first + 10 * ahead)]
            self._world["obstacles"] = [{"wall": {"path": list(map(to_pair, wall))}}]
            steps.append({"follow_wall": {"length": 4, "speed": 0.2}})
            self._corners.append(first + (4.5 + 0.5j) * ahead)
        if self._draw_flag(0.15):
            centre = self._draw_point_beside_route(1, 4)
            pile = {"cylinder": {**to_position(centre), "radius": self._draw_number(0.2, 0.6)}}
            if abs(centre) > 2:
                self._world.setdefault("obstacles", []).append(pile)
        return steps

    def _draw_point_beside_route(self, min_distance: float, max_distance: float) -> complex:
        start, end = self._draw_option(*pairwise(self._corners))
        normal = self._draw_option(1j, -1j) * (end - start) / abs(end - start)
        point = start + self._draw_number(0, 1) * (end - start)
        return point + self._draw_number(min_distance, max_distance) * normal

    def _generate_limits(self) -> None:
        corners = np.array(self._corners)
        if self._draw_flag(0.5):
            margin = self._draw_number(1, 5)
            south, north = corners.real.min() - margin, corners.real.max() + margin
            west, east = corners.imag.min() - margin, corners.imag.max() + margin
            box = (south, west), (south, east), (north, east), (north, west)
            self._limits["fence"] = [to_pair(complex(*corner)) for corner in box]
        if self._draw_flag(0.15):
            centre = self._draw_point_beside_route(1.5, 5)
            self._limits["keep_out"] = [
                {**to_position(centre), "radius": self._draw_number(0.5, 1.5)}
            ]
        if self._draw_flag(0.2):
            distance = math.hypot(abs(corners).max(), self._water_depth)
            self._limits["tether"] = {"length": round(distance * self._draw_number(0.9, 2), 1)}
        if self._draw_flag(0.2):
            self._failsafes["overhead"] = "return"

    def _generate_ending(self) -> list[Any]:
        if "overhead" in self._failsafes:
            return self._draw_option([], ["return_home", "surface"])
        return self._draw_option([], ["surface"], ["surface"], ["return_home", "surface"])

    def _generate_faults(self, vehicle: Data) -> list[Data]:
        """Return one fault, or two of which the second strikes during the first one's response."""
        faults, time = [], self._draw_number(5, 35)
        for _ in range(self._draw_option(1, 2, 2)):
            duration = self._draw_option({}, {"seconds": self._draw_number(1, 20)})
            thruster = 1 + int(self._rng.integers(len(vehicle["thrusters"])))
            gust = to_position(self._draw_number(0.1, 0.3) * self._draw_direction())
            name, settings = self._draw_option(
                ("leak", {}),
                ("battery", {"level": self._draw_number(0.1, 0.19)}),
                ("battery", {"level": self._draw_number(0.1, 0.19)}),
                ("dvl_loss", duration),
                ("depth_stale", duration),
                ("attitude_stale", duration),
                ("link_loss", {"seconds": self._draw_number(0.5, 6)}),
                ("loop_stall", {"seconds": self._draw_number(0.5, 4)}),
                ("thruster_loss", {"thruster": thruster}),
                ("payload", {"buoyancy": -self._draw_number(2, 8)}),
                ("gust", gust | duration),
            )
            faults.append({name: {"at": time, **settings}})
            time = round(time + self._draw_number(1, 12), 2)
        return faults
