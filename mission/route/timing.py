"""How long a leg takes, from the same guidance law that flies it."""

import math

from mission.route.legs import LOOK_AHEAD, MIN_LENGTH, Leg
from vehicle.guidance import LATERAL_GAIN_RATIO, Guidance, reaction_time, wrap
from vehicle.spec import VehicleSpec

TURN_SAMPLES = 6
TURNING = 0.2  # rad from its heading, beyond which a vehicle is still coming round
# Of the sway range: what travel may use while turning. The rest keeps the line against a current.
TURNING_SWAY = 0.55
# Times the station radius: how far a vehicle without sway may drift while it takes a heading.
TURNING_DRIFT_RATIO = 2.0


class Timing:
    def __init__(self, spec: VehicleSpec, max_speed: float) -> None:
        self.gain = Guidance(spec).gain
        self.lag = velocity_lag(spec)
        self.max_speed = max_speed
        self.surge, self.sway, self.heave, _, _, self.yaw = spec.ranges.tolist()

    def seconds(self, leg: Leg, climb: float, from_rest: bool, run_out: float) -> float:
        """Time a leg that changes depth by `climb` and ends `run_out` metres before a stop."""
        rate = min(self.heave, leg.vertical_speed)
        turn = abs(wrap(leg.end.heading - leg.start.heading))
        times = [self._approach(turn, self.yaw, leg.heading_tolerance)]
        if not run_out:
            times.append(self._approach(climb, rate, leg.level_tolerance))
        if leg.length > MIN_LENGTH:
            speed = min(glide_speed(leg, climb, rate), self.max_speed)
            steady = self._reachable(speed, leg.course - leg.end.heading)
            ahead = leg.length + run_out, run_out
            if run_out < LOOK_AHEAD and leg.tolerance < math.inf:
                whole, rest = (self._approach(part, steady, leg.tolerance) for part in ahead)
                travel = whole - rest
            else:
                travel = leg.length / steady
            times.append(travel + (self._lost_turning(leg, speed, steady) if from_rest else 0.0))
        return max(times) + leg.dwell

    def _approach(self, distance: float, speed: float, tolerance: float) -> float:
        """Return the time to cruise, then to close the last part exponentially."""
        if distance <= tolerance or not speed:
            return 0.0
        slowing = max(tolerance, min(distance, speed / self.gain))
        # A velocity that trails its reference closes the gap sooner than the gain alone would.
        closing = (1 / self.gain - self.lag / 3) * math.log(slowing / tolerance)
        return self.lag + (distance - slowing) / speed + closing

    def _reachable(self, speed: float, drift: float, sway_share: float = 1.0) -> float:
        """Cap a speed by the ranges of surge and sway, when travelling at an angle to the bow."""
        if not self.sway:
            return min(speed, self.surge or speed)
        ahead, aside = abs(math.cos(drift)), abs(math.sin(drift))
        return 1 / max(
            1 / speed, ahead / (self.surge or math.inf), aside / (self.sway * sway_share)
        )

    def _lost_turning(self, leg: Leg, speed: float, steady: float) -> float:
        turn = wrap(leg.end.heading - leg.start.heading)
        if not self.yaw or abs(turn) < TURNING:
            return 0.0
        if not self.sway:
            # It turns before it advances, and then has to steer out the skid of the turn.
            return float(abs(turn) / self.yaw + 0.5 / (LATERAL_GAIN_RATIO * self.gain))
        drift = leg.course - leg.start.heading
        speeds = (
            self._reachable(speed, drift - turn * (sample + 0.5) / TURN_SAMPLES, TURNING_SWAY)
            for sample in range(TURN_SAMPLES)
        )
        share = sum(speeds) / TURN_SAMPLES / steady
        duration = min(abs(turn) / self.yaw + self.lag, leg.length / (share * steady))
        return duration * (1 - share)


def velocity_lag(spec: VehicleSpec) -> float:
    """Return the seconds by which the velocity trails a gently changing reference."""
    return reaction_time(spec) / 2


def glide_speed(leg: Leg, climb: float, vertical_speed: float) -> float:
    """Return a leg's speed, slowed if it glides more steeply than the vehicle can follow."""
    if not (leg.glide and climb and vertical_speed):
        return leg.speed
    return min(leg.speed, 0.9 * vertical_speed * leg.length / climb)
