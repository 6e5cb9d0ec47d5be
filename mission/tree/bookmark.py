"""A place in a mission from which a later dive can go on."""

from pydantic import BaseModel

from mission.piloting.flight import Memory
from mission.route.legs import Level, Pose


class Bookmark(BaseModel):
    step: str  # the path of the step to go on with
    level: Level
    pose: Pose | None  # to go to first; None to begin wherever the vehicle is
    payloads: dict[str, float] = {}
    # How far that step and each one around it had got, from the outermost inward.
    memories: list[Memory] = []
