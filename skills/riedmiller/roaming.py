"""The Khepera's test (section 4.3): unseen worlds, forward until a sensor fires."""

from dataclasses import dataclass

import numpy as np

from skills.discrete.task import Controller
from skills.riedmiller.khepera import FORWARD, FULL_STEP, RADIUS, SENSORS, Kheperas
from skills.riedmiller.obstacles import HORIZON, walls_through
from vehicle.state import Array

ARENA = 500.0  # mm from the middle to each wall
SHAPES, MOST_CORNERS, SIZE = 10, 7, (30.0, 110.0)  # mm from a shape's centre to its corners
FIRING = 0.05  # of a sensor's full reading
STEPS = 600


@dataclass(frozen=True)
class Roaming:
    """An encounter lasts from a sensor's firing until the robot is clear, or for 48 steps."""

    encounters: int
    collisions: int
    stalls: int  # encounters that ran out within a body's width of where they began
    progress: float  # the speed in encounters, as a share of full speed ahead
    walls: Array  # worlds × walls × 4
    tracks: Array  # steps × worlds × 2

    @property
    def without_collision(self) -> float:
        return 1 - self.collisions / self.encounters

    @property
    def avoided(self) -> float:
        return 1 - (self.collisions + self.stalls) / self.encounters


def random_world(rng: np.random.Generator) -> Array:
    """Return the walls of an arena and its polygons, which may overlap. The middle is free."""
    outlines = [ARENA * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j])]
    while len(outlines) <= SHAPES:
        centre, count = complex(*rng.uniform(-ARENA, ARENA, 2)), rng.integers(3, MOST_CORNERS + 1)
        turns = rng.random() + (np.arange(count) + rng.uniform(-0.25, 0.25, count)) / count
        corners = centre + rng.uniform(*SIZE, count) * np.exp(2j * np.pi * turns)
        if abs(centre) > SIZE[1] + 2 * RADIUS:
            outlines.append(np.append(corners, corners[0]))
    walls = walls_through(*outlines)
    return np.pad(
        walls, ((0, 4 + SHAPES * MOST_CORNERS - len(walls)), (0, 0)), constant_values=np.nan
    )


def roam(controller: Controller, noisy: bool, worlds: int, seed: int) -> Roaming:
    """Drive one robot in each world. After a collision it starts from the middle again."""
    rng = np.random.default_rng(seed)
    robots = Kheperas(np.array([random_world(rng) for _ in range(worlds)]), noisy)
    robots.poses[:, 2] = rng.uniform(-np.pi, np.pi, worlds)
    places, tracks = robots.poses[:, :2], np.empty((STEPS, worlds, 2))
    lasted, began_at = np.zeros(worlds, int), np.zeros((worlds, 2))
    encounters = collisions = stalls = steps = 0
    travelled = 0.0
    for step in range(STEPS):
        readings, collided = robots.sense(rng), robots.collided
        firing = (readings[:, :SENSORS].max(axis=1) > FIRING) & ~collided
        away = np.hypot(*(places - began_at).T) >= 2 * RADIUS
        ran_out = (lasted == HORIZON) & ~collided
        # Silence alone ends nothing: a robot that spins beside a wall has its sensors flicker.
        ended = collided | ran_out | ((lasted > 0) & away & ~firing)
        encounters += int(ended.sum())
        collisions += int(collided.sum())
        stalls += int((ran_out & ~away).sum())
        lasted[ended] = 0
        began_at[lasted == 0] = places[lasted == 0]
        lasted += firing | (lasted > 0)
        tracks[step] = np.where(collided[:, None], np.nan, places)
        robots.poses[collided] = np.outer(rng.uniform(-np.pi, np.pi, collided.sum()), (0, 0, 1))
        forward = robots.drive(np.where(firing, controller(readings), FORWARD), ~collided, rng)
        travelled += float(forward[firing].sum())
        steps += int(firing.sum())
    progress = travelled / (FULL_STEP * steps)
    return Roaming(encounters, collisions, stalls, progress, robots.walls, tracks)
