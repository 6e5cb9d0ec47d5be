"""MAVLink mission items, read as ArduSub flies them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mission.importing.plan import MAX_WAYPOINTS, Plan, Settings, Spot

WAYPOINT, ENDLESS_HOLD, CIRCLE, TIMED_HOLD, RETURN, SURFACE = range(16, 22)
SPLINE, DELAY, CONDITION_DELAY, YAW, JUMP, SPEED = 82, 93, 112, 115, 177, 178
SHUTTER, TRIGGER_DISTANCE, GRIPPER = 203, 206, 211
START_IMAGES, STOP_IMAGES, START_VIDEO, STOP_VIDEO = 2000, 2001, 2500, 2501

ABOVE_SEA, ABOVE_HOME, ABOVE_BOTTOM, NO_FRAME = (0, 5), (3, 6), (10, 11), 2
GO_TO = (WAYPOINT, SPLINE, TIMED_HOLD, ENDLESS_HOLD, CIRCLE)
SHUTTER_SECONDS = 1.0


class Item(NamedTuple):
    line: int
    number: int  # by which a jump names it
    command: int
    frame: int
    params: Sequence[float | None]  # four of the command's own, then lat, lon and altitude


def add_items(plan: Plan, items: Sequence[Item], submarine: bool, speed: float | None) -> None:
    """Add what the items do. Only in a plan for a `submarine` is the terrain under water."""
    dives = any(
        item.command in GO_TO and item.frame in ABOVE_HOME and (item.params[6] or 0.0) < 0
        for item in items
    )
    translator = _Translator(plan, submarine, dives, speed)
    for item in _as_flown(plan, items):
        translator.add(item)


def _as_flown(plan: Plan, items: Sequence[Item]) -> Iterator[Item]:
    """Follow the jumps. Each counts its own passes, and is never reset."""
    places = {item.number: index for index, item in enumerate(items)}
    visits: Counter[int] = Counter()
    index = flown = 0
    while index < len(items):
        item = items[index]
        visits[index] += 1
        flown += 1
        if flown > len(items) + 2 * MAX_WAYPOINTS:
            raise plan.error(f"its jumps repeat more than {MAX_WAYPOINTS:,} waypoints", item.line)
        if item.command != JUMP:
            yield item
        else:
            number, times = (round(param or 0) for param in item.params[:2])
            if number not in places:
                raise plan.error(f"a jump leads to item {number}, which is not there", item.line)
            if times < 0 and places[number] <= index:
                plan.drop("an endless jump (command 177): its loop is flown once", item.line)
                break
            if times < 0 or visits[index] <= times:
                plan.read_as("jumps (command 177) are followed, and every pass is written out")
                index = places[number] - 1
        index += 1
    for index, item in enumerate(items):
        if not visits[index]:
            plan.drop(f"{_name(item.command)}, which a jump keeps from being reached", item.line)


def _name(command: int) -> str:
    from pymavlink.dialects.v20.common import enums

    known = enums["MAV_CMD"].get(command)
    return f"command {command}" + (f" ({known.name.removeprefix('MAV_CMD_')})" if known else "")


class _Translator:
    def __init__(self, plan: Plan, submarine: bool, dives: bool, speed: float | None) -> None:
        self.plan, self.submarine, self.dives = plan, submarine, dives
        self.speed = self.default_speed = speed

    def add(self, item: Item) -> None:
        plan, line, command = self.plan, item.line, item.command
        first, second, third, fourth = (param or 0.0 for param in item.params[:4])
        if command in GO_TO:
            self._go_to(item)
        elif command == RETURN:
            plan.add("return_home", line, speed=self.speed)
        elif command == SURFACE:
            if spot := self._spot(item):
                plan.add("goto", line, spot, speed=self.speed)
            plan.add("surface", line)
        elif command in (DELAY, CONDITION_DELAY) and first > 0:
            plan.add("hold", line, seconds=first)
        elif command == YAW and fourth:
            plan.add("turn", line, by=-first if third < 0 else first)
        elif command == YAW:
            plan.add("turn", line, heading=first % 360)
        elif command == SPEED and first in (0, 1) and (second > 0 or second == -2):
            self.speed = plan.speed(second, line) if second > 0 else self.default_speed
        elif not self._switch(item):
            plan.drop(_name(command), line)

    def _go_to(self, item: Item) -> None:
        plan, line, command = self.plan, item.line, item.command
        first, second, third, fourth = (param or 0.0 for param in item.params[:4])
        spot, level = self._spot(item), self._level(item)
        if command == CIRCLE and first > 0 and third:
            direction = "anticlockwise" if third < 0 else None
            circle = {"radius": abs(third), "turns": first, "direction": direction}
            plan.add("orbit", line, spot, **level, **circle, speed=self.speed)
            return
        lost = {
            CIRCLE: "a circle without a radius or turns (command 18): its centre is a waypoint",
            ENDLESS_HOLD: "an endless hold (command 17): its position is a waypoint",
            SPLINE: "the curve of a spline (command 82): its legs are straight",
        }
        if command in lost:
            plan.drop(lost[command], line)
        hold = first if command in (WAYPOINT, SPLINE, TIMED_HOLD) and first > 0 else None
        if spot is None:
            plan.read_as("a latitude and longitude of zero mean wherever the vehicle is")
            plan.add("dive", line, **level)
            if hold:
                plan.add("hold", line, seconds=hold)
            return
        settings: Settings = {"speed": self.speed, "hold": hold}
        if command == WAYPOINT:
            # Ground stations write 0 for a yaw that was never set.
            settings["heading"] = fourth % 360 if fourth else None
            settings["tolerance"] = second if second > 0 else None
        plan.add("waypoint", line, spot, **level, **settings)

    def _spot(self, item: Item) -> Spot | None:
        lat, lon = item.params[4:6]
        if not lat and not lon:
            return None
        if item.frame not in (*ABOVE_SEA, *ABOVE_HOME, *ABOVE_BOTTOM, NO_FRAME):
            cause = f"frame {item.frame} has no latitude and longitude: use frame 3 or 10"
            raise self.plan.error(cause, item.line)
        if lat is None or lon is None:
            raise self.plan.error("a position needs both a latitude and a longitude", item.line)
        return self.plan.spot(lat, lon, item.line)

    def _level(self, item: Item) -> Settings:
        plan, altitude = self.plan, item.params[6]
        if altitude is None or item.frame == NO_FRAME:
            why = "a waypoint has no altitude"
        elif item.frame in ABOVE_HOME and altitude < 0:
            plan.read_as("an altitude below home (frame 3) is a depth: home is at the surface")
            return {"depth": -altitude}
        elif item.frame in ABOVE_HOME and altitude == 0 and self.dives:
            plan.read_as("an altitude of zero is the surface, not the depth of the waypoint before")
            return {"depth": 0.0}
        elif item.frame in ABOVE_BOTTOM and altitude > 0 and self.submarine:
            plan.read_as("an altitude above terrain (frame 10) is a height above the bottom")
            return {"altitude": altitude}
        elif item.frame in ABOVE_SEA:
            why = "an altitude is above sea level (frame 0), which says nothing of depth"
        elif altitude > 0:
            why = "an altitude is in the air"
        else:
            why = "an altitude is zero" if altitude == 0 else "an altitude is under the bottom"
        if altitude:
            plan.drop(f"the altitude of {altitude:+g} m", item.line)
        return plan.chosen_depth(why, item.line)

    def _switch(self, item: Item) -> bool:
        """Add a payload's action, and say whether there was one that the vehicle can do."""
        plan, line, command = self.plan, item.line, item.command
        first, second, third, _, fifth = (param or 0.0 for param in item.params[:5])
        if ("gripper" if command == GRIPPER else "camera") not in plan.spec.payloads:
            return False
        if command == GRIPPER and second in (0, 1):
            plan.add("gripper", line, value="close" if second else "open")
        elif (command == SHUTTER and fifth) or (command == START_IMAGES and third == 1):
            plan.add("camera", line, seconds=SHUTTER_SECONDS)
        elif command in (STOP_IMAGES, STOP_VIDEO) or (command == TRIGGER_DISTANCE and first == 0):
            plan.add("camera", line, value="off")
        elif command in (START_IMAGES, START_VIDEO) or (command == TRIGGER_DISTANCE and first > 0):
            plan.add("camera", line, value="on")
            if command != START_VIDEO:
                plan.drop(f"the interval of {_name(command)}: the camera is switched on", line)
        else:
            return False
        return True
